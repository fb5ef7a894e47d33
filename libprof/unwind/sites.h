/* SPDX-License-Identifier: MIT */
/* The rule cache: every site seen so far, with its compiled rule. Equal rules are stored once. */
#ifndef UNWIND_SITES_H
#define UNWIND_SITES_H

#include "base/map.h"
#include "space/image.h"
#include "unwind/rule.h"
#include "unwind/unwind.h"

/* The rules that have fixed ids. */
enum {
	RULE_ID_UNMAPPED,
	RULE_ID_FRAMELESS,
	RULE_ID_RECORD_AT_SP,
	RULE_ID_RECORD_AT_FP,
};

/* The site of all code in no known mapping. */
#define SITE_UNMAPPED 0

struct site_cache {
	ARRAY(struct site) sites;
	ARRAY(struct rule) rules;
	ARRAY(struct map) by_image; /* site_key() to site */
	struct map rule_ids;
};

int site_cache_init(struct site_cache *cache);
void site_cache_release(struct site_cache *cache);

/* Returns the new site's id, or MAP_ABSENT when memory runs out. */
uint32_t site_cache_add(struct site_cache *cache, struct image *image, uint64_t address,
			bool interrupted);

static inline uint64_t site_key(uint64_t address, bool interrupted)
{
	return address << 1 | interrupted;
}

/* @address is exact if @interrupted, and otherwise a return address less 1. */
static inline uint32_t site_cache_find(const struct site_cache *cache, const struct image *image,
				       uint64_t address, bool interrupted)
{
	if (unlikely(image->index >= cache->by_image.count))
		return MAP_ABSENT;
	return map_get(&cache->by_image.items[image->index], site_key(address, interrupted));
}

static inline uint32_t site_cache_get(struct site_cache *cache, struct image *image,
				      uint64_t address, bool interrupted)
{
	uint32_t id = site_cache_find(cache, image, address, interrupted);

	return likely(id != MAP_ABSENT) ? id : site_cache_add(cache, image, address, interrupted);
}

#endif
