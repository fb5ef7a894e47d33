// SPDX-License-Identifier: MIT
#include "views/outline.h"

#include <errno.h>
#include <math.h>

/* No C runtime calls main from deeper than this. */
#define STARTUP_DEPTH 6
/* A call that passes on all but this share of the total adds nothing to the picture. */
#define PASSING_SHARE 0.01
#define LEAST_GAP 2

struct candidate {
	double weight;
	uint32_t node;
};

struct outliner {
	const struct view *view;
	const struct outline_opts *opts;
	struct outline *out;
	struct entry {
		double weight;
		uint32_t place; /* among the candidates, or PROF_NONE */
		uint32_t depth; /* of its children's rows */
		bool startup;
	} * entries;
	ARRAY(struct candidate) candidates; /* by falling weight */
	size_t admitted;		    /* how many of them may have a row */
};

/* Without a metric that adds up there are no shares, and every value counts alike. */
static double weigh(const struct outliner *outliner, uint32_t node, enum view_scope scope)
{
	const struct view *view = outliner->view;
	bool any_sum = false, any_value = false;
	double weight = 0;

	for (uint32_t i = 0; i < outliner->opts->nr_metrics; i++) {
		uint32_t metric = outliner->opts->metrics[i];
		struct view_value own = view_value(view, node, metric, scope);

		any_value |= own.measured;
		if (!metric_adds_up(profile_metric(view->profile, metric)))
			continue;
		any_sum = true;
		if (own.value && isnan(own.share))
			own.share = own.value /
				    view_value(view, PROF_ROOT, metric, VIEW_INCLUSIVE).value;
		if (own.value)
			weight = fmax(weight, fmin(fabs(own.share), 1));
	}
	return any_sum ? weight : any_value;
}

static bool is_runtime(const char *name)
{
	return !strncmp(name, "__libc_start_", strlen("__libc_start_")) ||
	       !strcmp(name, "start_thread");
}

static void find_startup(struct outliner *outliner)
{
	const struct view *view = outliner->view;
	uint32_t depth = 0;

	for (uint32_t node = PROF_ROOT; node != PROF_NONE;) {
		const struct view_function *function = view_function(view, node);
		bool is_main = !strcmp(function->name, "main");
		bool is_marker = node != PROF_ROOT && function->module_id == PROF_NONE;

		if (is_main || is_runtime(function->name))
			for (uint32_t up = is_main ? view->nodes.items[node].parent : node;
			     up != PROF_ROOT; up = view->nodes.items[up].parent)
				outliner->entries[up].startup =
					weigh(outliner, up, VIEW_EXCLUSIVE) < PASSING_SHARE;
		node = view_next(view, node, !is_main && !is_marker && depth < STARTUP_DEPTH,
				 &depth);
	}
}

static int by_falling_weight(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	if (a->weight != b->weight)
		return a->weight > b->weight ? -1 : 1;
	return a->node < b->node ? -1 : 1;
}

static int find_candidates(struct outliner *outliner)
{
	const struct view *view = outliner->view;
	const struct outline_opts *opts = outliner->opts;
	struct entry *entries = outliner->entries;

	/* A parent weighs at least what its children do, so the heaviest nodes form a tree. */
	for (uint32_t node = view->nodes.count - 1; node != PROF_ROOT; node--) {
		struct entry *entry = &entries[node];
		struct entry *above = &entries[view->nodes.items[node].parent];

		if (opts->worth)
			entry->weight = fmax(entry->weight, opts->worth(opts->data, node));
		else
			entry->weight = fmax(entry->weight, weigh(outliner, node, opts->scope));
		above->weight = fmax(above->weight, entry->weight);
		entry->place = PROF_NONE;
		if (!entry->weight)
			continue;
		outliner->out->left_out++;
		if (entry->weight >= opts->min_share &&
		    !array_append(&outliner->candidates,
				  ((struct candidate){ entry->weight, node })))
			return -ENOMEM;
	}
	if (outliner->candidates.count)
		qsort(outliner->candidates.items, outliner->candidates.count,
		      sizeof(struct candidate), by_falling_weight);
	for (uint32_t place = 0; place < outliner->candidates.count; place++)
		entries[outliner->candidates.items[place].node].place = place;
	return 0;
}

/* The first of @node and its later siblings that may have a row. */
static uint32_t next_admitted(const struct outliner *outliner, uint32_t node)
{
	while (node != PROF_NONE && outliner->entries[node].place >= outliner->admitted)
		node = outliner->view->nodes.items[node].next_sibling;
	return node;
}

