/* SPDX-License-Identifier: MIT */
/* Merging recordings, with the spread of every named context over them. */
#ifndef VIEWS_MERGE_H
#define VIEWS_MERGE_H

#include "model/profile.h"

/*
 * Adds a recording, or an earlier merge, to @into, which starts as prof_profile_new() left it.
 * Grouping does not matter, but for the rounding of real sums; order decides ids only. With
 * @summary, which must be the same in every call, threads and traces are not kept. Fails as
 * profile_join() does.
 */
int merge_add(struct prof_profile *into, const struct prof_profile *from, bool summary,
	      struct prof_error *err);

#endif /* VIEWS_MERGE_H */
