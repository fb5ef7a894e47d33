/* SPDX-License-Identifier: MIT */
/* Events as the user asks for them, and as perf_event_open() takes them. */
#ifndef EVENTS_EVENT_H
#define EVENTS_EVENT_H

#include <linux/perf_event.h>
#include <prof/base.h>
#include <sys/types.h>

#include "base/array.h"

/* A hybrid CPU needs the event once for each kind of core. */
#define EVENT_MAX_PMUS 4
#define EVENT_SET_ALWAYS (-1)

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

	/* From event_list_resolve(), which also gives a default to a missing rate. */
	enum event_class class;
	const char *unit;
	char *description;
	bool shares_metric; /* adds to the previous event's metric: realtime is two events */
	struct perf_event_attr attrs[EVENT_MAX_PMUS]; /* type, config and exclusions */
	unsigned int attr_count;

	/* From event_list_pack(). */
	int set; /* from 0, or EVENT_SET_ALWAYS */

	/* From the recorder, before the backend starts. */
	int metric;
};

struct event_list {
	ARRAY(struct event) events;
	unsigned int set_count; /* more than one means multiplexing */
};

/* Appends the events in @text. Checks the syntax only: the names may be any source's. */
int event_list_parse(struct event_list *list, const char *text, struct prof_error *err);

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

void event_list_free(struct event_list *list);

/* The complete, disabled attributes. With @stack_bytes at 0 the event only counts. */
void event_attr(const struct event *event, unsigned int pmu, uint32_t stack_bytes,
		struct perf_event_attr *attr);

/* perf_event_open(), close-on-exec. A refusal's message names @name and the setting to change. */
int event_open(const char *name, struct perf_event_attr *attr, pid_t tid, int cpu, int group_fd,
	       struct prof_error *err);

#endif
