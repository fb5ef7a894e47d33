// SPDX-License-Identifier: GPL-2.0
/* Threads, forks and execs, and what samples and slices weigh. */
#include <kselftest_harness.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "rig.h"

#define PAGES 300
#define SHORT_THREADS 200
#define FLOOD 3000

static void fault_pages(void)
{
	touch_pages(PAGES);
}

static void start_family(void)
{
	stay_on_this_cpu();
	run_thread(fault_pages);
	if (!fork()) {
		run_thread(fault_pages);
		_exit(0);
	}
	wait(NULL);
}

TEST(threads_and_children_are_followed)
{
	size_t busy = 0, of_target = 0;
	struct rig rig;

	NEED_MODULE();
	rig_measure(&rig, software_event(PERF_COUNT_SW_PAGE_FAULTS, 0), start_family);
	while (rig_next(&rig)) {
		ASSERT_NE(NULL, rig.slice);
		of_target += (pid_t)rig.record->pid == rig.target;
		if (rig.slice->nr_counts && kmod_slice_count(rig.slice, 0)->count >= PAGES) {
			EXPECT_NE(rig.record->pid, rig.record->tid);
			busy++;
		}
	}
	EXPECT_EQ(4, rig.threads);
	EXPECT_EQ(2, of_target);
	EXPECT_EQ(2, busy);
	EXPECT_EQ(0, rig_stats(&rig, 0).unmeasured_tasks);
}

static void execute(void)
{
	execlp("true", "true", NULL);
	_exit(1);
}

static void execute_from_thread(void)
{
	stay_on_this_cpu();
	run_thread(execute);
}

TEST(a_thread_that_execs_keeps_its_number_and_takes_the_new_id)
{
	size_t after_exec = 0;
	struct rig rig;

	NEED_MODULE();
	rig_measure(&rig, software_event(PERF_COUNT_SW_PAGE_FAULTS, 1), execute_from_thread);
	while (rig_next_sample(&rig)) {
		if (rig.record->thread != 2 || (pid_t)rig.record->tid != rig.target)
			continue;
		EXPECT_FALSE(rig.decoded.raw->flags & PMUPROF_SAMPLE_TOP_UNKNOWN);
		after_exec += rig.sample->chunk_count > 0;
	}
	EXPECT_GE(after_exec, 10);
}

static void fault_then_execute(void)
{
	touch_pages(2000);
	execute();
}

TEST(measuring_can_wait_for_the_exec)
{
	struct rig rig;

	NEED_MODULE();
	rig_open(&rig, (struct pmuprof_config){ .ring_bytes = MIB });
	rig_add(&rig, software_event(PERF_COUNT_SW_PAGE_FAULTS, 0), 0);
	rig_fork(&rig, fault_then_execute);
	ASSERT_EQ(0, rig_attach(&rig, open_ticket(clock_event(0), rig.target),
				PMUPROF_ATTACH_ON_EXEC));
	rig_release(&rig);
	rig_finish(&rig);
	rig_drain(&rig);
	EXPECT_BETWEEN(10, 1000, rig.count[0]);
}

static void fault_few_pages(void)
{
	touch_pages(20);
}

static void start_short_threads(void)
{
	stay_on_this_cpu();
	for (int i = 0; i < SHORT_THREADS; i++)
		run_thread(fault_few_pages);
}

/* An emulated x86 takes longer over a thread's counters than over such a thread. */
static void let_every_thread_start(void)
{
	if (has_emulated_clock())
		set_parameter("duty_percent", 100);
}

