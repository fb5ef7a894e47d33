/* SPDX-License-Identifier: MIT */
/* A thread's trace as spans of time. */
#ifndef FORMATS_TIMELINE_H
#define FORMATS_TIMELINE_H

#include "formats/export.h"

/*
 * Each point lasts until the next. Its node is one of the profile's, or PROF_NONE while the thread
 * was not seen to run or was in a context that the filters drop. Neighbours differ in their nodes,
 * and the last node is PROF_NONE.
 */
struct timeline {
	ARRAY(struct trace_point) points;
};

/* Replaces the points. There are none if the thread has no trace or is filtered out. */
int timeline_build(struct timeline *timeline, const struct export_job *job, uint32_t thread);

#endif
