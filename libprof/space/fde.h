/* SPDX-License-Identifier: MIT */
/*
 * The sorted index of a binary's .eh_frame. Each frame description entry (FDE) covers one
 * function, so the index also delimits the functions of a stripped file. libdw does not expose it.
 */
#ifndef SPACE_FDE_H
#define SPACE_FDE_H

#include <stddef.h>
#include <stdint.h>

struct binary;

/* As in .eh_frame_hdr: both are relative to the index's base. */
struct fde_entry {
	int32_t start;
	int32_t fde;
} __attribute__((packed));

struct fde_index {
	const struct fde_entry *entries;
	size_t count;
	uint64_t base;
	struct fde_entry *built; /* for files with no .eh_frame_hdr, such as static programs */
};

const struct fde_index *binary_fdes(struct binary *binary);
void fde_index_release(struct fde_index *index);

/* The start of the last FDE that begins at or before @address, or 0. It may end before it too. */
uint64_t fde_start_before(struct binary *binary, uint64_t address);
/* The start of the first FDE that begins after @address, or UINT64_MAX. */
uint64_t fde_start_after(struct binary *binary, uint64_t address);
/* The start of the FDE that covers @address, or 0. */
uint64_t fde_start_covering(struct binary *binary, uint64_t address);

#endif
