/* SPDX-License-Identifier: MIT */
/* A hash map from any 64-bit key to a 32-bit value, usually an index. All zeros is an empty one. */
#ifndef BASE_MAP_H
#define BASE_MAP_H

#include "base/util.h"

/* What a look-up yields for a missing key. It cannot be stored. */
#define MAP_ABSENT UINT32_MAX

struct map_slot {
	uint64_t key;
	uint32_t value;
} __attribute__((packed, aligned(4)));

struct map {
	struct map_slot *slots; /* linear probing; free where the value is MAP_ABSENT */
	size_t capacity;	/* a power of two, or 0 */
	size_t count;
};

static inline size_t map_home(const struct map *map, uint64_t key)
{
	unsigned __int128 product = (unsigned __int128)(key ^ key >> 32) * 0x9e3779b97f4a7c15ULL;

	return ((uint64_t)(product >> 64) ^ (uint64_t)product >> 32) & (map->capacity - 1);
}

/* The slot that holds @key, or the free one where it belongs. The capacity must not be 0. */
static inline struct map_slot *map_probe(const struct map *map, uint64_t key)
{
	size_t at = map_home(map, key);

	while (map->slots[at].value != MAP_ABSENT && map->slots[at].key != key)
		at = (at + 1) & (map->capacity - 1);
	return &map->slots[at];
}

static inline uint32_t map_get(const struct map *map, uint64_t key)
{
	return map->capacity ? map_probe(map, key)->value : MAP_ABSENT;
}

static inline uint64_t map_key_of_pair(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}

/* Adds or replaces. Returns 0 or -ENOMEM. */
int map_put(struct map *map, uint64_t key, uint32_t value);
void map_remove(struct map *map, uint64_t key);
/* Leaves an empty map. */
void map_free(struct map *map);

#endif
