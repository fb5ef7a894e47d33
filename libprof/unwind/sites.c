// SPDX-License-Identifier: MIT
#include "unwind/sites.h"

#include <errno.h>

static uint32_t intern_rule(struct site_cache *cache, const struct rule *rule)
{
	uint64_t words[sizeof(*rule) / sizeof(uint64_t)], key = 0;
	uint32_t id;

	_Static_assert(sizeof(words) == sizeof(*rule), "a rule is hashed by whole words");
	memcpy(words, rule, sizeof(words));
	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		key ^= words[i];
		key = random_next(&key);
	}
	for (; (id = map_get(&cache->rule_ids, key)) != MAP_ABSENT; key++)
		if (!memcmp((const char *)&cache->rules.items[id], words, sizeof(words)))
			return id;
	id = cache->rules.count;
	if (!array_reserve(&cache->rules, id + 1) || map_put(&cache->rule_ids, key, id))
		return MAP_ABSENT;
	cache->rules.items[cache->rules.count++] = *rule;
	return id;
}

int site_cache_init(struct site_cache *cache)
{
	const struct rule fixed[] = {
		[RULE_ID_UNMAPPED] = { .kind = RULE_UNMAPPED },
		[RULE_ID_FRAMELESS] = rule_frameless(0),
		[RULE_ID_RECORD_AT_SP] = rule_frame_record(REGS_SP),
		[RULE_ID_RECORD_AT_FP] = rule_frame_record(REGS_FP),
	};

	for (size_t i = 0; i < ARRAY_SIZE(fixed); i++)
		if (intern_rule(cache, &fixed[i]) == MAP_ABSENT)
			return -ENOMEM;
	/* All zeros is SITE_UNMAPPED. */
	return array_extend(&cache->sites, 1) ? 0 : -ENOMEM;
}

void site_cache_release(struct site_cache *cache)
{
	array_for_each(map, &cache->by_image)
		map_free(map);
	array_free(&cache->by_image);
	array_free(&cache->sites);
	array_free(&cache->rules);
	map_free(&cache->rule_ids);
}

uint32_t site_cache_add(struct site_cache *cache, struct image *image, uint64_t address,
			bool interrupted)
{
	struct site site = { .address = address, .image = image->index };
	uint32_t id = cache->sites.count;
	struct rule rule;

	image_mark_sampled(image);
	rule_compile(image->binary, address, interrupted, &rule);
	if (rule.trampoline && !interrupted)
		site.address++;
	site.rule = intern_rule(cache, &rule);
	if (site.rule == MAP_ABSENT || !array_reserve(&cache->sites, id + 1) ||
	    !array_extend(&cache->by_image, image->index + 1) ||
	    map_put(&cache->by_image.items[image->index], site_key(address, interrupted), id))
		return MAP_ABSENT;
	cache->sites.items[cache->sites.count++] = site;
	return id;
}
