// SPDX-License-Identifier: GPL-2.0
/* What a sample holds. Most targets sleep at a chosen point, which a context switch samples. */
#include <alloca.h>
#include <kselftest_harness.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "rig.h"

#define MARK 0x5eed0f00d5eed0ffULL

/* Shared with the target, which says here what its stack looked like. */
static struct {
	uint64_t array;
	uint64_t array_size;
	uint64_t outer_mark;  /* the address of a word in an outer frame, which holds MARK */
	uint64_t from, until; /* the times between which it was so */
} * scene;

static struct perf_event_attr switch_event(void)
{
	struct perf_event_attr attr = software_event(PERF_COUNT_SW_CONTEXT_SWITCHES, 1);

	attr.exclude_kernel = 0;
	return attr;
}

static void pose(void)
{
	scene->from = now_ns();
	for (int i = 0; i < 3; i++)
		usleep(30000);
	scene->until = now_ns();
}

static FRAME void under_array(size_t size, void (*inner)(void))
{
	volatile uint64_t *array = alloca(size);

	for (size_t i = 0; i < size / sizeof(*array); i++)
		array[i] = (uintptr_t)&array[i];
	scene->array = (uintptr_t)array;
	scene->array_size = size;
	inner();
}

static FRAME void under_mark(size_t array_size, void (*inner)(void))
{
	volatile uint64_t mark = MARK;

	scene->outer_mark = (uintptr_t)&mark;
	under_array(array_size, inner);
	scene->outer_mark += mark != MARK;
}

static void open_stage(struct rig *rig, struct pmuprof_config config, struct perf_event_attr attr)
{
	scene = mmap(NULL, sizeof(*scene), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		     0);
	config.ring_bytes = config.ring_bytes ?: 16 * MIB;
	rig_open(rig, config);
	rig_add(rig, attr, PMUPROF_SET_ALWAYS);
}

static void run_on_stage(struct rig *rig, struct pmuprof_config config, void (*work)(void))
{
	open_stage(rig, config, switch_event());
	rig_run(rig, work);
}

static bool next_pose(struct rig *rig)
{
	while (rig_next_sample(rig)) {
		if (rig->sample->time > scene->from && rig->sample->time < scene->until)
			return true;
	}
	return false;
}

static bool has_mark(const struct rig *rig)
{
	const uint64_t *word = rig_stack_at(rig, scene->outer_mark, sizeof(*word));

	return word && *word == MARK;
}

static bool has_array(const struct rig *rig)
{
	const uint64_t *array = rig_stack_at(rig, scene->array, scene->array_size);

	for (size_t i = 0; array && i < scene->array_size / sizeof(*array); i++) {
		if (array[i] != scene->array + i * sizeof(*array))
			return false;
	}
	return array;
}

static void pose_deep(void)
{
	under_mark(200 * KIB, pose);
}

static void pose_deep_in_thread(void)
{
	run_thread(pose_deep);
}

static void pose_deep_in_fork(void)
{
	if (!fork()) {
		pose_deep();
		_exit(0);
	}
	wait(NULL);
}

static void pose_deep_in_fork_of_thread(void)
{
	run_thread(pose_deep_in_fork);
}

TEST(the_whole_live_stack_is_copied_and_little_more)
{
	void (*const works[])(void) = { pose_deep, pose_deep_in_thread,
					pose_deep_in_fork_of_thread };

	NEED_MODULE();
	for (size_t i = 0; i < ARRAY_SIZE(works); i++) {
		struct rig rig;

		run_on_stage(&rig, (struct pmuprof_config){ 0 }, works[i]);
		/* The others are of parents that wait. */
		while (next_pose(&rig) && rig_stack_bytes(&rig) < 100 * KIB)
			continue;
		ASSERT_NE(NULL, rig.sample);
		EXPECT_TRUE(has_array(&rig) && has_mark(&rig));
		EXPECT_LT(rig_stack_bytes(&rig), 216 * KIB);
		EXPECT_EQ(PMUPROF_SAMPLE_KERNEL, rig.decoded.raw->flags);
	}
}

TEST(a_limit_cuts_the_copy_and_says_so)
{
	const struct pmuprof_config limits[] = { { .stack_bytes = 32 * KIB },
						 { .ring_bytes = 128 * KIB } };

	NEED_MODULE();
	for (size_t i = 0; i < ARRAY_SIZE(limits); i++) {
		int full = 0;
		struct rig rig;

		run_on_stage(&rig, limits[i], pose_deep);
		while (rig_next_sample(&rig)) {
			/* From before the array, or while some of its pages were still absent. */
			if (rig_stack_bytes(&rig) < 31 * KIB)
				continue;
			EXPECT_LE(rig_stack_bytes(&rig), 32 * KIB);
			EXPECT_TRUE(rig.decoded.raw->flags & PMUPROF_SAMPLE_STACK_CUT);
			full++;
		}
		EXPECT_LT(0, full);
	}
}

static uint64_t hole_address(void)
{
	return roundup(scene->array, getpagesize()) + getpagesize();
}

