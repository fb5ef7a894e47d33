/* SPDX-License-Identifier: MIT */
/* Names a profile's frames from the images that they were sampled in, each address once. */
#ifndef SYMBOLS_SYMBOLS_H
#define SYMBOLS_SYMBOLS_H

#include "base/util.h"

struct prof_profile;
struct space;
struct symbolizer;

enum symbolizer_flags {
	SYMBOLIZE_FUNCTIONS_ONLY = 1 << 0, /* read no DWARF: no files, lines or inlined frames */
};

/* Returns NULL when memory runs out. @space and @profile must outlive the symbolizer. */
struct symbolizer *symbolizer_create(struct space *space, struct prof_profile *profile,
				     unsigned int flags);
void symbolizer_destroy(struct symbolizer *symbolizer);

/* The profile's module for image @index. It is added, with its first mapping, if it is new. */
int symbolizer_module(struct symbolizer *symbolizer, uint32_t index, uint32_t *module);

/* Names the frames that have come to those modules since the last call. 0 or -ENOMEM. */
int symbolizer_run(struct symbolizer *symbolizer);

/* Names the frames of a profile that has no names, from the files now at its modules' paths. */
int symbolize_from_files(struct prof_profile *profile);

#endif
