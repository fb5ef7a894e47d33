// SPDX-License-Identifier: MIT
/*
 * A thread's counters miss the start and the end of its life, some 30 us, which adds up over many
 * short ones. The scheduler's own account of CPU time does not, so what it has over the counters is
 * added to the total, and with that to [unsampled].
 */
#include "model/profile.h"
#include "record/recorder.h"
#include "record/tally.h"

/* Clocks by other names, or for one mode only, stay what perf would report. */
static bool is_all_cpu_time(const struct event *event)
{
	return event->class == EVENT_CLOCK &&
	       (!strcasecmp(event->name, "cputime") || !strcasecmp(event->name, "realtime"));
}

static bool is_multiplexed(const struct event_list *list, const struct event *event)
{
	return list->set_count > 1 && event->set != EVENT_SET_ALWAYS;
}

int recorder_reconcile_cpu_time(struct prof_recorder *recorder)
{
	double accounted = (double)recorder->cpu_after - (double)recorder->cpu_before;
	int ret;

	if (!recorder->backend->uses_perf_event || recorder->was_paused)
		return 0;
	ret = wait_settle_all(recorder, recorder->stopped);
	if (!ret)
		ret = tally_apply(recorder->tally, recorder->profile);
	array_for_each(event, &recorder->counters.events) {
		const struct counter_record *counted =
			profile_counter(recorder->profile, ALL_THREADS, event->metric);
		double missing;

		if (ret || !is_all_cpu_time(event) || !counted || !counted->measured ||
		    is_multiplexed(&recorder->counters, event))
			continue;
		missing = accounted - counted->estimate;
		if (!strcasecmp(event->name, "realtime"))
			missing += (double)recorder->waited_ns;
		if (missing > 0)
			ret = tally_add_exact(recorder->tally, TALLY_ALL_THREADS, event->metric,
					      (uint64_t)missing);
	}
	return ret;
}
