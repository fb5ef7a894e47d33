/* SPDX-License-Identifier: MIT */
/* Turns slices into the profile's counter records, its scaled weights and [unsampled]. */
#ifndef RECORD_TALLY_H
#define RECORD_TALLY_H

#include "sources/source.h"

struct prof_profile;
struct tally;

/* For a slice with no thread of its own: see SLICE_SUM. */
#define TALLY_ALL_THREADS UINT32_MAX

int tally_new(struct tally **out);
void tally_free(struct tally *tally);

/*
 * Once the backend's @events have their metrics, and before any slice. Adds the derived metrics of
 * ready sets to @profile.
 */
int tally_describe(struct tally *tally, struct prof_profile *profile,
		   const struct event_list *events, const struct prof_record_opts *opts);

/* @thread is the profile's. A thread's always-on events come before its others of the same time. */
int tally_add_slice(struct tally *tally, uint32_t thread, const struct slice_record *slice);
/* Adds to a metric outside any slice. What the tree does not have of it is [unsampled]. */
int tally_add_exact(struct tally *tally, uint32_t thread, int metric, uint64_t amount);
/* The weight of a sample that was dropped as measuring was stopped: it is not [unsampled]. */
int tally_exclude(struct tally *tally, uint32_t thread, int metric, uint64_t weight);
/* As sink.total(). */
int tally_set_total(struct tally *tally, const struct increment *total);
/* profile_fold_thread() for an exited thread, with its slices. */
int tally_fold_thread(struct tally *tally, struct prof_profile *profile, uint32_t from,
		      uint32_t into);

/* May be repeated while the recording goes on. */
int tally_apply(struct tally *tally, struct prof_profile *profile);

#endif
