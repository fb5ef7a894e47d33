// SPDX-License-Identifier: MIT
#include "unwind/stack.h"

#include "base/search.h"

static const struct stack_chunk *chunk_at_or_below(const struct sample *sample, uint64_t address)
{
	size_t count =
		count_leading(at, sample->chunk_count, sample->chunks[at].address <= address);

	return count ? &sample->chunks[count - 1] : NULL;
}

void stack_prefetch(const struct sample *sample)
{
	const size_t line = 64, most = 4096;

	for (size_t at = 0; sample->chunk_count && at < MIN(sample->chunks->size, most); at += line)
		__builtin_prefetch((const char *)sample->chunks->bytes + at);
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
