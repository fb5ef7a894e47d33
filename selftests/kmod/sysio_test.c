// SPDX-License-Identifier: GPL-2.0
/* -e sysio, on a static program. */
#include <kselftest_harness.h>

#include "rig.h"

#define READ_IN_ALL (3 * MIB + 100)
#define WRITTEN_IN_ALL (5 * MIB)

TEST(each_context_gets_the_bytes_that_it_moved)
{
	const char *reads, *writes;

	NEED_MODULE();
	ASSERT_RUNS("profctl record -e sysio -o io.prof -- mover");
	reads = folded("-m sysio.bytes_read io.prof");
	writes = folded("-m sysio.bytes_written io.prof");

	EXPECT_NEAR(MIB, weight_of(writes, "*;main;by_write;*"), 0);
	EXPECT_NEAR(MIB, weight_of(writes, "*;main;by_writev;*"), 0);
	EXPECT_NEAR(MIB, weight_of(writes, "*;main;by_sendfile;*"), 0);
	EXPECT_NEAR(MIB, weight_of(writes, "*;main;by_sendmmsg;*"), 0);
	EXPECT_NEAR(MIB, weight_of(writes, "*;in_new_thread;*"), 0);
	EXPECT_NEAR(WRITTEN_IN_ALL, weight_of(writes, "*"), 0);

	EXPECT_NEAR(MIB, weight_of(reads, "*;main;by_pread;*"), 0);
	EXPECT_NEAR(MIB, weight_of(reads, "*;main;by_sendfile;*"), 0);
	EXPECT_NEAR(MIB, weight_of(reads, "*;main;by_peek_and_recv;*"), 0);
	EXPECT_NEAR(100, weight_of(reads, "*;main;short_and_failed_read;*"), 0);
	EXPECT_NEAR(READ_IN_ALL, weight_of(reads, "*"), 0);
}

TEST(a_period_keeps_the_totals_exact_beside_other_events)
{
	NEED_MODULE();
	ASSERT_RUNS("profctl record -e SysIO@100003,cputime:u -o io.prof -- mover");
	EXPECT_NEAR(READ_IN_ALL, metric_total("io.prof", "sysio.bytes_read"), 0);
	EXPECT_NEAR(WRITTEN_IN_ALL, metric_total("io.prof", "sysio.bytes_written"), 0);
	EXPECT_GT(metric_total("io.prof", "cputime:u"), 0);
	EXPECT_BETWEEN(3, 60, share_of(folded("-m sysio.bytes_written io.prof"), "*;by_write;*"));
}

TEST(a_frequency_is_refused)
{
	struct result result;

	NEED_MODULE();
	result = run("profctl record -e sysio@f100 -- true");
	EXPECT_NE(0, result.status);
	EXPECT_CONTAINS(result.err, "period in bytes");
}

TEST_HARNESS_MAIN
