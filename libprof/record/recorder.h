/* SPDX-License-Identifier: MIT */
/* The inside of a recorder, which joins the sources to the unwinder, the model and the symbols. */
#ifndef RECORD_RECORDER_H
#define RECORD_RECORDER_H

#include <poll.h>

#include "record/streams.h"
#include "record/target.h"
#include "record/tasks.h"

struct readers;
struct symbolizer;
struct unwinder;

enum recorder_state {
	RECORDER_NEW,
	RECORDER_RUNNING,
	RECORDER_STOPPED,
	RECORDER_FAILED, /* to begin: it can only be freed */
};

struct prof_recorder {
	enum recorder_state state;
	struct sink sink;
	struct source_context context;
	struct target target;

	struct event_list asked;	  /* as typed */
	struct event_list counters;	  /* the backend's */
	struct event_list *matched;	  /* the others, by position in source_table */
	ARRAY(struct source *) sources;	  /* in the order in which they start */
	const struct source_ops *backend; /* NULL if any will do, until one is chosen */
	char *backend_note;

	struct space *space;
	struct unwinder *unwinder;
	struct symbolizer *symbolizer;
	struct prof_profile *profile;
	struct tally *tally;
	struct tasks tasks;
	uint32_t no_thread; /* the profile's thread for what belongs to none, or PROF_NONE */
	ARRAY(uint32_t) frame_of_site; /* the profile's frame plus 1, or 0 */

	struct stream_merge merge;
	struct readers *readers; /* NULL while the recorder's thread is the only one */
	struct {
		uint64_t since, cpu_ns;
	} load; /* of the recorder's thread, when it was last looked at */
	ARRAY(struct pollfd) watched;
	uint64_t started, stopped, next_cleanup;
	uint64_t lost_records, lost_threads;
	uint64_t cpu_before, cpu_after; /* the target's CPU time around the measurement */
	uint64_t waited_ns;		/* off the CPU, by all threads */
	bool was_paused;		/* any process, at any time */
};

/* setup.c: routes the events to their sources, chooses the backend and opens them all. */
int recorder_choose_backend(struct prof_recorder *recorder, const char *name,
			    struct prof_error *err);
int recorder_open_sources(struct prof_recorder *recorder, struct prof_error *err);
void recorder_close_sources(struct prof_recorder *recorder);

/* sink.c */
void recorder_init_sink(struct prof_recorder *recorder);
/* Notes what was lost other than samples, for which the profile has counts. */
int recorder_note_losses(struct prof_recorder *recorder);

/* charge.c */
int recorder_charge(struct prof_recorder *recorder, struct task *task, const struct sample *sample,
		    uint32_t node);
/* For SAMPLE_UNSAMPLED. */
int recorder_charge_remainder(struct prof_recorder *recorder, const struct sample *sample);
/* Adds a point to the thread's timeline, if the recording keeps one. */
int recorder_trace(struct prof_recorder *recorder, const struct task *task, uint64_t time,
		   uint32_t node);

/* accounting.c: once, after the last slice. */
int recorder_reconcile_cpu_time(struct prof_recorder *recorder);

/* waits.c: time off the CPU. */
int wait_follow_scheduler(struct prof_recorder *recorder, struct task *task,
			  const struct task_record *record);
/* Charges the waits that are still going on, up to @time. */
int wait_settle_all(struct prof_recorder *recorder, uint64_t time);

/*
 * The two halves of prof_recorder_profile(). The first reads the sources. The second, which can be
 * slow, touches neither them nor the rings, so a forked copy of the recorder may run it.
 */
int recorder_settle(struct prof_recorder *recorder, struct prof_error *err);
int recorder_name_frames(struct prof_recorder *recorder, struct prof_profile **out,
			 struct prof_error *err);

#endif
