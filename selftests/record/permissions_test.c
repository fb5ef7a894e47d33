// SPDX-License-Identifier: GPL-2.0
/* An ordinary user gets a profile, an announced fallback, or a failure that names the setting. */
#include <kselftest_harness.h>
#include <sys/resource.h>

#include "lib/paths.h"
#include "lib/run.h"

#define NOBODY "setpriv --reuid 65534 --regid 65534 --clear-groups "

FIXTURE(user)
{
	const char *settings;
};

FIXTURE_SETUP(user)
{
	if (!getenv("PMUPROF_GUEST"))
		SKIP(return, "changes the whole machine's settings, so it runs in a guest only");
	self->settings =
		run("cd /proc/sys/kernel; for name in perf_event_paranoid perf_event_mlock_kb;"
		    " do echo \"echo $(cat $name) >$PWD/$name\"; done")
			.out;
	ASSERT_RUNS("chmod 777 .");
}

FIXTURE_TEARDOWN(user)
{
	if (self->settings)
		run("cd /; %s", self->settings);
}

static struct result record_at(int paranoid, const char *options)
{
	return run("echo %d >/proc/sys/kernel/perf_event_paranoid; rm -f profile.prof; " NOBODY
		   "profctl record --no-inline %s split 200 0",
		   paranoid, options);
}

TEST_F(user, profiles_at_each_paranoid_level)
{
	for (int paranoid = -1; paranoid <= 2; paranoid++) {
		/* So that a user's small ring holds them all, however slow the recorder is here. */
		ASSERT_EQ(0, record_at(paranoid, "--backend perf -e cputime@f200 --stack-size 8K")
				     .status);
		EXPECT_CPU_TIME(200e6, weight_of(folded(""), ";_start;*;main;major;*"), 60e6);
	}
}

TEST_F(user, is_told_of_the_fallback_where_perf_event_is_refused)
{
	struct result result = record_at(3, "");

	ASSERT_EQ(0, result.status);
	EXPECT_CONTAINS(result.err, "timer");
	EXPECT_CONTAINS(result.err, "perf_event_paranoid");
	EXPECT_CPU_TIME(200e6, weight_of(folded(""), ";_start;*;main;major;*"), 60e6);
}

TEST_F(user, is_told_which_setting_refuses)
{
	const struct result refusals[] = {
		record_at(3, "--backend perf"),
		record_at(3, "-e page-faults"),
		record_at(2, "-e cputime:k"),
		record_at(2, "-e blocktime"),
	};

	for (size_t i = 0; i < ARRAY_SIZE(refusals); i++) {
		EXPECT_EQ(1, refusals[i].status);
		EXPECT_EQ(1, count_lines(refusals[i].err));
		EXPECT_CONTAINS(refusals[i].err, "perf_event_paranoid");
		EXPECT_STREQ("", refusals[i].out);
	}
}

TEST_F(user, gets_smaller_rings_under_a_memlock_limit)
{
	struct rlimit none = { 0, 0 };
	struct result result;

	ASSERT_EQ(0, setrlimit(RLIMIT_MEMLOCK, &none));
	ASSERT_EQ(0, record_at(2, "--backend perf").status);
	EXPECT_LT(0, (long)weight_of(folded(""), ";_start;*;main;major;*"));

	ASSERT_RUNS("echo 0 >/proc/sys/kernel/perf_event_mlock_kb");
	result = record_at(2, "--backend perf");
	EXPECT_EQ(1, result.status);
	EXPECT_CONTAINS(result.err, "ulimit -l");
}

TEST_HARNESS_MAIN
