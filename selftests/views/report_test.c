// SPDX-License-Identifier: GPL-2.0
/* report, info and annotate, on profiles whose numbers are known. */
#include <kselftest_harness.h>
#include <pty.h>

#include "made.h"

#define START "_start;__libc_start_main;main:3"
#define SOLVER                                                                   \
	START ";solve:7;dot:12 600|" START ";solve:8;solve:8;solve:9 200|" START \
	      ";io:20 198|" START ";tiny 2"

static struct prof_profile *enter_with_solver(void)
{
	enter_scratch();
	return made_profile((struct recipe){ .paths = SOLVER, .rank = PROF_NONE });
}

TEST(default_starts_at_main_folds_and_prunes)
{
	made_save(enter_with_solver(), "profile.prof");
	/* 1.96 sqrt(p (1 - p) / 1000) is 2.5 points at 80% and 3.0 at 60%. */
	EXPECT_STREQ("1000 samples, perf backend, 0.0% lost, 0.0% partial\n"
		     "cputime: 1.00 s +- 62.0 ms\n\n"
		     "cputime total cputime self function\n"
		     "1.00 s 100.0% . main\n"
		     "800 ms 80.0% +-2.5 200 ms 20.0% +-2.5 solve (recursive)\n"
		     "600 ms 60.0% +-3.0 600 ms 60.0% +-3.0 dot\n"
		     "198 ms 19.8% +-2.5 198 ms 19.8% +-2.5 io\n\n"
		     "+- is the 95% interval.\n"
		     "--all shows the smaller rows too (1 more).\n",
		     squeezed("profctl report | sed 's/  app$//'"));
	EXPECT_CONTAINS(squeezed("profctl report --all"), ". _start app\n");
	EXPECT_CONTAINS(squeezed("profctl report --all"), "2.00 ms 0.2% +-0.3 ? tiny\n");
	EXPECT_STREQ("3\n", squeezed("profctl report --no-fold | grep -c solve"));
	EXPECT_LACKS(squeezed("profctl report --depth 2"), "dot");
	EXPECT_LACKS(squeezed("profctl report --min-percent 20%"), " io");
}

TEST(other_views_and_the_hot_path)
{
	const char *hot;

	made_save(enter_with_solver(), "profile.prof");
	EXPECT_CONTAINS(squeezed("profctl report --view ' Bottom-Up'"),
			"600 ms 60.0% +-3.0 dot app\n600 ms 60.0% +-3.0 solve\n"
			"600 ms 60.0% +-3.0 main\n200 ms");
	/* A recursive function's total counts each sample once. */
	EXPECT_CONTAINS(squeezed("profctl report --view flat"),
			"\n200 ms 20.0% +-2.5 800 ms 80.0% +-2.5 solve");
	hot = squeezed("profctl report --hot-path");
	EXPECT_CONTAINS(hot, " dot\n");
	EXPECT_LACKS(hot, " io\n");
	EXPECT_CONTAINS(squeezed("profctl report --focus ^sol"), "cputime: 800 ms");
	EXPECT_CONTAINS(squeezed("profctl report --ignore dot"), "cputime: 400 ms");
	EXPECT_CONTAINS(squeezed("profctl report --view modules"), "1000 samples, 0 out of range");
}

TEST(scopes_go_by_the_names_of_their_columns_too)
{
	made_save(enter_with_solver(), "profile.prof");
	EXPECT_CONTAINS(squeezed("profctl report --scope self"), "\ncputime self function\n");
	EXPECT_CONTAINS(squeezed("profctl report --scope total"), "\ncputime total function\n");
	EXPECT_STREQ(squeezed("profctl report --scope exclusive"),
		     squeezed("profctl report --scope self"));
}

TEST(filters_by_thread_and_module)
{
	struct prof_thread_desc desc = { sizeof(desc), "worker 1", NULL, 100, 101 };
	struct prof_profile *profile = enter_with_solver();
	uint32_t thread, module, node;

	MUST(prof_profile_add_thread(profile, &desc, &thread));
	MUST(prof_profile_module(profile, "/lib/libm.so.6", NULL, 0, &module));
	MUST(prof_profile_child(profile, PROF_ROOT, module, 0x40, &node));
	MUST(prof_profile_sample(profile, thread, node, CPUTIME, 30e6));
	MUST(prof_profile_sample(profile, 0, node, CPUTIME, 20e6));
	made_save(profile, "profile.prof");
	EXPECT_CONTAINS(squeezed("profctl report --thread 'Work*'"), "cputime: 30.0 ms");
	EXPECT_CONTAINS(squeezed("profctl report --thread 99-100"), "cputime: 1.02 s");
	EXPECT_CONTAINS(squeezed("profctl report --module 'libm*'"), "cputime: 50.0 ms");
	EXPECT_CONTAINS(squeezed("profctl report --module 'libm*'"), " libm.so.6+0x40\n");
}

