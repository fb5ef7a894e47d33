/* SPDX-License-Identifier: MIT */
/*
 * The sources that work through the agent share one link to it: a ring, and the metrics of what
 * comes through. Such a source opens with agent_source_open(), and takes AGENT_SOURCE_OPS for the
 * rest of its operations.
 */
#ifndef SOURCES_AGENT_H
#define SOURCES_AGENT_H

#include <prof/metrics.h>

#include "base/map.h"
#include "sources/agent_ring.h"
#include "sources/source.h"

/* One of the agent's metrics or regions, as the recorder knows it. */
struct agent_slot {
	enum {
		SLOT_UNSEEN,
		SLOT_METRIC,
		SLOT_REGION
	} kind;
	enum agent_source source;
	enum agent_update update;
	bool real;
	bool delivered;
	int metric;
	char *name;
	union agent_number sum;	 /* of what has gone into the profile; the last, if it is no sum */
	union agent_number lost; /* the part of the programs' count of lost weight in that sum */
};

struct agent_thread_entry {
	uint32_t pid, tid;
	uint64_t found_dead; /* or 0 */
	uint64_t maps_read;
};

struct agent_link {
	struct source_context *context;
	struct agent_ring ring;
	struct stream stream;
	struct agent_config config;
	char *library;
	bool preloaded;
	bool stopped;
	unsigned int users;
	ARRAY(struct agent_slot) slots; /* by the agent's id */
	uint64_t reported_samples, reported_notices, reported_threads;

	/* Only where no sideband reports exits. */
	ARRAY(struct agent_thread_entry) threads;
	struct map thread_by_tid;
};

struct agent_source_head {
	struct source source;
	struct agent_link *link;
	bool leads; /* does for the link what is needed once */
};

/* The metrics of a source that has a fixed set. */
struct agent_metric_desc {
	enum agent_metric id;
	const char *name, *unit, *description;
};

/*
 * Allocates @size bytes that begin with a struct agent_source_head. Unless @what is NULL the agent
 * is preloaded, and @what names the source in the message for a program that cannot take it.
 */
int agent_source_open(struct source_context *context, const struct source_ops *ops,
		      enum agent_source kind, const char *what, size_t size, struct source **out,
		      struct prof_error *err);
int agent_source_start(struct source *source, pid_t pid, struct prof_error *err);
int agent_source_tick(struct source *source, uint64_t now);
int agent_source_stop(struct source *source);
int agent_source_flush(struct source *source);
void agent_source_close(struct source *source);

#define AGENT_SOURCE_OPS                                                                   \
	.start = agent_source_start, .tick = agent_source_tick, .stop = agent_source_stop, \
	.close = agent_source_close

static inline struct agent_link *agent_link_of(struct source *source)
{
	return container_of(source, struct agent_source_head, source)->link;
}

static inline uint64_t agent_link_tally(const struct agent_link *link, enum agent_tally tally)
{
	return __atomic_load_n(&link->ring.shared->tally[tally], __ATOMIC_RELAXED);
}

/* Opens a source of wrapped calls, which is asked for as NAME[@N] and has the fixed @metrics. */
int agent_open_calls(struct source_context *context, const struct source_ops *ops,
		     enum agent_source kind, const struct event_list *events,
		     const struct agent_metric_desc *metrics, struct source **out,
		     struct prof_error *err);

/* agent_metrics.c */
/* Returns 0 or -ENOMEM. */
int agent_bind_metric(struct agent_link *link, enum agent_source source, enum agent_metric id,
		      int metric);
/* Makes a metric of an id at its first use. -EBADMSG if it is no id. Valid until the next call. */
int agent_find_slot(struct agent_link *link, uint32_t id, struct agent_slot **slot);
void agent_slot_add(struct agent_slot *slot, union agent_number number);
int agent_flush_metrics(struct agent_link *link);

/* agent_records.c */
int agent_deliver(struct agent_link *link);
int agent_report_exits(struct agent_link *link, uint64_t now);

/* agent_launch.c */
/* The agent's file, to be freed. */
int agent_find_library(char **path, struct prof_error *err);
int agent_check_program(const struct source_context *context, const char *what,
			struct prof_error *err);
/* Returns 0 or -ENOMEM. */
int agent_preload(struct source_context *context, const char *library);

#endif
