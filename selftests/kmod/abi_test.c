// SPDX-License-Identifier: GPL-2.0
/* The calls of /dev/pmuprof and its ring, used well and badly. */
#include <fcntl.h>
#include <kselftest_harness.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "rig.h"

#define RESIZED(request, size) _IOC(_IOC_DIR(request), _IOC_TYPE(request), _IOC_NR(request), size)

static void fault_pages(void)
{
	touch_pages(500);
}

static void open_for_faults(struct rig *rig, uint32_t ring_bytes)
{
	rig_open(rig, (struct pmuprof_config){ .ring_bytes = ring_bytes });
	rig_add(rig, software_event(PERF_COUNT_SW_PAGE_FAULTS, 1), PMUPROF_SET_ALWAYS);
}

TEST(arguments_may_be_shorter_or_longer)
{
	struct {
		struct pmuprof_config config;
		uint64_t future;
	} longer = { { .ring_bytes = 64 * KIB }, 1 };
	uint32_t version[3] = { 9, 9, 9 };
	int fd;

	NEED_MODULE();
	fd = (int)must(open(PMUPROF_DEVICE, O_RDWR));
	must(ioctl(fd, RESIZED(PMUPROF_IOC_VERSION, 4), version));
	EXPECT_TRUE(version[0] == PMUPROF_ABI_MAJOR && version[1] == 9);
	must(ioctl(fd, RESIZED(PMUPROF_IOC_VERSION, 12), version));
	EXPECT_TRUE(version[1] == PMUPROF_ABI_MINOR && version[2] == 0);

	EXPECT_EQ(E2BIG,
		  error_of(ioctl(fd, RESIZED(PMUPROF_IOC_CONFIGURE, sizeof(longer)), &longer)));
	longer.future = 0;
	EXPECT_EQ(0, error_of(ioctl(fd, RESIZED(PMUPROF_IOC_CONFIGURE, sizeof(longer)), &longer)));
	EXPECT_NE(0, longer.config.stack_bytes);

	EXPECT_EQ(ENOTTY, error_of(ioctl(fd, _IO(PMUPROF_IOC_MAGIC, 200))));
	EXPECT_EQ(EFAULT, error_of(ioctl(fd, PMUPROF_IOC_VERSION, NULL)));
}

TEST(bad_configurations_are_refused)
{
	struct pmuprof_config bad[] = {
		{ .ring_bytes = 0 },
		{ .ring_bytes = 3 * MIB },
		{ .ring_bytes = 2 * PMUPROF_MAX_RING_BYTES },
		{ .ring_bytes = MIB, .wakeup_bytes = MIB },
		{ .ring_bytes = MIB, .flags = 1U << 31 },
		{ .ring_bytes = MIB, .slice_ns = PMUPROF_MIN_SLICE_NS - 1 },
		{ .ring_bytes = MIB, .slice_ns = UINT64_MAX },
	};
	int fd;

	NEED_MODULE();
	fd = (int)must(open(PMUPROF_DEVICE, O_RDWR));
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		EXPECT_EQ(EINVAL, error_of(ioctl(fd, PMUPROF_IOC_CONFIGURE, &bad[i])));
	EXPECT_EQ(MAP_FAILED, mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, fd, 0));
}

TEST(calls_must_come_in_order)
{
	struct pmuprof_config again = { .ring_bytes = MIB };
	struct rig rig;

	NEED_MODULE();
	rig_open(&rig, (struct pmuprof_config){ .ring_bytes = 64 * KIB });
	EXPECT_EQ(EBUSY, error_of(ioctl(rig.fd, PMUPROF_IOC_CONFIGURE, &again)));
	EXPECT_EQ(EINVAL, rig_attach(&rig, open_ticket(clock_event(0), 0), 0));
	rig_add(&rig, clock_event(0), 1);
	EXPECT_EQ(EINVAL, rig_attach(&rig, open_ticket(clock_event(0), 0), 0));
	rig_add(&rig, clock_event(0), 0);
	EXPECT_EQ(0, rig_attach(&rig, open_ticket(clock_event(0), 0), 0));
	EXPECT_EQ(EEXIST, rig_attach(&rig, open_ticket(clock_event(0), 0), 0));
	EXPECT_EQ(EBUSY, rig_offer(&rig, open_ticket(clock_event(0), 0), PMUPROF_EVENT_PERF, 0));
	must(ioctl(rig.fd, PMUPROF_IOC_STOP));
	EXPECT_EQ(ESHUTDOWN, rig_attach(&rig, open_ticket(clock_event(0), 0), 0));
}

static int offer(struct rig *rig, long ticket)
{
	return rig_offer(rig, (int)must(ticket), PMUPROF_EVENT_PERF, PMUPROF_SET_ALWAYS);
}

TEST(only_a_live_perf_event_on_one_task_is_a_ticket)
{
	struct perf_event_attr attr = clock_event(1000), inherited = attr;
	struct rig rig;
	int ticket;

	NEED_MODULE();
	rig_open(&rig, (struct pmuprof_config){ .ring_bytes = 64 * KIB });
	EXPECT_EQ(EBADF, rig_offer(&rig, -1, PMUPROF_EVENT_PERF, 0));
	EXPECT_EQ(EBADF, offer(&rig, open("/dev/null", O_RDONLY)));
	EXPECT_EQ(EBADF, offer(&rig, eventfd(0, 0)));
	EXPECT_EQ(EBADF, offer(&rig, memfd_create("[perf_event]", 0)));
	EXPECT_EQ(EBADF, offer(&rig, dup(rig.fd)));

	inherited.inherit = 1;
	EXPECT_EQ(EINVAL, offer(&rig, open_ticket(inherited, 0)));
	EXPECT_EQ(EINVAL, offer(&rig, syscall(SYS_perf_event_open, &attr, 0, 0, -1, 0)));

	rig_fork(&rig, fault_pages);
	ticket = open_ticket(attr, rig.target);
	rig_release(&rig);
	must(waitpid(rig.target, NULL, 0));
	EXPECT_EQ(ESRCH, offer(&rig, ticket));
}

