// SPDX-License-Identifier: MIT
#include "tape.h"

#include <errno.h>

#include "sources/perf_record.h"

#define TAPE_BYTES (1ULL << 30)
/* Above any that the kernel gives out. */
#define FIRST_MADE_UP_TID (1U << 23)

static struct tape *running;
static int (*deliver_really)(struct perf_rings *set, const struct perf_event_header *record,
			     struct sink *sink);

static int keep_and_deliver(struct perf_rings *set, const struct perf_event_header *record,
			    struct sink *sink)
{
	if (record->type == PERF_RECORD_SAMPLE) {
		if (running->size + record->size > TAPE_BYTES ||
		    !array_append(&running->starts, running->size))
			return -ENOMEM;
		memcpy(running->bytes + running->size, record, record->size);
		running->size += record->size;
	}
	return deliver_really(set, record, sink);
}

int tape_begin(struct tape *tape, struct prof_recorder *recorder)
{
	/* The backend adds its rings last. */
	struct stream *last = recorder->context.streams.items[recorder->context.streams.count - 1];

	*tape = (struct tape){ .recorder = recorder,
			       .set = container_of(last, struct perf_ring, stream)->set,
			       .bytes = malloc(TAPE_BYTES) };
	if (!tape->bytes)
		return -ENOMEM;
	running = tape;
	deliver_really = tape->set->deliver;
	tape->set->deliver = keep_and_deliver;
	/* The mappings must outlive the run. */
	recorder->next_cleanup = UINT64_MAX;
	return 0;
}

void tape_end(struct tape *tape)
{
	tape->set->deliver = deliver_really;
}

void tape_release(struct tape *tape)
{
	free(tape->bytes);
	array_free(&tape->starts);
}

int tape_spread(struct tape *tape, uint32_t threads)
{
	size_t count = tape->starts.count, turns = howmany(count, threads);
	char *bytes = malloc(TAPE_BYTES), *to = bytes;

	if (!bytes)
		return -ENOMEM;
	for (size_t turn = 0; turn < turns; turn++) {
		for (uint32_t thread = 0; thread < threads; thread++) {
			size_t index = count * thread / threads + turn;
			uint32_t tid = FIRST_MADE_UP_TID + thread;
			const struct perf_event_header *record;

			if (index >= count * (thread + 1) / threads)
				continue;
			record = (const void *)(tape->bytes + tape->starts.items[index]);
			memcpy(to, record, record->size);
			/* The thread's id comes just before the time. */
			memcpy(to + perf_time_offset(record) - sizeof(tid), &tid, sizeof(tid));
			to += record->size;
		}
	}
	free(tape->bytes);
	tape->bytes = bytes;
	tape->starts.count = 0;
	return 0;
}

int tape_play(const struct tape *tape)
{
	struct source_context context = { .sink = &tape->recorder->sink };
	struct perf_event_mmap_page control = { .data_head = tape->size };
	struct perf_ring ring = { .set = tape->set };
	int ret = source_add_stream(&context, &ring.stream);

	perf_ring_init(&ring, &control, tape->bytes, TAPE_BYTES);
	if (!ret)
		ret = merge_streams(&tape->recorder->merge, &context, UINT64_MAX);
	array_free(&context.streams);
	return ret;
}
