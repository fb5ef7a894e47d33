// SPDX-License-Identifier: GPL-2.0
/* The export command, and the folded format. readers_test.py gives the others to their readers. */
#include <kselftest_harness.h>
#include <prof/export.h>

#include "base/util.h"
#include "examples.h"
#include "lib/paths.h"
#include "lib/run.h"

static const char *const formats[] = {
	"folded", "pprof", "speedscope", "html", "csv", "flat", "hpctoolkit",
};

static void enter_with(const char *example)
{
	enter_scratch();
	save_example(example);
}

#define EXPECT_REFUSED(cause, ...)                         \
	do {                                               \
		struct result refusal_ = run(__VA_ARGS__); \
		EXPECT_NE(0, refusal_.status);             \
		EXPECT_EQ(1, count_lines(refusal_.err));   \
		EXPECT_CONTAINS(refusal_.err, cause);      \
	} while (0)

TEST(folded_has_one_line_for_each_path)
{
	enter_with("solver");
	EXPECT_STREQ("_start;main;solve;dot 600000000\n"
		     "_start;main;solve;exp 100000000\n"
		     "_start;main;solve;solve;solve 50000000\n"
		     "_start;main;[blocked] 20000000\n"
		     "worker;solve;dot 200000000\n"
		     "[partial];[no unwind data];libm.so.6+0x21000 20000000\n"
		     "[unsampled] 10000000\n",
		     run("mv solver.prof profile.prof && profctl export --format folded").out);
}

TEST(folded_takes_a_metric_and_the_filters)
{
	enter_with("solver");
	EXPECT_STREQ("_start;main 10000000000\n", folded("-m IO.Bytes solver.prof"));
	EXPECT_STREQ("worker;solve;dot 200000000\n", folded("--thread 101 solver.prof"));
	EXPECT_STREQ("_start;main;solve 200000000\n", folded("--rank 1 --no-inline solver.prof"));
	EXPECT_STREQ("_start;main;solve;exp 100000\n", folded("-m cycles --focus exp solver.prof"));
	EXPECT_EQ(120e6, weight_of(folded("--module 'libm*' solver.prof"), "*"));
	EXPECT_EQ(50e6, weight_of(folded("--ignore solve solver.prof"), "*"));
}

TEST(metrics_may_be_a_comma_list)
{
	enter_with("solver");
	ASSERT_RUNS("profctl export -f csv -m cycles -m cputime -o expected solver.prof");
	ASSERT_RUNS("profctl export -f csv -m 'cycles, cputime' solver.prof | cmp - expected");
	EXPECT_REFUSED("no metric 'nothing'",
		       "profctl export -f csv -m cycles,nothing solver.prof");
	EXPECT_REFUSED("one metric", "profctl export -f folded -m cputime,cycles solver.prof");
}

TEST(folded_keeps_names_harmless)
{
	enter_with("hostile");
	EXPECT_STREQ("main;quote\"'back\\slash 100\n"
		     "main;semi\\x3bcolon, comma 99\n"
		     "main;new\\x0aline\\x0d\\x09tab 17 98\n"
		     "main;</script><script>alert(1)</script> 97\n"
		     "main;<!--<script> 96\n"
		     "main;<img src=x onerror=alert(1)> 95\n"
		     "main;=cmd|' /C calc'!A0 94\n"
		     "main; @SUM(1+1) 93\n"
		     "main;\\x1b]0\\x3btitle\\x07\\x1b[31mred 92\n"
		     "main;bad\\xff\\xc0\\x80utf8 91\n"
		     "main;gr\xc3\xbc\xc3\x9f 90\n"
		     "main;%s%n 89\n",
		     folded("hostile.prof"));
}

TEST(a_function_with_no_name_is_called_by_its_address)
{
	enter_with("nameless");
	EXPECT_STREQ("app+0x40 1000000\n", folded("nameless.prof"));
	EXPECT_EQ(0, run("profctl export -f pprof nameless.prof | zcat | grep app+0x40").status);
	ASSERT_RUNS("profctl export -f hpctoolkit -o db nameless.prof");
	EXPECT_EQ(0, run("grep app+0x40 db/meta.db").status);
}

