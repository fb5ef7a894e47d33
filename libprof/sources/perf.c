// SPDX-License-Identifier: MIT
/* The backend on perf_event alone, for machines without the module. */
#include <inttypes.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/map.h"
#include "sources/perf_record.h"
#include "sources/perf_ring.h"
#include "sources/proc.h"
#include "sources/rotation.h"

/* The kernel's limit: a record's size has 16 bits. */
#define MOST_STACK_BYTES 65528U
/* Registers, the deepest kernel path, and the record of a loss. */
#define MOST_BYTES_BESIDE_STACK 2048
#define LEAST_RING_BYTES (16ULL << 10)
/* How long the recorder may be kept from a ring, say while it opens a large binary. */
#define RING_HOLDS_MS 60
#define MOST_BYTES_IN_ALL_RINGS (256ULL << 20)
#define ASSUMED_HZ 1000
#define ASSUMED_SWITCH_HZ 4000

extern const struct source_ops perf_backend;

struct perf_source {
	struct source source;
	struct source_context *context;
	const struct event_list *events;
	struct perf_rings rings;
	struct rotation *rotation;
	struct map event_by_id;
	struct prof_error *err; /* during start() */
	size_t threads_opened;
	bool ring_was_full;
};

static struct perf_source *perf_of(struct source *source)
{
	return container_of(source, struct perf_source, source);
}

static int deliver_sample(struct perf_source *perf, const struct perf_event_header *record,
			  struct sink *sink)
{
	struct perf_sample decoded;
	struct increment increment;
	const struct event *event;
	uint32_t index;

	if (perf_decode_sample(record, &decoded))
		return -EBADMSG;
	index = map_get(&perf->event_by_id, decoded.id);
	if (index == MAP_ABSENT)
		return -EBADMSG;
	event = &perf->events->events.items[index];
	increment.metric = event->metric;
	increment.integer = (int64_t)event_sample_weight(event, decoded.period);
	decoded.sample.increments = &increment;
	decoded.sample.increment_count = 1;
	decoded.sample.flags |= SAMPLE_IN_RING;
	if (event_is_switch(event))
		decoded.sample.flags |= SAMPLE_SWITCH_OUT;
	return sink->sample(sink, &decoded.sample, NULL);
}

static int deliver(struct perf_rings *rings, const struct perf_event_header *record,
		   struct sink *sink)
{
	struct perf_source *perf = container_of(rings, struct perf_source, rings);
	uint64_t lost;

	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		return deliver_sample(perf, record, sink);
	case PERF_RECORD_THROTTLE:
		return sink->loss(sink, LOSS_THROTTLES, 1);
	case PERF_RECORD_LOST:
		perf->ring_was_full = true;
		/* Second best: these records miss the losses at the end of a run. */
		if (rotation_counts_losses(perf->rotation))
			return 0;
		return perf_decode_lost(record, &lost) ?: sink->loss(sink, LOSS_SAMPLES, lost);
	default:
		return 0;
	}
}

static int counter_opened(void *data, const struct event *event, int fd, int cpu,
			  struct prof_error *err)
{
	struct perf_source *perf = data;
	uint64_t id;

	if (ioctl(fd, PERF_EVENT_IOC_ID, &id))
		return fail_errno(err, -errno, "cannot identify the event '%s'", event->name);
	if (map_put(&perf->event_by_id, id, event - perf->events->events.items))
		return fail_nomem(err);
	return perf_rings_connect(&perf->rings, fd, cpu, err);
}

static void remember_full_ring(struct perf_rings *rings)
{
	container_of(rings, struct perf_source, rings)->ring_was_full = true;
}

static uint64_t expected_hz(const struct event *event)
{
	if (event_is_switch(event))
		return ASSUMED_SWITCH_HZ;
	if (event->class == EVENT_CLOCK && event->period)
		return NS_PER_S / event->period;
	return event->frequency ?: ASSUMED_HZ;
}

/* A sample takes the room of the deepest stack, however few bytes the kernel copies. */
static uint64_t default_ring_bytes(const struct event_list *events, uint64_t stack_bytes)
{
	uint64_t hz = 0, cpus = MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);

	array_for_each(event, &events->events)
		hz += expected_hz(event);
	return MIN(MAX(hz, ASSUMED_HZ) * RING_HOLDS_MS / 1000 * stack_bytes,
		   MOST_BYTES_IN_ALL_RINGS / 2 / cpus);
}

