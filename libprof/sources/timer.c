// SPDX-License-Identifier: MIT
/* The timer backend: CPU time by the agent's signals, where perf_event is not to be had. */
#include <sys/resource.h>
#include <sys/time.h>

#include "base/error.h"
#include "sources/agent.h"

extern const struct source_ops timer_backend;

struct timer {
	struct agent_source_head head;
	const struct event *clock; /* or NULL, when only other sources measure */
	pid_t pid;
	uint64_t children_before;
	uint64_t reported;
};

static struct timer *timer_of(struct source *source)
{
	return container_of(source, struct timer, head.source);
}

static int refuse_event(const struct event *event, struct prof_error *err)
{
	return fail(err, -EOPNOTSUPP,
		    "the timer backend has one event, cputime: '%s' needs perf_event", event->name);
}

static int choose_clock(const struct event_list *events, const struct event **clock,
			struct prof_error *err)
{
	array_for_each(event, &events->events) {
		bool whole = !event->attrs[0].exclude_user && !strchr(event->name, ':');

		if (event->class == EVENT_CLOCK && whole && !*clock)
			*clock = event;
		else if (!event->optional)
			return refuse_event(event, err);
	}
	if (!*clock && events->stands_alone && events->events.count)
		return refuse_event(&events->events.items[0], err);
	return 0;
}

static int timer_open(struct source_context *context, const struct event_list *events,
		      struct source **out, struct prof_error *err)
{
	const struct event *clock = NULL;
	struct timespec tick = { 0 };
	int ret = choose_clock(events, &clock, err);

	if (!ret)
		ret = agent_source_open(context, &timer_backend, clock ? AGENT_TIMER : AGENT_USER,
					"the timer backend", sizeof(struct timer), out, err);
	if (ret)
		return ret;
	timer_of(*out)->clock = clock;
	context->agent->config.period[AGENT_TIMER] = clock ? clock->period : 0;

	/* The kernel looks at CPU timers on its tick, which the coarse clocks follow too. */
	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	ret = context->sink->note(
		context->sink,
		"timer backend: CPU time only, by signals at up to %ld Hz, in dynamically linked programs; no counters or kernel frames",
		(long)NS_PER_S / MAX(tick.tv_nsec, 1));
	if (ret)
		agent_source_close(*out);
	return ret ? fail_nomem(err) : 0;
}

/* Of the children that this process has waited for, with theirs. */
static uint64_t children_time(void)
{
	struct rusage usage;

	getrusage(RUSAGE_CHILDREN, &usage);
	timeradd(&usage.ru_utime, &usage.ru_stime, &usage.ru_utime);
	return usage.ru_utime.tv_sec * NS_PER_S + usage.ru_utime.tv_usec * NS_PER_US;
}

static int timer_start(struct source *source, pid_t pid, struct prof_error *err)
{
	struct timer *timer = timer_of(source);

	timer->pid = pid;
	timer->children_before = children_time();
	if (timer->clock &&
	    agent_bind_metric(timer->head.link, AGENT_TIMER, AGENT_CPU_TIME, timer->clock->metric))
		return fail_nomem(err);
	return agent_source_start(source, pid, err);
}

/* What the kernel has accounted, or the samples have where they saw more: of an orphan, say. */
static uint64_t cpu_time(const struct timer *timer)
{
	uint64_t sampled = timer->head.link->slots.items[AGENT_CPU_TIME].sum.integer;
	uint64_t accounted = children_time() - timer->children_before;
	struct timespec own;
	clockid_t clock;

	if (!accounted && !clock_getcpuclockid(timer->pid, &clock) && !clock_gettime(clock, &own))
		accounted = own.tv_sec * NS_PER_S + own.tv_nsec;
	return MAX(accounted, sampled);
}

static int timer_flush(struct source *source)
{
	struct timer *timer = timer_of(source);
	struct sink *sink = timer->head.link->context->sink;
	struct slice_record slice = { 0 };
	uint64_t total;
	int ret = agent_source_flush(source);

	if (ret || !timer->clock)
		return ret;
	total = cpu_time(timer);
	if (total <= timer->reported)
		return 0;
	slice.metric = timer->clock->metric;
	slice.count = slice.running_ns = slice.elapsed_ns = total - timer->reported;
	timer->reported = total;
	return sink->slice(sink, &slice);
}

const struct source_ops timer_backend = {
	.name = "timer",
	.open = timer_open,
	.start = timer_start,
	.tick = agent_source_tick,
	.stop = agent_source_stop,
	.flush = timer_flush,
	.close = agent_source_close,
};
