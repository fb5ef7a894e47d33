// SPDX-License-Identifier: MIT
/* Adds samples to the profile, once their contexts are known. */
#include "model/profile.h"
#include "record/recorder.h"

int recorder_trace(struct prof_recorder *recorder, const struct task *task, uint64_t time,
		   uint32_t node)
{
	if (!(recorder->context.opts.flags & PROF_RECORD_TRACE))
		return 0;
	return profile_add_trace(recorder->profile, task->thread,
				 time - MIN(time, recorder->started), node);
}

static int add_increment(struct prof_profile *profile, uint32_t thread, uint32_t node,
			 const struct increment *increment, unsigned int flags, bool certain)
{
	const struct prof_metric_desc *desc = profile_metric(profile, increment->metric);
	struct weight weight = { .samples = !(flags & SAMPLE_UNSAMPLED) };

	/* The bits of a real pass through the integer unchanged. */
	if (!(desc->flags & PROF_METRIC_SAMPLED))
		return prof_profile_update(profile, thread, node, increment->metric,
					   (union prof_value){ .integer = increment->integer });
	weight.value =
		desc->format == PROF_FORMAT_REAL ? increment->real : (double)increment->integer;
	weight.variance = certain || !weight.samples ? 0 : weight.value * weight.value;
	return profile_add_weight(profile, thread, node, increment->metric, weight);
}

static int add_increments(struct prof_profile *profile, uint32_t thread, uint32_t node,
			  const struct sample *sample)
{
	int ret = 0;

	for (size_t i = 0; !ret && i < sample->increment_count; i++)
		ret = add_increment(profile, thread, node, &sample->increments[i], sample->flags,
				    sample->certain);
	return ret;
}

int recorder_charge(struct prof_recorder *recorder, struct task *task, const struct sample *sample,
		    uint32_t node)
{
	int ret;

	task->samples++;
	recorder->profile->quality.samples++;
	if (sample->flags & SAMPLE_SWITCH_OUT) {
		task->wait.node = node;
		return 0;
	}
	ret = add_increments(recorder->profile, task->thread, node, sample);
	return ret ?: recorder_trace(recorder, task, sample->time, node);
}

int recorder_charge_remainder(struct prof_recorder *recorder, const struct sample *sample)
{
	struct prof_thread_desc nobody = { .size = sizeof(nobody), .name = "(no thread)" };
	uint32_t node;
	int ret = prof_profile_marker(recorder->profile, PROF_ROOT, MARKER_UNSAMPLED, &node);

	if (!ret && recorder->no_thread == PROF_NONE)
		ret = prof_profile_add_thread(recorder->profile, &nobody, &recorder->no_thread);
	return ret ?: add_increments(recorder->profile, recorder->no_thread, node, sample);
}
