// SPDX-License-Identifier: GPL-2.0
/* Every rule of access and every limit, as an ordinary user meets them. */
#include <alloca.h>
#include <fcntl.h>
#include <grp.h>
#include <kselftest_harness.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "rig.h"

#define USER 54321
#define OTHER_USER 54322
#define BIT(capability) (1ULL << (capability))

/* Keeps only the group of the device, and @capabilities. */
static void become(uid_t user, uint64_t capabilities)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct sets[2] = {
		{ capabilities, capabilities, 0 },
		{ capabilities >> 32, capabilities >> 32, 0 },
	};
	struct stat device;

	must(stat(PMUPROF_DEVICE, &device));
	must(prctl(PR_SET_KEEPCAPS, 1));
	must(setgroups(1, &device.st_gid));
	must(setresgid(user, user, user));
	must(setresuid(user, user, user));
	must(syscall(SYS_capset, &header, sets));
	must(prctl(PR_SET_DUMPABLE, 1));
}

static void become_user(uint64_t capabilities)
{
	set_until_exit("/proc/sys/kernel/perf_event_paranoid", 2);
	become(USER, capabilities);
}

static void open_for_faults(struct rig *rig)
{
	rig_open(rig, (struct pmuprof_config){ 0 });
	rig_add(rig, software_event(PERF_COUNT_SW_PAGE_FAULTS, 1), PMUPROF_SET_ALWAYS);
}

static void fault_pages(void)
{
	usleep(50000);
	touch_pages(5);
}

TEST(the_device_is_closed_to_users_outside_its_group)
{
	NEED_GUEST();
	must(setgroups(0, NULL));
	must(setgid(USER));
	must(setuid(USER));
	EXPECT_EQ(EACCES, error_of(open(PMUPROF_DEVICE, O_RDWR)));
}

TEST(another_users_process_is_refused_even_with_a_borrowed_ticket)
{
	struct rig rig, victim = { .fd = -1 };
	int roots_ticket, status;

	NEED_GUEST();
	rig_fork(&victim, fault_pages);
	roots_ticket = (int)must(open_ticket(clock_event(0), victim.target));
	if (!fork()) {
		become_user(0);
		open_for_faults(&rig);
		_exit(error_of(open_ticket(clock_event(0), victim.target)) != EACCES ||
		      rig_attach(&rig, roots_ticket, 0) != EPERM);
	}
	must(wait(&status));
	EXPECT_EQ(0, status);
}

static void be_busy_in_kernel(void)
{
	for (int i = 0; i < 400; i++) {
		touch_pages(16);
		spin_loops(50000);
	}
}

TEST(no_kernel_address_reaches_a_user_who_may_not_see_one)
{
	struct perf_event_attr attr = clock_event(1000);
	struct rig rig;

	NEED_GUEST();
	become_user(0);
	attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
	attr.exclude_callchain_kernel = 1;
	rig_open(&rig, (struct pmuprof_config){ 0 });
	rig_add(&rig, attr, PMUPROF_SET_ALWAYS);
	/* The interrupt of a PMU skids into the kernel. */
	attr.type = PERF_TYPE_HARDWARE;
	attr.config = PERF_COUNT_HW_INSTRUCTIONS;
	if (open_ticket(attr, 0) >= 0)
		rig_add(&rig, attr, PMUPROF_SET_ALWAYS);
	rig_run(&rig, be_busy_in_kernel);

	while (rig_next_sample(&rig)) {
		EXPECT_EQ(0, rig.sample->kernel_pc_count);
		EXPECT_EQ(0, rig.sample->flags & SAMPLE_IN_KERNEL);
		EXPECT_GT((int64_t)rig.sample->regs.value[REGS_PC], 0);
		EXPECT_GT((int64_t)rig.sample->regs.value[REGS_SP], 0);
	}
	EXPECT_GT(rig.samples[0], 0);
}

