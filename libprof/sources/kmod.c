// SPDX-License-Identifier: MIT
/* The backend on the module: whole stacks, and counters that each thread rotates for itself. */
#include <inttypes.h>

#include "base/error.h"
#include "sources/kmod_session.h"

/* A ticket has only to ask for a stack. */
#define TICKET_STACK_BYTES 8

extern const struct source_ops kmod_backend;

/* On a hybrid CPU, one event of the user's is several of the module's, next to each other. */
struct kmod_event {
	const struct event *event;
	struct pmuprof_stats told; /* what the sink knows of */
};

struct kmod_source {
	struct kmod_session session;
	const struct event_list *events;
	ARRAY(struct kmod_event) by_index;

	/* A row for each live thread: its clock at each event's last slice, and at its last. */
	ARRAY(uint64_t) clocks;
	ARRAY(uint32_t) free_rows;
	struct map row_by_thread;
};

static struct kmod_source *kmod_of(struct kmod_session *session)
{
	return container_of(session, struct kmod_source, session);
}

static int take_sample(struct kmod_session *session, struct kmod_sample *decoded,
		       struct stack_use *use)
{
	const struct event *event = kmod_of(session)->by_index.items[decoded->raw->event].event;
	struct increment increment = { event->metric, { (int64_t)decoded->raw->weight } };
	struct sink *sink = session->context->sink;
	struct sample sample = decoded->sample;

	sample.increments = &increment;
	sample.increment_count = 1;
	sample.flags |= SAMPLE_IN_RING;
	if (event_is_switch(event))
		sample.flags |= SAMPLE_SWITCH_OUT;
	return sink->sample(sink, &sample, use);
}

static size_t row_width(const struct kmod_source *kmod)
{
	return kmod->events->events.count + 1;
}

/* The number of the thread's row, which is zeros at first; or -ENOMEM. */
static int64_t row_of(struct kmod_source *kmod, uint64_t thread)
{
	size_t width = row_width(kmod);
	uint32_t row = map_get(&kmod->row_by_thread, thread);

	if (row != MAP_ABSENT)
		return row;
	if (kmod->free_rows.count)
		row = kmod->free_rows.items[--kmod->free_rows.count];
	else
		row = kmod->clocks.count / width;
	if (!array_extend(&kmod->clocks, (row + 1) * width) ||
	    map_put(&kmod->row_by_thread, thread, row))
		return -ENOMEM;
	memset(&kmod->clocks.items[row * width], 0, width * sizeof(uint64_t));
	return row;
}

static int free_row(struct kmod_source *kmod, uint64_t thread, uint32_t row)
{
	if (!array_append(&kmod->free_rows, row))
		return -ENOMEM;
	map_remove(&kmod->row_by_thread, thread);
	return 0;
}

/* Adds up the counts of @event from *@next on. Returns for how long it was switched on. */
static uint64_t sum_counts(const struct kmod_source *kmod, const struct pmuprof_slice *slice,
			   const struct event *event, size_t *next, struct slice_record *sum)
{
	uint64_t enabled = 0;

	for (; *next < slice->nr_counts; ++*next) {
		const struct pmuprof_count *count = kmod_slice_count(slice, *next);

		if (kmod->by_index.items[count->event].event != event)
			break;
		sum->count += count->count;
		sum->running_ns += count->running;
		enabled = MAX(enabled, count->enabled);
	}
	sum->running_ns = MIN(event_measured_ns(event, sum->running_ns, enabled), enabled);
	return enabled;
}

static uint64_t advance(const struct pmuprof_slice *slice, uint64_t clock)
{
	return slice->clock > clock ? slice->clock - clock : 0;
}

/*
 * A clock that never rotates takes the scheduler's account of the whole thread. Other events are
 * estimated over the time before their counters started; like perf, they end at the exit.
 */
static void add_unmeasured(const struct kmod_source *kmod, const struct pmuprof_slice *slice,
			   const struct event *event, struct slice_record *record)
{
	if (event->class == EVENT_CLOCK && !event_takes_turns(kmod->events, event)) {
		record->count += slice->unmeasured;
		record->running_ns += slice->unmeasured;
		record->elapsed_ns += slice->unmeasured;
	} else {
		record->elapsed_ns += slice->late;
	}
}

/* Of the events that rotate, or of the others. At a thread's end, also of those that are off. */
static int pass_on_slices(struct kmod_source *kmod, const struct pmuprof_slice *slice,
			  uint64_t *clocks, bool rotating)
{
	struct sink *sink = kmod->session.context->sink;
	size_t count = kmod->events->events.count, next = 0;
	int ret = 0;

	for (size_t i = 0; i < count && !ret; i++) {
		const struct event *event = &kmod->events->events.items[i];
		struct slice_record record = {
			.pid = slice->record.pid,
			.tid = slice->record.tid,
			.metric = event->metric,
		};
		uint64_t enabled = sum_counts(kmod, slice, event, &next, &record), on_ns;

		if (!(enabled || record.count || (slice->flags & PMUPROF_SLICE_LAST)) ||
		    event_takes_turns(kmod->events, event) != rotating || event_is_switch(event))
			continue;
		record.elapsed_ns = advance(slice, clocks[i]);
		clocks[i] += record.elapsed_ns;
		/* Each PMU's time starts at another point of a context switch: use the clock's. */
		on_ns = rotating ? MIN(enabled, advance(slice, clocks[count])) : record.elapsed_ns;
		if (enabled)
			record.running_ns = (unsigned __int128)record.running_ns * on_ns / enabled;
		add_unmeasured(kmod, slice, event, &record);
		ret = sink->slice(sink, &record);
	}
	return ret;
}

