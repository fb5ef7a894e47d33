// SPDX-License-Identifier: MIT
/* profile.db and cct.db: the same values by thread and by context. */
#include <errno.h>

#include "formats/hpctoolkit.h"

/* Its count of keys is two bytes in cct.db, with padding after them. */
struct hpc_block_record {
	uint64_t nr_values, values, nr_keys, keys;
};

struct hpc_profile_record {
	struct hpc_block_record block;
	uint64_t identifier;
	uint64_t is_summary;
};

struct hpc_id_record {
	uint8_t kind, padding;
	uint16_t is_physical;
	uint32_t logical;
	uint64_t physical;
};

/* A context's own value, and what its children have passed up in two scopes. */
struct sums {
	double point, function, execution;
	bool touched;
};

/* One metric of one thread on its way up the tree. */
struct propagation {
	ARRAY(struct sums) by_context;
	ARRAY(uint32_t) touched;
};

static int touch(struct propagation *state, const struct hpc_tree *tree, uint32_t context)
{
	if (!array_extend(&state->by_context, tree->contexts.count))
		return -ENOMEM;
	/* The global context is its own parent. */
	for (; !state->by_context.items[context].touched;
	     context = tree->contexts.items[context].parent) {
		if (!array_append(&state->touched, context))
			return -ENOMEM;
		state->by_context.items[context].touched = true;
	}
	return 0;
}

static int compare_falling(const void *left, const void *right)
{
	const uint32_t *a = left, *b = right;

	return (*a < *b) - (*a > *b);
}

static int add_value(struct hpc_values *values, struct hpc_value value)
{
	return value.value == 0 || array_append(&values->list, value) ? 0 : -ENOMEM;
}

/* There are no loops in the tree, so "lex_aware" is the same as "function". */
static int propagate(struct hpc_values *values, struct propagation *state,
		     const struct hpc_tree *tree, uint32_t profile, uint32_t first_metric)
{
	if (state->touched.count)
		qsort(state->touched.items, state->touched.count, sizeof(uint32_t),
		      compare_falling);
	array_for_each(id, &state->touched) {
		const struct hpc_context *context = &tree->contexts.items[*id];
		struct sums *own = &state->by_context.items[*id];
		struct sums *parent = &state->by_context.items[context->parent];
		const double sums[HPC_SCOPES] = {
			[HPC_POINT] = own->point,
			[HPC_FUNCTION] = own->point + own->function,
			[HPC_LEX_AWARE] = own->point + own->function,
			[HPC_EXECUTION] = own->point + own->execution,
		};

		parent->execution += sums[HPC_EXECUTION];
		if (context->kind == HPC_LINE)
			parent->function += sums[HPC_FUNCTION];
		*own = (struct sums){ 0 };
		for (uint32_t scope = 0; scope < HPC_SCOPES; scope++)
			if (add_value(values,
				      (struct hpc_value){ profile, *id, first_metric + scope,
							  sums[scope] }))
				return -ENOMEM;
	}
	state->touched.count = 0;
	return 0;
}

static int gather_thread(struct hpc_values *values, struct propagation *state,
			 struct hpc_tree *tree, uint32_t thread)
{
	if (!array_append(&values->threads, thread))
		return -ENOMEM;
	for (uint32_t i = 0; i < tree->job->metrics.count; i++) {
		const struct export_metric *metric = &tree->job->metrics.items[i];
		struct export_cursor at = export_values(tree->job, thread, metric->id);

		while (export_next(&at)) {
			int context = hpc_tree_context(tree, thread, at.node);

			if (context < 0 || touch(state, tree, context))
				return -ENOMEM;
			state->by_context.items[context].point +=
				at.value * hpc_metric_scale(metric);
		}
		if (propagate(values, state, tree, values->threads.count, i * HPC_SCOPES))
			return -ENOMEM;
	}
	return 0;
}

static int compare_ids(uint32_t a, uint32_t b)
{
	return (a > b) - (a < b);
}

static int compare_by_context(const void *left, const void *right)
{
	const struct hpc_value *a = left, *b = right;

	if (a->context != b->context)
		return compare_ids(a->context, b->context);
	if (a->metric != b->metric)
		return compare_ids(a->metric, b->metric);
	return compare_ids(a->profile, b->profile);
}

static int compare_by_profile(const void *left, const void *right)
{
	const struct hpc_value *a = left, *b = right;

	return compare_ids(a->profile, b->profile) ?: compare_by_context(a, b);
}

static void sort_values(struct hpc_values *values, int (*compare)(const void *, const void *))
{
	if (values->list.count)
		qsort(values->list.items, values->list.count, sizeof(struct hpc_value), compare);
}

int hpc_gather_values(struct hpc_values *values, struct hpc_tree *tree)
{
	struct propagation state = { 0 };
	int ret = 0;

	for (uint32_t thread = 0; !ret && thread < tree->job->profile->threads.count; thread++)
		if (tree->job->view->threads[thread])
			ret = gather_thread(values, &state, tree, thread);
	array_free(&state.by_context);
	array_free(&state.touched);
	return ret;
}

/* Appends profile 0 to values that are sorted by context. */
static int add_summary(struct hpc_values *values)
{
	size_t count = values->list.count;

	for (size_t i = 0; i < count;) {
		struct hpc_value sum = values->list.items[i];

		while (++i < count && values->list.items[i].context == sum.context &&
		       values->list.items[i].metric == sum.metric)
			sum.value += values->list.items[i].value;
		sum.profile = 0;
		if (add_value(values, sum))
			return -ENOMEM;
	}
	return 0;
}

