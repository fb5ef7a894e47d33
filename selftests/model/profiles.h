/* SPDX-License-Identifier: GPL-2.0 */
/* Profiles for the tests. A failure aborts the test, and what these return need not be freed. */
#ifndef SELFTESTS_PROFILES_H
#define SELFTESTS_PROFILES_H

#include "model/profile.h"

void must_succeed(int ret, const char *what);
#define MUST(call) must_succeed(call, #call)

#define INTEGER(number) ((union prof_value){ .integer = (number) })
#define REAL(number) ((union prof_value){ .real = (number) })

/* With one thread, 0, and one module, 0. */
struct prof_profile *new_profile(void);
uint32_t add_thread(struct prof_profile *profile, const char *name);

uint32_t add_described(struct prof_profile *profile, struct prof_metric_desc desc);
#define add_metric(profile, ...) add_described(profile, (struct prof_metric_desc){ __VA_ARGS__ })

/* A child at @address in module 0. */
uint32_t child_at(struct prof_profile *profile, uint32_t parent, uint64_t address);
union prof_value value_at(const struct prof_profile *profile, uint32_t thread, uint32_t node,
			  uint32_t metric);

/*
 * Uses every part of the model, with about @size contexts. Profiles of different seeds overlap as
 * ranks of one job do. Its real numbers add up without rounding.
 */
struct prof_profile *random_profile(uint64_t seed, uint32_t size);

/* All that a profile holds, as sorted lines that do not depend on its ids. */
const char *describe(const struct prof_profile *profile);

#endif
