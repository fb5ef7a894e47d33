// SPDX-License-Identifier: GPL-2.0
/* The module's records, one after another as in its ring. */
#include "fuzz.h"
#include "sources/kmod_record.h"

static volatile uint64_t last_count;

static void decode(const struct pmuprof_record *in_ring, struct kmod_sample *decoded)
{
	struct pmuprof_record *record = exact_copy(in_ring, in_ring->size);
	const struct pmuprof_slice *slice;

	if (record->type == PMUPROF_RECORD_SAMPLE && !kmod_decode_sample(record, decoded))
		check_sample(&decoded->sample);
	slice = record->type == PMUPROF_RECORD_SLICE ? kmod_decode_slice(record) : NULL;
	for (uint32_t i = 0; slice && i < slice->nr_counts; i++)
		last_count = kmod_slice_count(slice, i)->running;
	free(record);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct kmod_sample decoded = { 0 };
	const struct pmuprof_record *record;

	for (size_t at = 0; (record = kmod_record_at(data + at, size - at)); at += record->size)
		decode(record, &decoded);
	array_free(&decoded.chunks);
	return 0;
}

void make_seeds(void)
{
	struct {
		struct pmuprof_sample fixed;
		uint64_t regs[REGS_COUNT], kernel_frame;
		struct {
			struct pmuprof_chunk head;
			uint64_t words[2];
		} chunks[2];
	} sample = {
		.fixed = { { sizeof(sample), PMUPROF_RECORD_SAMPLE, sizeof(sample.fixed), 0, 0, 0,
			     0 },
			   .nr_chunks = 2,
			   .nr_regs = REGS_COUNT,
			   .nr_kernel_frames = 1 },
		.chunks = { { .head = { 0x1008, 16, 0 } }, { .head = { 0x1000, 16, 0 } } },
	};
	struct {
		struct pmuprof_slice fixed;
		struct pmuprof_count counts[2];
	} slice = {
		.fixed = { { sizeof(slice), PMUPROF_RECORD_SLICE, sizeof(slice.fixed), 0, 0, 0, 0 },
			   .nr_counts = 2,
			   .count_size = sizeof(struct pmuprof_count) },
	};

	add_seed(&sample, sizeof(sample));
	add_seed(&slice, sizeof(slice));
}