/* The three ids of a value, in the order and the widths of one of the two files. */
struct layout {
	size_t block, key, item; /* offsets in struct hpc_value */
	size_t key_size, item_size;
};

static uint32_t id_at(const struct hpc_values *values, size_t index, size_t offset)
{
	return *(const uint32_t *)((const char *)&values->list.items[index] + offset);
}

/* Writes the values of one block, which start at *@next, and moves that past them. */
static struct hpc_block_record put_block(struct hpc_file *file, const struct hpc_values *values,
					 const struct layout *layout, uint32_t id, size_t *next)
{
	struct hpc_block_record block = { .values = hpc_append(file, NULL, 0, layout->item_size) };
	size_t first = *next, end = first;

	for (; end < values->list.count && id_at(values, end, layout->block) == id; end++) {
		uint32_t item = id_at(values, end, layout->item);

		hpc_append(file, &item, layout->item_size, 1);
		hpc_append(file, &values->list.items[end].value, sizeof(double), 1);
	}
	block.keys = hpc_append(file, NULL, 0, layout->key_size);
	for (size_t i = first; i < end; i++, block.nr_values++) {
		uint32_t key = id_at(values, i, layout->key);

		if (i > first && key == id_at(values, i - 1, layout->key))
			continue;
		hpc_append(file, &key, layout->key_size, 1);
		hpc_append(file, &block.nr_values, sizeof(uint64_t), 1);
		block.nr_keys++;
	}
	*next = end;
	return block;
}

int hpc_write_contexts(struct hpc_values *values, const struct hpc_tree *tree, FILE *out)
{
	static const struct layout layout = { offsetof(struct hpc_value, context),
					      offsetof(struct hpc_value, metric),
					      offsetof(struct hpc_value, profile), sizeof(uint16_t),
					      sizeof(uint32_t) };
	struct hpc_array_record header = { 0, tree->contexts.count, sizeof(struct hpc_block_record),
					   0 };
	struct hpc_file file;
	size_t next = 0;

	sort_values(values, compare_by_context);
	hpc_file_begin(&file, "ctxt", 1);
	hpc_section_begin(&file, sizeof(header));
	header.items = hpc_reserve(&file, struct hpc_block_record, header.count);
	hpc_section_end(&file, 0, &header, sizeof(header));
	for (uint32_t context = 0; context < header.count; context++) {
		struct hpc_block_record block = put_block(&file, values, &layout, context, &next);

		hpc_set(&file, header.items, context, &block);
	}
	return hpc_file_end(&file, "__ctx.db", out);
}

/* Hosts and the threads of each rank are numbered from 0, as they come. */
struct numbering {
	struct strtab hosts;
	struct map threads; /* how many so far, by host and rank */
};

static uint64_t put_identifier(struct hpc_file *file, struct numbering *numbering,
			       const struct thread *thread)
{
	int host = strtab_add(&numbering->hosts, thread->host);
	uint64_t process = map_key_of_pair(host, thread->rank), count = 0, start;
	uint32_t number = map_get(&numbering->threads, process) + 1; /* MAP_ABSENT wraps to 0 */
	struct hpc_id_record ids[HPC_ID_KINDS];

	file->out_of_memory |= host < 0 || map_put(&numbering->threads, process, number);
	ids[count++] = (struct hpc_id_record){ HPC_ID_NODE, 0, true, host, host };
	if (thread->rank != PROF_NONE)
		ids[count++] =
			(struct hpc_id_record){ HPC_ID_RANK, 0, false, thread->rank, thread->rank };
	ids[count++] = (struct hpc_id_record){ HPC_ID_THREAD, 0, false, number, number };
	start = hpc_append(file, &count, sizeof(count), 8);
	hpc_append(file, ids, count * sizeof(*ids), 8);
	return start;
}

int hpc_write_profiles(struct hpc_values *values, const struct hpc_tree *tree, FILE *out)
{
	static const struct layout layout = { offsetof(struct hpc_value, profile),
					      offsetof(struct hpc_value, context),
					      offsetof(struct hpc_value, metric), sizeof(uint32_t),
					      sizeof(uint16_t) };
	struct hpc_array_record header = { 0, values->threads.count + 1,
					   sizeof(struct hpc_profile_record), 0 };
	struct hpc_profile_record *records = calloc(header.count, sizeof(*records));
	const struct thread *threads = tree->job->profile->threads.items;
	struct numbering numbering = { 0 };
	struct hpc_file file;
	size_t next = 0;

	if (!records || add_summary(values)) {
		free(records);
		return -ENOMEM;
	}
	sort_values(values, compare_by_profile);
	hpc_file_begin(&file, "prof", 2);
	hpc_section_begin(&file, sizeof(header));
	header.items = hpc_reserve(&file, struct hpc_profile_record, header.count);
	hpc_section_end(&file, 0, &header, sizeof(header));

	records[0].is_summary = true;
	hpc_section_begin(&file, 0);
	for (uint32_t i = 1; i < header.count; i++)
		records[i].identifier =
			put_identifier(&file, &numbering, &threads[values->threads.items[i - 1]]);
	hpc_section_end(&file, 1, NULL, 0);

	for (uint32_t i = 0; i < header.count; i++) {
		records[i].block = put_block(&file, values, &layout, i, &next);
		hpc_set(&file, header.items, i, &records[i]);
	}
	free(records);
	strtab_free(&numbering.hosts);
	map_free(&numbering.threads);
	return hpc_file_end(&file, "_prof.db", out);
}
