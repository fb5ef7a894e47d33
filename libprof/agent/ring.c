// SPDX-License-Identifier: MIT
/* The writer's side of the ring that protocol.h describes. */
#include "agent/agent.h"

#define NO_POSITION UINT32_MAX

static bool change_state(uint32_t position, uint32_t from, uint32_t to)
{
	/* [C1], pairs with [C2]; and with [R1] when a record is reopened */
	return __atomic_compare_exchange_n(&agent.shared->states[position], &from, to, false,
					   __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

static bool claim(uint32_t start, uint32_t length)
{
	for (uint32_t i = 0; i < length; i++) {
		if (change_state(start + i, CHUNK_FREE,
				 i ? CHUNK_BODY : CHUNK_STATE(CHUNK_BUSY, length)))
			continue;
		while (i--)
			__atomic_store_n(&agent.shared->states[start + i], CHUNK_FREE,
					 __ATOMIC_RELEASE);
		return false;
	}
	return true;
}

/* Claims the first run of free chunks between @from and @to. */
static uint32_t claim_first_fit(uint32_t from, uint32_t to, uint32_t length)
{
	uint32_t run = 0;

	for (uint32_t i = from; i < to; i++) {
		run = relaxed_load(&agent.shared->states[i]) == CHUNK_FREE ? run + 1 : 0;
		if (run < length)
			continue;
		if (claim(i + 1 - length, length))
			return i + 1 - length;
		run = 0;
	}
	return NO_POSITION;
}

/* The recorder looks no further than the cursor, so it is raised before the commit. */
static void raise_cursor(uint32_t end)
{
	uint32_t cursor = __atomic_load_n(&agent.shared->cursor, __ATOMIC_SEQ_CST);

	while (cursor < end &&
	       !__atomic_compare_exchange_n(&agent.shared->cursor, &cursor, end, true,
					    __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
		;
}

static struct agent_record *record_at(uint32_t position)
{
	return (struct agent_record *)(agent.shared->chunks + (size_t)position * AGENT_CHUNK);
}

size_t ring_max_record(void)
{
	return (size_t)agent.config.nr_chunks * AGENT_CHUNK / 4;
}

void *ring_reserve(enum agent_record_type type, size_t size)
{
	uint32_t length = (size + AGENT_CHUNK - 1) / AGENT_CHUNK;
	uint32_t no_room = relaxed_load(&agent.shared->no_room);
	uint32_t nr_chunks = agent.config.nr_chunks;
	struct agent_record *record;
	uint32_t position;

	/* With a dead recorder, this is all that a sample costs. */
	if ((no_room && length >= no_room) || size > ring_max_record() || agent.foreign)
		return NULL;

	position = claim_first_fit(relaxed_load(&agent.shared->cursor), nr_chunks, length);
	if (position == NO_POSITION)
		position = claim_first_fit(0, nr_chunks, length);
	if (position == NO_POSITION) {
		relaxed_store(&agent.shared->no_room, length);
		return NULL;
	}

	record = record_at(position);
	record->type = type;
	record->size = size;
	record->pid = agent.pid;
	record->tid = agent_thread()->tid;
	record->time = agent_clock(CLOCK_MONOTONIC);
	raise_cursor(position + length);
	return record;
}

void *ring_reserve_notice(enum agent_record_type type, size_t size)
{
	void *record = ring_reserve(type, size);

	if (!record && !agent.foreign)
		agent_tally(AGENT_LOST_NOTICES);
	return record;
}

uint32_t ring_position(const void *record)
{
	return ((const unsigned char *)record - agent.shared->chunks) / AGENT_CHUNK;
}

void ring_commit(void *record)
{
	uint32_t *state = &agent.shared->states[ring_position(record)];
	uint32_t length = CHUNK_LENGTH(relaxed_load(state));

	/* [R1], pairs with [R2] */
	__atomic_store_n(state, CHUNK_STATE(CHUNK_READY, length), __ATOMIC_RELEASE);
}

struct agent_record *ring_reopen(uint32_t position)
{
	uint32_t state = relaxed_load(&agent.shared->states[position]);

	if (CHUNK_KIND(state) != CHUNK_READY ||
	    !change_state(position, state, CHUNK_STATE(CHUNK_ADDING, CHUNK_LENGTH(state))))
		return NULL;
	return record_at(position);
}
