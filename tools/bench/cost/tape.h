/* SPDX-License-Identifier: MIT */
/* Keeps a recording's samples as perf_event wrote them, to feed them to the recorder again. */
#ifndef BENCH_TAPE_H
#define BENCH_TAPE_H

#include "record/recorder.h"
#include "sources/perf_ring.h"

struct tape {
	struct prof_recorder *recorder;
	struct perf_rings *set;
	char *bytes;
	uint64_t size;
	ARRAY(uint64_t) starts; /* of the samples */
};

/* Call it between the launch, on the perf backend, and the first poll. One tape at a time. */
int tape_begin(struct tape *tape, struct prof_recorder *recorder);
void tape_end(struct tape *tape);
void tape_release(struct tape *tape);

/* Cuts the run into @threads stretches, and makes them threads that run side by side. */
int tape_spread(struct tape *tape, uint32_t threads);
/* Through ring, decoder, unwinder and tree. */
int tape_play(const struct tape *tape);

#endif
