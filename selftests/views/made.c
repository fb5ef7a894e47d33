// SPDX-License-Identifier: GPL-2.0
#include "made.h"

static uint32_t add_frame(struct prof_profile *profile, uint32_t parent, char *text)
{
	struct prof_symbol symbol = { .file = "/src/work.c" };
	uint64_t address = profile->modules.items[0].build_id[0];
	uint32_t node;

	if (*text == '[') {
		MUST(prof_profile_marker(profile, parent, text, &node));
		return node;
	}
	for (const char *at = text; *at; at++)
		address = address * 131 + (unsigned char)*at;
	symbol.function = strsep(&text, ":");
	symbol.line = text ? strtoul(text, NULL, 10) : 0;
	MUST(prof_profile_child(profile, parent, 0, address, &node));
	MUST(prof_profile_name_node(profile, node, &symbol, 1));
	return node;
}

uint32_t made_metric(struct prof_profile *profile, const char *name, const char *unit,
		     double weight, const char *paths)
{
	struct prof_metric_desc desc = {
		.size = sizeof(desc),
		.name = name,
		.unit = unit,
		.flags = PROF_METRIC_SAMPLED | (strcmp(unit, "ns") ? 0 : PROF_METRIC_TIME),
	};
	char *rest = text_of("%s", paths), *path;
	uint32_t metric;

	MUST(prof_metrics_add(&profile->metrics, &desc, &metric, NULL));
	while ((path = strsep(&rest, "|")) && *path) {
		char *count = strrchr(path, ' ');
		uint64_t samples = strtoull(count, NULL, 10);
		double value = weight * (double)samples;
		uint32_t node = PROF_ROOT;

		*count = '\0';
		while (path)
			node = add_frame(profile, node, strsep(&path, ";"));
		MUST(profile_add_weight(profile, 0, node, metric,
					(struct weight){ value, value * weight, samples }));
		profile->quality.samples += samples;
	}
	return metric;
}

struct prof_profile *made_profile(struct recipe recipe)
{
	struct prof_thread_desc thread = { sizeof(thread), "app", NULL, 100, 100 };
	struct prof_profile *profile;
	uint8_t build_id = recipe.build;
	uint32_t id;

	MUST(prof_profile_new(&profile));
	profile->run.rank = recipe.rank;
	profile->run.backend = profile_intern(profile, "perf");
	MUST(prof_profile_module(profile, recipe.module ?: "/opt/app", &build_id, 1, &id));
	MUST(prof_profile_add_thread(profile, &thread, &id));
	made_metric(profile, "cputime", "ns", NS_PER_MS, recipe.paths);
	return profile;
}

void made_save(struct prof_profile *profile, const char *path)
{
	MUST(prof_profile_save(profile, path, NULL));
	prof_profile_free(profile);
}

const char *squeezed(const char *command)
{
	return run("{ %s; } 2>&1 | tr -s ' ' | sed 's/^ //'", command).out;
}
