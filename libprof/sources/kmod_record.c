// SPDX-License-Identifier: MIT
#include "sources/kmod_record.h"

#include <errno.h>

#define WORD sizeof(uint64_t)

struct cursor {
	const char *at;
	uint64_t left;
};

/* NULL if @size bytes are not there, or would leave the cursor unaligned. */
static const void *take(struct cursor *cursor, uint64_t size)
{
	const char *taken = cursor->at;

	if (size > cursor->left || size % WORD)
		return NULL;
	cursor->at += size;
	cursor->left -= size;
	return taken;
}

/* Steps over the fixed part, which a later module may have made longer than @known_size. */
static const void *take_fixed(struct cursor *cursor, const struct pmuprof_record *record,
			      size_t known_size)
{
	*cursor = (struct cursor){ (const char *)record, record->size };
	return record->fixed_size < known_size ? NULL : take(cursor, record->fixed_size);
}

const struct pmuprof_record *kmod_record_at(const void *bytes, uint64_t size)
{
	const struct pmuprof_record *record = bytes;

	if (size < sizeof(*record) || record->size < sizeof(*record) || record->size > size ||
	    record->size % WORD)
		return NULL;
	return record;
}

static int compare_chunks(const void *a, const void *b)
{
	const struct stack_chunk *left = a, *right = b;

	return (left->address > right->address) - (left->address < right->address);
}

/* A signal stack comes first wherever it lies, and may be part of the stack that follows. */
static void put_in_order(struct kmod_sample *decoded)
{
	struct stack_chunk *chunks = decoded->chunks.items;
	uint64_t covered = 0;
	size_t kept = 0;

	qsort(chunks, decoded->chunks.count, sizeof(*chunks), compare_chunks);
	for (size_t i = 0; i < decoded->chunks.count; i++) {
		struct stack_chunk chunk = chunks[i];
		uint64_t overlap = covered > chunk.address ? covered - chunk.address : 0;

		if (overlap >= chunk.size)
			continue;
		chunk.address += overlap;
		chunk.size -= overlap;
		chunk.bytes = (const char *)chunk.bytes + overlap;
		covered = chunk.address + chunk.size;
		chunks[kept++] = chunk;
	}
	decoded->chunks.count = kept;
}

static enum prof_partial reason_of(uint32_t chunk_flags)
{
	if (chunk_flags & PMUPROF_CHUNK_THEN_UNREADABLE)
		return PROF_PARTIAL_UNREADABLE;
	if (chunk_flags & PMUPROF_CHUNK_THEN_SKIPPED)
		return PROF_PARTIAL_OVER_BUDGET;
	return PROF_PARTIAL_SNAPSHOT;
}

static int take_chunks(struct cursor *cursor, struct kmod_sample *decoded)
{
	uint64_t covered = 0;
	bool in_order = true;

	decoded->chunks.count = 0;
	for (uint32_t i = 0; i < decoded->raw->nr_chunks; i++) {
		const struct pmuprof_chunk *raw = take(cursor, sizeof(*raw));
		const void *bytes = raw ? take(cursor, raw->size) : NULL;
		struct stack_chunk chunk;

		if (!bytes || raw->address + raw->size <= raw->address)
			return -EBADMSG;
		chunk = (struct stack_chunk){ raw->address, raw->size, bytes,
					      reason_of(raw->flags) };
		if (!array_append(&decoded->chunks, chunk))
			return -ENOMEM;
		in_order &= raw->address >= covered;
		covered = raw->address + raw->size;
	}
	if (!in_order)
		put_in_order(decoded);
	decoded->sample.chunks = decoded->chunks.items;
	decoded->sample.chunk_count = decoded->chunks.count;
	return 0;
}

static enum prof_partial no_stack_reason(uint32_t flags)
{
	if (flags & PMUPROF_SAMPLE_STACK_DROPPED)
		return PROF_PARTIAL_OVER_BUDGET;
	return flags & PMUPROF_SAMPLE_STACK_CUT ? PROF_PARTIAL_SNAPSHOT : PROF_PARTIAL_UNREADABLE;
}

int kmod_decode_sample(const struct pmuprof_record *record, struct kmod_sample *decoded)
{
	struct cursor cursor;
	const struct pmuprof_sample *raw = take_fixed(&cursor, record, sizeof(*raw));
	const uint64_t *regs = raw ? take(&cursor, raw->nr_regs * WORD) : NULL;
	const uint64_t *frames = regs ? take(&cursor, raw->nr_kernel_frames * WORD) : NULL;
	struct sample *sample = &decoded->sample;

	if (!frames || (raw->nr_regs && raw->nr_regs < REGS_COUNT) || raw->weight > INT64_MAX)
		return -EBADMSG;

	decoded->raw = raw;
	*sample = (struct sample){
		.time = record->time,
		.pid = record->pid,
		.tid = record->tid,
		.flags = (raw->flags & PMUPROF_SAMPLE_KERNEL ? SAMPLE_IN_KERNEL : 0) |
			 (raw->flags & PMUPROF_SAMPLE_COMPAT ? SAMPLE_COMPAT : 0),
		.no_stack_reason = no_stack_reason(raw->flags),
		.kernel_pcs = frames,
		.kernel_pc_count = raw->nr_kernel_frames,
	};
	if (raw->nr_regs) {
		memcpy(sample->regs.value, regs, sizeof(sample->regs.value));
		sample->regs.valid = REGS_ALL;
	}
	return take_chunks(&cursor, decoded);
}

const struct pmuprof_slice *kmod_decode_slice(const struct pmuprof_record *record)
{
	struct cursor cursor;
	const struct pmuprof_slice *slice = take_fixed(&cursor, record, sizeof(*slice));

	if (!slice || slice->count_size < sizeof(struct pmuprof_count) ||
	    slice->count_size % WORD ||
	    !take(&cursor, (uint64_t)slice->nr_counts * slice->count_size))
		return NULL;
	return slice;
}