TEST(a_deep_path_needs_no_stack)
{
	enter_with("large");
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		ASSERT_RUNS(
			"ulimit -s 256 && profctl export -f %s -o %s --focus descend large.prof",
			formats[i], formats[i]);
	EXPECT_STREQ("5000\n", run("tr ';' '\\n' <folded | grep -c ^descend").out);
}

TEST(what_cannot_be_exported_is_refused_with_its_cause)
{
	enter_with("solver");
	EXPECT_REFUSED("needs --format", "profctl export solver.prof");
	EXPECT_REFUSED("folded, pprof", "profctl export -f json solver.prof");
	EXPECT_REFUSED("missing.prof", "profctl export -f csv missing.prof");
	EXPECT_REFUSED("cputime", "profctl export -f csv -m nothing solver.prof");
	EXPECT_REFUSED("not measured", "profctl export -f folded -m misses solver.prof");
	EXPECT_REFUSED("does not add up", "profctl export -f pprof -m peak solver.prof");
	EXPECT_REFUSED("does not add up", "profctl export -f folded -m cycles_per_ms solver.prof");
	EXPECT_REFUSED("one metric", "profctl export -f folded -m cputime -m cycles solver.prof");
	EXPECT_REFUSED("only csv", "profctl export -f flat --by-function solver.prof");
	EXPECT_REFUSED("directory", "profctl export -f hpctoolkit solver.prof");
	EXPECT_REFUSED("itself", "profctl export -f csv -o ./solver.prof solver.prof");
	EXPECT_REFUSED("No space", "profctl export -f csv solver.prof >/dev/full");
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		EXPECT_REFUSED("no/such", "profctl export -f %s -o no/such solver.prof",
			       formats[i]);
}

TEST(a_failed_run_leaves_the_earlier_output)
{
	enter_with("solver");
	save_example("large");
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		ASSERT_RUNS("profctl export -f %s -o 'o u t' solver.prof && cp -r 'o u t' copy",
			    formats[i]);
		EXPECT_REFUSED("too large",
			       "trap '' XFSZ; ulimit -f 8; profctl export -f %s -o 'o u t' "
			       "--focus '_1..$' large.prof",
			       formats[i]);
		ASSERT_RUNS("diff -r 'o u t' copy && rm -r 'o u t' copy");
		EXPECT_STREQ("large.prof\nsolver.prof\n", run("ls -A").out);
	}
}

TEST(a_database_replaces_only_an_earlier_one)
{
	enter_with("solver");
	ASSERT_RUNS("mkdir db && profctl export -f HPCToolkit -o db/ solver.prof");
	ASSERT_RUNS("test -s db/trace.db");
	ASSERT_RUNS("profctl export -f hpctoolkit --rank 1 -o db solver.prof");
	EXPECT_STREQ("cct.db\nmeta.db\nmetrics\nprofile.db\n", run("ls -A db").out);
	EXPECT_STREQ("db\nsolver.prof\n", run("ls -A").out);
	ASSERT_RUNS("echo mine >db/metrics/notes");
	EXPECT_REFUSED("more than an earlier export",
		       "profctl export -f hpctoolkit -o db solver.prof");
	EXPECT_REFUSED("more than an earlier export",
		       "profctl export -f hpctoolkit -o . solver.prof");
	EXPECT_STREQ("mine\n", run("cat db/metrics/notes").out);
}

TEST(the_library_exports_to_a_stream)
{
	const char *const metrics[] = { "cycles", NULL };
	struct prof_export_opts opts = { .size = sizeof(opts),
					 .metrics = metrics,
					 .ignore = "exp" };
	struct prof_profile *profile;
	char text[64] = "";
	FILE *stream = fmemopen(text, sizeof(text), "w");

	enter_with("solver");
	ASSERT_EQ(0, prof_profile_open("solver.prof", &profile, NULL));
	EXPECT_EQ(0, prof_export_stream(profile, &opts, stream, NULL));
	EXPECT_STREQ("_start;main;solve;dot 900000\n", text);
	opts.format = "hpctoolkit";
	EXPECT_EQ(-EINVAL, prof_export_stream(profile, &opts, stream, NULL));
	opts.format = "csv";
	EXPECT_GT(0, prof_export_stream(profile, &opts, stream, NULL));
	fclose(stream);
	prof_profile_free(profile);
}

TEST_HARNESS_MAIN
