// SPDX-License-Identifier: MIT
/*
 * replay PROGRAM...: records the program on the perf backend, keeps its sample records as the
 * kernel wrote them, and then feeds them through ring, decoder, unwinder and tree again and again.
 * Prints the samples per second of CPU time.
 */
#include <err.h>
#include <stdio.h>

#include "model/profile.h"
#include "record/recorder.h"
#include "sources/perf_ring.h"

#define RING_BYTES (1ULL << 30)
#define REPLAY_NS NS_PER_S

static struct perf_event_mmap_page control;
static char *kept;
static int (*deliver_really)(struct perf_rings *set, const struct perf_event_header *record,
			     struct sink *sink);

static int keep_and_deliver(struct perf_rings *set, const struct perf_event_header *record,
			    struct sink *sink)
{
	if (record->type == PERF_RECORD_SAMPLE && control.data_head + record->size < RING_BYTES) {
		memcpy(kept + control.data_head, record, record->size);
		control.data_head += record->size;
	}
	return deliver_really(set, record, sink);
}

static double replay(struct prof_recorder *recorder, struct perf_rings *set)
{
	struct source_context context = { .sink = &recorder->sink };
	uint64_t before = recorder->profile->quality.samples;
	uint64_t start = clock_ns(CLOCK_THREAD_CPUTIME_ID), spent;
	struct perf_ring ring;

	if (source_add_stream(&context, &ring.stream))
		errx(1, "out of memory");
	do {
		ring = (struct perf_ring){ .set = set };
		perf_ring_init(&ring, &control, kept, RING_BYTES);
		if (merge_streams(&recorder->merge, &context, UINT64_MAX))
			errx(1, "the replay failed");
		spent = clock_ns(CLOCK_THREAD_CPUTIME_ID) - start;
	} while (spent < REPLAY_NS);
	array_free(&context.streams);
	return (double)(recorder->profile->quality.samples - before) * 1e9 / (double)spent;
}

int main(int argc UNUSED, char **argv)
{
	struct prof_record_opts opts = { .size = sizeof(opts), .backend = "perf" };
	struct prof_recorder *recorder;
	struct prof_error error;
	struct perf_rings *set;
	struct stream *last;
	uint64_t samples;
	double rate;

	kept = malloc(RING_BYTES);
	if (!kept)
		errx(1, "out of memory");
	if (prof_recorder_new(&opts, &recorder, &error) ||
	    prof_recorder_add_events(recorder, "cputime:u", &error) ||
	    prof_recorder_launch(recorder, argv + 1, &error))
		errx(1, "%s", error.message);
	/* The backend adds its rings last. */
	last = recorder->context.streams.items[recorder->context.streams.count - 1];
	set = container_of(last, struct perf_ring, stream)->set;
	deliver_really = set->deliver;
	set->deliver = keep_and_deliver;
	/* The mappings must outlive the run. */
	recorder->next_cleanup = UINT64_MAX;
	if (prof_recorder_poll(recorder, -1, &error))
		errx(1, "%s", error.message);
	set->deliver = deliver_really;

	rate = replay(recorder, set);
	samples = recorder->profile->quality.samples;
	if (!samples || profile_partial_samples(recorder->profile) > samples / 100)
		errx(1, "the replayed paths are not whole");
	printf("%.0f\n", rate);
	prof_recorder_free(recorder);
	return 0;
}
