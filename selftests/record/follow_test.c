// SPDX-License-Identifier: GPL-2.0
/* Following threads, forks, execs and waits, without disturbing the program. */
#include <kselftest_harness.h>

#include "lib/paths.h"
#include "lib/run.h"

#define WITH_POOL(commands)                                       \
	"mkfifo go; pool >go & pool=$!; read word <go; " commands \
	"; status=$?; kill $pool && exit $status"

TEST(a_fork_and_an_exec_are_followed)
{
	const char *paths;

	EXPECT_EQ(7, run("profctl record --no-inline family").status);
	paths = folded("");
	EXPECT_CPU_TIME(300e6, weight_of(paths, ";[!\\[]*;in_parent;*"), 45e6);
	EXPECT_CPU_TIME(300e6, weight_of(paths, ";_start;*;main;in_child;*"), 45e6);
	EXPECT_CPU_TIME(300e6, weight_of(paths, ";_start;*;main;after_exec;*"), 45e6);
}

TEST(the_program_gets_no_signal_and_needs_none)
{
	EXPECT_STREQ("0 interrupted, 40 ticks\n",
		     run("profctl record --no-inline undisturbed").out);
	EXPECT_CPU_TIME(200e6, weight_of(folded(""), ";[!\\[]*;deaf_worker;*"), 40e6);
}

TEST(attaching_finds_old_and_new_threads)
{
	const char *paths;

	ASSERT_RUNS(WITH_POOL("profctl record --no-inline -p $pool --duration 600ms"));
	paths = folded("");
	EXPECT_CPU_TIME(50.0, share_of(paths, ";[!\\[]*;old_worker;*"), 20);
	EXPECT_CPU_TIME(50.0, share_of(paths, ";[!\\[]*;new_worker;*"), 20);
}

TEST(an_interrupt_detaches_and_leaves_the_process_running)
{
	ASSERT_RUNS(WITH_POOL(
		"mkfifo said; profctl record --no-inline -p $pool 2>said & recorder=$!;"
		" exec 3<said; read line <&3; sleep 0.3; kill -INT $recorder; wait $recorder"));
	EXPECT_LT(0, (int)info_number("profile.prof", "samples"));
}

TEST(waiting_is_charged_to_the_context_that_waited)
{
	struct result result = run("profctl record --no-inline -e realtime,blocktime waiter 400");
	double slept, computed, slack;
	const char *paths;
	char *rest;

	if (geteuid() && strstr(result.err, "perf_event_paranoid"))
		SKIP(return, "context switches may not be sampled");
	ASSERT_EQ(0, result.status);
	slept = strtod(result.out, &rest);
	computed = strtod(rest, NULL);
	/* A sample in nap() also carries any stall of an emulated CPU just before it. */
	slack = slept / (has_emulated_clock() ? 5 : 20);
	paths = folded("-m realtime");
	EXPECT_NEAR(slept, weight_of(paths, ";_start;*;main;nap;*"), slack);
	EXPECT_CPU_TIME(computed, weight_of(paths, ";_start;*;main;compute;*"), computed / 8);
	paths = folded("-m blocktime");
	EXPECT_NEAR(slept, weight_of(paths, "*;main;nap;*;\\[blocked];"), slack);
	EXPECT_BETWEEN(0, computed / 20, weight_of(paths, "*;main;compute;*"));
}

TEST(a_stopped_reader_loses_only_what_it_counts)
{
	const char *paths;
	double periods;

	ASSERT_RUNS("profctl record --no-inline -e cputime@1000000 --ring-size 64K --stack-size 4K"
		    " deserted %s/workloads/plugin.so; exit $?",
		    test_directory());
	paths = folded("");
	EXPECT_LT(0, (int)info_number("profile.prof", "lost"));
	/* Each millisecond is a sample, delivered or lost, but for those of the short threads. */
	periods = metric_total("profile.prof", "cputime") / 1e6;
	EXPECT_CPU_TIME(periods,
			info_number("profile.prof", "samples") +
				info_number("profile.prof", "lost"),
			periods / 5);
	EXPECT_LT(0, (long)weight_of(paths, ";_start;*;main;watched_again;plugin_work;*"));
	EXPECT_LT(100000000, (long)weight_of(paths, ";\\[unsampled];"));
}

TEST_HARNESS_MAIN