static void pose_with_hole(void)
{
	must(madvise((void *)hole_address(), getpagesize(), MADV_DONTNEED));
	pose();
}

static void pose_deep_with_hole(void)
{
	under_mark(4 * (size_t)getpagesize(), pose_with_hole);
}

TEST(an_absent_page_is_a_hole)
{
	const struct stack_chunk *chunks;
	struct rig rig;

	NEED_MODULE();
	run_on_stage(&rig, (struct pmuprof_config){ 0 }, pose_deep_with_hole);
	ASSERT_TRUE(next_pose(&rig));
	ASSERT_EQ(2, rig.sample->chunk_count);
	chunks = rig.sample->chunks;
	EXPECT_EQ(hole_address(), chunks[0].address + chunks[0].size);
	EXPECT_EQ(PROF_PARTIAL_UNREADABLE, chunks[0].end_reason);
	EXPECT_EQ(hole_address() + getpagesize(), chunks[1].address);
	EXPECT_TRUE(has_mark(&rig));
}

static char other_stack[256 * KIB] __attribute__((aligned(16)));

static void pose_in_handler(int signal UNUSED)
{
	pose();
}

static void raise_on_other_stack(void)
{
	struct sigaction action = { .sa_handler = pose_in_handler, .sa_flags = SA_ONSTACK };

	must(sigaltstack(&(stack_t){ .ss_sp = other_stack, .ss_size = sizeof(other_stack) }, NULL));
	must(sigaction(SIGUSR1, &action, NULL));
	must(raise(SIGUSR1));
}

static void pose_on_signal_stack(void)
{
	under_mark(100 * KIB, raise_on_other_stack);
}

TEST(a_signal_stack_comes_with_the_stack_that_it_interrupted)
{
	struct rig rig;

	NEED_MODULE();
	run_on_stage(&rig, (struct pmuprof_config){ 0 }, pose_on_signal_stack);
	ASSERT_TRUE(next_pose(&rig));
	EXPECT_LT(rig.sample->regs.value[REGS_SP] - (uintptr_t)other_stack, sizeof(other_stack));
	EXPECT_NE(NULL, rig_stack_at(&rig, rig.sample->regs.value[REGS_SP], 8));
	EXPECT_TRUE(has_array(&rig) && has_mark(&rig));
}

static void pose_in_fibre(void)
{
	static ucontext_t outside, fibre;

	must(getcontext(&fibre));
	fibre.uc_stack = (stack_t){ .ss_sp = other_stack, .ss_size = sizeof(other_stack) };
	fibre.uc_link = &outside;
	makecontext(&fibre, pose_deep, 0);
	must(swapcontext(&outside, &fibre));
}

/* Leaves the rig at the first sample of the pose. The first thread of a session is number 1. */
static bool run_advised(struct rig *rig, void (*work)(void), struct pmuprof_advice advice)
{
	open_stage(rig, (struct pmuprof_config){ 0 }, switch_event());
	rig_follow(rig, work);
	advice.thread = 1;
	must(ioctl(rig->fd, PMUPROF_IOC_ADVISE, &advice));
	rig_release(rig);
	rig_finish(rig);
	return next_pose(rig);
}

TEST(an_unknown_stack_gets_a_window_until_its_top_is_given)
{
	struct pmuprof_advice advice = { 0 };
	struct rig rig;

	NEED_MODULE();
	ASSERT_TRUE(run_advised(&rig, pose_in_fibre, advice));
	EXPECT_TRUE(rig.decoded.raw->flags & PMUPROF_SAMPLE_TOP_UNKNOWN);
	EXPECT_BETWEEN(64 * KIB, 65 * KIB, rig_stack_bytes(&rig));

	advice.window_bytes = 256 * KIB;
	ASSERT_TRUE(run_advised(&rig, pose_in_fibre, advice));
	EXPECT_TRUE(has_mark(&rig));

	advice = (struct pmuprof_advice){
		.stacks = { { (uintptr_t)other_stack,
			      (uintptr_t)other_stack + sizeof(other_stack) } },
	};
	ASSERT_TRUE(run_advised(&rig, pose_in_fibre, advice));
	EXPECT_FALSE(rig.decoded.raw->flags & PMUPROF_SAMPLE_TOP_UNKNOWN);
	EXPECT_TRUE(has_array(&rig) && has_mark(&rig));
}

TEST(a_skip_holds_only_while_its_guards_do)
{
	struct pmuprof_advice advice = { 0 };
	struct rig rig;

	NEED_MODULE();
	/* Every target is forked from here, so has the same layout as this first one. */
	ASSERT_TRUE(run_advised(&rig, pose_deep, advice));
	advice.nr_skips = 1;
	advice.skips[0] = (struct pmuprof_skip){ scene->array + 256,
						 scene->array + scene->array_size - 256,
						 { { scene->outer_mark, MARK } } };
	ASSERT_TRUE(run_advised(&rig, pose_deep, advice));
	EXPECT_LT(rig_stack_bytes(&rig), 16 * KIB);
	EXPECT_EQ(PROF_PARTIAL_OVER_BUDGET, rig.sample->chunks[0].end_reason);
	EXPECT_TRUE(has_mark(&rig));

	advice.skips[0].guards[0].value++;
	ASSERT_TRUE(run_advised(&rig, pose_deep, advice));
	EXPECT_TRUE(has_array(&rig));

	/* A guard off the stack would tell what is there, even if it is right. */
	advice.skips[0].guards[0].address = (uintptr_t)other_stack;
	advice.skips[0].guards[0].value = 0;
	memset(other_stack, 0, sizeof(other_stack));
	ASSERT_TRUE(run_advised(&rig, pose_deep, advice));
	EXPECT_TRUE(has_array(&rig));
}

