/* SPDX-License-Identifier: MIT */
/* perf_event's rings: one per CPU, as inherited events cannot share one across CPUs. */
#ifndef SOURCES_PERF_RING_H
#define SOURCES_PERF_RING_H

#include "sources/source.h"

struct perf_rings;

struct perf_ring {
	struct stream stream;
	struct perf_rings *set;
	int cpu;
	struct perf_event_mmap_page *control;
	const char *data;
	uint64_t size; /* of the data, a power of two */
	uint64_t head, tail, released;
	ARRAY(char) joined; /* the record that wraps; of those not released there is one at most */
};

struct perf_rings {
	/* Set by the owner. */
	int (*deliver)(struct perf_rings *set, const struct perf_event_header *record,
		       struct sink *sink);
	/* If not NULL, called on finding less than @largest_record bytes free in a ring. */
	void (*nearly_full)(struct perf_rings *set);
	uint64_t largest_record;

	ARRAY(struct perf_ring) rings;
	ARRAY(int) cpus; /* those online, in the order of the rings */
};

/*
 * Maps rings of @wanted bytes, or as near as locked memory allows and no less than @least. CPUs
 * that the caller may not run on get small ones.
 */
int perf_rings_map(struct perf_rings *set, uint64_t wanted, uint64_t least, struct prof_error *err);
uint64_t perf_rings_smallest(const struct perf_rings *set);
int perf_rings_add_streams(struct perf_rings *set, struct source_context *context);
/* Sends the records of the event @fd, which is bound to @cpu, to that CPU's ring. */
int perf_rings_connect(struct perf_rings *set, int fd, int cpu, struct prof_error *err);
void perf_rings_unmap(struct perf_rings *set);

/* Makes @ring, whose set is filled in, a stream over memory laid out as the kernel does. */
void perf_ring_init(struct perf_ring *ring, struct perf_event_mmap_page *control, const void *data,
		    uint64_t size);

/* A disabled event that counts nothing, with the clock and record trailer of all our events. */
struct perf_event_attr perf_dummy_attr(void);

#endif
