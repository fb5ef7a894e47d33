// SPDX-License-Identifier: GPL-2.0
#include <kselftest_harness.h>

#include "made.h"
#include "views/diff.h"

#define EXIT_REGRESSION 3

static void enter_with_pair(const char *before, const char *after)
{
	enter_scratch();
	MAKE("a.prof", .paths = before);
	MAKE("b.prof", .paths = after, .build = 1, .module = "/opt/app-new");
}

TEST(contexts_match_by_name_across_a_rebuild)
{
	const char *out;

	enter_with_pair("main;solve.isra.0 1000|main;f(int) 1000|main;old 100",
			"main;solve 1500|main;f(int) [clone .part.1] 1020|main;fresh 200");
	out = squeezed("profctl diff a.prof b.prof");
	/* 1.96 sqrt(1000 + 1500) samples. */
	EXPECT_CONTAINS(out, "\n1.00 s 1.50 s +500 ms +- 98.0 ms +23.8% change solve\n");
	EXPECT_CONTAINS(out, "\n0 200 ms +200 ms +- 27.9 ms +9.5% change fresh");
	EXPECT_CONTAINS(out, "\n100 ms 0 -100 ms +- 19.8 ms -4.8% change old\n");
	EXPECT_LACKS(out, "f(int)");
	EXPECT_CONTAINS(squeezed("profctl diff -a -v flat a.prof b.prof"), "+1.0% noise f(int)");
}

TEST(builds_with_no_id_keep_their_own_names)
{
	static const char *const names[] = { "first", "second" };

	enter_scratch();
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		struct prof_profile *profile = made_profile((struct recipe){ .paths = "same 100" });

		profile->modules.items[0].build_id_size = 0;
		MUST(prof_profile_name_node(profile, 1,
					    &(struct prof_symbol){ .function = names[i] }, 1));
		made_save(profile, names[i]);
	}
	EXPECT_CONTAINS(squeezed("profctl diff first second"), "+100.0% change second");
}

TEST(threshold_fails_on_growth_beyond_noise_only)
{
	struct result result;

	/* The total stays the same. */
	enter_with_pair("main;f 5000|main;g 5000", "main;f 6000|main;g 4000");
	result = run("profctl diff --threshold 9%% --json a.prof b.prof");
	EXPECT_EQ(EXIT_REGRESSION, result.status);
	EXPECT_CONTAINS(result.err, "f grew by 10.0%");
	EXPECT_CONTAINS(result.out, "\"regression\": true");
	EXPECT_EQ(0, run("profctl diff -t 11 a.prof b.prof").status);
	EXPECT_EQ(0, run("profctl diff -t 0 a.prof a.prof").status);

	MAKE("few.prof", .paths = "main 20");
	MAKE("more.prof", .paths = "main 26");
	EXPECT_EQ(0, run("profctl diff -t 5 few.prof more.prof").status);
	EXPECT_EQ(0, run("profctl diff -t 5 a.prof few.prof").status);

	MAKE("longer.prof", .paths = "main;f 15000|main;g 15000");
	EXPECT_EQ(EXIT_REGRESSION, run("profctl diff -t 5 a.prof longer.prof").status);
	EXPECT_EQ(0, run("profctl diff -t 5 --normalize a.prof longer.prof").status);
}

#define FUNCTIONS 200
#define PAIRS 100

/* Equal functions, sampled at random. The first gets @extra samples more. */
static struct prof_profile *sampled_run(uint64_t *seed, int extra)
{
	int counts[FUNCTIONS] = { extra };
	char paths[FUNCTIONS * 16], *end = paths;

	for (int i = 0; i < 100 * FUNCTIONS; i++)
		counts[random_below(seed, FUNCTIONS)]++;
	for (int i = 0; i < FUNCTIONS; i++)
		end += sprintf(end, "f%d %d|", i, counts[i]);
	return made_profile((struct recipe){ .paths = paths });
}

TEST(chance_rarely_reads_as_change_among_many_contexts)
{
	int false_alarms = 0, unclear = 0, found = 0;
	uint64_t seed = 1;

	for (int pair = 0; pair < PAIRS; pair++) {
		struct prof_profile *runs[] = { sampled_run(&seed, 0), sampled_run(&seed, 120) };
		struct diff diff;

		ASSERT_EQ(0, diff_build(&diff, runs, NULL, &(struct view_opts){ 0 }, false, NULL));
		for (uint32_t node = 1; node < diff.view->nodes.count; node++) {
			enum diff_verdict verdict = diff_value(&diff, node, VIEW_INCLUSIVE).verdict;
			bool grew = !strcmp(view_function(diff.view, node)->name, "f0");

			*(grew ? &found : &false_alarms) += verdict == DIFF_CHANGE;
			unclear += verdict == DIFF_UNCLEAR;
		}
		diff_release(&diff);
		prof_profile_free(runs[0]);
		prof_profile_free(runs[1]);
	}
	EXPECT_BETWEEN(0.98 * PAIRS, PAIRS, found);
	EXPECT_BETWEEN(0, 0.1 * PAIRS, false_alarms);
	EXPECT_NEAR(0.05, (double)unclear / (PAIRS * FUNCTIONS), 0.01);
}

TEST(bad_input_gets_one_line)
{
	struct prof_profile *profile = made_profile((struct recipe){ .paths = "main 1" });
	uint32_t never = made_metric(profile, "never", "events", 1, "");

	enter_with_pair("main 1", "main 1");
	MUST(profile_set_counter(profile, ALL_THREADS, never, &(struct counter_record){ 0 }));
	made_save(profile, "c.prof");
	EXPECT_FAILS("two profiles", "profctl diff a.prof");
	EXPECT_FAILS("'none.prof'", "profctl diff a.prof none.prof");
	EXPECT_FAILS("second profile: no metric 'never'", "profctl diff -m never c.prof a.prof");
	EXPECT_FAILS("did not measure", "profctl diff -m never c.prof c.prof");
	EXPECT_FAILS("--threshold", "profctl diff -t much a.prof b.prof");
}

TEST_HARNESS_MAIN
