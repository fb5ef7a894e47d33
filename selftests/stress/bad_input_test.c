// SPDX-License-Identifier: GPL-2.0
/* The module's ABI, used as no sound program would. */
#include <kselftest_harness.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "rig.h"

#define THREADS 4
#define ROUNDS (slowness() > 1 ? 20 : 60)
#define CALLS_PER_THREAD 150
#define SMALL_RING 16384

GUEST_FIXTURE(abi);

static const unsigned long requests[] = {
	PMUPROF_IOC_VERSION, PMUPROF_IOC_CONFIGURE, PMUPROF_IOC_ADD_EVENT, PMUPROF_IOC_ATTACH,
	PMUPROF_IOC_ADVISE,  PMUPROF_IOC_STATS,	    PMUPROF_IOC_FLUSH,	   PMUPROF_IOC_STOP,
};

static atomic_uint accepted[ARRAY_SIZE(requests)], refused[ARRAY_SIZE(requests)];

union argument {
	struct pmuprof_config config;
	struct pmuprof_event event;
	struct pmuprof_attach attach;
	struct pmuprof_advice advice;
	struct pmuprof_stats stats;
	uint32_t words[(_IOC_SIZEMASK + 1) / 4];
};

struct caller {
	pthread_t thread;
	int session;
	uint64_t random;
};

/* Mostly values at the edges, where checks go wrong. */
static uint64_t odd_value(uint64_t *random)
{
	uint64_t power = 1ULL << random_below(random, 64);
	const uint64_t values[] = {
		0, random_below(random, 8), power, power - 1, -power, random_next(random),
	};

	return values[random_below(random, ARRAY_SIZE(values))];
}

/* A valid argument, so that calls get past the first check. */
static void fill_in(union argument *argument, unsigned long request, int ticket, uint64_t *random)
{
	uint64_t stack = (uintptr_t)argument & ~4095ULL;

	memset(argument, 0, sizeof(*argument));
	if (request == PMUPROF_IOC_CONFIGURE) {
		argument->config.flags = random_below(random, 2);
		argument->config.ring_bytes = SMALL_RING;
		argument->config.slice_ns = 4 * NS_PER_MS;
	} else if (request == PMUPROF_IOC_ADD_EVENT) {
		argument->event.ticket = ticket;
		argument->event.kind = random_below(random, 4) ? 0 : random_below(random, 3);
		argument->event.set = random_below(random, 3) - 1;
	} else if (request == PMUPROF_IOC_ATTACH) {
		argument->attach.ticket = ticket;
	} else if (request == PMUPROF_IOC_ADVISE) {
		argument->advice.thread = 1 + random_below(random, THREADS);
		argument->advice.nr_skips = 1;
		argument->advice.skips[0].start = stack;
		argument->advice.skips[0].end = stack + 8192;
		argument->advice.skips[0].guards[0].address = stack - 8;
	}
}

static void call_at_random(int session, int ticket, uint64_t *random)
{
	/* STOP ends a session for good, so it is rare. */
	size_t which = random_below(random, ARRAY_SIZE(requests) - !!random_below(random, 40));
	unsigned long request = requests[which];
	union argument argument;
	void *pointer = &argument;

	fill_in(&argument, request, ticket, random);
	while (!random_below(random, 3)) {
		uint64_t value = odd_value(random);

		memcpy(&argument.words[random_below(random, _IOC_SIZE(request) / 4 + 1)], &value,
		       random_below(random, 2) ? 4 : 8);
	}
	/* Rings this large are valid, and only slow. */
	if (request == PMUPROF_IOC_CONFIGURE &&
	    argument.config.ring_bytes <= PMUPROF_MAX_RING_BYTES)
		argument.config.ring_bytes %= 1 << 22;

	if (!random_below(random, 8))
		request ^= (odd_value(random) & _IOC_SIZEMASK) << _IOC_SIZESHIFT;
	if (!random_below(random, 30))
		request ^= 1UL << random_below(random, 32);
	if (!random_below(random, 20))
		pointer = random_below(random, 2) ? NULL : MAP_FAILED;

	if (ioctl(session, request, pointer) < 0)
		refused[which]++;
	else
		accepted[which]++;
}

