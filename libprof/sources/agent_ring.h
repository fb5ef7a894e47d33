/* SPDX-License-Identifier: MIT */
/*
 * The recorder's side of the ring that agent/protocol.h describes. The programs can write anything
 * there at any time: sizes come from our own copies, and what a caller checks it must copy first.
 */
#ifndef SOURCES_AGENT_RING_H
#define SOURCES_AGENT_RING_H

#include "agent/protocol.h"
#include "base/array.h"

struct agent_ring_entry {
	uint64_t time;
	uint32_t position;
};

struct agent_ring {
	struct agent_shared *shared;
	int segment;
	uint64_t cookie;
	uint32_t nr_chunks;
	uint32_t in_use_end; /* of the last chunk that the last scan found in use */
	ARRAY(struct agent_ring_entry) batch; /* what that scan found ready, by time */
	size_t next;
	uint64_t scanned_at;
	uint64_t drained_until; /* what was ready by this time has been taken */
	uint32_t taken_position, taken_length;
	uint64_t damaged; /* records that made no sense, or were never finished */
};

/* @bytes is a power of two. Returns 0 or a negative errno. */
int agent_ring_create(struct agent_ring *ring, uint64_t bytes);
void agent_ring_destroy(struct agent_ring *ring);

bool agent_ring_peek(struct agent_ring *ring, uint64_t *time);
/*
 * Takes the record just peeked at and copies its header, whose size then lies within the ring.
 * Returns NULL if it is damaged, or has to wait for a later scan. Else release it when done.
 */
const void *agent_ring_take(struct agent_ring *ring, struct agent_record *header);
void agent_ring_release(struct agent_ring *ring);

/* For the end: has the next scan look everywhere, and then counts what is still unfinished. */
void agent_ring_distrust_cursor(struct agent_ring *ring);
void agent_ring_count_unfinished(struct agent_ring *ring);

#endif
