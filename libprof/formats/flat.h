/* SPDX-License-Identifier: MIT */
/* The inside of a flat profile, its file, and its conversion from a profile and into one. */
#ifndef FORMATS_FLAT_H
#define FORMATS_FLAT_H

#include <prof/flat.h>
#include <stdio.h>

#include "base/strtab.h"

/* With a period of 1, this event counts milliseconds. */
#define FLAT_WALLCLOCK "WALLCLOCK"

struct flat_histogram {
	ARRAY(struct prof_flat_entry) entries;
	uint64_t samples, out_of_range, overflows;
};

struct flat_module {
	struct prof_flat_module desc;
	ARRAY(struct flat_histogram) histograms; /* by event; those past the count are empty */
};

struct prof_flat {
	ARRAY(struct flat_module) modules;
	ARRAY(struct prof_flat_event) events;
	struct strtab strings;
};

/* Never NULL. */
const struct flat_histogram *flat_histogram(const struct flat_module *module, uint32_t event);
/* Adds to the entry at exactly @offset. */
int flat_add_samples(struct flat_module *module, uint32_t event, uint64_t offset, uint64_t samples);

/* flat_file.c */

bool flat_file_detect(const char *path);
/* @name is for messages. */
int flat_read(FILE *stream, const char *name, uint32_t flags, struct prof_flat **out,
	      struct prof_error *err);
int flat_load(const char *path, uint32_t flags, struct prof_flat **out, struct prof_error *err);
int flat_write(const struct prof_flat *flat, FILE *stream, struct prof_error *err);

/* flat_import.c: names functions from the binaries that are present. */
int flat_to_profile(const struct prof_flat *flat, struct prof_profile **out,
		    struct prof_error *err);

/* flat_export.c */
int flat_from_profile(const struct prof_profile *profile, uint32_t flags, struct prof_flat **out,
		      struct prof_error *err);

#endif
