/* SPDX-License-Identifier: GPL-2.0 */
/* Questions to a recorded profile, asked through profctl's machine-readable output. */
#ifndef SELFTESTS_PATHS_H
#define SELFTESTS_PATHS_H

/* The folded export, given @arguments such as "-m cputime a.prof". Aborts the test on failure. */
const char *folded(const char *arguments);

/*
 * The weight of the paths that match the shell pattern @pattern, and their percentage of all.
 * It is matched against ";root;...;leaf;", so "*;main;work;*" asks for a call, "*;spin;" for a
 * leaf and ";\\[partial];*" for the cut paths.
 */
double weight_of(const char *paths, const char *pattern);
double share_of(const char *paths, const char *pattern);

/* A number at the top of `profctl info --json FILE`, and a metric's total; NAN if absent. */
double info_number(const char *file, const char *key);
double metric_total(const char *file, const char *metric);

/* selftests/check looks for "out of bounds:". Stolen time is no excuse where a value is exact. */
#define MISSED(least, most) ((least) < (most) ? "out of bounds" : "wrong")

/* For use inside a harness test. */
#define EXPECT_BETWEEN(least, most, seen)                                                     \
	do {                                                                                  \
		double least_ = (least), most_ = (most), seen_ = (seen);                      \
		EXPECT_TRUE(seen_ >= least_ && seen_ <= most_)                                \
		TH_LOG("%s: %s is %.9g, not from %.9g to %.9g", MISSED(least_, most_), #seen, \
		       seen_, least_, most_);                                                 \
	} while (0)

#define EXPECT_NEAR(expected, seen, tolerance)                                        \
	do {                                                                          \
		double expected_ = (expected), tolerance_ = (tolerance);              \
		EXPECT_BETWEEN(expected_ - tolerance_, expected_ + tolerance_, seen); \
	} while (0)

/*
 * For sampled CPU time. An emulated x86's clock runs on while its host does something else, and no
 * sample covers that, so there the samples may fall far short.
 */
#define EXPECT_CPU_TIME(expected, seen, tolerance)                                        \
	EXPECT_BETWEEN(has_emulated_clock() ? (expected) / 10 : (expected) - (tolerance), \
		       (expected) + (tolerance) * (has_emulated_clock() ? 3 : 1), seen)

#define EXPECT_CONTAINS(text, part)                          \
	do {                                                 \
		const char *text_ = (text), *part_ = (part); \
		EXPECT_TRUE(strstr(text_, part_) != NULL)    \
		TH_LOG("no '%s' in: %.2000s", part_, text_); \
	} while (0)

/* Runs a command that must succeed. */
#define ASSERT_RUNS(...)                                  \
	do {                                              \
		struct result result_ = run(__VA_ARGS__); \
		ASSERT_EQ(0, result_.status)              \
		TH_LOG("%s", result_.err);                \
	} while (0)

#endif
