// SPDX-License-Identifier: MIT
#include "sources/rotation_exits.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "sources/perf_ring.h"

/* For all events together: a quarter of what any user may lock. An exit takes 72 bytes in each. */
#define BYTES_PER_CPU (128U << 10)

/*
 * Each descriptor has a ring of its own. An exit is written from whichever CPU it happens on, a
 * ring takes one writer at a time, and the kernel serialises the exits of one descriptor only.
 */
struct exit_log {
	struct perf_rings rings;
	const struct rotation_config *config;
	struct exit_source source;
	struct progress accounted;
	/* Not inherited: times the thread alone, and stops it swapping events with a child. */
	int anchor;
};

struct exit_record {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t count; /* or, from a leader, how many counts follow */
	uint64_t enabled_ns, running_ns;
	uint64_t leaders_count;
};

void exit_log_prepare(struct perf_event_attr *attr)
{
	attr->inherit_stat = 1;
	attr->sample_id_all = 1;
	attr->sample_type = perf_dummy_attr().sample_type;
}

/* An event that takes turns is off for part of a thread's time, which only the clock knows. */
static int report(struct exit_log *log, uint32_t pid, uint32_t tid, struct progress done)
{
	const struct event_list *events = log->config->events;
	struct sink *sink = log->config->context->sink;
	struct slice_record slice = { .pid = pid, .tid = tid };
	int ret = 0;

	log->accounted.count += done.count;
	log->accounted.running_ns += done.running_ns;
	log->accounted.enabled_ns += done.enabled_ns;
	if (!log->source.event) {
		slice.elapsed_ns = done.running_ns;
		array_for_each(event, &events->events) {
			slice.metric = event->metric;
			if (!ret && event_takes_turns(events, event))
				ret = sink->slice(sink, &slice);
		}
		return ret;
	}
	slice.metric = log->source.event->metric;
	slice.count = done.count;
	slice.running_ns = done.running_ns;
	if (log->source.event->some_cores)
		slice.running_ns = log->source.tells_time ? done.enabled_ns : 0;
	if (log->source.tells_time && event_needs_counter(log->source.event) &&
	    !event_takes_turns(events, log->source.event))
		slice.elapsed_ns = done.enabled_ns;
	return sink->slice(sink, &slice);
}

static int deliver(struct perf_rings *rings, const struct perf_event_header *header,
		   struct sink *sink)
{
	struct exit_log *log = container_of(rings, struct exit_log, rings);
	const struct exit_record *record = (const void *)header;

	if (header->type == PERF_RECORD_LOST)
		return sink->note(sink, "too many threads ended at once to count each by itself");
	if (header->type != PERF_RECORD_READ)
		return 0;
	if (header->size < sizeof(*record))
		return -EBADMSG;
	return report(log, record->pid, record->tid,
		      (struct progress){ log->source.leads ? record->leaders_count : record->count,
					 record->running_ns, record->enabled_ns });
}

static int map_ring(struct exit_log *log, int fd, struct prof_error *err)
{
	size_t events = log->config->events->events.count + 1, page = getpagesize();
	size_t size = MAX(BYTES_PER_CPU / round_up_to_power_of_two(events), page);
	char *memory = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (memory == MAP_FAILED)
		return fail_errno(err, -errno,
				  "cannot lock memory for counts by thread (see `ulimit -l`)");
	perf_ring_init(log->rings.rings.items, (void *)memory, memory + page, size);
	return 0;
}

int exit_log_open(const struct rotation_config *config, const struct exit_source *source,
		  struct exit_log **out, struct prof_error *err)
{
	struct exit_log *log = calloc(1, sizeof(*log));
	struct perf_event_attr idle = perf_dummy_attr();
	struct perf_ring *ring;

	*out = log;
	if (!log)
		return fail_nomem(err);
	*log = (struct exit_log){ .config = config, .source = *source, .anchor = -1 };
	ring = array_push(&log->rings.rings);
	if (!ring)
		return fail_nomem(err);
	*ring = (struct perf_ring){ .stream.fd = -1, .set = &log->rings };
	log->rings.deliver = deliver;
	if (!source->event && source->tells_time) {
		idle.disabled = idle.enable_on_exec = !config->context->attaching;
		idle.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
		log->anchor = event_open("perf_event", &idle, source->tid, -1, -1, err);
		if (log->anchor < 0)
			return log->anchor;
	}
	return map_ring(log, source->fd, err);
}

int exit_log_start(struct exit_log *log)
{
	return perf_rings_add_streams(&log->rings, log->config->context);
}

int64_t exit_log_strangers_ns(const struct exit_log *log, uint64_t running_ns)
{
	struct {
		uint64_t count, running_ns;
	} own = { 0 };

	if (log->source.event || (log->anchor >= 0 && read(log->anchor, &own, sizeof(own)) < 0))
		return 0;
	return (int64_t)(running_ns - log->accounted.running_ns - own.running_ns);
}

int exit_log_finish(struct exit_log *log, struct progress total)
{
	total.count -= MIN(total.count, log->accounted.count);
	total.running_ns -= MIN(total.running_ns, log->accounted.running_ns);
	total.enabled_ns -= MIN(total.enabled_ns, log->accounted.enabled_ns);
	if (!total.enabled_ns && !total.running_ns)
		return 0;
	return report(log, log->source.tid, log->source.tid, total);
}

void exit_log_free(struct exit_log *log)
{
	if (!log)
		return;
	if (log->anchor >= 0)
		close(log->anchor);
	perf_rings_unmap(&log->rings);
	free(log);
}
