/* SPDX-License-Identifier: GPL-2.0 */
/* Profiles made from text, so that a test knows every number. A failure here aborts the test. */
#ifndef SELFTESTS_MADE_H
#define SELFTESTS_MADE_H

#include <assert.h>

#include "lib/paths.h"
#include "lib/run.h"
#include "model/profile.h"

#define MUST(call)                 \
	do {                       \
		int ret_ = (call); \
		assert(ret_ == 0); \
	} while (0)

#define EXPECT_LACKS(text, part)                             \
	do {                                                 \
		const char *text_ = (text), *part_ = (part); \
		EXPECT_TRUE(strstr(text_, part_) == NULL)    \
		TH_LOG("'%s' in: %.2000s", part_, text_);    \
	} while (0)

/* A command that must fail with one line, which names @cause. */
#define EXPECT_FAILS(cause, command)                                          \
	do {                                                                  \
		struct result failure_ = run("%s", command);                  \
		EXPECT_TRUE(failure_.status &&count_lines(failure_.err) == 1) \
		TH_LOG("status %d: %s", failure_.status, failure_.err);       \
		EXPECT_CONTAINS(failure_.err, cause);                         \
	} while (0)

#define CPUTIME 0 /* the id of the first metric */

struct recipe {
	/*
	 * "main;work:12 30|main 5": paths and their samples of 1 ms. A name may have a line of
	 * work.c after a colon. One in brackets is a marker.
	 */
	const char *paths;
	uint32_t rank;
	uint32_t build;	    /* another number moves every function, and changes the build id */
	const char *module; /* "/opt/app" by default */
};

struct prof_profile *made_profile(struct recipe recipe);
/* Adds @paths to the first thread, for another sampled metric whose samples weigh @weight. */
uint32_t made_metric(struct prof_profile *profile, const char *name, const char *unit,
		     double weight, const char *paths);
/* Saves and frees. */
void made_save(struct prof_profile *profile, const char *path);
#define MAKE(file, ...) made_save(made_profile((struct recipe){ __VA_ARGS__ }), file)

/* What a command prints, with each run of spaces as one and none at the start of a line. */
const char *squeezed(const char *command);

#endif
