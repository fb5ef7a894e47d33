/* SPDX-License-Identifier: MIT */
/* A batch of addresses in one image, and the ways to name them. */
#ifndef SYMBOLS_QUERY_H
#define SYMBOLS_QUERY_H

#include "base/search.h"
#include "base/util.h"

struct binary;
struct image;
struct prof_profile;

struct query {
	uint64_t address;
	uint32_t module, frame;
	const char *function; /* interned in the profile; NULL until known */
};

struct batch {
	struct prof_profile *profile;
	struct query *queries; /* by rising address */
	size_t count;
};

/* The index of the first query at or after @address, or the batch's count. */
static inline size_t batch_find(const struct batch *batch, uint64_t address)
{
	return count_leading(at, batch->count, batch->queries[at].address < address);
}

/* These set the functions that they can, and return 0 or -ENOMEM. */
int name_by_symbols(struct batch *batch, struct binary *binary, bool is_vdso);
int name_by_kallsyms(struct batch *batch, const char *path);
int name_by_perf_map(struct batch *batch, const struct image *image);

/* Gives each frame that the debugging data covers its file, line and inlined functions. */
int name_by_dwarf(struct batch *batch, struct binary *binary);

/* A symbol as its source language spells it, interned. NULL when memory runs out. */
const char *readable_name(struct prof_profile *profile, const char *symbol, const char *suffix);

#endif
