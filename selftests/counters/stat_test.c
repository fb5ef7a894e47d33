// SPDX-License-Identifier: GPL-2.0
/* Counting and multiplexing as a user sees them, on software events, which every machine has. */
#include "counts.h"

TEST_F(on, events_come_in_the_order_asked_and_exact)
{
	json_t *seen =
		counts(variant->backend, "-e 'Faults, CPUTIME' -e faults -- chores touch 4000");

	EXPECT_STREQ("faults", json_string_value(field(seen, "events", 0, "name")));
	EXPECT_STREQ("cputime", json_string_value(field(seen, "events", 1, "name")));
	EXPECT_STREQ("ns", json_string_value(field(seen, "events", 1, "unit")));
	EXPECT_BETWEEN(4000, 4400, number(seen, 0, "estimate"));
	EXPECT_NEAR(number(seen, 0, "estimate"), number(seen, 2, "estimate"), 0);
	EXPECT_NEAR(0, number(seen, 0, "ci95"), 0);
	EXPECT_NEAR(1, number(seen, 0, "measured"), 0);
}

TEST_F(on, a_cap_makes_events_take_turns)
{
	json_t *seen = counts(
		variant->backend,
		"--counters 2 --slice 1ms -e task-clock:always,task-clock,cpu-clock,task-clock -- chores spin 1 300000 0");
	double truth = number(seen, 0, "estimate"), shares = 0;

	EXPECT_NEAR(1, number(seen, 0, "measured"), 0);
	for (size_t i = 1; i <= 3; i++) {
		/* A clock starts and stops a little apart from its running time. */
		EXPECT_NEAR(truth, number(seen, i, "estimate"), 0.1 * truth);
		EXPECT_BETWEEN(0.02, 0.8, number(seen, i, "measured"));
		EXPECT_GT(number(seen, i, "ci95"), 0);
		shares += number(seen, i, "measured");
	}
	EXPECT_BETWEEN(0.3, 1.01, shares);
}

TEST_F(on, a_run_shorter_than_a_round_leaves_events_not_measured)
{
	const char *arguments =
		"--counters 1 --slice 1s -e cputime,cputime,cputime -- chores spin 1 20000 0";
	json_t *seen = counts(variant->backend, arguments);
	int nulls = 0;

	for (size_t i = 0; i < 3; i++) {
		if (json_is_null(field(seen, "events", i, "estimate"))) {
			nulls++;
			EXPECT_NEAR(0, number(seen, i, "measured"), 0);
		} else {
			EXPECT_GT(number(seen, i, "estimate"), 15e6);
		}
	}
	EXPECT_EQ(2, nulls);
	EXPECT_CONTAINS(run("profctl stat --backend %s %s", variant->backend, arguments).err,
			"not measured");
}

TEST_F(on, threads_have_their_own_counts)
{
	json_t *seen = counts(variant->backend, "--per-thread -e faults -- chores threads 20000");
	json_t *threads = json_object_get(seen, "threads");
	double sum = 0;

	if (!json_array_size(threads) && !strcmp(variant->backend, "perf")) {
		ASSERT_NE(NULL, strstr(run("cat counts").out, "in the totals only"));
		SKIP(return, "this kernel does not report the counts of threads that exit");
	}
	ASSERT_EQ(3U, json_array_size(threads));
	for (size_t i = 0; i < 3; i++) {
		const char *name = json_string_value(field(seen, "threads", i, "name"));
		double expected = !strcmp(name, "three") ? 15000 : !strcmp(name, "one") ? 5000 : 0;
		json_t *thread = json_array_get(threads, i);

		/* The module estimates the moment before a thread's counters start. */
		EXPECT_NEAR(expected, number(thread, 0, "estimate"),
			    400 + FIVE_SIGMA * number(thread, 0, "ci95"));
		sum += number(thread, 0, "raw");
	}
	EXPECT_NEAR(number(seen, 0, "raw"), sum, 0);
}

TEST_F(on, intervals_add_up_to_the_total)
{
	struct result result =
		run("profctl stat --backend %s --json -I 20 -e cputime -- chores spin 1 150000 0",
		    variant->backend);
	char *rest = text_of("%s", result.out);
	int lines = count_lines(rest);
	double sum = 0;

	ASSERT_EQ(0, result.status);
	ASSERT_GT(lines, 2);
	while (--lines) {
		json_t *interval = json_loads(strsep(&rest, "\n"), 0, NULL);

		EXPECT_NE(NULL, json_object_get(interval, "interval"));
		sum += number(interval, 0, "raw");
	}
	EXPECT_NEAR(number(json_loads(rest, 0, NULL), 0, "raw"), sum, 0);
	EXPECT_GT(sum, 140e6);
}

TEST_F(on, multiplexed_samples_are_scaled_to_the_whole)
{
	const char *paths;

	ASSERT_RUNS(
		"profctl record --backend %s --stack-size 4K --counters 2 --slice 2ms -e cputime,cpu-clock,task-clock:always -- chores spin 8 60000 20000",
		variant->backend);
	paths = folded("-m cputime");
	EXPECT_NEAR(1,
		    weight_of(paths, "*;main;*") / weight_of(folded("-m task-clock"), "*;main;*"),
		    0.25);
	EXPECT_NEAR(0.75, weight_of(paths, "*;first;*") / weight_of(paths, "*;main;*"), 0.2);
}

TEST_F(on, a_software_event_keeps_to_its_period)
{
	ASSERT_RUNS("profctl record --backend %s -e faults@100 -- chores touch 8000",
		    variant->backend);
	EXPECT_BETWEEN(70, 90, info_number("profile.prof", "samples"));
	EXPECT_NEAR(6000, weight_of(folded(""), "*;three;*"), 300);
}

TEST_F(on, a_rate_past_the_kernels_limit_keeps_the_shares_and_warns)
{
	struct result result = run(
		"profctl record --backend %s --stack-size 4K -e cputime@f5000000 -- chores spin 2 180000 20000",
		variant->backend);
	const char *paths;

	ASSERT_EQ(0, result.status);
	EXPECT_CONTAINS(result.err, "kernel.perf_event_max_sample_rate");
	paths = folded("");
	EXPECT_NEAR(0.9, weight_of(paths, "*;first;*") / weight_of(paths, "*;main;*"), 0.06);
}

TEST_HARNESS_MAIN
