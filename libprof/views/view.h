/* SPDX-License-Identifier: MIT */
/*
 * A view: a profile as a tree by function name, with exclusive and inclusive values summed over the
 * threads chosen. Inlined functions are nodes of their own. Its strings have been through
 * text_sanitize() and are never NULL. The profile must outlive it, unchanged.
 */
#ifndef VIEWS_VIEW_H
#define VIEWS_VIEW_H

#include <stdbool.h>

#include "model/formula.h"
#include "model/profile.h"

enum view_shape {
	VIEW_TOP_DOWN,
	VIEW_BOTTOM_UP, /* the root's children are all functions, and theirs are their callers */
	VIEW_FLAT,	/* the first level of that */
};

enum view_scope {
	VIEW_EXCLUSIVE,
	VIEW_INCLUSIVE,
};

/* As the user typed them; NULL keeps everything. */
struct view_filter {
	const char *threads; /* a comma list of thread ids, ranges of them and globs on names */
	const char *ranks;   /* a comma list of ranks and ranges */
	const char *modules; /* a comma list of globs: keeps what was spent in those files */
	const char *focus; /* an extended regular expression: keeps paths through such a function */
	const char *ignore; /* drops them */
};

/* All zero gives the whole top-down tree with every metric. */
struct view_opts {
	enum view_shape shape;
	struct view_filter filter;
	const uint32_t *metrics; /* those that will be asked for; NULL for all but companions */
	uint32_t nr_metrics;
	bool fold_recursion;
	bool no_inline;	  /* charge inlined code to the function that it is in */
	bool names_only;  /* functions of one name are one, whatever their modules */
	bool join_clones; /* "f.isra.0" and "f() [clone .cold]" are the functions they came from */
	bool by_line;	  /* each source line counts as a function, whose line is that one */

	/*
	 * A whole bottom-up tree can be quadratic in the profile. Callers are listed only for nodes
	 * that have at least @min_share (0 to 1) of the first metric in @scope.
	 */
	double min_share;
	enum view_scope scope;
	uint32_t max_depth; /* and only down to this level, unless it is 0 */
};

struct view_function {
	const char *name;   /* "MODULE+0xADDRESS" if the frame has no symbols */
	const char *module; /* the path of the first one seen; "" for a marker */
	const char *file;   /* "" if unknown */
	uint32_t line;	    /* where it is declared, or 0 */
	uint32_t module_id; /* in the profile; PROF_NONE for a marker */
	uint64_t key;	    /* a hash of the name and of the module's base name */
};

/* A parent's index is below its children's. Node 0 is the root, whose function is "[all]". */
struct view_node {
	uint32_t parent; /* PROF_NONE for the root, as for the two links below where they end */
	uint32_t first_child;
	uint32_t next_sibling;
	uint32_t function;
	uint64_t key;	/* a hash of the path: the same in any profile, for the same options */
	bool inlined;	/* every instance of it was */
	bool recursive; /* deeper calls of the same function were folded into it */
};

struct view {
	const struct prof_profile *profile;
	ARRAY(struct view_node) nodes;
	ARRAY(struct view_function) functions;

	bool *threads; /* by thread of the profile: whether the filter keeps it */
	/*
	 * Top-down only. By node of the profile, the view's node that takes its values: that of its
	 * innermost inlined function. PROF_NONE if it has none that the filter keeps, and no child
	 * has either; so paths that cost nothing are not in the view.
	 */
	uint32_t *node_of;
	/* By node of the profile: whether the filter keeps its own values. */
	bool *kept;

	struct view_column *columns; /* by metric */
	uint32_t nr_columns;
	struct strtab strings;
	struct map function_ids, children;
};

struct view_value {
	double value;
	double ci95;  /* half the width of the 95% interval; 0 if exact */
	double share; /* of the root's inclusive value, 0 to 1; NAN where that means nothing */
	double share_ci95;
	union prof_value exact; /* @value in the metric's own format */
	uint64_t samples;	/* behind a sampled metric */
	/*
	 * False if the event never ran, if a formula is undefined here, or if a minimum, maximum or
	 * address was never set. Show "not measured" or nothing then, never 0.
	 */
	bool measured;
	bool thin; /* too few samples or too wide an interval to trust */
};

int view_build(const struct prof_profile *profile, const struct view_opts *opts, struct view **out,
	       struct prof_error *err);
void view_free(struct view *view);

/* Derived metrics are worked out here, from the sums. */
struct view_value view_value(const struct view *view, uint32_t node, uint32_t metric,
			     enum view_scope scope);

/* What the counter saw in the threads chosen, or NULL. */
const struct counter_record *view_counter(const struct view *view, uint32_t metric);

/* Over the recordings of a merged profile; one that never reached the context counts as 0. */
struct view_spread {
	double min, mean, max, deviation;
	uint32_t max_rank; /* PROF_NONE if that recording had no rank */
};

/*
 * A merge keeps spreads for the unfiltered top-down tree with recursion folded, and for functions.
 * False if it kept none that is about the value of @node.
 */
bool view_spread(const struct view *view, uint32_t node, uint32_t metric, enum view_scope scope,
		 struct view_spread *out);

static inline const struct view_function *view_function(const struct view *view, uint32_t node)
{
	return &view->functions.items[view->nodes.items[node].function];
}

/* Relinks every node's children by falling value, then by name. Indices do not change. */
int view_sort(struct view *view, uint32_t metric, enum view_scope scope);

/* The same by any measure of a node. */
typedef double (*view_measure)(const void *data, uint32_t node);
int view_sort_by(struct view *view, view_measure measure, const void *data);

/*
 * Walks depth first with no stack: returns the node after @node, or PROF_NONE at the end, and keeps
 * *depth in step. Without @descend it passes over the children of @node.
 */
uint32_t view_next(const struct view *view, uint32_t node, bool descend, uint32_t *depth);

/* Sets a flag for each thread of the profile. Fails if the filter is malformed or keeps none. */
int view_select_threads(const struct prof_profile *profile, const struct view_filter *filter,
			bool *threads, struct prof_error *err);

#define FRAME_NAME_SIZE 280

/* The raw name of a frame's function at inlining depth @depth; @buffer holds a made-up one. */
const char *frame_name(const struct prof_profile *profile, const struct frame *frame,
		       uint32_t depth, char buffer[FRAME_NAME_SIZE]);

#endif /* VIEWS_VIEW_H */
