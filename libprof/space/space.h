/* SPDX-License-Identifier: MIT */
/*
 * The profiled processes' executable mappings through time, and the images behind them.
 *
 * Every call carries the time of what it describes, on the samples' clock. Records and samples may
 * therefore arrive slightly out of order: what a call replaces is kept until space_retire().
 */
#ifndef SPACE_SPACE_H
#define SPACE_SPACE_H

#include <stddef.h>
#include <stdint.h>

#include "space/address_space.h"
#include "space/image.h"

struct mapping_record;
struct space;

/* Returns NULL when memory runs out. */
struct space *space_create(void);
void space_destroy(struct space *space);
/* More places to look for separate debug files, joined by colons. Call it before any mapping. */
int space_set_debug_dirs(struct space *space, const char *dirs);

/* Opens the file at once, while it exists. A file that cannot be read is not an error. */
int space_map(struct space *space, const struct mapping_record *record);
/* These three are for processes, not threads. */
int space_fork(struct space *space, uint32_t parent_pid, uint32_t pid, uint64_t time);
int space_exec(struct space *space, uint32_t pid, uint64_t time);
void space_exit(struct space *space, uint32_t pid, uint64_t time);

/*
 * Promises that nothing older than @time will be looked up, and frees the processes and mappings
 * that had ended by then. It walks every process: call it a few times a second, not per sample.
 */
void space_retire(struct space *space, uint64_t time);

/* NULL for an unknown process. The result holds until the space is next changed. */
const struct address_space *space_of(const struct space *space, uint32_t pid, uint64_t time);

/* Indices are dense, and an image keeps its index and its address until space_destroy(). */
uint32_t space_image_count(const struct space *space);
struct image *space_image(const struct space *space, uint32_t index);

#endif
