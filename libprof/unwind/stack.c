// SPDX-License-Identifier: MIT
#include "unwind/stack.h"

static const struct stack_chunk *chunk_at_or_below(const struct sample *sample, uint64_t address)
{
	size_t low = 0, high = sample->chunk_count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (sample->chunks[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &sample->chunks[low - 1] : NULL;
}

bool stack_seek(struct stack_reader *reader, uint64_t address)
{
	const struct stack_chunk *chunk = chunk_at_or_below(reader->sample, address);

	if (!chunk || chunk->size < sizeof(uint64_t) ||
	    address - chunk->address > chunk->size - sizeof(uint64_t)) {
		reader->missing = address;
		return false;
	}
	reader->address = chunk->address;
	reader->span = chunk->size - sizeof(uint64_t) + 1;
	reader->bytes = chunk->bytes;
	return true;
}

enum prof_partial stack_missing_reason(const struct stack_reader *reader)
{
	const struct sample *sample = reader->sample;
	const struct stack_chunk *chunk = chunk_at_or_below(sample, reader->missing);

	if (!sample->chunk_count)
		return sample->no_stack_reason ?: PROF_PARTIAL_SNAPSHOT;
	return chunk && chunk->end_reason ? chunk->end_reason : PROF_PARTIAL_SNAPSHOT;
}
