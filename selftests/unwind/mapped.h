/* SPDX-License-Identifier: GPL-2.0 */
/* Made-up processes that map real files. */
#ifndef SELFTESTS_MAPPED_H
#define SELFTESTS_MAPPED_H

#include "kselftest_harness.h"
#include "lib/run.h"
#include "model/profile.h"
#include "sources/sample.h"
#include "space/binary.h"
#include "space/space.h"

/* Above any real pid, so that nothing is found through /proc. */
#define PID 0x40000000
#define BASE 0x7f0000000000ULL

static inline const char *workload(const char *name)
{
	return text_of("%s/workloads/%s", test_directory(), name);
}

static inline int map_at(struct space *space, uint32_t pid, uint64_t time, uint64_t start,
			 uint64_t size, const char *path)
{
	return space_map(
		space,
		&(struct mapping_record){
			.time = time, .pid = pid, .start = start, .size = size, .path = path });
}

static inline const struct code_mapping *mapping_at(const struct space *space, uint32_t pid,
						    uint64_t time, uint64_t address)
{
	const struct address_space *owner = space_of(space, pid, time);

	return owner ? address_space_find(owner, address, time) : NULL;
}

#endif
