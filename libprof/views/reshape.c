// SPDX-License-Identifier: MIT
/* Folded, bottom-up and flat trees, each made from the plain top-down one. */
#include <errno.h>
#include <math.h>

#include "views/internal.h"

/* The top-down tree, while the view is refilled from it. */
struct source {
	struct view_node *nodes;
	size_t count;
	struct cells *cells; /* by metric */
};

/* Moves one node's cells of one scope to @node of the view. */
static void carry(struct view *view, uint32_t node, const struct source *source, uint32_t from,
		  enum view_scope scope)
{
	for (uint32_t metric = 0; metric < view->nr_columns; metric++)
		if (source->cells[metric].by_scope[scope].count)
			cell_join(profile_metric(view->profile, metric),
				  &view->columns[metric].cells.by_scope[scope].items[node],
				  &source->cells[metric].by_scope[scope].items[from]);
}

/* Depth first, with no stack: each node is met once on the way down and once on the way up. */
struct walk {
	uint32_t node;
	bool leaving;
};

static bool walk_step(const struct source *source, struct walk *walk)
{
	const struct view_node *node = &source->nodes[walk->node];

	if (!walk->leaving && node->first_child != PROF_NONE)
		walk->node = node->first_child;
	else if (!walk->leaving)
		walk->leaving = true;
	else if (node->next_sibling != PROF_NONE)
		*walk = (struct walk){ node->next_sibling, false };
	else
		walk->node = node->parent;
	return walk->node != PROF_ROOT;
}

/*
 * A path folds where a function calls itself, or where it repeats a call, from the same caller to
 * the same callee, that is already on it. A function that merely occurs twice, as a dispatcher
 * does, folds nothing.
 */
struct folder {
	uint32_t *path;	   /* the view's nodes from the root down, as folded so far */
	struct map depths; /* by (caller, callee): where on @path that call last was */
	struct fold_step {
		uint32_t node, depth;	      /* where a node of the source went */
		uint32_t old_node, old_depth; /* what it overwrote in @path and in @depths */
		bool pushed;
	} * steps;
};

static uint64_t call_of(const struct view *view, uint32_t node)
{
	const struct view_node *nodes = view->nodes.items;

	return map_key_of_pair(nodes[nodes[node].parent].function, nodes[node].function);
}

static int fold_enter(struct view *view, struct folder *folder, const struct source *source,
		      uint32_t id)
{
	const struct view_node *from = &source->nodes[id];
	struct fold_step *step = &folder->steps[id], *above = &folder->steps[from->parent];
	uint32_t caller = view->nodes.items[above->node].function;
	uint64_t call = map_key_of_pair(caller, from->function);
	uint32_t depth = caller == from->function ? above->depth : map_get(&folder->depths, call);
	int ret;

	if (caller == from->function ||
	    (depth <= above->depth && call_of(view, folder->path[depth]) == call)) {
		*step = (struct fold_step){ .node = folder->path[depth], .depth = depth };
		view->nodes.items[step->node].recursive = true;
		return 0;
	}
	*step = (struct fold_step){
		.depth = above->depth + 1,
		.old_node = folder->path[above->depth + 1],
		.old_depth = depth,
		.pushed = true,
	};
	ret = view_child(view, above->node, from->function, from->inlined, &step->node);
	folder->path[step->depth] = step->node;
	return ret ?: map_put(&folder->depths, call, step->depth);
}

static int fold_leave(const struct view *view, struct folder *folder, uint32_t id)
{
	const struct fold_step *step = &folder->steps[id];

	if (!step->pushed)
		return 0;
	folder->path[step->depth] = step->old_node;
	if (step->old_depth == MAP_ABSENT)
		return 0;
	return map_put(&folder->depths, call_of(view, step->node), step->old_depth);
}

static int fold(struct view *view, const struct source *source)
{
	struct folder folder = {
		.path = calloc(source->count + 1, sizeof(*folder.path)),
		.steps = calloc(source->count, sizeof(*folder.steps)),
	};
	struct walk walk = { PROF_ROOT, false };
	int ret = folder.path && folder.steps ? 0 : -ENOMEM;

	while (!ret && walk_step(source, &walk)) {
		if (walk.leaving)
			ret = fold_leave(view, &folder, walk.node);
		else
			ret = fold_enter(view, &folder, source, walk.node);
	}
	if (!ret)
		ret = view_extend_columns(view);
	if (!ret) {
		for (uint32_t id = 0; id < source->count; id++)
			carry(view, folder.steps[id].node, source, id, VIEW_EXCLUSIVE);
		view_accumulate(view);
		for (size_t id = 0; id < view->profile->nodes.count; id++)
			if (view->node_of[id] != PROF_NONE)
				view->node_of[id] = folder.steps[view->node_of[id]].node;
	}
	map_free(&folder.depths);
	free(folder.steps);
	free(folder.path);
	return ret;
}

/*
 * Every node of the source climbs toward its root, one step for each level of the view, and gives
 * its values to each of the view's nodes that it passes through.
 */
struct climber {
	uint32_t outermost; /* the first node on its path that has its function */
	uint32_t at;	    /* how far it has come */
	uint32_t next;	    /* waiting at the same node of the view; PROF_ROOT ends the list */
};

struct landing {
	uint32_t first; /* climber */
	uint32_t depth;
};

