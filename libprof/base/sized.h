/* SPDX-License-Identifier: MIT */
/* Public structs that start with `size_t size`, as a caller of any version compiled them. */
#ifndef BASE_SIZED_H
#define BASE_SIZED_H

#include <prof/base.h>

/*
 * Copies the caller's struct into @ours. What it lacks reads as zero, and NULL as all zeros.
 * Fails with -E2BIG if it sets a field that this version does not have.
 */
int sized_copy_in(void *ours, size_t our_size, const void *theirs, struct prof_error *err);

/* Fills the caller's struct from @ours and zeroes the rest; keeps its size. 0 or -EINVAL. */
int sized_copy_out(void *theirs, const void *ours, size_t our_size);

#endif
