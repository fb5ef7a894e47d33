// SPDX-License-Identifier: GPL-2.0
/* libprof's side of the module, with a file in memory standing in for the device. */
#include <errno.h>
#include <kselftest_harness.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>

#include "lib/paths.h"
#include "sources/kmod_session.h"

#define RING_BYTES 65536UL
#define SP 0x7ff000000000ULL

struct builder {
	uint64_t words[8192];
	struct kmod_sample decoded;
};

static struct pmuprof_sample *sample_of(struct builder *builder)
{
	return (struct pmuprof_sample *)builder->words;
}

static void *append(struct builder *builder, size_t size)
{
	char *end = (char *)builder->words + sample_of(builder)->record.size;

	sample_of(builder)->record.size += size;
	return end;
}

/* A sample of thread 1 with a stack pointer, two kernel frames, and @extra in its fixed part. */
static void begin_sample(struct builder *builder, uint32_t flags, size_t extra)
{
	uint64_t *words;

	memset(builder->words, 0, sizeof(builder->words));
	*sample_of(builder) = (struct pmuprof_sample){
		.record = { 0, PMUPROF_RECORD_SAMPLE, sizeof(struct pmuprof_sample) + extra, 5, 1,
			    7, 8 },
		.weight = 1000,
		.flags = flags,
		.nr_regs = REGS_COUNT,
		.nr_kernel_frames = 2,
	};
	append(builder, sizeof(struct pmuprof_sample) + extra);
	words = append(builder, (REGS_COUNT + 2) * sizeof(*words));
	words[REGS_SP] = SP;
	words[REGS_COUNT + 1] = 0xffff1234;
}

/* Each word holds its own address. */
static void add_chunk(struct builder *builder, uint64_t address, uint32_t size, uint32_t flags)
{
	struct pmuprof_chunk *chunk = append(builder, sizeof(*chunk));
	uint64_t *words = append(builder, size);

	*chunk = (struct pmuprof_chunk){ address, size, flags };
	for (size_t i = 0; i < size / sizeof(*words); i++)
		words[i] = address + i * sizeof(*words);
	sample_of(builder)->nr_chunks++;
}

static int decode(struct builder *builder)
{
	return kmod_decode_sample(&sample_of(builder)->record, &builder->decoded);
}

static struct builder built;

TEST(a_sample_decodes_also_when_a_later_module_has_grown_it)
{
	const struct sample *sample = &built.decoded.sample;

	for (size_t extra = 0; extra <= 16; extra += 16) {
		begin_sample(&built, PMUPROF_SAMPLE_KERNEL, extra);
		add_chunk(&built, SP, 32, PMUPROF_CHUNK_THEN_UNREADABLE);
		add_chunk(&built, SP + 4096, 16, 0);
		ASSERT_EQ(0, decode(&built));
		EXPECT_TRUE(sample->time == 5 && sample->pid == 7 && sample->tid == 8);
		EXPECT_EQ(SAMPLE_IN_KERNEL, sample->flags);
		EXPECT_EQ(SP, sample->regs.value[REGS_SP]);
		EXPECT_EQ(0xffff1234, sample->kernel_pcs[1]);
		ASSERT_EQ(2, sample->chunk_count);
		EXPECT_EQ(PROF_PARTIAL_UNREADABLE, sample->chunks[0].end_reason);
		EXPECT_EQ(PROF_PARTIAL_SNAPSHOT, sample->chunks[1].end_reason);
		EXPECT_EQ(SP + 4096, *(const uint64_t *)sample->chunks[1].bytes);
	}
}

TEST(chunks_come_out_rising_and_without_overlap)
{
	const struct sample *sample = &built.decoded.sample;

	begin_sample(&built, 0, 0);
	add_chunk(&built, SP + 64, 128, 0);
	add_chunk(&built, SP, 128, 0);
	add_chunk(&built, SP + 16, 16, 0);
	ASSERT_EQ(0, decode(&built));
	ASSERT_EQ(2, sample->chunk_count);
	EXPECT_TRUE(sample->chunks[0].address == SP && sample->chunks[0].size == 128);
	EXPECT_TRUE(sample->chunks[1].address == SP + 128 && sample->chunks[1].size == 64);
	EXPECT_EQ(SP + 128, *(const uint64_t *)sample->chunks[1].bytes);
}

