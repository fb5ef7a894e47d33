/* SPDX-License-Identifier: GPL-2.0 */
/* A fixture that records, on the perf backend or on the module, for tests that judge the paths. */
#ifndef SELFTESTS_PROFILED_H
#define SELFTESTS_PROFILED_H

#include "kselftest_harness.h"
#include "lib/paths.h"
#include "lib/run.h"

#define PARTIAL ";\\[partial];*"
/* The C library's frames between these depend on its debugging data. */
#define MAIN ";_start;*;main;"

FIXTURE(on)
{
	struct result result;
	const char *paths;
};

FIXTURE_VARIANT(on)
{
	const char *backend;
	bool whole_stacks;
};

/* clang-format off */
#ifdef ON_THE_MODULE
FIXTURE_VARIANT_ADD(on, kmod) { "kmod", true };
#else
FIXTURE_VARIANT_ADD(on, perf) { "perf", false };
#endif
/* clang-format on */

FIXTURE_SETUP(on)
{
	const char *why = backend_missing(variant->backend);

	if (why)
		SKIP(return, "%s", why);
	enter_scratch();
	setenv("W", text_of("%s/workloads", test_directory()), 1);
	unsetenv("DEBUGINFOD_URLS");
}

FIXTURE_TEARDOWN(on)
{
}

/* @command may start with more options. */
#define PROFILE(command)                                                                \
	do {                                                                            \
		self->result = run("profctl record --backend %s -e cputime:u@f3000 %s", \
				   variant->backend, command);                          \
		ASSERT_EQ(0, self->result.status) TH_LOG("%s", self->result.err);       \
		self->paths = folded("profile.prof");                                   \
	} while (0)

/* The lines of @paths that match @pattern. */
static const char *only(const char *paths, const char *pattern)
{
	char *lines = strdup(paths), *kept = calloc(1, strlen(paths) + 2), *end = kept;

	for (char *line = strtok(lines, "\n"); line; line = strtok(NULL, "\n"))
		if (weight_of(text_of("%s\n", line), pattern) > 0)
			end += sprintf(end, "%s\n", line);
	free(lines);
	return kept;
}

/* Some paths match @whole, and this percentage of them also matches @part. */
#define EXPECT_SHARE(least, most, part, whole)                                               \
	do {                                                                                 \
		const char *among_ = only(self->paths, whole);                               \
		double share_ = 100 * (weight_of(among_, part) / weight_of(among_, "*"));    \
		EXPECT_TRUE(share_ >= (least) && share_ <= (most))                           \
		TH_LOG("%s: %g%% of %s is %.200s in:\n%.3000s", MISSED(least, most), share_, \
		       whole, part, *among_ ? among_ : self->paths);                         \
	} while (0)

#define EXPECT_ALL(part, whole) EXPECT_SHARE(100, 100, part, whole)

#endif
