// SPDX-License-Identifier: MIT
#include "record/readers.h"

#include <errno.h>
#include <sched.h>

#include "base/crew.h"
#include "record/context.h"

/* A millisecond or two of work, which is all that the rings have to wait for their room. */
#define QUEUE_LENGTH 1024
/* Fewer samples than this take less time than waking a thread. */
#define SAMPLES_PER_READER 32
/* The part that only the recorder can do bounds the gain from more. */
#define MOST_UNASKED 8

struct queued {
	struct task *task;
	struct queued *next; /* of the same task */
	struct sample sample;
	struct stack_chunk chunk;
	struct increment increment;
	struct context_sketch sketch;
};

struct readers {
	struct prof_recorder *recorder;
	struct crew crew;
	struct unwinder *borrower; /* of the recorder's thread */

	struct queued queue[QUEUE_LENGTH];
	size_t length;
	struct queued *firsts[QUEUE_LENGTH]; /* of each task in the queue */
	size_t task_count;
	size_t tasks_taken; /* atomic while the crew runs */
};

static void sketch_tasks(struct crew *crew, void *borrower)
{
	struct readers *readers = container_of(crew, struct readers, crew);
	size_t at;

	while ((at = __atomic_fetch_add(&readers->tasks_taken, 1, __ATOMIC_RELAXED)) <
	       readers->task_count) {
		for (struct queued *item = readers->firsts[at]; item; item = item->next)
			context_sketch(readers->recorder, borrower, item->task, &item->sample,
				       &item->sketch);
	}
}

int readers_flush(struct readers *readers)
{
	size_t useful;
	int ret = 0;

	if (!readers || !readers->length)
		return 0;
	useful = MIN(readers->length / SAMPLES_PER_READER, readers->task_count);
	if (useful > 1)
		crew_run(&readers->crew, useful - 1, readers->borrower);

	for (struct queued *item = readers->queue; item < readers->queue + readers->length;
	     item++) {
		uint32_t node;

		item->task->last_queued = NULL;
		if (!ret)
			ret = context_finish(readers->recorder, item->task, &item->sample,
					     &item->sketch, &node);
		if (!ret)
			ret = recorder_charge(readers->recorder, item->task, &item->sample, node);
	}
	readers->length = readers->task_count = readers->tasks_taken = 0;
	return ret;
}

bool readers_take(struct readers *readers, struct task *task, const struct sample *sample)
{
	struct queued *item;

	if (!readers || readers->length == QUEUE_LENGTH || !(sample->flags & SAMPLE_IN_RING) ||
	    sample->chunk_count != 1 || sample->increment_count != 1)
		return false;
	item = &readers->queue[readers->length++];
	item->task = task;
	item->next = NULL;
	item->sample = *sample;
	item->chunk = *sample->chunks;
	item->sample.chunks = &item->chunk;
	item->increment = *sample->increments;
	item->sample.increments = &item->increment;
	item->sketch.depth = 0;

	if (task->last_queued)
		task->last_queued->next = item;
	else
		readers->firsts[readers->task_count++] = item;
	task->last_queued = item;
	return true;
}

static int flush_before_release(struct stream_merge *merge)
{
	return readers_flush(container_of(merge, struct prof_recorder, merge)->readers);
}

static int set_up(struct prof_recorder *recorder)
{
	struct readers *readers = calloc(1, sizeof(*readers));

	if (readers)
		readers->borrower = unwinder_borrow(recorder->unwinder);
	if (!readers || !readers->borrower) {
		free(readers);
		return -ENOMEM;
	}
	readers->recorder = recorder;
	crew_init(&readers->crew, sketch_tasks);
	recorder->readers = readers;
	recorder->merge.before_release = flush_before_release;
	recorder->merge.hold = QUEUE_LENGTH;
	return 0;
}

static unsigned int count_readers(const struct prof_recorder *recorder)
{
	return 1 + (recorder->readers ? recorder->readers->crew.members.count : 0);
}

int readers_start(struct prof_recorder *recorder, unsigned int count)
{
	int ret = count > 1 && !recorder->readers ? set_up(recorder) : 0;

	while (!ret && count_readers(recorder) < count) {
		struct unwinder *borrower = unwinder_borrow(recorder->unwinder);

		ret = borrower ? crew_hire(&recorder->readers->crew, borrower) : -ENOMEM;
		if (ret)
			unwinder_destroy(borrower);
	}
	return ret;
}

void readers_keep_up(struct prof_recorder *recorder, uint64_t now)
{
	uint64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	bool busy = recorder->load.since &&
		    cpu_ns - recorder->load.cpu_ns > (now - recorder->load.since) / 2;
	unsigned int count = count_readers(recorder);
	cpu_set_t allowed;

	recorder->load.since = now;
	recorder->load.cpu_ns = cpu_ns;
	/* If no thread can be had, the rings overflow, and that is counted. */
	if (busy && !recorder->context.opts.readers && count < MOST_UNASKED &&
	    !sched_getaffinity(0, sizeof(allowed), &allowed) && (int)count < CPU_COUNT(&allowed))
		readers_start(recorder, count + 1);
}

static void free_borrower(void *borrower)
{
	unwinder_destroy(borrower);
}

void readers_free(struct readers *readers)
{
	if (!readers)
		return;
	crew_dismiss(&readers->crew, free_borrower);
	unwinder_destroy(readers->borrower);
	free(readers);
}
