// SPDX-License-Identifier: GPL-2.0
#include "lib/paths.h"

#include <fnmatch.h>
#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/run.h"

static const char *output_of(const char *command, const char *arguments)
{
	struct result result = run("profctl %s %s", command, arguments);

	if (result.status) {
		fprintf(stderr, "# profctl %s %s: %s", command, arguments, result.err);
		abort();
	}
	return result.out;
}

const char *folded(const char *arguments)
{
	return output_of("export --format folded", arguments);
}

double weight_of(const char *paths, const char *pattern)
{
	double sum = 0;

	for (const char *end; (end = strchr(paths, '\n')); paths = end + 1) {
		const char *space = memrchr(paths, ' ', end - paths);
		char *path;

		if (!space || asprintf(&path, ";%.*s;", (int)(space - paths), paths) < 0)
			abort();
		if (!fnmatch(pattern, path, 0))
			sum += strtod(space, NULL);
		free(path);
	}
	return sum;
}

double share_of(const char *paths, const char *pattern)
{
	return 100 * weight_of(paths, pattern) / weight_of(paths, "*");
}

static double number_at(const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);

	return json_is_number(value) ? json_number_value(value) : NAN;
}

double info_number(const char *file, const char *key)
{
	json_t *info = json_loads(output_of("info --json", file), 0, NULL);
	double number = number_at(info, key);

	json_decref(info);
	return number;
}

double metric_total(const char *file, const char *metric)
{
	json_t *info = json_loads(output_of("info --json", file), 0, NULL);
	const json_t *metrics = json_object_get(info, "metrics");
	double total = NAN;

	for (size_t i = 0; i < json_array_size(metrics) && isnan(total); i++) {
		const json_t *entry = json_array_get(metrics, i);

		if (!strcmp(json_string_value(json_object_get(entry, "name")) ?: "", metric))
			total = number_at(entry, "total");
	}
	json_decref(info);
	return total;
}