TEST(a_sample_cut_anywhere_is_refused)
{
	begin_sample(&built, 0, 0);
	add_chunk(&built, SP, 64, 0);
	while ((sample_of(&built)->record.size -= 8) >= sizeof(struct pmuprof_record))
		EXPECT_EQ(-EBADMSG, decode(&built));

	begin_sample(&built, 0, 0);
	add_chunk(&built, UINT64_MAX - 15, 64, 0);
	EXPECT_EQ(-EBADMSG, decode(&built));
}

TEST(a_slice_must_hold_its_counts)
{
	struct {
		struct pmuprof_slice slice;
		struct pmuprof_count counts[2];
	} data = { .slice = { .record = { sizeof(data), PMUPROF_RECORD_SLICE, sizeof(data.slice) },
			      .nr_counts = 2,
			      .count_size = sizeof(data.counts[0]) } };

	ASSERT_EQ(&data.slice, kmod_decode_slice(&data.slice.record));
	EXPECT_EQ(&data.counts[1], kmod_slice_count(&data.slice, 1));
	data.slice.nr_counts = 1U << 27;
	EXPECT_EQ(NULL, kmod_decode_slice(&data.slice.record));
	data.slice.nr_counts = 2;
	data.slice.count_size = 8;
	EXPECT_EQ(NULL, kmod_decode_slice(&data.slice.record));
}

TEST(another_abi_is_named_in_one_line)
{
	struct pmuprof_version version = { PMUPROF_ABI_MAJOR, PMUPROF_ABI_MINOR + 1 };
	struct prof_error err;

	EXPECT_EQ(0, kmod_check_version(&version, &err));
	version = (struct pmuprof_version){ 77, 3 };
	EXPECT_EQ(-EPROTO, kmod_check_version(&version, &err));
	EXPECT_CONTAINS(err.message, "ABI 77.3");
	EXPECT_EQ(NULL, strchr(err.message, '\n'));
}

/* The data is mapped twice, as the module does it. */
static struct kmod_ring fake_ring(void)
{
	static struct pmuprof_reader reader;
	static struct pmuprof_writer writer;
	char *data = mmap(NULL, 2 * RING_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int fd = memfd_create("ring", 0);

	if (ftruncate(fd, RING_BYTES))
		abort();
	for (size_t at = 0; at < 2 * RING_BYTES; at += RING_BYTES) {
		if (mmap(data + at, RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd,
			 0) == MAP_FAILED)
			abort();
	}
	return (struct kmod_ring){
		.reader = &reader, .writer = &writer, .data = data, .size = RING_BYTES
	};
}

static void publish(const struct kmod_ring *ring, uint64_t head)
{
	__atomic_store_n((__u64 *)&ring->writer->head, head, __ATOMIC_RELEASE);
}

#define RECORDS 20000

static void *produce(void *data)
{
	const struct kmod_ring *ring = data;
	uint64_t head = 0, seed = 1;

	for (uint64_t number = 0; number < RECORDS; number++) {
		uint32_t size = sizeof(struct pmuprof_record) + 8 * (1 + random_below(&seed, 500));
		char *bytes = (char *)ring->data + head % RING_BYTES;

		while (head + size - __atomic_load_n(&ring->reader->tail, __ATOMIC_ACQUIRE) >
		       RING_BYTES)
			sched_yield();
		*(struct pmuprof_record *)bytes =
			(struct pmuprof_record){ .size = size, .time = number };
		memcpy(bytes + size - 8, &number, 8);
		publish(ring, head += size);
	}
	return NULL;
}

TEST(records_arrive_whole_and_in_order_around_the_ring)
{
	struct kmod_ring ring = fake_ring();
	const struct pmuprof_record *record;
	pthread_t producer;

	EXPECT_EQ(0, kmod_ring_peek(&ring, &record));
	ASSERT_EQ(0, pthread_create(&producer, NULL, produce, &ring));
	for (uint64_t number = 0; number < RECORDS; number++) {
		int ready;

		while (!(ready = kmod_ring_peek(&ring, &record)))
			sched_yield();
		ASSERT_EQ(1, ready);
		ASSERT_EQ(number, record->time);
		ASSERT_EQ(0, memcmp((const char *)record + record->size - 8, &number, 8));
		kmod_ring_consume(&ring, record);
		kmod_ring_release(&ring);
	}
	pthread_join(producer, NULL);
	EXPECT_GT(ring.tail, 100 * RING_BYTES);
	EXPECT_EQ(0, kmod_ring_peek(&ring, &record));
}

TEST(a_damaged_ring_is_an_error)
{
	const uint32_t sizes[] = { 0, 8, 44, 128 };
	struct kmod_ring ring = fake_ring();
	const struct pmuprof_record *record;

	publish(&ring, 64);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		*(uint32_t *)ring.data = sizes[i];
		EXPECT_EQ(-EBADMSG, kmod_ring_peek(&ring, &record));
	}
	ring.head = 0;
	publish(&ring, 2 * RING_BYTES);
	EXPECT_EQ(-EBADMSG, kmod_ring_peek(&ring, &record));
}

