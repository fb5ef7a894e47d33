// SPDX-License-Identifier: GPL-2.0
/* perf's rings and their merge, over memory that the test fills as the kernel would. */
#include <kselftest_harness.h>

#include "record/streams.h"
#include "sources/perf_record.h"
#include "sources/perf_ring.h"

#define RINGS 5
#define RING_BYTES 256

struct lost_record {
	struct perf_event_header header;
	uint64_t id, count;
	struct perf_trailer trailer;
};

FIXTURE(rings)
{
	struct perf_rings set;
	struct perf_ring ring[RINGS];
	struct perf_event_mmap_page control[RINGS];
	uint64_t data[RINGS][RING_BYTES / sizeof(uint64_t)];
	struct source_context context;
	struct stream_merge merge;
	uint64_t delivered, warnings;
};

/* Records are numbered from 1, in their time and in their count. */
static int expect_next(struct perf_rings *set, const struct perf_event_header *record,
		       struct sink *sink UNUSED)
{
	FIXTURE_DATA(rings) *self = container_of(set, FIXTURE_DATA(rings), set);
	uint64_t number;

	return perf_decode_lost(record, &number) || number != ++self->delivered ? -EILSEQ : 0;
}

static void count_warning(struct perf_rings *set)
{
	container_of(set, FIXTURE_DATA(rings), set)->warnings++;
}

static void produce(FIXTURE_DATA(rings) * self, uint64_t ring, uint64_t number)
{
	struct lost_record record = {
		.header = { .type = PERF_RECORD_LOST, .size = sizeof(record) },
		.count = number,
		.trailer.time = number,
	};

	for (size_t i = 0; i < sizeof(record); i++)
		((char *)self->data[ring])[self->control[ring].data_head++ % RING_BYTES] =
			((char *)&record)[i];
}

FIXTURE_SETUP(rings)
{
	self->set = (struct perf_rings){
		.deliver = expect_next,
		.nearly_full = count_warning,
		.largest_record = sizeof(struct lost_record),
	};
	for (int i = 0; i < RINGS; i++) {
		self->ring[i].set = &self->set;
		perf_ring_init(&self->ring[i], &self->control[i], self->data[i], RING_BYTES);
		ASSERT_EQ(0, source_add_stream(&self->context, &self->ring[i].stream));
	}
}

FIXTURE_TEARDOWN(rings)
{
	for (int i = 0; i < RINGS; i++)
		array_free(&self->ring[i].joined);
	array_free(&self->context.streams);
	array_free(&self->merge.heap);
}

TEST_F(rings, records_come_whole_and_in_order_across_wraps)
{
	uint64_t random = 1, number = 0;

	for (int round = 0; round < 1000; round++) {
		for (int i = 0; i < 3; i++)
			produce(self, random_below(&random, RINGS), ++number);
		/* The newest lies past the horizon, and waits. */
		ASSERT_EQ(0, merge_streams(&self->merge, &self->context, number - 1));
		ASSERT_EQ(number - 1, self->delivered);
	}
	EXPECT_EQ(0U, self->warnings);
}

TEST_F(rings, a_ring_with_no_room_left_is_noticed)
{
	for (uint64_t number = 1; number <= RING_BYTES / sizeof(struct lost_record); number++)
		produce(self, 0, number);
	ASSERT_EQ(0, merge_streams(&self->merge, &self->context, UINT64_MAX));
	EXPECT_EQ(1U, self->warnings);
	EXPECT_EQ(self->control[0].data_head, self->control[0].data_tail);
}

TEST_F(rings, a_record_of_an_impossible_size_is_an_error)
{
	static const uint16_t sizes[] = { 0, 8, 41, 56, 4096 };

	produce(self, 0, 1);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		memcpy((char *)self->data[0] + offsetof(struct perf_event_header, size), &sizes[i],
		       sizeof(sizes[i]));
		EXPECT_EQ(-EBADMSG, merge_streams(&self->merge, &self->context, UINT64_MAX));
	}
}

TEST(a_sample_cut_anywhere_is_refused)
{
	/* Header, id, ip, ids, time, period, a chain of two, registers, and two words of stack. */
	uint64_t words[10 + REGS_COUNT + 4] = {
		[1] = 7,
		[4] = 1000,
		[5] = 50,
		[6] = 2,
		[7] = PERF_CONTEXT_KERNEL,
		[8] = 0xffff0000,
		[9] = PERF_SAMPLE_REGS_ABI_64,
		[10 + REGS_COUNT] = 16,
		[13 + REGS_COUNT] = 8,
	};
	struct perf_event_header header = { .type = PERF_RECORD_SAMPLE };
	struct perf_sample decoded;

	for (; header.size <= sizeof(words); header.size += sizeof(uint64_t)) {
		memcpy(words, &header, sizeof(header));
		ASSERT_EQ(header.size < sizeof(words) ? -EBADMSG : 0,
			  perf_decode_sample((const void *)words, &decoded));
	}
	EXPECT_EQ(50U, decoded.period);
	EXPECT_EQ(1U, decoded.sample.kernel_pc_count);
	EXPECT_EQ(8U, decoded.stack.size);
	EXPECT_EQ(PROF_PARTIAL_UNREADABLE, decoded.stack.end_reason);
}

TEST_HARNESS_MAIN