static void *keep_calling(void *data)
{
	static const uint64_t configs[] = { PERF_COUNT_SW_TASK_CLOCK, PERF_COUNT_SW_PAGE_FAULTS,
					    PERF_COUNT_SW_CONTEXT_SWITCHES };
	struct caller *caller = data;
	uint64_t config = configs[random_below(&caller->random, ARRAY_SIZE(configs))];
	int ticket = open_ticket(0, config, config == configs[0] ? 5 * NS_PER_MS : 3);

	for (int i = 0; i < CALLS_PER_THREAD; i++) {
		struct pollfd wanted = { .fd = caller->session, .events = POLLIN };
		const struct pmuprof_record *record;
		struct kmod_ring ring = {};

		call_at_random(caller->session, ticket, &caller->random);
		if (random_below(&caller->random, 20))
			continue;
		poll(&wanted, 1, 0);
		spin(500);
		if (kmod_ring_map(&ring, caller->session, SMALL_RING))
			continue;
		if (kmod_ring_peek(&ring, &record) > 0)
			ring.reader->tail = ring.head;
		kmod_ring_unmap(&ring);
	}
	close(ticket);
	return NULL;
}

STRESS(abi, random_calls_from_several_threads)
{
	for (int round = 0; round < ROUNDS; round++) {
		int session = open(PMUPROF_DEVICE, O_RDWR | O_CLOEXEC);
		struct caller callers[THREADS];

		ASSERT_GE(session, 0);
		for (int i = 0; i < THREADS; i++) {
			callers[i].session = session;
			callers[i].random = random_next(&self->random);
			ASSERT_EQ(0, pthread_create(&callers[i].thread, NULL, keep_calling,
						    &callers[i]));
		}
		for (int i = 0; i < THREADS; i++)
			pthread_join(callers[i].thread, NULL);
		close(session);
	}
	/* Or the test did not reach that call's work. */
	for (size_t i = 0; i < ARRAY_SIZE(requests); i++) {
		TH_LOG("call %zu: %u accepted, %u refused", i, accepted[i], refused[i]);
		EXPECT_GT((unsigned int)accepted[i], 0);
	}
	EXPECT_EQ(0, record_self());
}

STRESS(abi, scribbled_ring_positions)
{
	uint64_t head = 0;
	struct rig rig;

	ASSERT_EQ(0, rig_start(&rig, 0, 0));
	for (int i = 0; i < 1000; i++) {
		struct pollfd wanted = { .fd = rig.fd, .events = POLLIN };
		uint64_t *page = (uint64_t *)rig.ring.reader, now;

		page[random_below(&self->random, getpagesize() / 8)] = odd_value(&self->random);
		rig.ring.reader->tail =
			head * random_below(&self->random, 2) - odd_value(&self->random);
		spin(1000);
		poll(&wanted, 1, 0);
		now = __atomic_load_n(&rig.ring.writer->head, __ATOMIC_ACQUIRE);
		ASSERT_GE(now, head);
		ASSERT_EQ(0, now % 8);
		head = now;
	}
	EXPECT_GT(head, 0);

	/* A reader that comes to its senses gets whole records again. */
	rig.ring.head = rig.ring.tail = rig.ring.reader->tail = head;
	EXPECT_EQ(0, rig_await_sample(&rig));
	rig_close(&rig);
}

