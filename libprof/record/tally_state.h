/* SPDX-License-Identifier: MIT */
/* What tally.c gathers and tally_apply.c puts into the profile. */
#ifndef RECORD_TALLY_STATE_H
#define RECORD_TALLY_STATE_H

#include "base/map.h"
#include "events/estimator.h"
#include "record/tally.h"

#define NO_COLUMN MAP_ABSENT

/* One metric in any number of threads. */
struct account {
	struct estimate settled;    /* the threads that have estimates of their own */
	struct estimator_pool pool; /* the short ones */
	uint64_t unmeasured_ns;	    /* long threads in which the event never ran */
	uint64_t exact, excluded;
};

/* One metric in one thread of the profile. */
struct cell {
	bool used;
	uint64_t clock_ns;
	struct estimator estimator;
	uint64_t covariate_used; /* the number of the last of its slices that was */
	uint64_t slices_without_covariate;
	struct account folded; /* other threads; and this one's exact and excluded amounts */
	double unsampled;      /* the raw weight that the tally has put under [unsampled] */
};

struct row {
	ARRAY(struct cell) cells; /* by column */
};

struct column {
	int metric;
	bool rotates;  /* or may be made to, by the kernel: a gap is a gap in the samples too */
	bool has_sums; /* its slices are of all threads together; those of single ones only detail
			  them */
	bool has_total;
	struct increment total;
};

struct tally {
	ARRAY(struct column) columns;
	struct map column_by_metric;
	ARRAY(struct row) rows; /* by thread */
	struct row all_threads;
	uint32_t covariate; /* a column, or NO_COLUMN */
	uint64_t slice_ns;
	uint64_t short_ns; /* a thread that runs for less goes into the pool */
	uint32_t
		spare_thread; /* the profile's, for what belongs to no known thread; or PROF_NONE */
};

/* NULL if nothing was ever said of it. */
static inline struct cell *row_cell(const struct row *row, uint32_t column)
{
	return column < row->cells.count && row->cells.items[column].used ?
		       &row->cells.items[column] :
		       NULL;
}

/* Finds or adds; NULL if memory runs out. Moves the rows and the cells of this row. */
struct cell *tally_cell(struct tally *tally, uint32_t thread, uint32_t column);

/* Adds what the row has of the column, which must be something, to @sum. */
void account_add_cell(struct account *sum, const struct tally *tally, const struct row *row,
		      uint32_t column);

#endif
