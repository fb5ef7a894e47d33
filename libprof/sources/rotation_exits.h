/* SPDX-License-Identifier: MIT */
/*
 * Counts for each thread without the module. Reading an inherited event gives only the sum, but
 * the kernel can report each copy as its thread exits.
 */
#ifndef SOURCES_ROTATION_EXITS_H
#define SOURCES_ROTATION_EXITS_H

#include "sources/rotation_groups.h"

struct exit_log;

/* A descriptor, which must be bound to a CPU. */
struct exit_source {
	int fd;
	pid_t tid;
	const struct event *event; /* NULL for the clock */
	bool tells_time;	   /* one of an event's descriptors on a thread does */
	bool leads;		   /* and so is read in the format of a group */
};

/* Makes the event of @attr report exits. */
void exit_log_prepare(struct perf_event_attr *attr);

/* Passes exits to the sink as slices. Free *@out after a failure too. */
int exit_log_open(const struct rotation_config *config, const struct exit_source *source,
		  struct exit_log **out, struct prof_error *err);

/* Hands the recorder its ring. From now on it must last as long as the recording. */
int exit_log_start(struct exit_log *log);

/*
 * Summed over all logs, the time in @running_ns that belongs neither to an exit nor to the threads
 * that the logs were opened on. That is threads which still run, or a kernel that reports no exits:
 * Debian's 6.1 does not.
 */
int64_t exit_log_strangers_ns(const struct exit_log *log, uint64_t running_ns);

/* Gives what no exit accounted for, of the final @total, to the thread that it was opened on. */
int exit_log_finish(struct exit_log *log, struct progress total);

/* Accepts NULL. */
void exit_log_free(struct exit_log *log);

#endif
