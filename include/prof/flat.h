/* SPDX-License-Identifier: MIT */
/*
 * A flat profile: samples by address, with no call paths. It has load modules and events, each with
 * dense ids from 0, and a sparse histogram for every pair of the two. Its file is hpcrun-flat.
 *
 * Strings are copied in. Those handed out are raw bytes, and live as long as the flat profile.
 */
#ifndef PROF_FLAT_H
#define PROF_FLAT_H

#include <prof/profile.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The bytes of code that one entry covers. */
#define PROF_FLAT_BUCKET 4

struct prof_flat;

/* One executable mapping, so a path may repeat. Append only. */
struct prof_flat_module {
	size_t size; /* sizeof as the caller compiled it */
	const char *path;
	uint64_t load_address;
	uint64_t length; /* 0 if unknown, as it is in a file */
};

/* Append only. */
struct prof_flat_event {
	size_t size; /* sizeof as the caller compiled it */
	const char *name;
	const char *description;
	uint64_t period; /* events for each sample */
};

/* The layout is final. */
struct prof_flat_entry {
	uint64_t offset; /* from the load address */
	uint64_t samples;
};

/* Append only. The file keeps the entries, but neither of the last two counts. */
struct prof_flat_histogram {
	size_t size;			       /* set by the caller */
	const struct prof_flat_entry *entries; /* by rising offset; valid until the next change */
	size_t nr_entries;
	uint64_t samples;      /* in all entries */
	uint64_t out_of_range; /* samples outside the module */
	uint64_t overflows;    /* samples past the 32 bits of an entry */
};

enum prof_flat_flag {
	PROF_FLAT_EVENTS_ONLY = 1 << 0, /* stop after the list of events; there are no modules */
};

PROF_API int prof_flat_new(struct prof_flat **out);
PROF_API void prof_flat_free(struct prof_flat *flat);

/* Reads hpcrun-flat, or flattens a profile in pmuprof's own format. */
PROF_API int prof_flat_open(const char *path, uint32_t flags, struct prof_flat **out,
			    struct prof_error *err);
/* Replaces @path in one step or not at all. The format needs at least one module. */
PROF_API int prof_flat_save(const struct prof_flat *flat, const char *path, struct prof_error *err);

/* Each returns the new id. */
PROF_API int prof_flat_add_module(struct prof_flat *flat, const struct prof_flat_module *module);
PROF_API int prof_flat_add_event(struct prof_flat *flat, const struct prof_flat_event *event);

/* Counts @samples at an address in the process. Quickest by rising address. */
PROF_API int prof_flat_count(struct prof_flat *flat, uint32_t module, uint32_t event,
			     uint64_t address, uint64_t samples);

PROF_API uint32_t prof_flat_nr_modules(const struct prof_flat *flat);
PROF_API uint32_t prof_flat_nr_events(const struct prof_flat *flat);

/* Each fails with -EINVAL for a bad id. */
PROF_API int prof_flat_get_module(const struct prof_flat *flat, uint32_t id,
				  struct prof_flat_module *module);
PROF_API int prof_flat_get_event(const struct prof_flat *flat, uint32_t id,
				 struct prof_flat_event *event);
PROF_API int prof_flat_get_histogram(const struct prof_flat *flat, uint32_t module, uint32_t event,
				     struct prof_flat_histogram *histogram);

#ifdef __cplusplus
}
#endif
#endif