static struct pmuprof_advice sent;
static int times_sent;

static int keep_advice(struct kmod_adviser *adviser UNUSED, const struct pmuprof_advice *advice)
{
	sent = *advice;
	times_sent++;
	return 0;
}

static struct kmod_adviser adviser = { .send = keep_advice };

static void learn(struct stack_use use)
{
	if (decode(&built) || !kmod_adviser_question(&adviser, &built.decoded))
		abort();
	adviser.use = use;
	if (kmod_adviser_learn(&adviser, &built.decoded))
		abort();
}

TEST(an_array_is_skipped_until_that_costs_a_path)
{
	const struct stack_use whole = {
		.complete = true,
		.gaps = { { SP + 64, SP + 40000, SP + 56, SP + 40008 } },
		.gap_count = 1,
	};

	begin_sample(&built, 0, 0);
	add_chunk(&built, SP, 40960, 0);
	learn(whole);
	learn(whole);
	ASSERT_EQ(1, times_sent);
	ASSERT_EQ(1, sent.nr_skips);
	EXPECT_BETWEEN(64, 1024, sent.skips[0].start - SP);
	EXPECT_BETWEEN(39000, 40000, sent.skips[0].end - SP);
	EXPECT_EQ(SP + 56, sent.skips[0].guards[0].value);
	EXPECT_EQ(SP + 40008, sent.skips[0].guards[1].value);

	begin_sample(&built, 0, 0);
	add_chunk(&built, SP, 320, PMUPROF_CHUNK_THEN_SKIPPED);
	add_chunk(&built, SP + 39744, 1024, 0);
	learn((struct stack_use){ .missing = SP + 1000 });
	EXPECT_EQ(0, sent.nr_skips);

	begin_sample(&built, 0, 0);
	add_chunk(&built, SP, 40960, 0);
	learn(whole);
	EXPECT_EQ(0, sent.nr_skips);
	sample_of(&built)->record.time += 2 * NS_PER_S;
	learn(whole);
	EXPECT_EQ(1, sent.nr_skips);
}

TEST(an_unknown_stack_gets_a_wider_window_and_then_its_top)
{
	begin_sample(&built, PMUPROF_SAMPLE_TOP_UNKNOWN, 0);
	add_chunk(&built, SP, 32768, 0);
	learn((struct stack_use){ .missing = SP + 32768 });
	EXPECT_GT(sent.window_bytes, 4 * 32768);
	learn((struct stack_use){ .complete = true, .top = SP + 20000 });
	EXPECT_TRUE(sent.stacks[0].bottom == SP && sent.stacks[0].top == SP + 20000);

	sample_of(&built)->flags = 0;
	learn((struct stack_use){ .missing = SP + 32768 });
	EXPECT_EQ(0, sent.stacks[0].top);
	kmod_adviser_forget(&adviser, 1);
	EXPECT_EQ(0, adviser.threads.count);
}

TEST_HARNESS_MAIN