static uint64_t children_cpu_ns(void)
{
	struct rusage usage;

	must(getrusage(RUSAGE_CHILDREN, &usage));
	return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * NS_PER_S +
	       (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * NS_PER_US;
}

TEST(threads_shorter_than_a_period_are_sampled_fairly)
{
	struct rig rig;

	NEED_MODULE();
	let_every_thread_start();
	rig_measure(&rig, software_event(PERF_COUNT_SW_PAGE_FAULTS, 100), start_short_threads);
	rig_drain(&rig);
	EXPECT_EQ(SHORT_THREADS + 1, rig.threads);
	EXPECT_GE(rig.count[0], SHORT_THREADS * 20);
	EXPECT_EQ(100 * rig.samples[0], rig.weight[0]);
	EXPECT_NEAR(rig.count[0], rig.weight[0], 0.3 * rig.count[0]);
	EXPECT_GE(rig.clock + rig.unmeasured, 0.8 * children_cpu_ns());
}

static void sleep_then_fault(void)
{
	sleep(3);
	fault_pages();
}

static void start_a_flood(void)
{
	for (int i = 0; i < FLOOD / SHORT_THREADS; i++)
		start_short_threads();
	run_thread(sleep_then_fault);
}

/* Returns how many threads got counters. The others' time must be reported all the same. */
static unsigned int count_started(struct rig *rig, uint64_t *last_faults)
{
	unsigned int started = 0;

	rig_open(rig, (struct pmuprof_config){ .ring_bytes = 8 * MIB });
	for (int i = 0; i < RIG_EVENTS; i++)
		rig_add(rig, software_event(PERF_COUNT_SW_PAGE_FAULTS, 0), PMUPROF_SET_ALWAYS);
	rig_run(rig, start_a_flood);
	while (rig_next(rig)) {
		if (!rig->slice->nr_counts) {
			must(rig->slice->late ? 0 : -1);
			continue;
		}
		started++;
		if (rig->record->thread == FLOOD + 2)
			*last_faults = kmod_slice_count(rig->slice, 0)->count;
	}
	return started;
}

/* Or anyone could fill a CPU with real-time work. */
TEST(past_the_duty_cycle_threads_start_late)
{
	uint64_t last_faults = 0;
	struct rig rig;

	NEED_GUEST();
	if (has_emulated_clock())
		SKIP(return, "only the arm64 guest counts exactly");
	set_parameter("duty_percent", 2);
	EXPECT_BETWEEN(50, 0.5 * FLOOD, count_started(&rig, &last_faults));
	EXPECT_EQ(FLOOD + 2, rig.threads);
	EXPECT_GE(last_faults, PAGES);
}

static void spin_a_while(void)
{
	work_for(150);
}

TEST(samples_weigh_the_count_since_the_last)
{
	struct perf_event_attr attr = clock_event(2000);
	struct rig rig;

	NEED_MODULE();
	attr.exclude_kernel = 0;
	rig_measure(&rig, attr, spin_a_while);
	rig_drain(&rig);
	EXPECT_GE(rig.samples[0], 5);
	EXPECT_BETWEEN(0.7 * rig.count[0], rig.count[0] + attr.sample_period, rig.weight[0]);
}

static void stay_in_kernel(void)
{
	for (int i = 0; i < 10; i++) {
		munmap(mmap(NULL, 32 * MIB, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE,
			    -1, 0),
		       32 * MIB);
		work_for(3);
	}
}

TEST(a_user_mode_clock_does_not_charge_kernel_time_to_its_samples)
{
	struct rig rig;

	NEED_MODULE();
	rig_measure(&rig, clock_event(500), stay_in_kernel);
	while (rig_next_sample(&rig)) {
		EXPECT_LE(rig.decoded.raw->weight, 750 * NS_PER_US);
		EXPECT_EQ(0, rig.sample->flags & SAMPLE_IN_KERNEL);
	}
	EXPECT_GT(rig.samples[0], 0);
	EXPECT_LT(rig.weight[0], 0.8 * rig.count[0]);
}

static void fault_for_a_while(void)
{
	for (int i = 0; i < 500; i++)
		touch_pages(64);
}

TEST(a_frequency_is_met_by_adapting_the_period)
{
	struct perf_event_attr attr = software_event(PERF_COUNT_SW_PAGE_FAULTS, 400);
	double wanted;
	struct rig rig;

	NEED_MODULE();
	attr.freq = 1;
	attr.sample_type = 0; /* a slow kernel would fill the ring with stacks */
	rig_measure(&rig, attr, fault_for_a_while);
	rig_drain(&rig);
	wanted = (double)(rig.clock * attr.sample_freq) / NS_PER_S;
	/* A first period of 1 that never changed would give 32,000. */
	EXPECT_BETWEEN(wanted / 5, 2 * wanted + 20, rig.samples[0]);
	EXPECT_BETWEEN(0.8 * rig.count[0], rig.count[0], rig.weight[0]);
}

static void fault_stop_fault(void)
{
	touch_pages(PAGES);
	must(raise(SIGSTOP));
	touch_pages(PAGES);
}

TEST(flush_reports_a_live_thread_once)
{
	struct rig rig;

	NEED_MODULE();
	rig_open(&rig, (struct pmuprof_config){ .ring_bytes = MIB });
	rig_add(&rig, software_event(PERF_COUNT_SW_PAGE_FAULTS, 0), 0);
	rig_follow(&rig, fault_stop_fault);
	rig_release(&rig);
	must(waitpid(rig.target, NULL, WUNTRACED));
	must(ioctl(rig.fd, PMUPROF_IOC_FLUSH));
	rig_drain(&rig);
	EXPECT_BETWEEN(PAGES, PAGES + 100, rig.count[0]);

	must(kill(rig.target, SIGCONT));
	rig_finish(&rig);
	rig_drain(&rig);
	EXPECT_BETWEEN(2 * PAGES, 2 * PAGES + 100, rig.count[0]);
	EXPECT_EQ(rig.count[0], rig_stats(&rig, 0).count);
}

TEST(counts_survive_a_ring_with_no_room_for_slices)
{
	struct pmuprof_stats stats;
	struct rig rig;

	NEED_MODULE();
	if (getpagesize() > 8192)
		SKIP(return, "the smallest ring has room for them all");
	let_every_thread_start();
	rig_open(&rig, (struct pmuprof_config){ .ring_bytes = getpagesize() });
	rig_add(&rig, software_event(PERF_COUNT_SW_PAGE_FAULTS, 0), 0);
	rig_run(&rig, start_short_threads);
	rig_drain(&rig);
	stats = rig_stats(&rig, 0);
	EXPECT_GT(stats.lost_count, 0);
	EXPECT_EQ(stats.count, rig.count[0] + stats.lost_count);
	EXPECT_GE(stats.count, SHORT_THREADS * 20);
}

TEST_HARNESS_MAIN
