/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the fuzz targets share. Each NAME_fuzzer.c defines the first two functions. A target runs in
 * a scratch directory that holds specimen.so and the example profiles, and opens nothing outside
 * it on an input's say-so.
 */
#ifndef SELFTESTS_FUZZ_H
#define SELFTESTS_FUZZ_H

#include <assert.h>
#include <prof/profile.h>
#include <stdio.h>

#include "sources/source.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
/* Calls add_seed() with valid inputs, for the fuzzer to damage. */
void make_seeds(void);

int LLVMFuzzerInitialize(int *argc, char ***argv);
void add_seed(const void *bytes, size_t size);

/* A copy of exactly @size bytes, so that the sanitizer sees a read past them. To be freed. */
void *exact_copy(const void *bytes, size_t size);
/* The same for a file. */
void *read_whole(const char *path, size_t *size);
struct prof_profile *open_example(const char *path);

/* A failure must come with one harmless line that gives its cause. */
void check_error(int ret, const struct prof_error *err);

/* Each reads all that a record points to, and holds it to what sources/sample.h promises. */
void check_sample(const struct sample *sample);
void check_mapping(const struct mapping_record *mapping);
void check_task(const struct task_record *task);

/* Builds every view of a profile and writes it in every format. */
void use_profile(const struct prof_profile *profile);

#endif