TEST(a_sample_holds_only_what_the_ticket_asked_for)
{
	struct perf_event_attr attr = switch_event();
	struct rig rig;

	NEED_MODULE();
	attr.sample_type = PERF_SAMPLE_CALLCHAIN;
	open_stage(&rig, (struct pmuprof_config){ .ring_bytes = MIB }, attr);
	attr.sample_type = PERF_SAMPLE_REGS_USER;
	rig_add(&rig, attr, PMUPROF_SET_ALWAYS);
	rig_run(&rig, pose);

	while (next_pose(&rig)) {
		bool wants_frames = rig.decoded.raw->event == 0;

		EXPECT_EQ(0, rig.sample->chunk_count);
		EXPECT_EQ(wants_frames ? 0 : REGS_ALL, rig.sample->regs.valid);
		EXPECT_BETWEEN(wants_frames ? 2 : 1, wants_frames ? 64 : 1,
			       rig.sample->kernel_pc_count);
	}
	EXPECT_TRUE(rig.samples[0] >= 3 && rig.samples[1] >= 3);
}

static void spin_for_ever(void)
{
	spin_loops(UINT64_MAX);
}

/* As after an NMI in the scheduler, the capture runs in whichever task comes next. */
TEST(a_late_capture_takes_nothing_from_the_next_task)
{
	const struct pmuprof_config config = { .flags = PMUPROF_CONFIG_DEFER, .ring_bytes = MIB };
	struct rig rig, neighbour = { .fd = -1 };

	NEED_MODULE();
	stay_on_this_cpu();
	rig_fork(&neighbour, spin_for_ever);
	rig_release(&neighbour);
	run_on_stage(&rig, config, pose);
	kill(neighbour.target, SIGKILL);

	while (next_pose(&rig)) {
		EXPECT_EQ(rig.target, (pid_t)rig.sample->tid);
		EXPECT_EQ(0, rig.sample->regs.valid);
		EXPECT_EQ(0, rig.sample->chunk_count);
	}
	EXPECT_GE(rig.samples[0], 3);
}

static void pose_busy(void)
{
	scene->from = now_ns();
	work_for(200);
	scene->until = now_ns();
}

static void pose_deep_and_busy(void)
{
	under_mark(32 * KIB, pose_busy);
}

/* Where there is a PMU its interrupt is used, which on x86 is an NMI. */
TEST(a_late_capture_of_the_same_task_is_whole)
{
	struct perf_event_attr attr = clock_event(2000), cycles = attr;
	size_t whole = 0;
	struct rig rig;

	NEED_MODULE();
	cycles.type = PERF_TYPE_HARDWARE;
	cycles.config = PERF_COUNT_HW_CPU_CYCLES;
	open_stage(&rig, (struct pmuprof_config){ .flags = PMUPROF_CONFIG_DEFER },
		   open_ticket(cycles, 0) < 0 ? attr : cycles);
	rig_run(&rig, pose_deep_and_busy);
	while (next_pose(&rig)) {
		EXPECT_TRUE(has_array(&rig) && has_mark(&rig));
		whole++;
	}
	EXPECT_GE(whole, 5);
}

static void fault_many_pages(void)
{
	touch_pages(3000);
}

static void fault_under_array(void)
{
	under_mark(512 * KIB, fault_many_pages);
}

TEST(past_the_duty_cycle_samples_are_thinned_and_weigh_more)
{
	struct pmuprof_stats stats;
	struct rig rig;

	NEED_GUEST();
	set_parameter("duty_percent", 1);
	open_stage(&rig, (struct pmuprof_config){ .ring_bytes = 256 * MIB },
		   software_event(PERF_COUNT_SW_PAGE_FAULTS, 1));
	rig_run(&rig, fault_under_array);
	while (rig_next_sample(&rig)) {
		uint64_t weight = rig.decoded.raw->weight;

		EXPECT_EQ(1ULL << rig.decoded.raw->thinning, weight);
		EXPECT_FALSE(rig.decoded.raw->flags & PMUPROF_SAMPLE_STACK_DROPPED);
	}
	stats = rig_stats(&rig, 0);
	EXPECT_GT(stats.thinned, stats.produced / 2);
	EXPECT_EQ(stats.produced, rig.samples[0] + stats.thinned);
	/* With the ring under half full, the duty cycle alone did it. */
	EXPECT_LT(rig.ring.tail, rig.ring.size / 2);
}

TEST_HARNESS_MAIN