/* A setuid copy of the workload `family`, which makes itself dumpable and starts children. */
static void install_setuid_program(void)
{
	enter_scratch();
	must(unshare(CLONE_NEWNS));
	must(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	must(mount("tmpfs", ".", "tmpfs", 0, "mode=755"));
	must(chdir(enter_scratch()));
	must(-run("install -o %d -m 4755 %s/workloads/family family", OTHER_USER, test_directory())
		      .status);
}

static void run_setuid_program(void)
{
	execl("./family", "family", text_of("%d", OTHER_USER), NULL);
	_exit(1);
}

#define SETUID_RUNS 10

static void run_setuid_program_right_after_forks(void)
{
	for (int i = 0; i < SETUID_RUNS; i++) {
		int status;

		if (!fork())
			run_setuid_program();
		must(wait(&status));
		must(-status);
	}
}

TEST(a_setuid_exec_ends_the_following)
{
	size_t revoked = 0;
	struct rig rig;

	NEED_GUEST();
	install_setuid_program();
	become_user(0);
	rig_open(&rig, (struct pmuprof_config){ 0 });
	rig_add(&rig, software_event(PERF_COUNT_SW_PAGE_FAULTS, 0), PMUPROF_SET_ALWAYS);
	ASSERT_EQ(0, rig_offer(&rig, open_ticket(clock_event(0), 0), PMUPROF_EVENT_BYTES_WRITTEN,
			       PMUPROF_SET_ALWAYS));
	rig_run(&rig, run_setuid_program_right_after_forks);

	while (rig_next(&rig)) {
		if (!(rig.slice->flags & PMUPROF_SLICE_REVOKED))
			continue;
		revoked++;
		/* The program itself makes 200 faults. */
		if (rig.slice->nr_counts)
			EXPECT_LT(kmod_slice_count(rig.slice, 0)->count, 100);
	}
	EXPECT_EQ(SETUID_RUNS, revoked);
	EXPECT_EQ(SETUID_RUNS + 1, rig.threads);
	EXPECT_EQ(0, rig.count[1]);
	EXPECT_GE(rig_stats(&rig, 0).unmeasured_tasks, SETUID_RUNS);
}

static void run_setuid_program_and_stop(void)
{
	setenv("FAMILY_STOPS", "1", 1);
	run_setuid_program();
}

TEST(a_ticket_from_before_a_setuid_exec_is_void)
{
	struct rig rig;
	int ticket;

	NEED_GUEST();
	install_setuid_program();
	become_user(0);
	open_for_faults(&rig);
	rig_fork(&rig, run_setuid_program_and_stop);
	ticket = (int)must(open_ticket(clock_event(0), rig.target));
	rig_release(&rig);
	must(waitpid(rig.target, NULL, WUNTRACED));
	EXPECT_EQ(ESRCH, rig_attach(&rig, ticket, 0));
	must(kill(rig.target, SIGKILL));
}

static void hide_and_start_thread(void)
{
	must(prctl(PR_SET_DUMPABLE, 0));
	run_thread(fault_pages);
}

TEST(a_thread_of_an_undumpable_process_gets_no_counters)
{
	struct rig rig;

	NEED_GUEST();
	become_user(0);
	open_for_faults(&rig);
	rig_run(&rig, hide_and_start_thread);
	while (rig_next_sample(&rig))
		EXPECT_EQ(rig.target, (pid_t)rig.sample->tid);
	EXPECT_EQ(1, rig_stats(&rig, 0).unmeasured_tasks);
}

static FRAME void fault_under_array(void)
{
	volatile char *array = alloca(100 * KIB);

	for (size_t i = 0; i < 100 * KIB; i += 512)
		array[i] = 1;
	fault_pages();
}

static void fault_under_array_as_other_user(void)
{
	become(OTHER_USER, 0);
	fault_under_array();
}

/* The most that a sample spans, even with advice that asks for all. */
static uint64_t deepest_stack(void (*work)(void))
{
	struct pmuprof_advice advice = { .thread = 1, .window_bytes = UINT32_MAX };
	uint64_t deepest = 0;
	struct rig rig;

	open_for_faults(&rig);
	rig_follow(&rig, work);
	must(ioctl(rig.fd, PMUPROF_IOC_ADVISE, &advice));
	rig_release(&rig);
	rig_finish(&rig);
	while (rig_next_sample(&rig))
		deepest = MAX(deepest, rig_stack_bytes(&rig));
	return deepest;
}

TEST(a_deep_stack_is_shown_to_its_owner)
{
	NEED_GUEST();
	become_user(0);
	EXPECT_GT(deepest_stack(fault_under_array), 64 * KIB);
}

/* The target's plain setuid() revokes nothing. */
TEST(another_users_stack_ends_where_perf_ends_it)
{
	NEED_GUEST();
	become_user(BIT(CAP_PERFMON) | BIT(CAP_SETUID) | BIT(CAP_SETGID));
	EXPECT_EQ(64 * KIB, deepest_stack(fault_under_array_as_other_user));
}

TEST(the_right_to_trace_shows_any_deep_stack)
{
	NEED_GUEST();
	become_user(BIT(CAP_SYS_PTRACE) | BIT(CAP_SETUID) | BIT(CAP_SETGID));
	EXPECT_GT(deepest_stack(fault_under_array_as_other_user), 64 * KIB);
}

TEST(a_ticket_cannot_make_the_module_send_signals)
{
	struct perf_event_attr attr = software_event(PERF_COUNT_SW_PAGE_FAULTS, 1);
	struct rig rig;

	NEED_GUEST();
	become_user(0);
	attr.sigtrap = 1;
	attr.remove_on_exec = 1;
	rig_measure(&rig, attr, fault_pages);
	rig_drain(&rig);
	EXPECT_GE(rig.samples[0], 5);
}

TEST(ids_are_those_of_the_openers_pid_namespace)
{
	int status;

	NEED_GUEST();
	must(unshare(CLONE_NEWPID));
	if (!fork()) {
		struct rig rig;

		rig_measure(&rig, clock_event(0), fault_pages);
		_exit(!rig_next(&rig) || rig.record->pid != 2 || rig.record->tid != 2);
	}
	must(wait(&status));
	EXPECT_EQ(0, status);
}

static int open_with_ring(uint32_t ring_bytes)
{
	struct pmuprof_config config = { .ring_bytes = ring_bytes };
	int fd = (int)must(open(PMUPROF_DEVICE, O_RDWR));

	return ioctl(fd, PMUPROF_IOC_CONFIGURE, &config) ? -errno : fd;
}

TEST(rings_count_as_locked_memory)
{
	int first;

	NEED_GUEST();
	must(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 3 * MIB, 3 * MIB }));
	become_user(0);
	EXPECT_EQ(-EPERM, open_with_ring(4 * MIB));
	first = open_with_ring(2 * MIB);
	ASSERT_GE(first, 0);
	EXPECT_EQ(-EPERM, open_with_ring(2 * MIB));
	close(first);
	EXPECT_GE(open_with_ring(2 * MIB), 0);
}

TEST(sessions_are_limited_for_each_user)
{
	int last;

	NEED_GUEST();
	set_parameter("max_sessions", 2);
	must(open(PMUPROF_DEVICE, O_RDWR));
	become_user(0);
	must(open(PMUPROF_DEVICE, O_RDWR));
	last = (int)must(open(PMUPROF_DEVICE, O_RDWR));
	EXPECT_EQ(EUSERS, error_of(open(PMUPROF_DEVICE, O_RDWR)));
	close(last);
	EXPECT_EQ(0, error_of(open(PMUPROF_DEVICE, O_RDWR)));
}

static void nest_threads(void)
{
	static int depth;

	if (++depth < 4)
		run_thread(nest_threads);
}

TEST(threads_past_the_limit_on_counters_are_counted_as_unmeasured)
{
	struct rig rig;

	NEED_GUEST();
	set_parameter("max_counters", 3);
	become_user(0);
	rig_measure(&rig, clock_event(0), nest_threads);
	rig_drain(&rig);
	EXPECT_EQ(3, rig.threads);
	EXPECT_EQ(1, rig_stats(&rig, 0).unmeasured_tasks);
}

TEST_HARNESS_MAIN
