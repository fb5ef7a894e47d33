/* SPDX-License-Identifier: MIT */
/* Turns slices into the profile's counter records, its scaled weights and [unsampled]. */
#ifndef RECORD_TALLY_H
#define RECORD_TALLY_H

#include "sources/source.h"

struct prof_profile;
struct tally;

/* For a slice of all threads together. */
#define TALLY_ALL_THREADS UINT32_MAX

int tally_new(struct tally **out);
void tally_free(struct tally *tally);

/* @thread is the profile's. */
int tally_add_slice(struct tally *tally, uint32_t thread, const struct slice_record *slice);
/* The weight of a sample that was dropped as measuring was stopped: it is not [unsampled]. */
int tally_exclude(struct tally *tally, uint32_t thread, int metric, uint64_t weight);
/* As the profile does with an exited thread's values. */
int tally_fold_thread(struct tally *tally, uint32_t from, uint32_t into);

/* May be repeated while the recording goes on. */
int tally_apply(struct tally *tally, struct prof_profile *profile);

#endif
