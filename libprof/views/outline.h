/* SPDX-License-Identifier: MIT */
/* An outline: the rows of a view that are worth reading, in order. */
#ifndef VIEWS_OUTLINE_H
#define VIEWS_OUTLINE_H

#include "views/view.h"

/* With a heading, they fill a usual terminal. */
#define OUTLINE_SCREEN_ROWS 30

struct outline_opts {
	enum view_shape shape;
	enum view_scope scope;
	const uint32_t *metrics; /* a row is worth its largest share in those that add up */
	uint32_t nr_metrics;
	view_measure worth; /* replaces that, unless it is NULL */
	const void *data;
	double min_share;
	uint32_t max_rows;  /* 0 for no limit; a limit also shortens chains of single calls */
	uint32_t max_depth; /* 0 for no limit */
	bool from_main;	    /* leave out the runtime's frames above main and above threads */
	bool hot_path;	    /* only the costliest child of each row */
};

struct outline_row {
	uint32_t node; /* PROF_NONE for a gap in a chain */
	uint32_t depth;
	uint32_t skipped; /* the calls in the gap */
};

struct outline {
	ARRAY(struct outline_row) rows;
	size_t left_out; /* nodes that cost something, but too little */
};

/* Rows come in the order of view_sort(). Free them with array_free(). Returns 0 or -ENOMEM. */
int outline_build(const struct view *view, const struct outline_opts *opts, struct outline *out);

#endif /* VIEWS_OUTLINE_H */
