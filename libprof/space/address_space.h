/* SPDX-License-Identifier: MIT */
/* The code of one program in one process: from a fork or an exec until the next exec or exit. */
#ifndef SPACE_ADDRESS_SPACE_H
#define SPACE_ADDRESS_SPACE_H

#include "base/array.h"

#define NEVER UINT64_MAX

struct code_mapping {
	uint64_t start, end;
	uint64_t bias; /* a run-time address less this is the image's own address */
	uint64_t born, died;
	struct image *image; /* holds a reference */
};

struct address_space {
	uint32_t pid;
	uint64_t born, died;
	ARRAY(struct code_mapping) live; /* by address, without overlap */
	ARRAY(struct code_mapping) dead;
	/* From @changed_at on, an address once found keeps its meaning while this stays. */
	uint64_t version;
	uint64_t changed_at;
	struct image *anonymous;
	struct address_space *earlier; /* under the same pid */
};

/* Takes its own reference. Sets the version to @next_version if an address changes meaning. */
int address_space_add(struct address_space *space, const struct code_mapping *mapping,
		      uint64_t next_version);
int address_space_inherit(struct address_space *child, const struct address_space *parent);
/* Forgets the mappings that had been replaced by @time. */
void address_space_retire(struct address_space *space, uint64_t time);
void address_space_free(struct address_space *space);

/* NULL if unknown. The result holds until the next change. */
const struct code_mapping *address_space_find(const struct address_space *space, uint64_t address,
					      uint64_t time);

/* Guards caches of look-ups. Zero says that none may be used at that time. */
static inline uint64_t address_space_version(const struct address_space *space, uint64_t time)
{
	return space && time >= space->changed_at ? space->version : 0;
}

#endif
