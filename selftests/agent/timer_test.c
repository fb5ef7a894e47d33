// SPDX-License-Identifier: GPL-2.0
#include "common.h"

#define RECORD "profctl record --backend timer -- "

/*
 * A sample has the time since the last, so each function may be off by the gap at its two ends.
 * The gap is a tick of the kernel, or several when the thread shares its CPU.
 */
#define POINTS 12

TEST(shares_follow_the_work)
{
	const char *paths;

	ASSERT_RUNS(RECORD "timed split");
	paths = paths_of("cputime");
	EXPECT_NEAR(25, share_of(paths, "*;main;*one_part;spin;*"), POINTS);
	EXPECT_NEAR(75, share_of(paths, "*;main;*three_parts;spin;*"), POINTS);
	EXPECT_BETWEEN(400e6, 460e6, total_of("cputime"));
	EXPECT_EXACTLY(0, info_number(PROFILE, "partial"));
}

TEST(stacks_come_whole_at_any_depth)
{
	const char *paths, *line, *end;
	int frames = 0;

	ASSERT_RUNS(RECORD "timed deep");
	paths = paths_of("cputime");
	EXPECT_EXACTLY(0, info_number(PROFILE, "partial"));
	EXPECT_BETWEEN(25, 100, share_of(paths, "*;main;*big_frame;spin;*"));
	end = strstr(paths, ";descend;spin");
	ASSERT_NE(NULL, end);
	for (line = end; !strncmp(line, ";descend", 8); line -= 8)
		frames++;
	EXPECT_EQ(5000, frames);
	EXPECT_CONTAINS(paths, ";deep_in_thread;descend;");
	EXPECT_EXACTLY(0, share_of(paths, "*;run_thread;*"));
}

TEST(throws_dlopen_and_malloc_do_not_deadlock)
{
	for (int i = 0; i < 10; i++) {
		struct result result =
			run("profctl record --backend timer -e cputime@f5000 -- throws");

		ASSERT_EQ(0, result.status);
		ASSERT_STREQ("done\n", result.out);
	}
}

TEST(sleeps_are_not_interrupted)
{
	ASSERT_RUNS(RECORD "timed sleeps");
}

TEST(a_program_may_do_as_it_likes_with_signals)
{
	ASSERT_RUNS(RECORD "timed own_signals");
	EXPECT_NEAR(50, share_of(paths_of("cputime"), "*;in_parent;*"), POINTS);
	EXPECT_NEAR(50, share_of(paths_of("cputime"), "*;blocks_all;in_worker;*"), POINTS);
}

TEST(fork_closed_descriptors_and_exec_are_followed)
{
	const char *paths;

	ASSERT_EQ(7, run(RECORD "timed family").status);
	paths = paths_of("cputime");
	EXPECT_NEAR(33, share_of(paths, "*;main;*in_parent;*"), POINTS);
	EXPECT_NEAR(33, share_of(paths, "*;main;*in_child;*"), POINTS);
	EXPECT_NEAR(33, share_of(paths, "*;main;after_exec;*"), POINTS);
}

TEST(what_short_threads_use_is_accounted)
{
	struct result result = run(RECORD "timed short_threads");
	double used = strtod(result.out, NULL);

	EXPECT_BETWEEN(used, used * 1.05, total_of("cputime"));
	EXPECT_BETWEEN(50, 100, share_of(paths_of("cputime"), ";\\[unsampled];"));
}

TEST(a_library_loaded_for_a_while_is_named)
{
	ASSERT_RUNS(RECORD "timed loaded_late");
	EXPECT_BETWEEN(50, 100, share_of(paths_of("cputime"), "*;loaded_late;*jn*"));
}

TEST(generated_code_has_its_caller)
{
	ASSERT_RUNS(RECORD "timed generated");
	EXPECT_BETWEEN(50, 100, share_of(paths_of("cputime"), "*;main;generated;*;called_back;*"));
}

TEST(a_stack_may_outgrow_its_first_limit)
{
	ASSERT_RUNS("ulimit -Ss 4096; " RECORD "timed raises_limit");
	EXPECT_BETWEEN(5, 100, share_of(paths_of("cputime"), "*;main;*huge_frame;*"));
}

TEST(a_sanitized_program_sees_no_fault_in_us)
{
	ASSERT_RUNS("profctl record --backend timer -e cputime,io -- timed_asan deep");
	EXPECT_BETWEEN(10, 100, share_of(paths_of("cputime"), "*;main;*big_frame;spin;*"));
}

TEST(auto_falls_back_and_says_so)
{
	struct result result = run("refuse_perf profctl record -- sh -c 'timed split; true'");

	ASSERT_EQ(0, result.status);
	EXPECT_CONTAINS(result.err, "timer backend: CPU time only");
	EXPECT_BETWEEN(80, 100, share_of(paths_of("cputime"), "*;main;*spin;*"));
	ASSERT_RUNS("refuse_perf profctl stat -- true");
}

TEST(there_is_no_empty_success)
{
	EXPECT_REFUSED("perf_event", "refuse_perf profctl record -e page-faults -- true");
	EXPECT_REFUSED("perf_event", "refuse_perf profctl record -- io_static");
	EXPECT_REFUSED("statically linked", RECORD "io_static");
	EXPECT_REFUSED("running process", "profctl record --backend timer -p $$");
	EXPECT_REFUSED("one event", "profctl record --backend timer -e realtime -- true");
}

TEST(a_ready_set_must_leave_something_to_measure)
{
	EXPECT_REFUSED("one event", "profctl record --backend timer -e ipc -- true");
	EXPECT_REFUSED("one event", "profctl stat --backend timer -e summary:u -- true");
	EXPECT_REFUSED("perf_event", "refuse_perf profctl stat -e ipc,cache -- true");
	ASSERT_RUNS("profctl stat --backend timer -e ipc,cputime -- true");
	ASSERT_RUNS("profctl stat --backend timer -e ipc,io -- true");
}

TEST(the_programs_keys_are_left_alone_when_none_is_free)
{
	struct result result = run(RECORD "no_keys");

	EXPECT_EQ(0, result.status);
	EXPECT_CONTAINS(result.err, "not measured");
}

TEST_HARNESS_MAIN
