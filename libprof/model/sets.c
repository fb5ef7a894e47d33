// SPDX-License-Identifier: MIT
#include "model/sets.h"

#include <errno.h>
#include <math.h>

#include "model/profile.h"

/* Where one value lies. Valid until its table next grows. */
struct place {
	union prof_value *value;
	uint64_t *marks; /* the block's bits */
	uint32_t slot;
};

static size_t stride_of(uint32_t width)
{
	return width + (width + 63) / 64;
}

static struct place place_in(const struct block_table *table, uint32_t row, uint32_t slot)
{
	union prof_value *block = table->words + row * stride_of(table->width);

	return (struct place){ block + slot, &block[table->width].address, slot };
}

static bool is_set(struct place place)
{
	return place.marks[place.slot / 64] >> place.slot % 64 & 1;
}

/* Marks @count values from @place on. */
static void mark(struct place place, uint32_t count)
{
	for (uint32_t slot = place.slot; slot < place.slot + count; slot++)
		place.marks[slot / 64] |= 1ULL << slot % 64;
}

static void apply(struct place place, enum prof_format format, enum prof_op op,
		  union prof_value operand)
{
	*place.value = is_set(place) ? value_apply(format, op, *place.value, operand) : operand;
	mark(place, 1);
}

void block_table_release(struct block_table *table)
{
	map_free(&table->rows);
	free(table->nodes);
	free(table->words);
	*table = (struct block_table){ 0 };
}

static int resize(struct block_table *table, uint32_t capacity, uint32_t width)
{
	size_t old_stride = stride_of(table->width), stride = stride_of(width);
	uint32_t *nodes = reallocarray(table->nodes, capacity, sizeof(*nodes));
	union prof_value *words;

	if (!nodes)
		return -ENOMEM;
	table->nodes = nodes;
	words = reallocarray(table->words, capacity * stride, sizeof(*words));
	if (!words)
		return -ENOMEM;
	/* Spread the rows out from the last, so that none is overwritten before it has moved. */
	for (size_t row = width > table->width ? table->count : 0; row--;) {
		union prof_value *from = words + row * old_stride, *to = words + row * stride;
		size_t marks = old_stride - table->width;

		memmove(to + width, from + table->width, marks * sizeof(*words));
		memmove(to, from, table->width * sizeof(*words));
		memset(to + table->width, 0, (width - table->width) * sizeof(*words));
		memset(to + width + marks, 0, (stride - width - marks) * sizeof(*words));
	}
	table->words = words;
	table->capacity = capacity;
	table->width = width;
	return 0;
}

/* Finds or adds the block of @node, at least @width wide. */
static int reach_row(struct block_table *table, uint32_t node, uint32_t width, uint32_t *row)
{
	uint32_t capacity = table->capacity;

	*row = map_get(&table->rows, node);
	if (likely(*row != MAP_ABSENT && width <= table->width))
		return 0;
	if (*row == MAP_ABSENT && table->count == capacity)
		capacity = MAX(4, 2 * capacity);
	width = width > table->width ? MAX(width, table->width + table->width / 4) : table->width;
	if ((capacity != table->capacity || width != table->width) &&
	    resize(table, capacity, width))
		return -ENOMEM;
	if (*row != MAP_ABSENT)
		return 0;
	if (map_put(&table->rows, node, table->count))
		return -ENOMEM;
	*row = table->count++;
	table->nodes[*row] = node;
	memset(place_in(table, *row, 0).value, 0, stride_of(width) * sizeof(*table->words));
	return 0;
}

/* NULL unless all three ids are good and the metric is stored. */
static const struct metric *check_ids(const struct prof_profile *profile, uint32_t thread,
				      uint32_t node, uint32_t metric)
{
	if (!profile_has_thread(profile, thread) || node >= profile->nodes.count ||
	    metric >= profile->metrics.list.count ||
	    profile->metrics.list.items[metric].kind == PROF_NONE)
		return NULL;
	return &profile->metrics.list.items[metric];
}

