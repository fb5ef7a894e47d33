// SPDX-License-Identifier: GPL-2.0
#include <kselftest_harness.h>

#include "rig.h"

#define CYCLES (1000 / slowness())
#define CYCLES_PER_PROFCTL 200

GUEST_FIXTURE(reload);

STRESS(reload, load_record_unload)
{
	/* Or most of the time goes in waiting for grace periods. */
	ASSERT_EQ(0, write_file("/sys/kernel/rcu_expedited", "1"));
	for (int cycle = 0; cycle < CYCLES; cycle++) {
		ASSERT_EQ(0, unload_module());
		ASSERT_NE(0, access(PMUPROF_DEVICE, F_OK));
		ASSERT_EQ(0, load_module());
		ASSERT_EQ(0, record_self());
		if (cycle % CYCLES_PER_PROFCTL)
			continue;
		ASSERT_RUNS("%s steady 200", record_command());
		EXPECT_GT(weight_of(folded(""), "*;work;spin;*"), 0);
	}
	ASSERT_EQ(0, write_file("/sys/kernel/rcu_expedited", "0"));
}

STRESS(reload, unloading_is_refused_during_a_session)
{
	struct rig rig;

	ASSERT_EQ(0, rig_start(&rig, 0, 0));
	EXPECT_NE(0, run("rmmod pmuprof").status);
	EXPECT_EQ(0, rig_await_sample(&rig));
	rig_close(&rig);
}

/* The probes run for every task on the machine, followed or not. */
STRESS(reload, while_other_tasks_come_and_go)
{
	ASSERT_RUNS("storm 1000000 %d >/dev/null 2>&1 & echo $! >pid", (int)self->random);
	for (int cycle = 0; cycle < 10; cycle++) {
		EXPECT_EQ(0, unload_module());
		EXPECT_EQ(0, load_module());
		EXPECT_EQ(0, record_self());
	}
	ASSERT_RUNS("kill $(cat pid)");
}

TEST_HARNESS_MAIN
