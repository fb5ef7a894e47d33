// SPDX-License-Identifier: GPL-2.0
/* profctl record on the module, from end to end. */
#include <kselftest_harness.h>

#include "rig.h"

#define RECORD "profctl record --backend kmod -o a.prof "
#define PARTIAL ";\\[partial];*"

#define NEED_EXACT_PMU()                                                     \
	do {                                                                 \
		NEED_MODULE();                                               \
		if (strcmp(getenv("PMUPROF_GUEST") ?: "", "arm64") != 0)     \
			SKIP(return, "only the arm64 guest counts exactly"); \
	} while (0)

static const char *paths_of(const char *arguments)
{
	struct result result = run(RECORD "%s", arguments);

	if (result.status) {
		fputs(result.err, stderr);
		abort();
	}
	return folded("a.prof");
}

/* "caller;recurse;...;recurse;spin" */
static const char *recursion(const char *caller, int frames)
{
	char *path = calloc(frames + 1, strlen(caller) + sizeof(";recurse;spin"));
	char *end = stpcpy(path, caller);

	while (frames--)
		end = stpcpy(end, ";recurse");
	stpcpy(end, ";spin");
	return path;
}

/* The weight of the paths that have @part in them. A shell pattern that long would be slow. */
static double weight_with(const char *paths, const char *part)
{
	double weight = 0;

	for (const char *at = strstr(paths, part); at; at = strstr(at, part)) {
		const char *end = strchr(at, '\n');

		weight += strtod(memrchr(at, ' ', end - at), NULL);
		at = end;
	}
	return weight;
}

TEST(five_thousand_frames_are_whole)
{
	const char *paths;

	NEED_MODULE();
	paths = paths_of("-e cputime:u -- shapes deep 400");
	EXPECT_GE(info_number("a.prof", "samples"), 5);
	EXPECT_LE(share_of(paths, PARTIAL), 1);
	EXPECT_GT(weight_with(paths, ";spin"), 0);
	EXPECT_GE(weight_with(paths, recursion("main;deep", 5000)), weight_with(paths, ";spin"));
}

TEST(a_frame_of_one_mib_is_whole_where_perf_cuts_it)
{
	const char *paths;

	NEED_MODULE();
	paths = paths_of("-e cputime:u -- shapes array 400");
	EXPECT_LE(share_of(paths, PARTIAL), 1);
	EXPECT_GT(weight_of(paths, "*;spin;*"), 0);
	EXPECT_GE(weight_of(paths, "*;main;array;with_array;spin;*"), weight_of(paths, "*;spin;*"));

	ASSERT_RUNS(
		"profctl record --backend perf -e cputime:u@f200 -o b.prof -- shapes array 200");
	paths = folded("b.prof");
	EXPECT_GT(weight_of(paths, "*;spin;*"), 0);
	EXPECT_NEAR(0, weight_of(paths, "*;main;array;with_array;spin;*"), 0);
}

TEST(skipping_an_array_costs_no_path_when_frames_take_its_place)
{
	const char *paths;

	NEED_MODULE();
	paths = paths_of("-e cputime:u@f200 -- shapes changing 400");
	EXPECT_GT(weight_of(paths, "*;changing;with_array;spin;*"), 0);
	EXPECT_GT(weight_with(paths, recursion("changing", 3000)), 0);
	EXPECT_NEAR(0, weight_of(paths, PARTIAL "spin;*"), 0);
}

TEST(a_handler_on_a_signal_stack_is_under_its_caller)
{
	const char *paths;

	NEED_MODULE();
	paths = paths_of("-e cputime:u -- shapes altstack 200");
	EXPECT_GT(weight_of(paths, "*;spin;*"), 0);
	EXPECT_GE(weight_of(paths, "*;main;altstack;*;handler;spin;*"),
		  weight_of(paths, "*;spin;*"));
}

/* The first samples are cut, until the recorder has told the module where the stack ends. */
TEST(the_top_of_a_fibre_is_learnt)
{
	NEED_MODULE();
	EXPECT_GT(weight_with(paths_of("-e cputime:u@f100 -- shapes fibre 1000"),
			      recursion(";deep", 5000)),
		  0);
}

TEST(an_attached_thread_is_whole)
{
	NEED_MODULE();
	ASSERT_RUNS("mkfifo ready; shapes thread 60000 >ready & cat ready; " RECORD
		    "-e cputime:u@f100 --duration 4s -p $!; "
		    "status=$?; kill $! && exit $status");
	EXPECT_GT(weight_with(folded("a.prof"), recursion("deep_thread;deep", 5000)), 0);
}

TEST(waiting_is_charged_to_its_context)
{
	NEED_MODULE();
	EXPECT_BETWEEN(290e6, 3e9,
		       weight_of(paths_of("-e blocktime -- shapes sleepy 300"), "*;sleepy;nap;*"));
}

TEST(kernel_frames_lie_on_top_of_the_user_path)
{
	NEED_MODULE();
	if (getuid())
		SKIP(return, "the kernel's symbols are hidden");
	EXPECT_GT(weight_of(paths_of("-e context-switches@1 -- shapes sleepy 50"),
			    "*;sleepy;nap;*sys_clock_nanosleep*;do_nanosleep*"),
		  0);
}

TEST(overflows_of_a_pmu_split_three_to_one_and_sum_to_the_count)
{
	const char *paths;

	NEED_EXACT_PMU();
	paths = paths_of("-e cycles:u@500009 -- shapes split 200");
	EXPECT_NEAR(75, share_of(paths, "*;main;split;three_parts;*"), 1);
	EXPECT_NEAR(25, share_of(paths, "*;main;split;one_part;*"), 1);
	/* 200 times 333,000 loops of three instructions, and the start of the program. */
	EXPECT_NEAR(199.8e6, weight_of(paths, "*;split;*"), 2e6);
	EXPECT_NEAR(199.8e6, metric_total("a.prof", "cycles:u"), 2e6);
}

TEST(brief_threads_get_their_share)
{
	const char *paths;
	double brief, lasting;

	NEED_EXACT_PMU();
	paths = paths_of("-- shapes brief 200");
	brief = weight_of(paths, "*;brief_thread;*");
	lasting = weight_of(paths, "*;long_thread;*");
	EXPECT_NEAR(50, 100 * brief / (brief + lasting), 5);
}

/* Each page fault is a sample, and is also counted apart from the ring. */
TEST(a_stopped_recorder_accounts_for_every_sample)
{
	double delivered, lost;

	NEED_MODULE();
	ASSERT_RUNS(RECORD "--ring-size 64K -e page-faults:u@1 -- sh -c 'kill -STOP $PPID; x=a; "
			   "while [ ${#x} -lt 1000000 ]; do x=$x$x; done; kill -CONT $PPID'");
	delivered = info_number("a.prof", "samples");
	lost = info_number("a.prof", "lost");
	EXPECT_GT(delivered, 0);
	EXPECT_GT(lost, 0);
	EXPECT_NEAR(metric_total("a.prof", "page-faults:u"), delivered + lost, 0);
}

TEST(killing_the_recorder_leaves_the_program_running_and_the_module_unloadable)
{
	NEED_GUEST();
	ASSERT_RUNS("mkfifo go done; " RECORD "-- sh -c 'shapes flat 50; kill -KILL $PPID; "
		    "cat go; shapes flat 50 && echo alive >done'; test $? = 137");
	ASSERT_RUNS("/run/vm/busybox rmmod pmuprof && /run/vm/busybox insmod $PMUPROF_MODULE");
	EXPECT_STREQ("alive\n", run(": >go; cat done").out);
}

TEST_HARNESS_MAIN
