// SPDX-License-Identifier: GPL-2.0
/* The little that needs a guest: the other architecture's registers, and Debian's own settings. */
#include "common.h"

TEST(a_wrapped_call_has_its_whole_path)
{
	ASSERT_RUNS("profctl record --backend timer -e io -- io_patterns family");
	EXPECT_EXACTLY(300, weight_of(paths_of("io.bytes_written"), ";_start;*;medium;put;write;"));
}

TEST(an_ordinary_user_on_stock_debian_gets_a_profile)
{
	struct result result;

	if (getuid() || strtol(run("cat /proc/sys/kernel/perf_event_paranoid").out, NULL, 10) < 3)
		SKIP(return, "needs root, and perf_event_paranoid at 3");
	result = run("chmod 777 . && ulimit -l 0 && setpriv --reuid 65534 --regid 65534 "
		     "--clear-groups profctl record -- timed generated");
	ASSERT_EQ(0, result.status) TH_LOG("%s", result.err);
	EXPECT_CONTAINS(result.err, "timer backend");
	EXPECT_CONTAINS(result.err, "perf_event_paranoid");
	EXPECT_GT(share_of(paths_of("cputime"), "*;main;*spin;*"), 50);
}

TEST_HARNESS_MAIN