TEST(only_core_and_software_events_are_taken)
{
	static long watched;
	struct perf_event_attr breakpoint = {
		.size = sizeof(breakpoint),
		.type = PERF_TYPE_BREAKPOINT,
		.bp_type = 2, /* on a write */
		.bp_addr = (uintptr_t)&watched,
		.bp_len = sizeof(watched),
		.exclude_kernel = 1,
	};
	struct rig rig;

	NEED_MODULE();
	rig_open(&rig, (struct pmuprof_config){ .ring_bytes = 64 * KIB });
	EXPECT_EQ(EOPNOTSUPP, offer(&rig, open_ticket(breakpoint, 0)));
	EXPECT_EQ(EOPNOTSUPP,
		  offer(&rig, open_ticket(software_event(PERF_COUNT_SW_BPF_OUTPUT, 1), 0)));
}

static int map_error(const struct rig *rig, size_t size, int protection, int flags, off_t page)
{
	return mmap(NULL, size, protection, flags, rig->fd, page * getpagesize()) == MAP_FAILED ?
		       errno :
		       0;
}

TEST(only_the_tail_can_be_written)
{
	const size_t page = getpagesize(), all = page + 2 * MIB;
	struct rig rig;

	NEED_MODULE();
	rig_open(&rig, (struct pmuprof_config){ .ring_bytes = MIB });
	EXPECT_EQ(EPERM, map_error(&rig, all, PROT_READ | PROT_WRITE, MAP_SHARED, 1));
	EXPECT_EQ(EACCES, error_of(mprotect((void *)rig.ring.writer, all, PROT_WRITE)));
	EXPECT_EQ(EINVAL, map_error(&rig, 2 * page, PROT_WRITE, MAP_SHARED, 0));
	EXPECT_EQ(MAP_FAILED, mremap(rig.ring.reader, page, 2 * page, MREMAP_MAYMOVE));
	EXPECT_EQ(EINVAL, map_error(&rig, all + page, PROT_READ, MAP_SHARED, 1));
	EXPECT_EQ(EINVAL, map_error(&rig, page, PROT_READ, MAP_SHARED, 2));
	EXPECT_EQ(EINVAL, map_error(&rig, all, PROT_READ, MAP_PRIVATE, 1));
}

TEST(a_full_ring_accounts_for_every_sample)
{
	struct pmuprof_stats stats;
	size_t without_stack = 0;
	struct rig rig;

	NEED_MODULE();
	open_for_faults(&rig, 64 * KIB);
	rig_run(&rig, fault_pages);
	while (rig_next_sample(&rig))
		without_stack += !!(rig.decoded.raw->flags & PMUPROF_SAMPLE_STACK_DROPPED);
	stats = rig_stats(&rig, 0);

	EXPECT_GT(stats.lost, 0);
	EXPECT_GT(rig.samples[0], without_stack);
	EXPECT_EQ(stats.produced, rig.samples[0] + stats.lost + stats.thinned);
	/* At a period of 1 the counter itself says how many there were. */
	EXPECT_GE(rig.count[0], 500);
	EXPECT_EQ(rig.count[0], stats.produced);
}

TEST(a_false_tail_overwrites_nothing)
{
	const uint64_t tails[] = { 1ULL << 40, UINT64_MAX - 7 };

	NEED_MODULE();
	for (size_t i = 0; i < ARRAY_SIZE(tails); i++) {
		struct rig rig;

		open_for_faults(&rig, 64 * KIB);
		rig.ring.reader->tail = tails[i];
		rig_run(&rig, fault_pages);
		EXPECT_LE(rig.ring.writer->head, rig.ring.size);
		rig_drain(&rig);
		EXPECT_EQ(rig.count[0], rig.samples[0] + rig_stats(&rig, 0).lost);
	}
}

static void fault_slowly(void)
{
	for (int i = 0; i < 100; i++) {
		touch_pages(10);
		usleep(1000);
	}
}

TEST(poll_wakes_a_reader_that_laps_the_ring)
{
	struct pollfd ready = { .events = POLLIN };
	struct rig rig;
	int wakeups = 0;

	NEED_MODULE();
	open_for_faults(&rig, 128 * KIB);
	rig_follow(&rig, fault_slowly);
	rig_drain(&rig);
	ready.fd = rig.fd;
	EXPECT_EQ(0, poll(&ready, 1, 0));

	rig_release(&rig);
	while (rig.ring.tail < 2 * rig.ring.size && poll(&ready, 1, 10000) == 1) {
		EXPECT_GE(rig.ring.writer->head - rig.ring.tail, rig.ring.size / 4);
		rig_drain(&rig);
		wakeups++;
	}
	rig_finish(&rig);
	rig_drain(&rig);
	EXPECT_GE(wakeups, 2);
	EXPECT_GE(rig.ring.tail, 2 * rig.ring.size);
	EXPECT_EQ(rig.count[0], rig.samples[0] + rig_stats(&rig, 0).lost);
}

TEST_HARNESS_MAIN
