// SPDX-License-Identifier: MIT
#include <errno.h>

#include "base/sized.h"
#include "model/profile.h"

int prof_profile_add_thread(struct prof_profile *profile, const struct prof_thread_desc *desc,
			    uint32_t *thread)
{
	struct prof_thread_desc ours;
	int ret;

	if (!profile || !thread)
		return -EINVAL;
	ret = sized_copy_in(&ours, sizeof(ours), desc, NULL);
	if (ret)
		return ret;
	ours.name = profile_intern(profile, ours.name);
	ours.host = profile_intern(profile, ours.host ?: profile->run.host);
	if (!ours.name || !ours.host)
		return -ENOMEM;
	if (profile->vacancies.count)
		*thread = profile->vacancies.items[--profile->vacancies.count];
	else if (profile->threads.count == PROFILE_MAX_ITEMS)
		return -E2BIG;
	else if (array_extend(&profile->threads, profile->threads.count + 1))
		*thread = profile->threads.count - 1;
	else
		return -ENOMEM;
	profile->threads.items[*thread] = (struct thread){
		.name = ours.name,
		.host = ours.host,
		.pid = ours.pid,
		.tid = ours.tid,
		.rank = profile->run.rank,
		.members = 1,
	};
	return 0;
}

int profile_rename_thread(struct prof_profile *profile, uint32_t thread, const char *name)
{
	if (!profile_has_thread(profile, thread))
		return -EINVAL;
	name = profile_intern(profile, name);
	if (!name)
		return -ENOMEM;
	profile->threads.items[thread].name = name;
	return 0;
}

void thread_release(struct thread *thread)
{
	array_for_each(table, &thread->blocks)
		block_table_release(table);
	array_free(&thread->blocks);
	array_free(&thread->counters.entries);
	array_free(&thread->trace);
}

int profile_fold_thread(struct prof_profile *profile, uint32_t from, uint32_t into)
{
	struct thread *source;
	int ret = 0;

	if (!profile_has_thread(profile, from) || !profile_has_thread(profile, into) ||
	    from == into)
		return -EINVAL;
	source = &profile->threads.items[from];
	if (source->trace.count)
		return -EBUSY;
	if (!array_reserve(&profile->vacancies, profile->vacancies.count + 1))
		return -ENOMEM;
	for (uint32_t metric = 0; !ret && metric < profile->metrics.list.count; metric++)
		if (!(profile_metric(profile, metric)->flags & PROF_METRIC_COMPANION))
			ret = profile_join_sets(profile, into, metric,
						profile_sets(profile, from, metric), NULL);
	array_for_each(entry, &source->counters.entries)
		ret = ret ?: profile_join_counter(profile, into, entry->metric, &entry->record);
	/* Even after a failure: a part of it has moved, and must not count twice. */
	profile->threads.items[into].members += source->members;
	thread_release(source);
	source->vacant = true;
	profile->vacancies.items[profile->vacancies.count++] = from;
	return ret;
}

int profile_add_trace(struct prof_profile *profile, uint32_t thread, uint64_t time_ns,
		      uint32_t node)
{
	struct trace_point point = { time_ns, node };

	if (!profile_has_thread(profile, thread) || node >= profile->nodes.count)
		return -EINVAL;
	return array_append(&profile->threads.items[thread].trace, point) ? 0 : -ENOMEM;
}

uint32_t prof_profile_nr_threads(const struct prof_profile *profile)
{
	return profile ? profile->threads.count : 0;
}

int prof_profile_thread(const struct prof_profile *profile, uint32_t thread,
			struct prof_thread_desc *desc)
{
	struct prof_thread_desc ours = { 0 };
	const struct thread *entry;

	if (!profile_has_thread(profile, thread))
		return -EINVAL;
	entry = &profile->threads.items[thread];
	ours.name = entry->name;
	ours.host = entry->host;
	ours.pid = entry->pid;
	ours.tid = entry->tid;
	return sized_copy_out(desc, &ours, sizeof(ours));
}
