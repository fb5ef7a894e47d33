/* SPDX-License-Identifier: MIT */
/* What the files that build a view share. */
#ifndef VIEWS_INTERNAL_H
#define VIEWS_INTERNAL_H

#include "views/view.h"

/* The keys of the two kinds of root. Files hold keys, so these and the hash are fixed. */
#define KEY_TOP_DOWN 0
#define KEY_BOTTOM_UP 1

struct cell {
	union prof_value value;
	double variance; /* from sampling */
	uint64_t count;	 /* samples if the metric is sampled, else values that were joined */
};

struct cells {
	ARRAY(struct cell) by_scope[2]; /* each by node */
};

struct view_column {
	bool wanted;
	struct formula *formula; /* NULL unless the metric is derived and its formula is good */
	struct cells cells;
	struct cell whole; /* of the threads chosen, before the filters on paths */
	bool counted;	   /* whether there is a @counter */
	bool total_known;  /* whether that is the root's value, as no filter on paths applies */
	struct counter_record counter;
};

/* view.c */

/* Starts view->nodes anew, with only a root. The old nodes are the caller's to free. */
int view_plant(struct view *view, uint64_t key);
/* Finds or adds a child. */
int view_child(struct view *view, uint32_t parent, uint32_t function, bool inlined, uint32_t *node);

/* filter.c: fills in view->kept. */
int view_select_paths(struct view *view, const struct view_filter *filter, struct prof_error *err);

/* naming.c: builds the top-down tree, and fills in view->node_of. */
int view_name_tree(struct view *view, const struct view_opts *opts);

/* values.c */

int view_choose_columns(struct view *view, const struct view_opts *opts, struct prof_error *err);
/* Sums the profile's values into the top-down tree. */
int view_fill_columns(struct view *view, const struct view_opts *opts);
/* Gives each node a cell in both scopes of every stored column. */
int view_extend_columns(struct view *view);
/* Works out the inclusive cells from the exclusive ones. */
void view_accumulate(struct view *view);
void cell_join(const struct prof_metric_desc *desc, struct cell *into, const struct cell *from);
void cells_free(struct cells *cells);

static inline bool column_is_stored(const struct view *view, uint32_t metric)
{
	return view->columns[metric].wanted && !profile_metric(view->profile, metric)->formula;
}

/* reshape.c: turns the top-down tree into the one that @opts asks for. */
int view_reshape(struct view *view, const struct view_opts *opts);

#endif /* VIEWS_INTERNAL_H */
