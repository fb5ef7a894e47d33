/* SPDX-License-Identifier: MIT */
/*
 * Metric sets. The set on (thread, node) is one dense block for each kind that was updated there.
 * A thread keeps the blocks of one kind together, so that a kind can widen and a metric can be
 * walked without visiting the nodes that lack it.
 */
#ifndef MODEL_SETS_H
#define MODEL_SETS_H

#include <stdbool.h>

#include <prof/profile.h>

#include "base/map.h"

struct block_table {
	struct map rows; /* node to row */
	uint32_t *nodes; /* by row */
	/* Each row is @width values, then a bit for each that tells whether it was ever updated. */
	union prof_value *words;
	uint32_t count, capacity;
	uint32_t width;
};

/* What one event adds to a sampled metric. */
struct weight {
	double value;
	double variance;  /* value^2 (1 - p) for something seen with probability p; 0 if exact */
	uint64_t samples; /* 0 for what no sample covered */
};

/* prof_profile_sample() is this with { weight, weight^2, 1 }. */
int profile_add_weight(struct prof_profile *profile, uint32_t thread, uint32_t node,
		       uint32_t metric, struct weight weight);

/* Assigns estimate = raw x @scale in each of the thread's sets. Calling it again is harmless. */
int profile_scale(struct prof_profile *profile, uint32_t thread, uint32_t metric, double scale);

/*
 * The samples of one slice may all fall in one context, and then tell no more than a single sample
 * of the slice's whole count. Raises the thread's variances to that, for a counter that made
 * @record in @slices slices. Calling it again is harmless.
 */
struct counter_record;
int profile_allow_for_slices(struct prof_profile *profile, uint32_t thread, uint32_t metric,
			     const struct counter_record *record, uint64_t slices);

/*
 * Walks one thread's values of one stored metric:
 *
 *	struct set_cursor at = profile_sets(profile, thread, metric);
 *
 *	while (set_next(&at))
 *		use(at.node, at.values[0], at.values[PROF_COMPANION_RAW]);
 *
 * Values that exist may be updated meanwhile; none may be added to that thread.
 */
struct set_cursor {
	uint32_t node;
	const union prof_value *values; /* the metric's, then its companions' if it is sampled */

	const struct block_table *table;
	uint32_t slot, row;
};

struct set_cursor profile_sets(const struct prof_profile *profile, uint32_t thread,
			       uint32_t metric);
bool set_next(struct set_cursor *cursor);

/* Joins what @from walks to @metric of @thread. @node_map translates nodes, unless it is NULL. */
int profile_join_sets(struct prof_profile *profile, uint32_t thread, uint32_t metric,
		      struct set_cursor from, const uint32_t *node_map);

/* The same for one value, which @values holds as a cursor's would. */
int profile_join_value(struct prof_profile *profile, uint32_t thread, uint32_t node,
		       uint32_t metric, const union prof_value *values);

void block_table_release(struct block_table *table);

#endif /* MODEL_SETS_H */
