/* SPDX-License-Identifier: MIT */
/* Checked reads from the stack bytes that came with a sample. */
#ifndef UNWIND_STACK_H
#define UNWIND_STACK_H

#include <string.h>

#include "sources/sample.h"

struct stack_reader {
	const struct sample *sample;
	/* The chunk last read: a word can start at any of the first @span bytes. */
	uint64_t address, span;
	const char *bytes;
	uint64_t missing; /* the last address that could not be read */
};

/* A walk's reads depend on each other, so it would wait for each cache line in turn. */
void stack_prefetch(const struct sample *sample);

/* Moves to the chunk with the word at @address, or else sets @reader->missing. */
bool stack_seek(struct stack_reader *reader, uint64_t address);
/* Why the sample lacks @reader->missing. */
enum prof_partial stack_missing_reason(const struct stack_reader *reader);

static inline bool stack_read(struct stack_reader *reader, uint64_t address, uint64_t *word)
{
	if (unlikely(address - reader->address >= reader->span) && !stack_seek(reader, address))
		return false;
	memcpy(word, reader->bytes + (address - reader->address), sizeof(*word));
	return true;
}

#endif