TEST(wide_and_deep_trees_fit_a_screen)
{
	const char *wide = "", *deep = "main", *report;

	for (int i = 0; i < 150; i++) {
		wide = text_of("%smain;f%d 10|", wide, i);
		deep = text_of("%s;f%d", deep, i);
	}
	enter_scratch();
	MAKE("wide.prof", .paths = wide);
	MAKE("deep.prof", .paths = text_of("%s;leaf 100", deep));
	EXPECT_STREQ("29\n", squeezed("profctl report wide.prof | grep -c ' f[0-9]'"));
	report = squeezed("profctl report deep.prof");
	EXPECT_CONTAINS(report, " f0\n... 149 calls ...\n");
	EXPECT_CONTAINS(report, " leaf\n");
}

TEST(metrics_side_by_side_derived_and_unmeasured)
{
	struct prof_profile *profile = enter_with_solver();
	uint32_t never;

	made_metric(profile, "misses", "events", 1000,
		    START ";solve:7;dot:12 300|" START ";tiny 100");
	never = made_metric(profile, "never", "events", 1, "");
	MUST(profile_set_counter(profile, ALL_THREADS, never, &(struct counter_record){ 0 }));
	made_save(profile, "profile.prof");

	/* What is negligible in one metric shows if it matters in another. */
	EXPECT_CONTAINS(squeezed("profctl report -m 'CPUTIME, misses'"), "100k 25.0% +-4.2 tiny\n");
	/* 500 misses a millisecond, give or take 1.96 sqrt(1/300 + 1/600) of that. */
	EXPECT_CONTAINS(squeezed("profctl report -m 'rate = 1e6 * misses / cputime'"),
			"500 +- 69.3 dot\n");
	EXPECT_CONTAINS(squeezed("profctl report"), "never: not measured\n");
	EXPECT_CONTAINS(squeezed("profctl info --json"), "\"total\": null");
	EXPECT_EQ(400000, metric_total("profile.prof", "misses"));
}

TEST(metrics_that_are_zero_give_way_by_default)
{
	struct prof_profile *profile = made_profile((struct recipe){ .paths = "" });
	const char *report;
	uint32_t derived;

	enter_scratch();
	made_metric(profile, "reads", "events", 1, "");
	made_metric(profile, "writes", "events", 0, "main 5");
	MUST(metrics_define(&profile->metrics, "both=reads+writes", &derived, NULL));
	MUST(prof_profile_save(profile, "zeros.prof", NULL));
	made_metric(profile, "misses", "events", 1, "main;f:3 70");
	made_save(profile, "profile.prof");

	report = squeezed("profctl report");
	EXPECT_CONTAINS(report, "rank 0\nmisses: 70 ");
	EXPECT_CONTAINS(report, "\nand 4 more metrics, which -m all shows\n");
	EXPECT_CONTAINS(report, "70 100.0% f\n");
	EXPECT_CONTAINS(squeezed("profctl annotate"), "\nmisses: 70 ");
	EXPECT_CONTAINS(squeezed("profctl report -m all"), "\nreads: 0");
	EXPECT_CONTAINS(squeezed("profctl report zeros.prof"), "\ncputime: 0");
	EXPECT_STREQ("", folded("profile.prof"));
}

TEST(a_counted_total_is_not_thin_but_its_parts_are)
{
	struct prof_profile *profile = made_profile((struct recipe){ .paths = "main 3" });
	struct counter_record record = { .raw = 3e6, .estimate = 3e6, .measured = true };

	enter_scratch();
	MUST(profile_set_counter(profile, ALL_THREADS, CPUTIME, &record));
	made_save(profile, "profile.prof");
	EXPECT_CONTAINS(squeezed("profctl report"), "cputime: 3.00 ms\n");
	EXPECT_CONTAINS(squeezed("profctl report"), "100.0% ? main");
	EXPECT_CONTAINS(squeezed("profctl report"), "? marks what is too thin");
}

