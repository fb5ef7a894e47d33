// SPDX-License-Identifier: MIT
#include <errno.h>

#include "model/profile.h"

static void join(struct spread *into, const struct spread *from)
{
	if (!from->ranks)
		return;
	if (!into->ranks) {
		*into = *from;
		return;
	}
	/* A tie goes to the lower rank, so that the order of merging does not show. */
	if (from->max > into->max || (from->max == into->max && from->max_rank < into->max_rank)) {
		into->max = from->max;
		into->max_rank = from->max_rank;
	}
	into->min = MIN(into->min, from->min);
	into->sum += from->sum;
	into->squares += from->squares;
	into->ranks += from->ranks;
}

int profile_join_spread(struct prof_profile *profile, uint32_t metric, const struct spread_row *row)
{
	struct spread_table *table;
	uint32_t at;

	if (metric >= profile->metrics.list.count)
		return -EINVAL;
	if (!array_extend(&profile->spreads, (size_t)metric + 1))
		return -ENOMEM;
	table = &profile->spreads.items[metric];
	at = map_get(&table->by_key, row->key);
	if (at == MAP_ABSENT) {
		at = table->rows.count;
		if (!array_reserve(&table->rows, (size_t)at + 1) ||
		    map_put(&table->by_key, row->key, at))
			return -ENOMEM;
		table->rows.items[table->rows.count++] = (struct spread_row){ .key = row->key };
	}
	join(&table->rows.items[at].exclusive, &row->exclusive);
	join(&table->rows.items[at].inclusive, &row->inclusive);
	return 0;
}

const struct spread_row *profile_spread(const struct prof_profile *profile, uint32_t metric,
					uint64_t key)
{
	const struct spread_table *table;
	uint32_t at;

	if (metric >= profile->spreads.count)
		return NULL;
	table = &profile->spreads.items[metric];
	at = map_get(&table->by_key, key);
	return at == MAP_ABSENT ? NULL : &table->rows.items[at];
}
