/* SPDX-License-Identifier: MIT */
/* The reader's side of the module's ring. Records are used in place. */
#ifndef SOURCES_KMOD_RING_H
#define SOURCES_KMOD_RING_H

#include "sources/kmod_record.h"

/* All zeros is an unmapped ring. */
struct kmod_ring {
	struct pmuprof_reader *reader;
	const struct pmuprof_writer *writer;
	const char *data;
	uint64_t size;
	uint64_t head; /* as last seen */
	uint64_t tail;
};

/* @fd is a session that was configured with a ring of @size bytes. */
int kmod_ring_map(struct kmod_ring *ring, int fd, uint64_t size);
void kmod_ring_unmap(struct kmod_ring *ring);

/* Sets *@record to the oldest one and returns 1; or 0 if there is none; or -EBADMSG. */
int kmod_ring_peek(struct kmod_ring *ring, const struct pmuprof_record **record);
/* Steps over the record that was peeked at. It stays valid until the release. */
void kmod_ring_consume(struct kmod_ring *ring, const struct pmuprof_record *record);
/* Gives the room of the records consumed back to the module. */
void kmod_ring_release(struct kmod_ring *ring);

#endif