TEST(quality_is_shown_with_its_cure)
{
	struct prof_profile *profile = enter_with_solver();
	const char *info;

	profile->quality.lost = 250;
	MUST(profile_count_partial(profile, PROF_PARTIAL_SNAPSHOT, 0, 30));
	MUST(profile_count_partial(profile, PROF_PARTIAL_UNKNOWN_MAPPING, PROF_NONE, 70));
	MUST(profile_note(profile, "the rate was lowered"));
	made_save(profile, "profile.prof");
	EXPECT_CONTAINS(squeezed("profctl report"),
			"20.0% lost, 10.0% partial\nnote: the rate was lowered\n");
	info = squeezed("profctl info");
	EXPECT_CONTAINS(info, "Partial paths:\n70 7.0% unknown mapping\n");
	EXPECT_CONTAINS(info, "30 3.0% snapshot too short, in /opt/app\ncure: perf_event copies");
	EXPECT_EQ(1000, info_number("profile.prof", "samples"));
	EXPECT_EQ(250, info_number("profile.prof", "lost"));
	EXPECT_EQ(100, info_number("profile.prof", "partial"));
}

TEST(annotate_charges_lines_and_their_calls)
{
	const char *listing;

	made_save(enter_with_solver(), "profile.prof");
	EXPECT_CONTAINS(squeezed("profctl annotate"), "/src/work.c (not found");
	ASSERT_RUNS("mkdir 'my src' && seq -f '\tline %%g\r' 30 > 'my src/work.c'");
	listing = squeezed("profctl annotate --source-dir 'my src' -C 1");
	EXPECT_CONTAINS(listing, "\n6 line 6\n"
				 ". 600 ms 60.0% +-3.0 7 line 7\n"
				 ". 200 ms 20.0% +-2.5 8 line 8\n"
				 "200 ms 20.0% +-2.5 200 ms 20.0% +-2.5 9 line 9\n10 line 10\n");
	EXPECT_CONTAINS(listing, "\n13 line 13\n...\n19 line 19\n");
	ASSERT_RUNS("mkdir pipes && mkfifo pipes/work.c");
	EXPECT_CONTAINS(squeezed("profctl annotate --source-dir pipes"), "12 in dot\n");
}

TEST(annotate_advises_only_what_can_help)
{
	struct prof_profile *profile =
		made_profile((struct recipe){ .paths = "main:3 50|[unsampled] 30" });
	const char *listing;
	uint32_t node;

	enter_scratch();
	MUST(prof_profile_save(profile, "profile.prof", NULL));
	MUST(prof_profile_child(profile, PROF_ROOT, 0, 0x40, &node));
	MUST(prof_profile_sample(profile, 0, node, CPUTIME, 40e6));
	made_save(profile, "stripped.prof");
	listing = squeezed("profctl annotate");
	EXPECT_CONTAINS(listing, " in [unsampled]\n");
	EXPECT_LACKS(listing, "-g");
	listing = squeezed("profctl annotate stripped.prof");
	EXPECT_CONTAINS(listing, "build with -g");
	EXPECT_CONTAINS(listing, " in app+0x40\n\nNot in any source file\n");
	EXPECT_FAILS("source directory 'nope'", "profctl annotate --source-dir nope");
	EXPECT_FAILS("takes a directory", "profctl annotate --source-dir profile.prof");
}

static const char *on_a_terminal(const char *command)
{
	struct winsize size = { .ws_row = 40, .ws_col = 100 };
	static char screen[4096];
	int master, slave;
	ssize_t length;
	size_t used = 0;

	MUST(openpty(&master, &slave, NULL, NULL, &size));
	MUST(run("unset NO_COLOR; TERM=xterm %s >%s", command, ttyname(slave)).status);
	close(slave);
	while ((length = read(master, screen + used, sizeof(screen) - 1 - used)) > 0)
		used += length;
	close(master);
	screen[used] = '\0';
	return screen;
}

TEST(colour_and_pager_only_on_a_terminal)
{
	made_save(enter_with_solver(), "profile.prof");
	setenv("PAGER", "sed s/^/paged:/", true);
	EXPECT_LACKS(run("profctl report").out, "\033");
	EXPECT_LACKS(run("profctl report").out, "paged:");
	EXPECT_CONTAINS(run("profctl report --color always").out, "\033[31m");
	EXPECT_CONTAINS(on_a_terminal("profctl report"), "paged:\033[31m");
	EXPECT_LACKS(on_a_terminal("profctl report --no-pager"), "paged:");
	EXPECT_LACKS(on_a_terminal("NO_COLOR=1 profctl report"), "\033");
}

