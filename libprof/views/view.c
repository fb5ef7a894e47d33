// SPDX-License-Identifier: MIT
#include "views/view.h"

#include <math.h>

#include "base/error.h"
#include "views/internal.h"

int view_plant(struct view *view, uint64_t key)
{
	const struct view_node root = {
		.parent = PROF_NONE,
		.first_child = PROF_NONE,
		.next_sibling = PROF_NONE,
		.key = key,
	};

	memset(&view->nodes, 0, sizeof(view->nodes));
	map_free(&view->children);
	return array_append(&view->nodes, root) ? 0 : -ENOMEM;
}

int view_child(struct view *view, uint32_t parent, uint32_t function, bool inlined, uint32_t *node)
{
	uint64_t pair = map_key_of_pair(parent, function), seed;
	struct view_node *above;

	*node = map_get(&view->children, pair);
	if (*node != MAP_ABSENT) {
		view->nodes.items[*node].inlined &= inlined;
		return 0;
	}
	if (view->nodes.count == PROFILE_MAX_ITEMS)
		return -E2BIG;
	if (!array_reserve(&view->nodes, view->nodes.count + 1) ||
	    map_put(&view->children, pair, view->nodes.count))
		return -ENOMEM;
	*node = view->nodes.count++;
	above = &view->nodes.items[parent];
	seed = above->key ^ view->functions.items[function].key;
	view->nodes.items[*node] = (struct view_node){
		.parent = parent,
		.first_child = PROF_NONE,
		.next_sibling = above->first_child,
		.function = function,
		.key = random_next(&seed),
		.inlined = inlined,
	};
	above->first_child = *node;
	return 0;
}

static int build(struct view *view, const struct view_opts *opts, struct prof_error *err)
{
	const struct prof_profile *profile = view->profile;
	int ret;

	view->threads = calloc(profile->threads.count + 1, sizeof(*view->threads));
	view->kept = calloc(profile->nodes.count, sizeof(*view->kept));
	view->node_of = calloc(profile->nodes.count, sizeof(*view->node_of));
	view->columns = calloc(profile->metrics.list.count + 1, sizeof(*view->columns));
	if (!view->threads || !view->kept || !view->node_of || !view->columns)
		return fail_nomem(err);
	view->nr_columns = profile->metrics.list.count;

	ret = view_select_threads(profile, &opts->filter, view->threads, err);
	ret = ret ?: view_select_paths(view, &opts->filter, err);
	ret = ret ?: view_choose_columns(view, opts, err);
	if (ret)
		return ret;
	ret = view_name_tree(view, opts);
	ret = ret ?: view_fill_columns(view, opts);
	ret = ret ?: view_reshape(view, opts);
	map_free(&view->children);
	if (ret == -E2BIG)
		return fail(err, ret, "the view would have more than %u rows", PROFILE_MAX_ITEMS);
	return ret ? fail_nomem(err) : 0;
}

int view_build(const struct prof_profile *profile, const struct view_opts *opts, struct view **out,
	       struct prof_error *err)
{
	static const struct view_opts defaults;
	struct view *view = calloc(1, sizeof(*view));
	int ret;

	*out = NULL;
	if (!view)
		return fail_nomem(err);
	view->profile = profile;
	ret = build(view, opts ?: &defaults, err);
	if (ret)
		view_free(view);
	else
		*out = view;
	return ret;
}

void view_free(struct view *view)
{
	if (!view)
		return;
	for (uint32_t metric = 0; metric < view->nr_columns; metric++) {
		formula_free(view->columns[metric].formula);
		cells_free(&view->columns[metric].cells);
	}
	array_free(&view->nodes);
	array_free(&view->functions);
	strtab_free(&view->strings);
	map_free(&view->function_ids);
	map_free(&view->children);
	free(view->columns);
	free(view->node_of);
	free(view->kept);
	free(view->threads);
	free(view);
}

struct sibling {
	double value;
	const struct view_function *function;
	uint32_t node;
};

static int by_falling_value(const void *left, const void *right)
{
	const struct sibling *a = left, *b = right;
	int order;

	if (a->value != b->value)
		return a->value > b->value ? -1 : 1;
	order = strcmp(a->function->name, b->function->name);
	return order ?: strcmp(a->function->module, b->function->module);
}

int view_sort_by(struct view *view, view_measure measure, const void *data)
{
	struct sibling *siblings = calloc(view->nodes.count, sizeof(*siblings));
	struct view_node *nodes = view->nodes.items;

	if (!siblings)
		return -ENOMEM;
	array_for_each(parent, &view->nodes) {
		uint32_t *link = &parent->first_child;
		size_t count = 0;

		if (*link == PROF_NONE || nodes[*link].next_sibling == PROF_NONE)
			continue;
		for (uint32_t node = *link; node != PROF_NONE; node = nodes[node].next_sibling) {
			siblings[count++] = (struct sibling){
				.value = measure(data, node),
				.function = view_function(view, node),
				.node = node,
			};
		}
		qsort(siblings, count, sizeof(*siblings), by_falling_value);
		for (size_t i = 0; i < count; i++) {
			*link = siblings[i].node;
			link = &nodes[*link].next_sibling;
		}
		*link = PROF_NONE;
	}
	free(siblings);
	return 0;
}

struct sort_key {
	const struct view *view;
	uint32_t metric;
	enum view_scope scope;
};

static double size_of_value(const void *data, uint32_t node)
{
	const struct sort_key *key = data;
	struct view_value value = view_value(key->view, node, key->metric, key->scope);

	return value.measured ? fabs(value.value) : -1;
}

int view_sort(struct view *view, uint32_t metric, enum view_scope scope)
{
	return view_sort_by(view, size_of_value, &(struct sort_key){ view, metric, scope });
}

uint32_t view_next(const struct view *view, uint32_t node, bool descend, uint32_t *depth)
{
	const struct view_node *nodes = view->nodes.items;

	if (descend && nodes[node].first_child != PROF_NONE) {
		++*depth;
		return nodes[node].first_child;
	}
	while (nodes[node].next_sibling == PROF_NONE && nodes[node].parent != PROF_NONE) {
		node = nodes[node].parent;
		--*depth;
	}
	return nodes[node].next_sibling;
}
