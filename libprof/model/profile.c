// SPDX-License-Identifier: MIT
#include "model/profile.h"

#include <errno.h>

const char *profile_intern(struct prof_profile *profile, const char *text)
{
	int id = strtab_add(&profile->strings, text ?: "");

	return id < 0 ? NULL : strtab_get(&profile->strings, id);
}

int prof_profile_new(struct prof_profile **out)
{
	const struct node root = { .parent = PROF_NONE, .frame = PROF_NONE };
	struct prof_profile *profile;
	const char *empty;

	if (!out)
		return -EINVAL;
	*out = NULL;
	profile = calloc(1, sizeof(*profile));
	if (!profile)
		return -ENOMEM;
	empty = profile_intern(profile, "");
	if (!empty || !array_append(&profile->nodes, root)) {
		prof_profile_free(profile);
		return -ENOMEM;
	}
	profile->run = (struct run){
		.backend = empty, .command = empty, .host = empty, .rank = PROF_NONE
	};
	*out = profile;
	return 0;
}

void prof_profile_free(struct prof_profile *profile)
{
	if (!profile)
		return;
	array_for_each(module, &profile->modules) {
		array_free(&module->mappings);
		map_free(&module->frames);
	}
	array_for_each(thread, &profile->threads)
		thread_release(thread);
	array_for_each(table, &profile->spreads) {
		array_free(&table->rows);
		map_free(&table->by_key);
	}
	metrics_release(&profile->metrics);
	array_free(&profile->modules);
	array_free(&profile->frames);
	array_free(&profile->symbols);
	array_free(&profile->nodes);
	array_free(&profile->threads);
	array_free(&profile->partials);
	array_free(&profile->notes);
	array_free(&profile->counters.entries);
	array_free(&profile->spreads);
	array_free(&profile->vacancies);
	strtab_free(&profile->strings);
	map_free(&profile->module_ids);
	map_free(&profile->marker_ids);
	map_free(&profile->children);
	map_free(&profile->partial_ids);
	map_free(&profile->note_ids);
	free(profile);
}

struct prof_metrics *prof_profile_metrics(struct prof_profile *profile)
{
	return profile ? &profile->metrics : NULL;
}