static int map_rings(struct perf_source *perf, uint32_t *stack_bytes, struct prof_error *err)
{
	const struct prof_record_opts *opts = &perf->context->opts;
	uint64_t stack = MIN(opts->stack_bytes ?: MOST_STACK_BYTES, MOST_STACK_BYTES);
	uint64_t wanted = opts->ring_bytes ?: default_ring_bytes(perf->events, stack);
	int ret;

	perf->rings.deliver = deliver;
	perf->rings.nearly_full = remember_full_ring;
	ret = perf_rings_map(&perf->rings, wanted, LEAST_RING_BYTES, err);
	if (ret)
		return ret;
	/* One byte of a ring stays free, and a sample's other fields need room too. */
	stack = MIN(stack, perf_rings_smallest(&perf->rings) / 2 - sizeof(uint64_t));
	*stack_bytes = roundup(stack, sizeof(uint64_t));
	perf->rings.largest_record = stack + MOST_BYTES_BESIDE_STACK;
	return 0;
}

static int announce(struct perf_source *perf, uint32_t stack_bytes)
{
	struct sink *sink = perf->context->sink;

	if (!stack_bytes)
		return sink->note(sink, "perf backend");
	return sink->note(sink,
			  "perf backend: paths deeper than %u KiB of stack are cut and marked",
			  (stack_bytes + 512) >> 10);
}

static void perf_close(struct source *source)
{
	struct perf_source *perf = perf_of(source);

	if (perf->rotation)
		rotation_free(perf->rotation);
	perf_rings_unmap(&perf->rings);
	map_free(&perf->event_by_id);
	free(perf);
}

static int perf_open(struct source_context *context, const struct event_list *events,
		     struct source **out, struct prof_error *err)
{
	struct perf_source *perf = calloc(1, sizeof(*perf));
	struct rotation_config config = {
		.context = context,
		.events = events,
		.opened = counter_opened,
		.data = perf,
	};
	int ret = 0;

	if (!perf)
		return fail_nomem(err);
	perf->source.ops = &perf_backend;
	perf->context = context;
	perf->events = events;
	if (events->events.count && !(context->opts.flags & PROF_RECORD_COUNT_ONLY))
		ret = map_rings(perf, &config.stack_bytes, err);
	if (!ret && (rotation_new(&config, &perf->rotation) || announce(perf, config.stack_bytes)))
		ret = fail_nomem(err);
	if (ret) {
		perf_close(&perf->source);
		return ret;
	}
	*out = &perf->source;
	return 0;
}

static int open_thread(void *data, pid_t tid)
{
	struct perf_source *perf = data;
	int ret = rotation_add_thread(perf->rotation, tid, perf->rings.cpus.items,
				      perf->rings.cpus.count, perf->err);

	perf->threads_opened += !ret;
	return ret == -ESRCH ? 0 : ret;
}

static int count_thread(void *data, pid_t tid UNUSED)
{
	++*(size_t *)data;
	return 0;
}

static int perf_start(struct source *source, pid_t pid, struct prof_error *err)
{
	struct perf_source *perf = perf_of(source);
	struct sink *sink = perf->context->sink;
	size_t threads_now = 0;
	int ret;

	if (perf_rings_add_streams(&perf->rings, perf->context))
		return fail_nomem(err);
	perf->err = err;
	source->next_tick = now_ns();
	if (!perf->context->attaching)
		return open_thread(perf, pid);

	ret = proc_for_each_thread(pid, open_thread, perf);
	/* Whether such a thread inherited the counters cannot be told, and twice would be wrong. */
	if (!ret && !proc_for_each_thread(pid, count_thread, &threads_now) &&
	    threads_now > perf->threads_opened)
		ret = sink->note(sink, "%zu threads began while attaching and may be unmeasured",
				 threads_now - perf->threads_opened);
	return ret;
}

static int perf_tick(struct source *source, uint64_t now)
{
	return rotation_tick(perf_of(source)->rotation, now, &source->next_tick);
}

static int perf_stop(struct source *source)
{
	rotation_stop(perf_of(source)->rotation);
	return 0;
}

/* At high rates some kernels also drop samples that have stacks, with room in the ring. */
static int perf_flush(struct source *source)
{
	struct perf_source *perf = perf_of(source);
	struct sink *sink = perf->context->sink;
	int ret = rotation_flush(perf->rotation);

	if (ret || perf->ring_was_full || !rotation_ended_with_losses(perf->rotation))
		return ret;
	return sink->note(
		sink,
		"no ring was ever full: the kernel dropped the lost samples itself, which a lower rate makes rarer");
}

const struct source_ops perf_backend = {
	.name = "perf",
	.uses_perf_event = true,
	.open = perf_open,
	.start = perf_start,
	.tick = perf_tick,
	.stop = perf_stop,
	.flush = perf_flush,
	.close = perf_close,
};
