// SPDX-License-Identifier: GPL-2.0
/* Rotation of sets. Clocks stand in for counters, since the true count of a clock is known. */
#include <kselftest_harness.h>
#include <sched.h>

#include "rig.h"

#define SETS 4

static void spin_a_while(void)
{
	work_for(400);
}

static void spin_briefly(void)
{
	work_for(100);
}

static void spin_in_family(void)
{
	if (!fork()) {
		spin_briefly();
		_exit(0);
	}
	run_thread(spin_briefly);
	wait(NULL);
}

static void open_sets(struct rig *rig, unsigned int sets, unsigned int per_set,
		      struct perf_event_attr attr)
{
	/* There a turn can take as long as a slice. */
	if (has_emulated_clock())
		set_parameter("duty_percent", 100);
	rig_open(rig, (struct pmuprof_config){ .slice_ns = NS_PER_MS });
	for (unsigned int i = 0; i < sets * per_set; i++)
		rig_add(rig, attr, i / per_set);
}

TEST(every_round_has_each_set_once_in_a_new_order)
{
	unsigned int slices = 0, in_round = 0, order = 0, distinct_orders = 0;
	bool seen[1 << 2 * SETS] = { false };
	struct rig rig;

	NEED_MODULE();
	open_sets(&rig, SETS, 2, clock_event(0));
	rig_add(&rig, clock_event(0), PMUPROF_SET_ALWAYS);
	rig_run(&rig, spin_a_while);

	while (rig_next(&rig) && !(rig.slice->flags & PMUPROF_SLICE_LAST)) {
		for (size_t i = 0; i < rig.slice->nr_counts; i++) {
			uint32_t event = kmod_slice_count(rig.slice, i)->event;

			EXPECT_TRUE(event == 2 * SETS || event / 2 == rig.slice->set);
		}
		in_round |= 1U << rig.slice->set;
		order = order * SETS + rig.slice->set;
		if (++slices % SETS)
			continue;
		EXPECT_EQ((1U << SETS) - 1, in_round);
		distinct_orders += !seen[order];
		seen[order] = true;
		in_round = order = 0;
	}
	EXPECT_BETWEEN(8 * SETS, 1.05 * rig.clock / NS_PER_MS, slices);
	EXPECT_GE(distinct_orders, 3);
	/* Every counter is off while the kernel switches sets, which takes an emulated x86 long. */
	EXPECT_BETWEEN((has_emulated_clock() ? 0.8 : 0.98) * rig.clock, 1.02 * rig.clock,
		       rig.running[2 * SETS]);
}

TEST(sixty_four_events_share_the_time_of_threads_and_children)
{
	uint64_t covered = 0;
	struct rig rig;

	NEED_MODULE();
	open_sets(&rig, 16, 4, clock_event(0));
	rig_run(&rig, spin_in_family);
	rig_drain(&rig);
	EXPECT_EQ(3, rig.threads);
	for (unsigned int i = 0; i < 64; i++) {
		EXPECT_GT(rig.running[i], 0);
		covered += rig.running[i] / 4;
	}
	/* No two sets were on at once, and seldom none. */
	EXPECT_BETWEEN(0.5 * rig.clock, 1.01 * rig.clock, covered);
}

static unsigned int count_shortest_slices(void)
{
	unsigned int slices = 0;
	struct rig rig;

	rig_open(&rig, (struct pmuprof_config){ .ring_bytes = 16 * MIB,
						.slice_ns = PMUPROF_MIN_SLICE_NS });
	for (unsigned int i = 0; i < RIG_EVENTS; i++)
		rig_add(&rig, clock_event(0), i % SETS);
	rig_run(&rig, spin_a_while);
	while (rig_next(&rig))
		slices++;
	return slices;
}

/* Or anyone could fill a CPU with real-time work. */
TEST(past_the_duty_cycle_turns_are_left_out)
{
	double usual;

	NEED_GUEST();
	if (has_emulated_clock())
		SKIP(return, "only the arm64 guest counts exactly");
	usual = count_shortest_slices();
	set_parameter("duty_percent", 1);
	TH_LOG("%g slices at the usual duty cycle", usual);
	EXPECT_BETWEEN(usual / 30, usual / 3, count_shortest_slices());
}

static void spin_in_real_time(void)
{
	must(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 10 }));
	spin_loops(UINT64_MAX);
}

TEST(a_real_time_thread_is_rotated_from_another_cpu)
{
	size_t slices = 0;
	struct rig rig;

	NEED_GUEST();
	if (sysconf(_SC_NPROCESSORS_ONLN) < 2)
		SKIP(return, "there is no other CPU");
	open_sets(&rig, SETS, 1, clock_event(0));
	rig_follow(&rig, spin_in_real_time);
	rig_release(&rig);
	for (uint64_t end = now_ns() + 20 * NS_PER_S; slices < 2UL * SETS && now_ns() < end;) {
		usleep(10000);
		while (rig_next(&rig))
			slices++;
	}
	must(kill(rig.target, SIGKILL));
	EXPECT_GE(slices, 2 * SETS);
}

static void fault_pages(void)
{
	for (int i = 0; i < 200; i++)
		touch_pages(64);
}

TEST(a_period_is_carried_from_slice_to_slice)
{
	struct perf_event_attr attr = software_event(PERF_COUNT_SW_PAGE_FAULTS, 100);
	struct rig rig;

	NEED_MODULE();
	attr.sample_type = 0;
	open_sets(&rig, SETS, 1, attr);
	rig_run(&rig, fault_pages);
	rig_drain(&rig);
	for (unsigned int i = 0; i < SETS; i++) {
		EXPECT_GT(rig.count[i], 0);
		EXPECT_NEAR(rig.count[i], rig.weight[i], attr.sample_period);
	}
}

/* As the NMI watchdog does, another user of the PMU leaves too few counters for a set. */
TEST(a_set_that_does_not_fit_still_gives_each_event_time)
{
	struct perf_event_attr attr = clock_event(0);
	struct rig rig;

	NEED_MODULE();
	attr.type = PERF_TYPE_HARDWARE;
	attr.config = PERF_COUNT_HW_INSTRUCTIONS;
	if (open_ticket(attr, 0) < 0)
		SKIP(return, "there is no PMU");
	open_sets(&rig, 2, 12, attr);
	rig_run(&rig, spin_a_while);
	rig_drain(&rig);
	for (unsigned int i = 0; i < 24; i++) {
		EXPECT_BETWEEN(0.02 * rig.clock, 0.5 * rig.clock, rig.running[i]);
		EXPECT_NEAR(1,
			    ((double)rig.count[i] / rig.running[i]) /
				    ((double)rig.count[0] / rig.running[0]),
			    0.2);
	}
}

TEST_HARNESS_MAIN