static int take_slice(struct kmod_session *session, const struct pmuprof_slice *slice)
{
	struct kmod_source *kmod = kmod_of(session);
	int64_t row = row_of(kmod, slice->record.thread);
	uint64_t *clocks;
	int ret;

	if (row < 0)
		return (int)row;
	clocks = &kmod->clocks.items[row * row_width(kmod)];
	/* An event that is always on may be the covariate of the others, so it goes first. */
	ret = pass_on_slices(kmod, slice, clocks, false);
	if (!ret)
		ret = pass_on_slices(kmod, slice, clocks, true);
	clocks[kmod->events->events.count] = slice->clock;
	if (ret || !(slice->flags & PMUPROF_SLICE_LAST))
		return ret;
	return free_row(kmod, slice->record.thread, row);
}

static int add_event(struct kmod_source *kmod, const struct event *event, struct prof_error *err)
{
	uint32_t set = event->set == EVENT_SET_ALWAYS ? PMUPROF_SET_ALWAYS : (uint32_t)event->set;

	for (unsigned int pmu = 0; pmu < event->attr_count; pmu++) {
		struct kmod_event *added = array_push(&kmod->by_index);
		struct perf_event_attr attr;
		int ret;

		if (!added)
			return fail_nomem(err);
		added->event = event;
		event_attr(event, pmu, kmod->session.stack_bytes ? TICKET_STACK_BYTES : 0, &attr);
		ret = kmod_session_add(&kmod->session, event->name, &attr, PMUPROF_EVENT_PERF, set,
				       err);
		if (ret)
			return ret;
	}
	return 0;
}

static int announce(const struct kmod_session *session)
{
	struct sink *sink = session->context->sink;
	bool in_mib = session->stack_bytes >= 1 << 20 && session->stack_bytes % (1 << 20) == 0;

	if (!session->stack_bytes)
		return sink->note(sink, "kmod backend");
	return sink->note(sink, "kmod backend: paths are whole up to %" PRIu64 " %s of stack",
			  session->stack_bytes >> (in_mib ? 20 : 10), in_mib ? "MiB" : "KiB");
}

static int warn_of_rotation(const struct kmod_source *kmod)
{
	struct sink *sink = kmod->session.context->sink;

	array_for_each(event, &kmod->events->events) {
		if (kmod->session.slice_ns && event->attrs[0].type == PERF_TYPE_SOFTWARE &&
		    event->attrs[0].config == PERF_COUNT_SW_CONTEXT_SWITCHES &&
		    !event_is_switch(event))
			return sink->note(sink,
					  "%s includes those of multiplexing, one in every %" PRIu64
					  " us of CPU time",
					  event->name,
					  (uint64_t)(kmod->session.slice_ns / NS_PER_US));
	}
	return 0;
}

static void kmod_close(struct source *source)
{
	struct kmod_source *kmod = kmod_of(kmod_session_of(source));

	kmod_session_close(&kmod->session);
	array_free(&kmod->by_index);
	array_free(&kmod->clocks);
	array_free(&kmod->free_rows);
	map_free(&kmod->row_by_thread);
	free(kmod);
}

static int kmod_open(struct source_context *context, const struct event_list *events,
		     struct source **out, struct prof_error *err)
{
	struct kmod_source *kmod = calloc(1, sizeof(*kmod));
	int ret;

	if (!kmod)
		return fail_nomem(err);
	kmod->session.source.ops = &kmod_backend;
	kmod->session.sample = take_sample;
	kmod->session.slice = take_slice;
	kmod->events = events;
	if (events->set_count > 1)
		kmod->session.slice_ns = event_list_slice_ns(events, context->opts.slice_us);

	ret = kmod_session_open(&kmod->session, context, err);
	for (size_t i = 0; i < events->events.count && !ret; i++)
		ret = add_event(kmod, &events->events.items[i], err);
	if (!ret && (announce(&kmod->session) || warn_of_rotation(kmod)))
		ret = fail_nomem(err);
	if (ret) {
		kmod_close(&kmod->session.source);
		return ret;
	}
	*out = &kmod->session.source;
	return 0;
}

/* Threads whose last slice found the ring full are known only by their sum. */
static int kmod_flush(struct source *source)
{
	struct kmod_source *kmod = kmod_of(kmod_session_of(source));
	struct sink *sink = kmod->session.context->sink;
	int ret = kmod_session_flush(source);

	for (unsigned int i = 0; i < kmod->by_index.count && !ret; i++) {
		struct kmod_event *event = &kmod->by_index.items[i];
		struct slice_record record = { .metric = event->event->metric };
		struct pmuprof_stats stats;

		ret = kmod_session_stats(&kmod->session, i, &stats);
		if (ret || stats.lost_elapsed == event->told.lost_elapsed ||
		    event_is_switch(event->event))
			continue;
		record.count = stats.lost_count - event->told.lost_count;
		record.running_ns = stats.lost_running - event->told.lost_running;
		record.elapsed_ns = stats.lost_elapsed - event->told.lost_elapsed;
		event->told = stats;
		ret = sink->slice(sink, &record);
	}
	return ret;
}

const struct source_ops kmod_backend = {
	.name = "kmod",
	.uses_perf_event = true,
	.open = kmod_open,
	.start = kmod_session_start,
	.tick = kmod_session_tick,
	.stop = kmod_session_stop,
	.flush = kmod_flush,
	.close = kmod_close,
};
