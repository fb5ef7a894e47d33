// SPDX-License-Identifier: MIT
#include "base/map.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static int grow(struct map *map)
{
	struct map grown = { .capacity = MAX(16, map->capacity * 2), .count = map->count };

	grown.slots = reallocarray(NULL, grown.capacity, sizeof(*grown.slots));
	if (!grown.slots)
		return -ENOMEM;
	memset(grown.slots, 0xff, grown.capacity * sizeof(*grown.slots));
	for (size_t at = 0; at < map->capacity; at++)
		if (map->slots[at].value != MAP_ABSENT)
			*map_probe(&grown, map->slots[at].key) = map->slots[at];
	free(map->slots);
	*map = grown;
	return 0;
}

int map_put(struct map *map, uint64_t key, uint32_t value)
{
	struct map_slot *slot;

	if (map->count >= map->capacity / 8 * 5 && grow(map))
		return -ENOMEM;
	slot = map_probe(map, key);
	map->count += slot->value == MAP_ABSENT;
	*slot = (struct map_slot){ key, value };
	return 0;
}

void map_remove(struct map *map, uint64_t key)
{
	size_t mask = map->capacity - 1, hole;

	if (map_get(map, key) == MAP_ABSENT)
		return;
	hole = map_probe(map, key) - map->slots;

	/* Pull back each later entry of the run whose probe passes the hole: no tombstones. */
	for (size_t at = (hole + 1) & mask; map->slots[at].value != MAP_ABSENT;
	     at = (at + 1) & mask) {
		size_t home = map_home(map, map->slots[at].key);

		if (((at - home) & mask) >= ((at - hole) & mask)) {
			map->slots[hole] = map->slots[at];
			hole = at;
		}
	}
	map->slots[hole].value = MAP_ABSENT;
	map->count--;
}

void map_free(struct map *map)
{
	free(map->slots);
	*map = (struct map){ 0 };
}
