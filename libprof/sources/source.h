/* SPDX-License-Identifier: MIT */
/*
 * A source produces records and hands them to the recorder, its sink. Sources that match events
 * by name run side by side. A backend is a source that takes the counters and clocks; there is
 * one per recording. All calls come from the recorder's thread.
 */
#ifndef SOURCES_SOURCE_H
#define SOURCES_SOURCE_H

#include <prof/record.h>

#include "events/event.h"
#include "sources/sample.h"

struct agent_link;
struct prof_metric_desc;
struct stack_use;

/* Each call returns 0, or an id, or a negative errno that the source passes on. */
struct sink {
	/* A @sampled metric's increments are weights, and it gets an interval. At any time. */
	int (*add_metric)(struct sink *sink, const char *kind, const struct prof_metric_desc *desc,
			  bool sampled);
	/* If @use is not NULL, it learns what the unwinder needed of the stack. */
	int (*sample)(struct sink *sink, const struct sample *sample, struct stack_use *use);
	int (*mapping)(struct sink *sink, const struct mapping_record *mapping);
	int (*task)(struct sink *sink, const struct task_record *task);
	/* What the samples of a metric do not cover of its slices becomes [unsampled]. */
	int (*slice)(struct sink *sink, const struct slice_record *slice);
	/*
	 * A metric's exact value for the whole run so far. If it is sampled, its weights are scaled
	 * to this, or with no sample it is all [unsampled].
	 */
	int (*total)(struct sink *sink, const struct increment *total);
	int (*loss)(struct sink *sink, enum loss loss, uint64_t count);
	/* One line for the user, kept in the profile. Repeats are dropped. */
	int (*note)(struct sink *sink, const char *format, ...) PRINTF_LIKE(2, 3);
};

/* Records in about the order of their times: a ring. The recorder merges all streams by time. */
struct stream {
	/* Whether a record is ready, and its time. */
	bool (*peek)(struct stream *stream, uint64_t *time);
	/* Consumes the record just peeked at. */
	int (*deliver)(struct stream *stream, struct sink *sink);
	/* Gives back the room of the records delivered. NULL if deliver() does that. */
	void (*release)(struct stream *stream);
	/* Readable when the ring needs draining, or -1. Streams are also drained every 10 ms. */
	int fd;
};

/* What the sources of a recording share. It outlives them. */
struct source_context {
	struct sink *sink;
	struct prof_record_opts opts;
	bool attaching;	     /* to a running process, rather than launching one */
	const char *program; /* the file that will be launched, or NULL */
	bool has_sideband;   /* perf_event supplies mappings and task changes; known by start() */
	ARRAY(char *) environment; /* NAME=value, set for a launched program */
	ARRAY(struct stream *) streams;
	struct agent_link *agent; /* managed by the sources that use it */
};

/* Both copy nothing but @name and @value, and return 0 or -ENOMEM. */
int source_setenv(struct source_context *context, const char *name, const char *value);
int source_add_stream(struct source_context *context, struct stream *stream);

/* The head of each source's own state. */
struct source {
	const struct source_ops *ops;
	uint64_t next_tick; /* when to call tick(), or 0 */
};

typedef int (*event_visitor)(void *data, const char *name, const char *description);

/* A source sets those that it needs; open() and close() at least. */
struct source_ops {
	const char *name;
	/* A backend on perf_event: gets packed events, and the sideband runs beside it. */
	bool uses_perf_event;
	/* Runs in every launched recording, with no event asked for. */
	bool always_open;

	bool (*match)(const char *event_name);
	/* Stops at, and returns, the first result of @visit that is not 0. */
	int (*list)(event_visitor visit, void *data);

	/*
	 * Before the program exists, with all the events that matched, which outlive the source.
	 * A backend that cannot work here must fail now, with no trace in @context, so that the
	 * next can be tried; on success its first note says what it is and what it limits. The
	 * recorder creates the metrics of a backend's events, after this call; other sources create
	 * their own.
	 */
	int (*open)(struct source_context *context, const struct event_list *events,
		    struct source **out, struct prof_error *err);
	/* A launched process is forked and waits to exec: measure from the exec on. */
	int (*start)(struct source *source, pid_t pid, struct prof_error *err);
	int (*tick)(struct source *source, uint64_t now);
	/* No samples come after it returns. The recorder then drains and flushes. */
	int (*stop)(struct source *source);
	/* Brings slices and losses up to date: before each look at the profile, also the last. */
	int (*flush)(struct source *source);
	/* In any state. */
	void (*close)(struct source *source);
};

/* Ended by NULL. Backends are in order of preference. */
extern const struct source_ops *const source_table[];
extern const struct source_ops *const backend_table[];

#endif
