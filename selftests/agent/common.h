/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SELFTESTS_AGENT_COMMON_H
#define SELFTESTS_AGENT_COMMON_H

#include <kselftest_harness.h>
#include <math.h>

#include "base/util.h"
#include "lib/paths.h"
#include "lib/run.h"

#define PROFILE "profile.prof"

static inline const char *paths_of(const char *metric)
{
	return folded(text_of("-m '%s' " PROFILE, metric));
}

static inline double total_of(const char *metric)
{
	return metric_total(PROFILE, metric);
}

static inline double weight_under(const char *paths, const char *function)
{
	return weight_of(paths, text_of("*;%s;*", function));
}

#define EXPECT_EXACTLY(expected, seen) EXPECT_NEAR(expected, seen, 0)

#define EXPECT_VALUE_OF(name, expected, seen)        \
	do {                                         \
		double value_ = (seen);              \
                                                     \
		EXPECT_TRUE(value_ == (expected))    \
		TH_LOG("%s is %.17g", name, value_); \
	} while (0)

#define NEED_WORKLOAD(name, package)                                                  \
	do {                                                                          \
		if (access(text_of("%s/workloads/%s", test_directory(), name), F_OK)) \
			SKIP(return, "built without " package);                       \
	} while (0)

/* Runs a command that must fail with one line, which holds @part. */
#define EXPECT_REFUSED(part, ...)                          \
	do {                                               \
		struct result refusal_ = run(__VA_ARGS__); \
                                                           \
		EXPECT_NE(0, refusal_.status);             \
		EXPECT_EQ(1, count_lines(refusal_.err));   \
		EXPECT_CONTAINS(refusal_.err, part);       \
	} while (0)

#endif
