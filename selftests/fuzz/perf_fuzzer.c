// SPDX-License-Identifier: GPL-2.0
/* perf_event's ring and records. An input is where they start in the ring, then their bytes. */
#include "fuzz.h"
#include "sources/perf_record.h"
#include "sources/perf_ring.h"

#define RING_SIZE 1024

static int decode(struct perf_rings *set UNUSED, const struct perf_event_header *in_ring,
		  struct sink *sink UNUSED)
{
	struct perf_event_header *record = exact_copy(in_ring, in_ring->size);
	struct mapping_record mapping;
	struct perf_sample sample;
	struct task_record task;
	uint64_t lost;

	if (record->type == PERF_RECORD_SAMPLE) {
		if (!perf_decode_sample(record, &sample))
			check_sample(&sample.sample);
	} else if (record->type == PERF_RECORD_MMAP2) {
		if (!perf_decode_mapping(record, &mapping))
			check_mapping(&mapping);
	} else if (record->type == PERF_RECORD_LOST) {
		perf_decode_lost(record, &lost);
	} else if (!perf_decode_task(record, &task)) {
		check_task(&task);
	}
	free(record);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static uint64_t memory[RING_SIZE / sizeof(uint64_t)];
	struct perf_rings set = { .deliver = decode };
	struct perf_event_mmap_page control = { 0 };
	struct perf_ring ring = { .set = &set };
	uint64_t time;

	if (!size)
		return 0;
	memset(memory, 0, sizeof(memory));
	ring.head = ring.tail = ring.released = control.data_head = data[0] * sizeof(uint64_t);
	for (size_t i = 1; i < size; i++)
		((uint8_t *)memory)[control.data_head++ % RING_SIZE] = data[i];
	perf_ring_init(&ring, &control, memory, RING_SIZE);
	while (ring.stream.peek(&ring.stream, &time) && !ring.stream.deliver(&ring.stream, NULL)) {
		ring.stream.release(&ring.stream);
		assert(control.data_tail <= control.data_head);
	}
	array_free(&ring.joined);
	return 0;
}

/* @words has room for the header and the trailer too. */
static void add_record(uint32_t type, uint64_t *words, size_t size)
{
	const struct perf_event_header header = { type, PERF_RECORD_MISC_USER, size };
	uint8_t seed[RING_SIZE] = { 120 };

	memcpy(words, &header, sizeof(header));
	memcpy(seed + 1, words, size);
	add_seed(seed, size + 1);
}

void make_seeds(void)
{
	static const uint32_t types[] = {
		PERF_RECORD_MMAP2, PERF_RECORD_COMM,   PERF_RECORD_FORK,
		PERF_RECORD_EXIT,  PERF_RECORD_SWITCH, PERF_RECORD_LOST,
	};
	/* Two words of call chain, the registers, and 16 bytes of stack, all filled. */
	uint64_t sample[14 + REGS_COUNT] = {
		[6] = 2,
		[7] = PERF_CONTEXT_KERNEL,
		[9] = PERF_SAMPLE_REGS_ABI_64,
		[10 + REGS_COUNT] = 16,
		[13 + REGS_COUNT] = 16,
	};
	uint64_t other[13] = { [9] = '/' };

	add_record(PERF_RECORD_SAMPLE, sample, sizeof(sample));
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		add_record(types[i], other, sizeof(other));
}
