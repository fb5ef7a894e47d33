// SPDX-License-Identifier: GPL-2.0
/* What profctl stat and profctl list print, and how they fail. */
#include "counts.h"
#include "events/lookup.h"

TEST(stat_leaves_the_output_and_status_to_the_program)
{
	struct result result;

	enter_scratch();
	result = run("profctl stat -- sh -c 'echo hello; exit 7'");
	EXPECT_EQ(7, result.status);
	EXPECT_STREQ("hello\n", result.out);
	EXPECT_CONTAINS(result.err, "exact    100.0%  cputime");
}

TEST(stat_derives_metrics)
{
	json_t *seen;

	if (backend_missing("perf"))
		SKIP(return, "%s", backend_missing("perf"));
	enter_scratch();
	seen = counts("perf",
		      "-e faults,cputime -D 'each = cputime / faults' -- chores touch 1000");
	EXPECT_STREQ("each", json_string_value(field(seen, "derived", 0, "name")));
	EXPECT_NEAR(number(seen, 1, "estimate") / number(seen, 0, "estimate"),
		    json_number_value(field(seen, "derived", 0, "estimate")), 1e-6);
}

TEST(a_bad_formula_loses_no_counts)
{
	struct result result;

	enter_scratch();
	result = run("profctl stat -e cputime -D x=nothing/2 -- true");
	EXPECT_EQ(1, result.status);
	EXPECT_CONTAINS(result.err, "nothing");
	EXPECT_CONTAINS(result.err, "%  cputime");
}

TEST(stat_refuses_in_one_line_before_the_program_runs)
{
	static const char *const cases[][2] = {
		{ "-e cputiem", "did you mean 'cputime'" },
		{ "-e '{cputime'", "'}' is missing" },
		{ "-o no/such/file", "no/such/file" },
		{ "-I 1us", "at least 10ms" },
		{ "-e realtime:u", "takes no ':u'" },
		{ "-D cputime/2", "NAME=FORMULA" },
		{ "-D x=", "ends where" },
		{ "-D x=cputime/", "ends where" },
		{ "-e CS:K -D 'x=(cs:k'", "')'" },
		{ "-D x=1 -D 'y=x 2'", "an operator" },
		{ "-D x=1 -D x=2", "already" },
		{ "-D cputime=1", "already" },
		{ "-e summary,ipc -D ipc=instructions/cycles", "already" },
	};

	enter_scratch();
	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		struct result result = run("profctl stat %s -- echo ran", cases[i][0]);

		EXPECT_NE(0, result.status);
		EXPECT_STREQ("", result.out);
		EXPECT_EQ(1, count_lines(result.err));
		EXPECT_CONTAINS(result.err, cases[i][1]);
	}
}

TEST(list_shows_every_kind_and_searches)
{
	const char *all, *found;

	enter_scratch();
	all = run("profctl list").out;
	EXPECT_CONTAINS(all, "\n  realtime ");
	EXPECT_CONTAINS(all, "\n  branch-misses ");
	EXPECT_CONTAINS(all, "\n  ipc ");
	EXPECT_CONTAINS(all, "\n  sysio ");
	found = run("profctl list ' FAULTS' storage").out;
	EXPECT_CONTAINS(found, "major-faults");
	EXPECT_EQ(NULL, strstr(found, "minor-faults"));
	EXPECT_EQ(1, run("profctl list no-such-thing").status);
}

TEST(list_finds_a_unit_mask_under_its_event)
{
	json_t *seen;

#ifndef __x86_64__
	SKIP(return, "this architecture's events have no unit masks");
#endif
	enter_scratch();
	seen = json_loads(
		run("LIBPFM_FORCE_PMU=skl profctl list --json 'br_misp*:conditional'").out, 0,
		NULL);
	EXPECT_STREQ("BR_MISP_RETIRED", json_string_value(field(seen, "events", 0, "name")));
	ASSERT_EQ(1U, json_array_size(field(seen, "events", 0, "unit_masks")));
}

/* @command must end with status 1 and one line, which holds @part, and not run its program. */
#define EXPECT_REFUSED(part, command)                                            \
	do {                                                                     \
		struct result refusal_ = run("profctl %s -- echo ran", command); \
                                                                                 \
		EXPECT_EQ(1, refusal_.status);                                   \
		EXPECT_STREQ("", refusal_.out);                                  \
		EXPECT_EQ(1, count_lines(refusal_.err));                         \
		EXPECT_CONTAINS(refusal_.err, part);                             \
	} while (0)

TEST(ready_sets_with_no_pmu_are_refused)
{
	struct core_pmus cores;

	if (backend_missing("perf"))
		SKIP(return, "%s", backend_missing("perf"));
	enter_scratch();
	sysfs_core_pmus(NULL, &cores);
	if (cores.count || !strstr(run("profctl stat -e cycles -- true").err, "no PMU"))
		SKIP(return, "this machine has a PMU");
	EXPECT_REFUSED("no PMU", "record -e ipc");
	EXPECT_REFUSED("no PMU", "stat -e ipc,cache,branch");
	EXPECT_NE(0, access("profile.prof", F_OK));
	EXPECT_STREQ("ran\n", run("profctl stat -e ipc,faults -- echo ran").out);
	EXPECT_STREQ("ran\n", run("profctl record -e ipc,io -- echo ran").out);
}

TEST(only_a_time_takes_a_unit_of_time)
{
	static const char *const events[] = {
		"page-faults@5ms", "cycles:u@1s", "{cputime,faults}@5us", "summary@5ms", "io@5ns",
		"sysio@5ms",	   "ga@5ms",	  "sde:Library@5ms",
	};

	enter_scratch();
	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		EXPECT_REFUSED("is not a time", text_of("record -e '%s'", events[i]));
}

TEST(a_refusal_says_what_to_type)
{
	enter_scratch();
	EXPECT_REFUSED("io takes no modifier", "record -e io:u");
	EXPECT_REFUSED("ga takes no modifier", "record -e '{cputime,GA}:k'");
	EXPECT_REFUSED("sysio takes no modifier", "stat -e sysio:x");
	EXPECT_REFUSED("comma", "record -e 'cputime page-faults'");
	EXPECT_REFUSED("comma", "record -e 'cputime io'");
	EXPECT_REFUSED("comma", "record -e 'cycles:u instructions:u'");
	EXPECT_REFUSED("comma", "record -e 'cputime@5ms io'");
	EXPECT_REFUSED("did you mean 'page-faults'", "record -e 'page faults'");
	EXPECT_REFUSED("did you mean 'realtime'", "record -e WALLCLOCK");
	EXPECT_REFUSED("did you mean 'realtime'", "record -e wall_time@5ms");
}

TEST(stat_names_the_rank_under_a_launcher)
{
	const char *tables;

	enter_scratch();
	tables = run("OMPI_COMM_WORLD_RANK=3 profctl stat -I 10s -e cputime -- true").err;
	EXPECT_CONTAINS(tables, "\nRank 3: From ");
	EXPECT_CONTAINS(tables, "\nRank 3: In all, ");
	EXPECT_CONTAINS(run("env -i PATH=\"$PATH\" profctl stat -e cputime -- true").err,
			"\nIn all, ");
}

TEST_HARNESS_MAIN
