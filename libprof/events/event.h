/* SPDX-License-Identifier: MIT */
/* Events as the user asks for them, and as perf_event_open() takes them. */
#ifndef EVENTS_EVENT_H
#define EVENTS_EVENT_H

#include <linux/perf_event.h>
#include <prof/base.h>
#include <sys/types.h>

#include "base/array.h"

#define EVENT_LIST_MAX 1024
#define EVENT_GROUP_MAX 64 /* on one PMU at once */
/* A hybrid CPU needs the event once for each kind of core. */
#define EVENT_MAX_PMUS 4
#define EVENT_SET_ALWAYS (-1)
/* Stands for whichever event can stay on, to guide the estimates, at no cost in counters. */
#define EVENT_COVARIATE "covariate"

/* The layout of a sample, on CLOCK_MONOTONIC and with sample_id_all. */
#define EVENT_SAMPLE_TYPE                                                               \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | \
	 PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER |           \
	 PERF_SAMPLE_STACK_USER)

enum event_class {
	EVENT_COUNTER,
	EVENT_CLOCK,   /* counts nanoseconds on the CPU */
	EVENT_OFF_CPU, /* every context switch; the metric gets the time until the thread is back */
	EVENT_BLOCKED, /* the same, but not for preemption */
};

struct event {
	/* From event_list_parse(). */
	char *name;	    /* the metric's name: what was typed, less the rate */
	uint64_t period;    /* @N, or 0 */
	uint64_t frequency; /* @fN, or 0 */
	unsigned int group; /* events in one pair of braces share a number above 0 */
	bool always_on;
	bool period_is_time; /* it had a unit, as in @5ms */

	/* From event_list_resolve(), which also gives a default to a missing rate. */
	enum event_class class;
	const char *unit;
	char *description;
	bool shares_metric; /* adds to the previous event's metric: realtime is two events */
	struct perf_event_attr attrs[EVENT_MAX_PMUS]; /* type, config and exclusions */
	uint32_t pmus[EVENT_MAX_PMUS]; /* equal for attributes that compete for the same counters */
	unsigned int attr_count;
	bool some_cores; /* a hybrid CPU has it on some kinds of core only */
	bool optional;	 /* from a ready set: leave it out if it cannot be counted */

	/* From event_list_pack(). */
	int set; /* from 0, or EVENT_SET_ALWAYS */

	/* From the recorder, before the backend starts. */
	int metric;
};

struct event_list {
	ARRAY(struct event) events;
	unsigned int set_count;	   /* more than one means multiplexing */
	ARRAY(char *) formulas;	   /* NAME=FORMULA, from ready sets; an operand may be missing */
	ARRAY(char *) notes;	   /* what was changed from the request, for the user */
	bool counts_only;	   /* nothing will be sampled, so rates need no notes */
	bool stands_alone;	   /* no other source has events, so one of these must work */
	const char *pmu_directory; /* NULL for the one in /sys */
};

/* Appends the events in @text. Checks the syntax only: the names may be any source's. */
int event_list_parse(struct event_list *list, const char *text, struct prof_error *err);

/* For an event that is not a time: fails if its period was given as one. */
int event_check_count_period(const struct event *event, struct prof_error *err);

/*
 * Looks up the names, all of which must be counters, clocks or ready sets; may insert events.
 * Opens nothing. @other_names, ended by NULL, are more candidates to suggest for an unknown one.
 */
int event_list_resolve(struct event_list *list, const char *const *other_names,
		       struct prof_error *err);

/*
 * Tries each event on the calling thread, leaves out kernel mode where only that is refused, and
 * packs the events into sets of at most @max_counters (0: what fits).
 */
int event_list_pack(struct event_list *list, unsigned int max_counters, struct prof_error *err);

/* How long each set of a packed list keeps the counters: @wanted_us, or for 0 the default. */
uint64_t event_list_slice_ns(const struct event_list *list, uint32_t wanted_us);

void event_list_free(struct event_list *list);

/* Whether it stands for waits, which the recorder times from the sideband's context switches. */
static inline bool event_is_switch(const struct event *event)
{
	return event->class == EVENT_OFF_CPU || event->class == EVENT_BLOCKED;
}

/* Whether an event of a packed list is off for part of the time. */
static inline bool event_takes_turns(const struct event_list *list, const struct event *event)
{
	return list->set_count > 1 && event->set != EVENT_SET_ALWAYS;
}

/* Whether it takes one of a PMU's counters, as opposed to being counted by the kernel. */
static inline bool event_needs_counter(const struct event *event)
{
	return event->pmus[0] != PERF_TYPE_SOFTWARE;
}

/*
 * The time for which a slice measured @event, given the running times of its attributes, summed.
 * An event cannot happen on a kind of core that lacks it, so time there must not be scaled up.
 */
static inline uint64_t event_measured_ns(const struct event *event, uint64_t running_ns,
					 uint64_t enabled_ns)
{
	return event->some_cores ? MAX(running_ns, enabled_ns) : running_ns;
}

/*
 * Asked for the period in its samples, the kernel takes one for every software event, whatever
 * the period. Those get PERF_SAMPLE_ADDR in its place, which keeps the layout.
 */
static inline bool event_reports_period(const struct event *event)
{
	return event->class != EVENT_COUNTER || event_needs_counter(event) || event->period <= 1;
}

/* What a sample of perf_event's weighs, given what it has in the place of the period. */
static inline uint64_t event_sample_weight(const struct event *event, uint64_t reported)
{
	return event_reports_period(event) ? reported : event->period;
}

/* The complete, disabled attributes. With @stack_bytes at 0 the event only counts. */
void event_attr(const struct event *event, unsigned int pmu, uint32_t stack_bytes,
		struct perf_event_attr *attr);

/* perf_event_open(), close-on-exec; returns the descriptor. A refusal names the setting. */
int event_open(const char *name, struct perf_event_attr *attr, pid_t tid, int cpu, int group_fd,
	       struct prof_error *err);

#endif
