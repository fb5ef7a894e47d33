// SPDX-License-Identifier: MIT
#include <errno.h>

#include "base/search.h"
#include "model/profile.h"

/* The entries are sorted by metric. Returns the index of the first that is not below @metric. */
static size_t position(const struct counter_list *list, uint32_t metric)
{
	return count_leading(at, list->entries.count, list->entries.items[at].metric < metric);
}

const struct counter_record *profile_counter(const struct prof_profile *profile, uint32_t thread,
					     uint32_t metric)
{
	const struct counter_list *list = &profile->counters;
	size_t at;

	if (profile_has_thread(profile, thread))
		list = &profile->threads.items[thread].counters;
	else if (thread != ALL_THREADS)
		return NULL;
	at = position(list, metric);
	if (at == list->entries.count || list->entries.items[at].metric != metric)
		return NULL;
	return &list->entries.items[at].record;
}

int profile_set_counter(struct prof_profile *profile, uint32_t thread, uint32_t metric,
			const struct counter_record *record)
{
	struct counter_entry entry = { metric, *record };
	struct counter_list *list = &profile->counters;
	size_t at;

	if (metric >= profile->metrics.list.count)
		return -EINVAL;
	if (profile_has_thread(profile, thread))
		list = &profile->threads.items[thread].counters;
	else if (thread != ALL_THREADS)
		return -EINVAL;
	at = position(list, metric);
	if (!profile_counter(profile, thread, metric)) {
		if (!array_extend(&list->entries, list->entries.count + 1))
			return -ENOMEM;
		memmove(&list->entries.items[at + 1], &list->entries.items[at],
			(list->entries.count - 1 - at) * sizeof(entry));
	}
	list->entries.items[at] = entry;
	return 0;
}

void counter_record_add(struct counter_record *sum, const struct counter_record *record)
{
	sum->raw += record->raw;
	sum->enabled_ns += record->enabled_ns;
	sum->running_ns += record->running_ns;
	if (!record->measured)
		return;
	sum->estimate = (sum->measured ? sum->estimate : 0) + record->estimate;
	sum->variance = (sum->measured ? sum->variance : 0) + record->variance;
	sum->measured = true;
}

int profile_join_counter(struct prof_profile *profile, uint32_t thread, uint32_t metric,
			 const struct counter_record *record)
{
	const struct counter_record *old = profile_counter(profile, thread, metric);
	struct counter_record sum = old ? *old : (struct counter_record){ 0 };

	counter_record_add(&sum, record);
	return profile_set_counter(profile, thread, metric, &sum);
}