#define BAD "\033]0\a\n\xff%s%n"
#define CLEAN "\\x1b]0\\x07\\x0a\\xff%s%n"

TEST(hostile_names_stay_text)
{
	static const char *const commands[] = {
		"report --all",
		"report -v flat",
		"report -v modules",
		"info",
		"annotate",
		"diff -a good.prof",
		"diff -t 0 good.prof",
		"info --json",
		"diff --json good.prof",
	};
	struct prof_profile *profile = made_profile(
		(struct recipe){ .paths = "main;" BAD ":1 900|[" BAD " 90", .module = "/" BAD });

	enter_scratch();
	made_metric(profile, BAD, BAD, 1, "main 20");
	profile->run.command = profile->run.host = profile_intern(profile, BAD);
	profile->run.backend = profile->run.command;
	profile->run.start_ns = NS_PER_S;
	MUST(profile_rename_thread(profile, 0, BAD));
	MUST(profile_note(profile, "%s", BAD));
	MUST(profile_count_partial(profile, PROF_PARTIAL_BAD_FRAME, 0, 1));
	made_save(profile, "one.prof");
	MAKE("good.prof", .paths = "main 100");
	ASSERT_RUNS("cp one.prof two.prof && profctl merge -o bad.prof one.prof two.prof");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		const char *out = squeezed(text_of("profctl %s bad.prof", commands[i]));

		EXPECT_CONTAINS(out, strstr(commands[i], "json") ? "\\\\x1b]0" : CLEAN);
		EXPECT_EQ(NULL, strpbrk(out, "\033\a\xff"))
		TH_LOG("from %s", commands[i]);
	}
}

TEST(one_of_a_thing_is_singular)
{
	enter_scratch();
	MAKE("profile.prof", .paths = "main 1");
	EXPECT_CONTAINS(squeezed("profctl report"), "1 sample, perf");
	EXPECT_CONTAINS(squeezed("profctl report -v modules"), "1 entry, 1 sample,");
	EXPECT_CONTAINS(squeezed("profctl info"), "1 calling context\n");
	EXPECT_CONTAINS(squeezed("profctl merge -o all ."), "1 recording, 1 calling context\n");
}

TEST(a_dash_is_standard_input)
{
	static const char *const commands[] = {
		"report", "report -v modules", "info", "annotate", "diff a.prof", "export -f csv",
	};

	made_save(enter_with_solver(), "a.prof");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		ASSERT_RUNS("profctl %s a.prof > expected", commands[i]);
		ASSERT_RUNS("cat a.prof | profctl %s - | cmp - expected", commands[i]);
	}
	ASSERT_RUNS("cat a.prof | profctl merge -o all a.prof -");
	EXPECT_EQ(2000, info_number("all", "samples"));
	EXPECT_FAILS("standard input", "profctl diff - - < a.prof");
	EXPECT_FAILS("standard output", "profctl merge -o - a.prof");
	EXPECT_FAILS("itself", "profctl export -f csv -o a.prof - < a.prof");
}

TEST(an_unknown_option_points_to_the_help)
{
	static const char *const commands[] = {
		"record", "stat",  "report", "annotate", "info",
		"diff",	  "merge", "export", "list",	 "doctor",
	};

	enter_scratch();
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		EXPECT_FAILS(text_of("'profctl %s --help'", commands[i]),
			     text_of("profctl %s --no-such-option", commands[i]));
}

TEST(bad_input_gets_one_line)
{
	made_save(enter_with_solver(), "a.prof");
	EXPECT_FAILS("'profile.prof': No such file", "profctl report");
	EXPECT_FAILS("cut short", "head -c 60 a.prof > cut.prof; profctl info cut.prof");
	EXPECT_FAILS("the profile has cputime", "profctl report -m cycles a.prof");
	EXPECT_FAILS("cycles", "profctl report -m x=cputime/cycles a.prof");
	EXPECT_FAILS("bottom-up", "profctl report --view up a.prof");
	EXPECT_FAILS("profctl merge", "profctl report a.prof a.prof");
	EXPECT_FAILS("no thread matches", "profctl annotate --thread nobody a.prof");
	MAKE("empty.prof", .paths = "");
	EXPECT_CONTAINS(squeezed("profctl report empty.prof"), "No calling context has any");
}

TEST_HARNESS_MAIN