struct inverter {
	struct view *view;
	const struct view_opts *opts;
	const struct source *source;
	struct climber *climbers;	/* by node of the source */
	ARRAY(struct landing) landings; /* by node of the view */
};

static int find_outermost(struct inverter *inverter)
{
	uint32_t *open = calloc(inverter->view->functions.count, sizeof(*open));
	struct walk walk = { PROF_ROOT, false };

	if (!open)
		return -ENOMEM;
	while (walk_step(inverter->source, &walk)) {
		uint32_t *first = &open[inverter->source->nodes[walk.node].function];

		if (!walk.leaving) {
			*first = *first ?: walk.node;
			inverter->climbers[walk.node].outermost = *first;
		} else if (*first == walk.node) {
			*first = PROF_ROOT;
		}
	}
	free(open);
	return 0;
}

/* Takes climber @id to @at in the source, and to the matching child of @parent in the view. */
static int climb(struct inverter *inverter, uint32_t id, uint32_t at, uint32_t parent)
{
	const struct view_node *from = &inverter->source->nodes[at];
	struct climber *climber = &inverter->climbers[id];
	struct view *view = inverter->view;
	struct landing *landing;
	uint32_t node;
	int ret;

	ret = view_child(view, parent, from->function, from->inlined, &node);
	if (ret)
		return ret;
	if (node >= inverter->landings.count &&
	    (view_extend_columns(view) || !array_extend(&inverter->landings, view->nodes.count)))
		return -ENOMEM;
	carry(view, node, inverter->source, id, VIEW_EXCLUSIVE);
	/* A recursive call's cost is already part of the outermost one's. */
	if (climber->outermost == id)
		carry(view, node, inverter->source, id, VIEW_INCLUSIVE);
	climber->at = inverter->opts->fold_recursion ? inverter->climbers[at].outermost : at;
	view->nodes.items[node].recursive |= climber->at != at;

	landing = &inverter->landings.items[node];
	landing->depth = inverter->landings.items[parent].depth + 1;
	climber->next = landing->first;
	landing->first = id;
	return 0;
}

static bool wants_callers(const struct inverter *inverter, uint32_t node)
{
	const struct view_opts *opts = inverter->opts;
	const struct view *view = inverter->view;
	uint32_t metric;

	if (opts->shape == VIEW_FLAT || inverter->landings.items[node].depth == opts->max_depth)
		return false;
	if (!opts->min_share)
		return true;
	metric = opts->nr_metrics ? opts->metrics[0] : metrics_first(&view->profile->metrics);
	/* Written so that a metric with no shares prunes nothing. */
	return !(fabs(view_value(view, node, metric, opts->scope).share) < opts->min_share);
}

static int list_callers(struct inverter *inverter, uint32_t node)
{
	uint32_t next = inverter->landings.items[node].first;
	int ret = 0;

	while (!ret && next != PROF_ROOT) {
		uint32_t id = next;
		uint32_t caller = inverter->source->nodes[inverter->climbers[id].at].parent;

		next = inverter->climbers[id].next;
		if (caller != PROF_ROOT)
			ret = climb(inverter, id, caller, node);
	}
	return ret;
}

static int invert(struct view *view, const struct source *source, const struct view_opts *opts)
{
	struct inverter inverter = { .view = view, .opts = opts, .source = source };
	int ret = -ENOMEM;

	inverter.climbers = calloc(source->count, sizeof(*inverter.climbers));
	if (inverter.climbers && array_extend(&inverter.landings, 1))
		ret = find_outermost(&inverter) ?: view_extend_columns(view);
	if (!ret) {
		carry(view, PROF_ROOT, source, PROF_ROOT, VIEW_EXCLUSIVE);
		carry(view, PROF_ROOT, source, PROF_ROOT, VIEW_INCLUSIVE);
	}
	for (uint32_t id = 1; !ret && id < source->count; id++)
		ret = climb(&inverter, id, id, PROF_ROOT);
	for (uint32_t node = 1; !ret && node < view->nodes.count; node++)
		if (wants_callers(&inverter, node))
			ret = list_callers(&inverter, node);
	array_free(&inverter.landings);
	free(inverter.climbers);
	free(view->node_of);
	view->node_of = NULL;
	return ret;
}

int view_reshape(struct view *view, const struct view_opts *opts)
{
	struct source source = { view->nodes.items, view->nodes.count, NULL };
	int ret;

	if (opts->shape == VIEW_TOP_DOWN && !opts->fold_recursion)
		return 0;
	source.cells = calloc(view->nr_columns + 1, sizeof(*source.cells));
	if (!source.cells)
		return -ENOMEM;
	for (uint32_t metric = 0; metric < view->nr_columns; metric++) {
		source.cells[metric] = view->columns[metric].cells;
		view->columns[metric].cells = (struct cells){ 0 };
	}
	if (opts->shape == VIEW_TOP_DOWN)
		ret = view_plant(view, KEY_TOP_DOWN) ?: fold(view, &source);
	else
		ret = view_plant(view, KEY_BOTTOM_UP) ?: invert(view, &source, opts);
	for (uint32_t metric = 0; metric < view->nr_columns; metric++)
		cells_free(&source.cells[metric]);
	free(source.cells);
	free(source.nodes);
	return ret;
}
