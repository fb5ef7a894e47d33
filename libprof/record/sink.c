// SPDX-License-Identifier: MIT
/* What the recorder does with each kind of record. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "model/profile.h"
#include "record/context.h"
#include "record/readers.h"
#include "record/tally.h"
#include "sources/proc.h"
#include "space/space.h"

static struct prof_recorder *recorder_of(struct sink *sink)
{
	return container_of(sink, struct prof_recorder, sink);
}

static int add_metric(struct sink *sink, const char *kind, const struct prof_metric_desc *desc,
		      bool sampled)
{
	struct prof_metric_desc complete = *desc;
	uint32_t id;
	int ret;

	complete.size = sizeof(complete);
	complete.kind = kind;
	if (sampled)
		complete.flags |= PROF_METRIC_SAMPLED;
	ret = prof_metrics_add(&recorder_of(sink)->profile->metrics, &complete, &id, NULL);
	return ret ?: (int)id;
}

static int leave_out(struct prof_recorder *recorder, const struct task *task,
		     const struct sample *sample)
{
	int ret = 0;

	if (sample->flags & SAMPLE_SWITCH_OUT)
		return 0;
	for (size_t i = 0; !ret && i < sample->increment_count; i++)
		ret = tally_exclude(recorder->tally, task->thread, sample->increments[i].metric,
				    sample->increments[i].integer);
	return ret;
}

/*
 * After a loss of records. What /proc shows holds from now on; earlier samples in code that is new
 * to us stay partial, since something else may have been there.
 */
static int look_at_process(struct prof_recorder *recorder, struct task *task)
{
	uint32_t pid = task->pid;
	uint64_t now = now_ns();
	int ret;

	task->group->mappings_known = true;
	ret = proc_report_mappings((pid_t)pid, now, &recorder->sink);
	if (!ret)
		ret = proc_report_threads((pid_t)pid, now, &recorder->sink);
	return ret == -ENOMEM ? ret : 0;
}

/* For a task that is new, has taken over another's id, or whose mappings are in doubt. */
static int meet_task(struct prof_recorder *recorder, const struct sample *sample,
		     struct task **task)
{
	int ret = readers_flush(recorder->readers);

	if (ret)
		return ret;
	*task = tasks_get(&recorder->tasks, sample->pid, sample->tid);
	if (*task && !(*task)->group->mappings_known && recorder->context.has_sideband) {
		ret = look_at_process(recorder, *task);
		*task = tasks_get(&recorder->tasks, sample->pid, sample->tid);
	}
	return *task ? ret : -ENOMEM;
}

static int take_sample(struct sink *sink, const struct sample *sample, struct stack_use *use)
{
	struct prof_recorder *recorder = recorder_of(sink);
	struct task *task;
	uint32_t node;
	int ret = 0;

	if (unlikely(sample->flags & SAMPLE_UNSAMPLED))
		return recorder_charge_remainder(recorder, sample);
	task = tasks_find(&recorder->tasks, sample->tid);
	if (unlikely(!task || task->pid != sample->pid || !task->group->mappings_known))
		ret = meet_task(recorder, sample, &task);
	if (!ret)
		ret = tasks_give_thread(&recorder->tasks, task);
	if (ret || task->group->paused)
		return ret ?: leave_out(recorder, task, sample);

	if (!use && readers_take(recorder->readers, task, sample))
		return 0;
	/* It may overtake those in the queue, unless the order of the task's samples matters. */
	if (task->last_queued && (task->in_exec || sample->flags & SAMPLE_SWITCH_OUT ||
				  recorder->context.opts.flags & PROF_RECORD_TRACE))
		ret = readers_flush(recorder->readers);
	if (!ret)
		ret = context_find(recorder, task, sample, use, &node);
	return ret ?: recorder_charge(recorder, task, sample, node);
}

static int take_mapping(struct sink *sink, const struct mapping_record *mapping)
{
	struct prof_recorder *recorder = recorder_of(sink);

	return readers_flush(recorder->readers) ?: space_map(recorder->space, mapping);
}

