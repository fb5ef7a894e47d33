/* SPDX-License-Identifier: GPL-2.0 */
/* Reading the JSON of profctl stat, and a fixture that runs a test on each backend. */
#ifndef SELFTESTS_COUNTS_H
#define SELFTESTS_COUNTS_H

#include <jansson.h>
#include <math.h>

#include "kselftest_harness.h"

#include "lib/paths.h"
#include "lib/run.h"

/* For a bound that chance must not break: 5 standard deviations, in 95% half-widths. */
#define FIVE_SIGMA 2.55

/* Aborts the test unless the command succeeds. */
static inline json_t *counts(const char *backend, const char *arguments)
{
	struct result result =
		run("profctl stat --backend %s --json -o counts %s", backend, arguments);
	json_t *document = result.status ? NULL : json_loads(run("cat counts").out, 0, NULL);

	if (!document) {
		fprintf(stderr, "# stat %s: %s\n", arguments, result.err);
		abort();
	}
	return document;
}

static inline json_t *field(json_t *document, const char *list, size_t index, const char *key)
{
	return json_object_get(json_array_get(json_object_get(document, list), index), key);
}

/* Of the event at @index; NAN for null. */
static inline double number(json_t *document, size_t index, const char *key)
{
	json_t *value = field(document, "events", index, key);

	return json_is_number(value) ? json_number_value(value) : NAN;
}

/* @events, @times over. */
static inline const char *repeated(const char *events, int times)
{
	const char *list = events;

	while (--times)
		list = text_of("%s,%s", list, events);
	return list;
}

FIXTURE(on){};

FIXTURE_VARIANT(on)
{
	const char *backend;
};

FIXTURE_VARIANT_ADD(on, perf){ "perf" };
FIXTURE_VARIANT_ADD(on, kmod){ "kmod" };

FIXTURE_SETUP(on)
{
	if (backend_missing(variant->backend))
		SKIP(return, "%s", backend_missing(variant->backend));
	enter_scratch();
}

FIXTURE_TEARDOWN(on)
{
}

#endif
