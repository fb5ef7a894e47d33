// SPDX-License-Identifier: MIT
#include "formats/timeline.h"

#include <errno.h>

/* A longer gap between two samples than this many usual ones is shown as idle. */
#define IDLE_GAPS 3

static int compare_times(const void *left, const void *right)
{
	const struct trace_point *a = left, *b = right;

	return (a->time_ns > b->time_ns) - (a->time_ns < b->time_ns);
}

/* The period of a sampled clock, or else the median gap. @spare has room for @count points. */
static uint64_t usual_gap(const struct prof_profile *profile, const struct trace_point *points,
			  size_t count, struct trace_point *spare)
{
	const uint32_t sampled_clock = PROF_METRIC_SAMPLED | PROF_METRIC_TIME;

	array_for_each(metric, &profile->metrics.list)
		if ((metric->desc.flags & sampled_clock) == sampled_clock &&
		    metric->desc.period > 1)
			return metric->desc.period;
	if (count < 2)
		return NS_PER_MS;
	for (size_t i = 1; i < count; i++)
		spare[i - 1].time_ns = points[i].time_ns - points[i - 1].time_ns;
	qsort(spare, count - 1, sizeof(*spare), compare_times);
	return MAX(spare[(count - 1) / 2].time_ns, 1);
}

/* The recorder traces a wait as two points, its start and its end. */
static bool is_wait(const struct prof_profile *profile, uint32_t node)
{
	const struct frame *frame;

	if (node == PROF_ROOT)
		return false;
	frame = &profile->frames.items[profile->nodes.items[node].frame];
	return frame->module == PROF_NONE &&
	       (!strcmp(frame->marker, MARKER_BLOCKED) || !strcmp(frame->marker, MARKER_PREEMPTED));
}

static void add_point(struct timeline *timeline, uint64_t time_ns, uint32_t node)
{
	size_t count = timeline->points.count;

	if (node != (count ? timeline->points.items[count - 1].node : PROF_NONE))
		timeline->points.items[timeline->points.count++] =
			(struct trace_point){ time_ns, node };
}

int timeline_build(struct timeline *timeline, const struct export_job *job, uint32_t thread)
{
	const struct thread *traced = &job->profile->threads.items[thread];
	size_t count = traced->trace.count;
	const struct view *view = job->view;
	struct trace_point *samples;
	uint64_t gap;

	timeline->points.count = 0;
	if (!count || !view->threads[thread])
		return 0;
	if (!array_reserve(&timeline->points, 2 * count))
		return -ENOMEM;
	samples = calloc(count, sizeof(*samples));
	if (!samples)
		return -ENOMEM;
	memcpy(samples, traced->trace.items, count * sizeof(*samples));
	qsort(samples, count, sizeof(*samples), compare_times);
	gap = usual_gap(job->profile, samples, count, timeline->points.items);
	for (size_t i = 0; i < count; i++) {
		uint64_t time = samples[i].time_ns;
		uint32_t node = samples[i].node;
		bool shown = view->kept[node] && view->node_of[node] != PROF_NONE;

		add_point(timeline, time, shown ? node : PROF_NONE);
		if (i + 1 < count && samples[i + 1].node == node && is_wait(job->profile, node))
			continue;
		if (i + 1 == count || (samples[i + 1].time_ns - time) / IDLE_GAPS >= gap)
			add_point(timeline, time + gap, PROF_NONE);
	}
	free(samples);
	return 0;
}