static uint32_t first_admitted(const struct outliner *outliner, uint32_t parent)
{
	const char *name = view_function(outliner->view, parent)->name;

	if (outliner->opts->from_main && outliner->opts->shape == VIEW_BOTTOM_UP &&
	    (!strcmp(name, "main") || is_runtime(name)))
		return PROF_NONE;
	return next_admitted(outliner, outliner->view->nodes.items[parent].first_child);
}

/* The one child to which @node passes on its cost, if it does. */
static uint32_t heir_of(const struct outliner *outliner, uint32_t node)
{
	uint32_t child = first_admitted(outliner, node);

	if (node == PROF_ROOT || child == PROF_NONE || outliner->entries[node].startup ||
	    next_admitted(outliner, outliner->view->nodes.items[child].next_sibling) != PROF_NONE ||
	    outliner->entries[child].weight < outliner->entries[node].weight - PASSING_SHARE)
		return PROF_NONE;
	return child;
}

/* Lists @node, and returns the node to go on from: the same, or the end of a gap below it. */
static uint32_t list_node(struct outliner *outliner, uint32_t node)
{
	uint32_t parent = outliner->view->nodes.items[node].parent, end = node, skipped = 0;
	uint32_t depth = outliner->entries[parent].depth;
	struct outline *out = outliner->out;

	outliner->entries[node].depth = depth + !outliner->entries[node].startup;
	if (outliner->entries[node].startup)
		return node;
	out->rows.items[out->rows.count++] = (struct outline_row){ node, depth, 0 };
	if (!outliner->opts->max_rows || outliner->opts->max_depth)
		return node;
	/* heir_of() walks the siblings from the first: ask it once for them all. */
	if (next_admitted(outliner, outliner->view->nodes.items[node].next_sibling) != PROF_NONE ||
	    heir_of(outliner, parent) != node)
		return node;
	for (uint32_t at = heir_of(outliner, node); at != PROF_NONE; skipped++) {
		uint32_t below = heir_of(outliner, at);

		if (below == PROF_NONE)
			break;
		end = at;
		at = below;
	}
	if (skipped < LEAST_GAP)
		return node;
	out->rows.items[out->rows.count++] = (struct outline_row){ PROF_NONE, depth + 1, skipped };
	outliner->entries[end].depth = depth + 1;
	return end;
}

static void list_rows(struct outliner *outliner, size_t admitted)
{
	const struct view_node *nodes = outliner->view->nodes.items;
	const struct outline_opts *opts = outliner->opts;
	uint32_t node = PROF_ROOT;

	outliner->admitted = admitted;
	outliner->out->rows.count = 0;
	for (;;) {
		uint32_t next = PROF_NONE;

		if (!opts->max_depth || outliner->entries[node].depth < opts->max_depth)
			next = first_admitted(outliner, node);
		for (; next == PROF_NONE; node = nodes[node].parent) {
			if (node == PROF_ROOT || opts->hot_path)
				return;
			next = next_admitted(outliner, nodes[node].next_sibling);
		}
		node = list_node(outliner, next);
	}
}

/* Admits as many candidates as have room. */
static void fit_rows(struct outliner *outliner)
{
	size_t fits = 0, most = outliner->candidates.count;

	while (outliner->opts->max_rows && fits < most) {
		size_t middle = most - (most - fits) / 2;

		list_rows(outliner, middle);
		if (outliner->out->rows.count <= outliner->opts->max_rows)
			fits = middle;
		else
			most = middle - 1;
	}
	list_rows(outliner, most);
	outliner->out->left_out -= most;
}

int outline_build(const struct view *view, const struct outline_opts *opts, struct outline *out)
{
	struct outliner outliner = { .view = view, .opts = opts, .out = out };
	int ret = -ENOMEM;

	*out = (struct outline){ 0 };
	outliner.entries = calloc(view->nodes.count, sizeof(*outliner.entries));
	if (outliner.entries && !find_candidates(&outliner) &&
	    array_reserve(&out->rows, outliner.candidates.count + 1)) {
		if (opts->from_main && opts->shape == VIEW_TOP_DOWN)
			find_startup(&outliner);
		fit_rows(&outliner);
		ret = 0;
	}
	array_free(&outliner.candidates);
	free(outliner.entries);
	return ret;
}