static int take_task(struct sink *sink, const struct task_record *record)
{
	struct prof_recorder *recorder = recorder_of(sink);
	struct task *task;
	int ret = readers_flush(recorder->readers);

	if (!ret)
		ret = tasks_apply(&recorder->tasks, record, &task);
	if (ret)
		return ret;
	if (record->change == TASK_BLOCKED || record->change == TASK_PREEMPTED ||
	    record->change == TASK_RESUMED)
		return wait_follow_scheduler(recorder, task, record);
	recorder->was_paused |= task->group->paused;
	return 0;
}

static int take_slice(struct sink *sink, const struct slice_record *slice)
{
	struct prof_recorder *recorder = recorder_of(sink);
	struct task *task;
	int ret;

	if (!slice->tid)
		return tally_add_slice(recorder->tally, TALLY_ALL_THREADS, slice);
	/* By its id alone: the last slice of a thread may not know its process any more. */
	task = tasks_find(&recorder->tasks, slice->tid);
	if (!task)
		task = tasks_get(&recorder->tasks, slice->pid, slice->tid);
	if (!task)
		return -ENOMEM;
	ret = tasks_give_thread(&recorder->tasks, task);
	return ret ?: tally_add_slice(recorder->tally, task->thread, slice);
}

static int take_total(struct sink *sink, const struct increment *total)
{
	return tally_set_total(recorder_of(sink)->tally, total);
}

static int distrust_tasks(struct prof_recorder *recorder)
{
	int ret = readers_flush(recorder->readers);

	array_for_each(task, &recorder->tasks.all) {
		(*task)->group->mappings_known = false;
		(*task)->wait.node = PROF_NONE;
	}
	return ret;
}

static int take_loss(struct sink *sink, enum loss loss, uint64_t count)
{
	struct prof_recorder *recorder = recorder_of(sink);
	struct quality *quality = &recorder->profile->quality;

	switch (loss) {
	case LOSS_SAMPLES:
		quality->lost += count;
		break;
	case LOSS_THINNED:
		quality->thinned += count;
		break;
	case LOSS_THROTTLES:
		quality->throttled += count;
		break;
	case LOSS_RECORDS:
		recorder->lost_records += count;
		return distrust_tasks(recorder);
	case LOSS_THREADS:
		recorder->lost_threads += count;
		break;
	}
	return 0;
}

int recorder_note_losses(struct prof_recorder *recorder)
{
	struct prof_profile *profile = recorder->profile;
	int ret = 0;

	if (recorder->lost_records)
		ret = profile_note(
			profile,
			"records of mappings, threads or context switches were lost; samples from that time may be partial or misnamed");
	if (!ret && recorder->lost_threads)
		ret = profile_note(profile, "some threads were not measured");
	if (!ret && profile->quality.throttled)
		ret = profile_note(
			profile,
			"the kernel throttled sampling; lower the rate or raise kernel.perf_event_max_sample_rate");
	return ret;
}

static PRINTF_LIKE(2, 3) int take_note(struct sink *sink, const char *format, ...)
{
	struct prof_recorder *recorder = recorder_of(sink);
	va_list args;
	char *text;
	int ret;

	va_start(args, format);
	ret = vasprintf(&text, format, args);
	va_end(args);
	if (ret < 0)
		return -ENOMEM;
	/* The backend's own line is for the user who records; reports name it anyway. */
	if (!recorder->backend_note) {
		recorder->backend_note = text;
		return 0;
	}
	ret = profile_note(recorder->profile, "%s", text);
	free(text);
	return ret;
}

void recorder_init_sink(struct prof_recorder *recorder)
{
	recorder->sink = (struct sink){
		.add_metric = add_metric,
		.sample = take_sample,
		.mapping = take_mapping,
		.task = take_task,
		.slice = take_slice,
		.total = take_total,
		.loss = take_loss,
		.note = take_note,
	};
	recorder->context.sink = &recorder->sink;
	recorder->no_thread = PROF_NONE;
}