static int reach(struct prof_profile *profile, uint32_t thread, uint32_t node,
		 const struct metric *metric, struct place *place)
{
	struct thread *owner = &profile->threads.items[thread];
	struct block_table *table;
	uint32_t row;

	if (!array_extend(&owner->blocks, (size_t)metric->kind + 1))
		return -ENOMEM;
	table = &owner->blocks.items[metric->kind];
	if (reach_row(table, node, profile->metrics.kinds.items[metric->kind].width, &row))
		return -ENOMEM;
	*place = place_in(table, row, metric->slot);
	return 0;
}

/* The thread's blocks that have a slot for @metric, or NULL. */
static const struct block_table *table_of(const struct prof_profile *profile, uint32_t thread,
					  const struct metric *metric)
{
	const struct thread *owner = &profile->threads.items[thread];

	if (metric->kind >= owner->blocks.count ||
	    metric->slot >= owner->blocks.items[metric->kind].width)
		return NULL;
	return &owner->blocks.items[metric->kind];
}

int prof_profile_apply(struct prof_profile *profile, uint32_t thread, uint32_t node,
		       uint32_t metric, enum prof_op op, union prof_value operand)
{
	const struct metric *entry = check_ids(profile, thread, node, metric);
	struct place place;

	if (!entry || op > PROF_OP_MAX ||
	    (entry->desc.format == PROF_FORMAT_REAL && !isfinite(operand.real)))
		return -EINVAL;
	if (reach(profile, thread, node, entry, &place))
		return -ENOMEM;
	apply(place, entry->desc.format, op, operand);
	return 0;
}

int prof_profile_update(struct prof_profile *profile, uint32_t thread, uint32_t node,
			uint32_t metric, union prof_value operand)
{
	const struct metric *entry = check_ids(profile, thread, node, metric);
	union prof_value old;

	if (!entry || entry->desc.flags & PROF_METRIC_SAMPLED)
		return -EINVAL;
	if (entry->desc.update && !prof_profile_value(profile, thread, node, metric, &old))
		return prof_profile_apply(profile, thread, node, metric, PROF_OP_ASSIGN,
					  entry->desc.update(old, operand));
	return prof_profile_apply(profile, thread, node, metric, entry->desc.op, operand);
}

int profile_add_weight(struct prof_profile *profile, uint32_t thread, uint32_t node,
		       uint32_t metric, struct weight weight)
{
	const struct metric *entry = check_ids(profile, thread, node, metric);
	union prof_value *values;
	struct place place;
	double raw;

	if (!entry || !(entry->desc.flags & PROF_METRIC_SAMPLED) || !isfinite(weight.value) ||
	    !isfinite(weight.variance) || weight.variance < 0)
		return -EINVAL;
	if (reach(profile, thread, node, entry, &place))
		return -ENOMEM;
	values = place.value;
	raw = values[PROF_COMPANION_RAW].real;
	/* Round the sum and not each weight, so that fractions do not pile up into a bias. */
	if (entry->desc.format == PROF_FORMAT_REAL)
		values->real += weight.value;
	else
		values->address +=
			value_from_double(PROF_FORMAT_INTEGER, raw + weight.value).address -
			value_from_double(PROF_FORMAT_INTEGER, raw).address;
	values[PROF_COMPANION_SAMPLES].address += weight.samples;
	values[PROF_COMPANION_RAW].real = raw + weight.value;
	values[PROF_COMPANION_VARIANCE].real += weight.variance;
	mark(place, 1 + PROF_COMPANIONS);
	return 0;
}

int prof_profile_sample(struct prof_profile *profile, uint32_t thread, uint32_t node,
			uint32_t metric, double weight)
{
	return profile_add_weight(profile, thread, node, metric,
				  (struct weight){ weight, weight * weight, 1 });
}

int profile_scale(struct prof_profile *profile, uint32_t thread, uint32_t metric, double scale)
{
	const struct metric *entry = check_ids(profile, thread, PROF_ROOT, metric);
	struct set_cursor at = profile_sets(profile, thread, metric);

	if (!entry || !(entry->desc.flags & PROF_METRIC_SAMPLED) || !isfinite(scale))
		return -EINVAL;
	while (set_next(&at))
		*place_in(at.table, at.row - 1, at.slot).value = value_from_double(
			entry->desc.format, at.values[PROF_COMPANION_RAW].real * scale);
	return 0;
}

