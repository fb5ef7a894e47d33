// SPDX-License-Identifier: MIT
#include "sources/agent_ring.h"

#include <errno.h>
#include <sys/shm.h>

#define MIN_CHUNKS 32
/* A writer adds to a record within nanoseconds, unless it has lost its CPU. */
#define TRIES_WHILE_ADDING 1000
/* A writer's search of a full ring is slow, so it hears of new room only this often. */
#define RECORDS_BETWEEN_OFFERS 1024

int agent_ring_create(struct agent_ring *ring, uint64_t bytes)
{
	uint32_t nr_chunks = MAX(MIN(bytes / AGENT_CHUNK, AGENT_MAX_CHUNKS), MIN_CHUNKS);
	int segment = shmget(IPC_PRIVATE, agent_shared_size(nr_chunks), 0600 | SHM_NORESERVE);
	uint64_t seed = now_ns();
	void *shared;
	int ret;

	if (segment < 0)
		return -errno;
	shared = shmat(segment, NULL, 0);
	ret = (intptr_t)shared == -1 ? -errno : 0;
	shmctl(segment, IPC_RMID, NULL); /* Linux still lets others attach */
	if (ret)
		return ret;
	*ring = (struct agent_ring){
		.shared = shared,
		.segment = segment,
		.cookie = random_next(&seed),
		.nr_chunks = nr_chunks,
	};
	ring->shared->config.cookie = ring->cookie;
	ring->shared->config.version = AGENT_VERSION;
	ring->shared->config.nr_chunks = nr_chunks;
	return 0;
}

void agent_ring_destroy(struct agent_ring *ring)
{
	if (ring->shared)
		shmdt(ring->shared);
	array_free(&ring->batch);
}

static const struct agent_record *record_at(const struct agent_ring *ring, uint32_t position)
{
	return (const void *)(ring->shared->chunks + (size_t)position * AGENT_CHUNK);
}

static void offer_room(struct agent_ring *ring)
{
	if (__atomic_load_n(&ring->shared->no_room, __ATOMIC_RELAXED))
		__atomic_store_n(&ring->shared->no_room, 0, __ATOMIC_RELAXED);
}

static int compare_entries(const void *left, const void *right)
{
	const struct agent_ring_entry *a = left, *b = right;

	if (a->time != b->time)
		return a->time < b->time ? -1 : 1;
	return (a->position > b->position) - (a->position < b->position);
}

/*
 * A record that is newer than the start of the scan waits for the next one. So when a record is
 * delivered, all that were committed before it was begun have been: its mappings, for one.
 */
static void scan(struct agent_ring *ring)
{
	uint64_t start = now_ns();
	uint32_t cursor = __atomic_exchange_n(&ring->shared->cursor, 0, __ATOMIC_SEQ_CST);
	uint32_t end = MIN(MAX(cursor, ring->in_use_end), ring->nr_chunks);

	ring->drained_until = ring->scanned_at;
	ring->scanned_at = start;
	ring->batch.count = ring->next = 0;
	ring->in_use_end = 0;
	for (uint32_t position = 0; position < end; position++) {
		uint32_t state = __atomic_load_n(&ring->shared->states[position], __ATOMIC_ACQUIRE);
		struct agent_ring_entry entry = { .position = position };

		if (state != CHUNK_FREE)
			ring->in_use_end = position + 1;
		if (CHUNK_KIND(state) != CHUNK_READY && CHUNK_KIND(state) != CHUNK_ADDING)
			continue;
		entry.time = __atomic_load_n(&record_at(ring, position)->time, __ATOMIC_RELAXED);
		if (entry.time > start && entry.time <= now_ns())
			continue;
		/* A time that is still to come is from another clock, and must not hold us up. */
		entry.time = MIN(entry.time, start);
		if (!array_append(&ring->batch, entry))
			ring->in_use_end = end;
	}
	if (ring->batch.count)
		qsort(ring->batch.items, ring->batch.count, sizeof(*ring->batch.items),
		      compare_entries);
	offer_room(ring);
}

bool agent_ring_peek(struct agent_ring *ring, uint64_t *time)
{
	if (ring->next == ring->batch.count) {
		bool stuck = ring->batch.count && !ring->taken_length;

		/* A batch of which nothing could be taken would only come again. */
		if (stuck) {
			ring->batch.count = ring->next = 0;
			return false;
		}
		ring->taken_length = 0;
		scan(ring);
	}
	if (ring->next == ring->batch.count)
		return false;
	*time = ring->batch.items[ring->next].time;
	return true;
}

static bool take_state(struct agent_ring *ring, uint32_t position, uint32_t *length)
{
	uint32_t *slot = &ring->shared->states[position];

	for (int tries = 0; tries < TRIES_WHILE_ADDING; tries++) {
		uint32_t state = __atomic_load_n(slot, __ATOMIC_RELAXED);

		*length = CHUNK_LENGTH(state);
		/* [R2], pairs with [R1] */
		if (CHUNK_KIND(state) == CHUNK_READY &&
		    __atomic_compare_exchange_n(slot, &state, CHUNK_TAKEN, false, __ATOMIC_ACQUIRE,
						__ATOMIC_RELAXED))
			return true;
		if (CHUNK_KIND(state) != CHUNK_ADDING)
			break;
	}
	return false;
}

const void *agent_ring_take(struct agent_ring *ring, struct agent_record *header)
{
	struct agent_ring_entry entry = ring->batch.items[ring->next++];
	uint32_t claimed, length = 1;

	if (!(ring->next % RECORDS_BETWEEN_OFFERS))
		offer_room(ring);
	if (!take_state(ring, entry.position, &claimed))
		return NULL;
	while (length < claimed && entry.position + length < ring->nr_chunks &&
	       __atomic_load_n(&ring->shared->states[entry.position + length], __ATOMIC_RELAXED) ==
		       CHUNK_BODY)
		length++;
	ring->taken_position = entry.position;
	ring->taken_length = length;

	memcpy(header, record_at(ring, entry.position), sizeof(*header));
	header->time = entry.time;
	if (length == claimed && header->size >= sizeof(*header) &&
	    header->size <= length * AGENT_CHUNK)
		return record_at(ring, entry.position);
	ring->damaged++;
	agent_ring_release(ring);
	return NULL;
}

void agent_ring_release(struct agent_ring *ring)
{
	/* [C2], pairs with [C1] */
	for (uint32_t i = ring->taken_length; i--;)
		__atomic_store_n(&ring->shared->states[ring->taken_position + i], CHUNK_FREE,
				 __ATOMIC_RELEASE);
}

void agent_ring_distrust_cursor(struct agent_ring *ring)
{
	ring->in_use_end = ring->nr_chunks;
}

void agent_ring_count_unfinished(struct agent_ring *ring)
{
	for (uint32_t position = 0; position < ring->in_use_end; position++) {
		uint32_t state = __atomic_load_n(&ring->shared->states[position], __ATOMIC_RELAXED);

		ring->damaged +=
			CHUNK_KIND(state) == CHUNK_BUSY || CHUNK_KIND(state) == CHUNK_ADDING;
	}
}