STRESS(abi, odd_mappings)
{
	const size_t page = getpagesize(), whole = page + 2 * RIG_RING_BYTES;
	const size_t sizes[] = { 1, page, page + 1, whole - page, whole, whole + page, 1UL << 36 };
	const off_t offsets[] = { 0, page, 2 * page, whole, 1L << 44, INT64_MAX - page + 1 };
	struct rig rig;

	ASSERT_EQ(0, rig_start(&rig, 0, 0));
	for (size_t i = 0; i < ARRAY_SIZE(sizes) * ARRAY_SIZE(offsets) * 16; i++) {
		size_t size = sizes[i / 16 % ARRAY_SIZE(sizes)];
		off_t offset = offsets[i / 16 / ARRAY_SIZE(sizes)];
		int protection = i % 8, flags = i & 8 ? MAP_SHARED : MAP_PRIVATE;
		bool reader = offset == 0 && size <= page;
		bool writer = offset == (off_t)page && size == whole && !(protection & PROT_WRITE);
		void *map = mmap(NULL, size, protection, flags, rig.fd, offset);

		EXPECT_EQ((reader || writer) && flags == MAP_SHARED && !(protection & PROT_EXEC),
			  map != MAP_FAILED)
		TH_LOG("size %zu, offset %ld, protection %d", size, offset, protection);
		if (map != MAP_FAILED)
			munmap(map, size);
	}
	rig_close(&rig);
}

STRESS(abi, mappings_cannot_be_widened_and_outlive_the_descriptor)
{
	const size_t page = getpagesize();
	struct rig rig;
	char *data;

	ASSERT_EQ(0, rig_start(&rig, 0, 0));
	data = (char *)rig.ring.data;
	EXPECT_NE(0, mprotect(data, page, PROT_READ | PROT_WRITE));
	EXPECT_NE(0, mprotect(rig.ring.reader, page, PROT_READ | PROT_EXEC));
	EXPECT_EQ(MAP_FAILED, mremap(rig.ring.reader, page, 4 * page, MREMAP_MAYMOVE));

	close(rig.fd);
	rig.fd = -1;
	EXPECT_EQ(0, rig_await_sample(&rig));
	/* The module has its own view of these pages. */
	EXPECT_EQ(0, munmap(data + page, page));
	madvise(data, page, MADV_DONTNEED);
	spin(100000);
	rig_close(&rig);
	EXPECT_EQ(0, record_self());
}

STRESS(abi, descriptors_that_are_not_tickets)
{
	struct pmuprof_config config = { .ring_bytes = SMALL_RING };
	struct pmuprof_event event = { .set = PMUPROF_SET_ALWAYS };
	int session = open(PMUPROF_DEVICE, O_RDWR | O_CLOEXEC);
	const char *lookalike = text_of("%s/[perf_event]", enter_scratch());
	const int impostors[] = {
		session,
		open("/dev/null", O_RDWR),
		open("/", O_PATH),
		open(lookalike, O_RDWR | O_CREAT, 0600),
		memfd_create("[perf_event]", 0),
		eventfd(0, 0),
		epoll_create1(0),
		1000,
		INT32_MAX,
		AT_FDCWD,
		INT32_MIN,
	};

	ASSERT_EQ(0, ioctl(session, PMUPROF_IOC_CONFIGURE, &config));
	event.ticket = open_ticket(0, PERF_COUNT_SW_TASK_CLOCK, NS_PER_MS);
	ASSERT_EQ(0, ioctl(session, PMUPROF_IOC_ADD_EVENT, &event));
	for (size_t i = 0; i < ARRAY_SIZE(impostors); i++) {
		struct pmuprof_attach attach = { .ticket = impostors[i] };

		ASSERT_NE(-1, impostors[i]);
		event.ticket = impostors[i];
		EXPECT_EQ(EBADF, ioctl(session, PMUPROF_IOC_ADD_EVENT, &event) < 0 ? errno : 0);
		EXPECT_EQ(EBADF, ioctl(session, PMUPROF_IOC_ATTACH, &attach) < 0 ? errno : 0);
	}
}

TEST_HARNESS_MAIN
