// SPDX-License-Identifier: MIT
#include "sources/sideband.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/error.h"
#include "sources/perf_record.h"
#include "sources/perf_ring.h"
#include "sources/proc.h"

#define RING_BYTES (128ULL << 10)
/* A mapping with the longest path. */
#define LARGEST_RECORD (PATH_MAX + 128)
#define LEAST_RING_BYTES (8ULL << 10)

struct sideband {
	struct source source;
	struct source_context *context;
	struct perf_rings rings;
	struct perf_event_attr attr;
	ARRAY(int) fds;
	struct prof_error *err; /* during start() */
};

static int deliver(struct perf_rings *rings UNUSED, const struct perf_event_header *record,
		   struct sink *sink)
{
	struct mapping_record mapping;
	struct task_record task;
	uint64_t lost;

	switch (record->type) {
	case PERF_RECORD_MMAP2:
		return perf_decode_mapping(record, &mapping) ?: sink->mapping(sink, &mapping);
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
	case PERF_RECORD_COMM:
	case PERF_RECORD_SWITCH:
		return perf_decode_task(record, &task) ?: sink->task(sink, &task);
	case PERF_RECORD_LOST:
		return perf_decode_lost(record, &lost) ?: sink->loss(sink, LOSS_RECORDS, lost);
	default:
		return 0;
	}
}

/* The kernel tells of a loss only with the next record, and there may never be one. */
static void suspect_loss(struct perf_rings *rings)
{
	container_of(rings, struct sideband, rings)->source.next_tick = 1;
}

static int sideband_tick(struct source *source, uint64_t now UNUSED)
{
	struct sink *sink = container_of(source, struct sideband, source)->context->sink;

	source->next_tick = 0;
	return sink->loss(sink, LOSS_RECORDS, 0);
}

static void sideband_close(struct source *source)
{
	struct sideband *sideband = container_of(source, struct sideband, source);

	array_for_each(fd, &sideband->fds)
		close(*fd);
	array_free(&sideband->fds);
	perf_rings_unmap(&sideband->rings);
	free(sideband);
}

static int sideband_open(struct source_context *context, const struct event_list *events,
			 struct source **out, struct prof_error *err)
{
	struct sideband *sideband = calloc(1, sizeof(*sideband));
	uint64_t ring_bytes = MIN(context->opts.ring_bytes ?: RING_BYTES, RING_BYTES);
	int ret;

	if (!sideband)
		return fail_nomem(err);
	sideband->source.ops = &sideband_source;
	sideband->context = context;
	sideband->rings.deliver = deliver;
	sideband->rings.nearly_full = suspect_loss;
	sideband->rings.largest_record = LARGEST_RECORD;

	sideband->attr = perf_dummy_attr();
	sideband->attr.inherit = 1;
	sideband->attr.enable_on_exec = !context->attaching;
	sideband->attr.task = sideband->attr.comm = sideband->attr.comm_exec = 1;
	/*
	 * Not build_id: many kernels leak it into the records of other perf events on the task,
	 * which breaks a perf running beside us.
	 */
	if (!(context->opts.flags & PROF_RECORD_COUNT_ONLY))
		sideband->attr.mmap = sideband->attr.mmap2 = 1;
	array_for_each(event, &events->events)
		if (event_is_switch(event))
			sideband->attr.context_switch = 1;

	ret = perf_rings_map(&sideband->rings, ring_bytes, LEAST_RING_BYTES, err);
	if (ret) {
		sideband_close(&sideband->source);
		return ret;
	}
	*out = &sideband->source;
	return 0;
}

static int follow_thread(void *data, pid_t tid)
{
	struct sideband *sideband = data;

	array_for_each(cpu, &sideband->rings.cpus) {
		int fd, ret;

		if (!array_reserve(&sideband->fds, sideband->fds.count + 1))
			return fail_nomem(sideband->err);
		fd = event_open("cputime", &sideband->attr, tid, *cpu, -1, sideband->err);
		if (fd < 0)
			return fd == -ESRCH ? 0 : fd;
		sideband->fds.items[sideband->fds.count++] = fd;
		ret = perf_rings_connect(&sideband->rings, fd, *cpu, sideband->err);
		if (ret)
			return ret;
		if (sideband->context->attaching && ioctl(fd, PERF_EVENT_IOC_ENABLE, 0))
			return fail_errno(sideband->err, -errno, "cannot follow thread %d", tid);
	}
	return 0;
}

static int sideband_start(struct source *source, pid_t pid, struct prof_error *err)
{
	struct sideband *sideband = container_of(source, struct sideband, source);
	struct sink *sink = sideband->context->sink;
	uint64_t before = now_ns();
	int ret;

	if (perf_rings_add_streams(&sideband->rings, sideband->context))
		return fail_nomem(err);
	sideband->err = err;
	if (!sideband->context->attaching)
		return follow_thread(sideband, pid);

	/* Read /proc second, so that nothing falls between it and the records. */
	ret = proc_for_each_thread(pid, follow_thread, sideband);
	if (ret)
		return ret;
	ret = proc_report_threads(pid, before, sink) ?: proc_report_mappings(pid, before, sink);
	return ret ? fail_errno(err, ret, "cannot read /proc/%d", pid) : 0;
}

static int sideband_stop(struct source *source)
{
	struct sideband *sideband = container_of(source, struct sideband, source);

	array_for_each(fd, &sideband->fds)
		ioctl(*fd, PERF_EVENT_IOC_DISABLE, 0);
	return 0;
}

const struct source_ops sideband_source = {
	.name = "sideband",
	.open = sideband_open,
	.start = sideband_start,
	.tick = sideband_tick,
	.stop = sideband_stop,
	.close = sideband_close,
};