int profile_allow_for_slices(struct prof_profile *profile, uint32_t thread, uint32_t metric,
			     const struct counter_record *record, uint64_t slices)
{
	const struct metric *entry = check_ids(profile, thread, PROF_ROOT, metric);
	struct set_cursor at = profile_sets(profile, thread, metric);
	double unseen, least;

	if (!entry || !(entry->desc.flags & PROF_METRIC_SAMPLED))
		return -EINVAL;
	if (!slices || record->running_ns >= record->enabled_ns)
		return 0;
	unseen = 1 - (double)record->running_ns / (double)record->enabled_ns;
	least = unseen * (double)record->raw / (double)slices;
	while (set_next(&at)) {
		union prof_value *values = place_in(at.table, at.row - 1, at.slot).value;

		if (values[PROF_COMPANION_SAMPLES].integer)
			values[PROF_COMPANION_VARIANCE].real =
				fmax(values[PROF_COMPANION_VARIANCE].real,
				     least * values[PROF_COMPANION_RAW].real);
	}
	return 0;
}

struct set_cursor profile_sets(const struct prof_profile *profile, uint32_t thread, uint32_t metric)
{
	const struct metric *entry = check_ids(profile, thread, PROF_ROOT, metric);

	if (!entry)
		return (struct set_cursor){ 0 };
	return (struct set_cursor){ .table = table_of(profile, thread, entry),
				    .slot = entry->slot };
}

bool set_next(struct set_cursor *cursor)
{
	while (cursor->table && cursor->row < cursor->table->count) {
		struct place place = place_in(cursor->table, cursor->row++, cursor->slot);

		if (is_set(place)) {
			cursor->node = cursor->table->nodes[cursor->row - 1];
			cursor->values = place.value;
			return true;
		}
	}
	return false;
}

int profile_join_value(struct prof_profile *profile, uint32_t thread, uint32_t node,
		       uint32_t metric, const union prof_value *values)
{
	const struct metric *entry = check_ids(profile, thread, node, metric);
	struct place place;

	if (!entry)
		return -EINVAL;
	if (reach(profile, thread, node, entry, &place))
		return -ENOMEM;
	for (uint32_t i = 0; i <= metric_companions(&entry->desc); i++) {
		apply(place, entry[i].desc.format, metric_join_op(&entry[i].desc), values[i]);
		place.value++;
		place.slot++;
	}
	return 0;
}

int profile_join_sets(struct prof_profile *profile, uint32_t thread, uint32_t metric,
		      struct set_cursor from, const uint32_t *node_map)
{
	int ret = 0;

	while (!ret && set_next(&from))
		ret = profile_join_value(profile, thread,
					 node_map ? node_map[from.node] : from.node, metric,
					 from.values);
	return ret;
}

int prof_profile_value(const struct prof_profile *profile, uint32_t thread, uint32_t node,
		       uint32_t metric, union prof_value *value)
{
	const struct metric *entry = check_ids(profile, thread, node, metric);
	const struct block_table *table;
	uint32_t row;

	if (!entry || !value)
		return -EINVAL;
	table = table_of(profile, thread, entry);
	row = table ? map_get(&table->rows, node) : MAP_ABSENT;
	if (row == MAP_ABSENT || !is_set(place_in(table, row, entry->slot)))
		return -ENODATA;
	*value = *place_in(table, row, entry->slot).value;
	return 0;
}

int prof_profile_copy_set(const struct prof_profile *profile, uint32_t thread, uint32_t node,
			  union prof_value *values, uint32_t count)
{
	if (!profile_has_thread(profile, thread) || node >= profile->nodes.count || !values)
		return -EINVAL;
	for (uint32_t metric = 0; metric < count; metric++)
		if (prof_profile_value(profile, thread, node, metric, &values[metric]))
			values[metric].integer = 0;
	return 0;
}
