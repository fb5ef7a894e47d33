/* SPDX-License-Identifier: MIT */
/* The perf backend's counters: opened as inherited groups, rotated by ioctl, read into slices. */
#ifndef SOURCES_ROTATION_H
#define SOURCES_ROTATION_H

#include "sources/source.h"

struct rotation;

struct rotation_config {
	struct source_context *context;
	const struct event_list *events;
	uint32_t stack_bytes; /* 0 to count only */
	/* Called for each sampling descriptor before it is enabled, to give it a ring. */
	int (*opened)(void *data, const struct event *event, int fd, int cpu,
		      struct prof_error *err);
	void *data;
};

int rotation_new(const struct rotation_config *config, struct rotation **out);
/*
 * Opens the events on @tid and its future children: on each of @cpus when sampling, else once.
 * They start now when attaching, else at the exec. -ESRCH if the thread has gone.
 */
int rotation_add_thread(struct rotation *rotation, pid_t tid, const int *cpus, size_t cpu_count,
			struct prof_error *err);
/* Moves on to the next set if it is time. Sets *@next_tick, to 0 if nothing rotates. */
int rotation_tick(struct rotation *rotation, uint64_t now, uint64_t *next_tick);
void rotation_stop(struct rotation *rotation);
/* Hands the sink the slices so far, and the samples that the kernel counted as lost. */
int rotation_flush(struct rotation *rotation);
/* False before Linux 6.0, where PERF_RECORD_LOST is the only account of lost samples. */
bool rotation_counts_losses(const struct rotation *rotation);
/* It has stopped, and has told the sink of lost samples. */
bool rotation_ended_with_losses(const struct rotation *rotation);
void rotation_free(struct rotation *rotation);

#endif
