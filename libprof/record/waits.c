// SPDX-License-Identifier: MIT
/*
 * Time off the CPU. As a thread leaves the CPU, a sample gives its context and the sideband says
 * why. When it is back, that context gets the exact time between. With no such sample the time is
 * still counted, and so becomes [unsampled].
 */
#include "model/profile.h"
#include "record/recorder.h"
#include "record/tally.h"

static bool counts_wait(const struct event *event, const struct wait *wait)
{
	return event->class == EVENT_OFF_CPU || (event->class == EVENT_BLOCKED && !wait->preempted);
}

static int charge_context(struct prof_recorder *recorder, const struct task *task, int metric,
			  uint64_t until)
{
	const struct wait *wait = &task->wait;
	struct weight weight = { .value = (double)(until - wait->since), .samples = 1 };
	const char *marker = wait->preempted ? MARKER_PREEMPTED : MARKER_BLOCKED;
	uint32_t node;
	int ret = prof_profile_marker(recorder->profile, wait->node, marker, &node);

	if (!ret)
		ret = profile_add_weight(recorder->profile, task->thread, node, metric, weight);
	if (!ret)
		ret = recorder_trace(recorder, task, wait->since, node);
	return ret ?: recorder_trace(recorder, task, until, node);
}

static int charge(struct prof_recorder *recorder, struct task *task, uint64_t until)
{
	struct wait *wait = &task->wait;

	if (!wait->since || until <= wait->since)
		return 0;
	array_for_each(event, &recorder->counters.events) {
		int ret;

		if (!counts_wait(event, wait) || task->group->paused)
			continue;
		ret = tasks_give_thread(&recorder->tasks, task);
		if (!ret)
			ret = tally_add_exact(recorder->tally, task->thread, event->metric,
					      until - wait->since);
		if (!ret && wait->node != PROF_NONE)
			ret = charge_context(recorder, task, event->metric, until);
		if (ret)
			return ret;
	}
	recorder->waited_ns += until - wait->since;
	wait->since = until;
	return 0;
}

int wait_follow_scheduler(struct prof_recorder *recorder, struct task *task,
			  const struct task_record *record)
{
	int ret;

	if (record->change != TASK_RESUMED) {
		task->wait.since = record->time;
		task->wait.preempted = record->change == TASK_PREEMPTED;
		return 0;
	}
	ret = charge(recorder, task, record->time);
	task->wait = (struct wait){ .node = PROF_NONE };
	return ret;
}

int wait_settle_all(struct prof_recorder *recorder, uint64_t time)
{
	array_for_each(task, &recorder->tasks.all) {
		int ret = (*task)->exited ? 0 : charge(recorder, *task, time);

		if (ret)
			return ret;
	}
	return 0;
}
