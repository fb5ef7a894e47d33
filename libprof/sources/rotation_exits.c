// SPDX-License-Identifier: MIT
#include "sources/rotation_exits.h"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "sources/perf_ring.h"

/* Holds 400 exits, and is drained every 10 ms. */
#define RING_BYTES (32U << 10)

/*
 * Each event has a ring of its own: a ring that is tied to no CPU takes one writer at a time, and
 * the kernel serialises the exits of one event only.
 */
struct exit_log {
	struct perf_rings rings;
	const struct rotation_config *config;
	const struct event *event;
	unsigned int pmu;
	pid_t tid;
	struct progress accounted;
};

/* By the time it is reported, an event has left its group. */
struct exit_record {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t members, enabled_ns, running_ns, count;
};

void exit_log_prepare(struct perf_event_attr *attr)
{
	attr->inherit_stat = 1;
	attr->sample_id_all = 1;
	attr->sample_type = perf_dummy_attr().sample_type;
}

static bool takes_turns(const struct event_list *events, const struct event *event)
{
	return events->set_count > 1 && event->set != EVENT_SET_ALWAYS;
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
	if (!log->event) {
		slice.elapsed_ns = done.running_ns;
		array_for_each(event, &events->events) {
			slice.metric = event->metric;
			if (!ret && takes_turns(events, event))
				ret = sink->slice(sink, &slice);
		}
		return ret;
	}
	slice.metric = log->event->metric;
	slice.count = done.count;
	slice.running_ns = done.running_ns;
	if (log->event->some_cores)
		slice.running_ns = log->pmu ? 0 : done.enabled_ns;
	if (!log->pmu && !takes_turns(events, log->event))
		slice.elapsed_ns = done.enabled_ns;
	return sink->slice(sink, &slice);
}

static int deliver(struct perf_rings *rings, const struct perf_event_header *header,
		   struct sink *sink)
{
	const struct exit_record *record = (const void *)header;

	if (header->type == PERF_RECORD_LOST)
		return sink->note(sink, "too many threads ended at once: the counts of some are shown with the first thread");
	if (header->type != PERF_RECORD_READ)
		return 0;
	if (header->size < sizeof(*record))
		return -EBADMSG;
	return report(container_of(rings, struct exit_log, rings), record->pid, record->tid,
		      (struct progress){ record->count, record->running_ns, record->enabled_ns });
}

/*
 * An inherited event cannot be mapped, so an idle one on the same thread holds the ring. As that is
 * not inherited, the thread never swaps its events with a child's, and the remainder is its own.
 */
static int map_ring(struct exit_log *log, int fd, struct prof_error *err)
{
	struct perf_event_attr attr = perf_dummy_attr();
	size_t page = getpagesize(), size = MAX(RING_BYTES, page);
	int holder = event_open("perf_event", &attr, log->tid, -1, -1, err), ret = 0;
	struct perf_ring *ring = log->rings.rings.items;
	char *memory;

	if (holder < 0)
		return holder;
	memory = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, holder, 0);
	if (memory == MAP_FAILED)
		ret = fail_errno(err, -errno, "cannot lock memory for counts by thread (see `ulimit -l`)");
	else
		perf_ring_init(ring, (void *)memory, memory + page, size);
	if (!ret && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, holder))
		ret = fail_errno(err, -errno, "cannot count by thread");
	close(holder); /* the mapping keeps it */
	return ret;
}

int exit_log_open(const struct rotation_config *config, const struct event *event, unsigned int pmu,
		  pid_t tid, int fd, struct exit_log **out, struct prof_error *err)
{
	struct exit_log *log = calloc(1, sizeof(*log));
	struct perf_ring *ring = log ? array_push(&log->rings.rings) : NULL;

	*out = log;
	if (!ring)
		return fail_nomem(err);
	*ring = (struct perf_ring){ .stream.fd = -1, .set = &log->rings };
	log->config = config;
	log->event = event;
	log->pmu = pmu;
	log->tid = tid;
	log->rings.deliver = deliver;
	log->rings.joined = malloc(UINT16_MAX);
	return log->rings.joined ? map_ring(log, fd, err) : fail_nomem(err);
}

int exit_log_start(struct exit_log *log)
{
	return perf_rings_add_streams(&log->rings, log->config->context);
}

int exit_log_finish(struct exit_log *log, struct progress total)
{
	total.count -= MIN(total.count, log->accounted.count);
	total.running_ns -= MIN(total.running_ns, log->accounted.running_ns);
	total.enabled_ns -= MIN(total.enabled_ns, log->accounted.enabled_ns);
	return total.enabled_ns || total.count ? report(log, log->tid, log->tid, total) : 0;
}

void exit_log_free(struct exit_log *log)
{
	if (log)
		perf_rings_unmap(&log->rings);
	free(log);
}
