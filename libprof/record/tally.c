// SPDX-License-Identifier: MIT
/* Gathers slices, in memory that grows with the living threads and not with time. */
#include <errno.h>

#include "model/profile.h"
#include "record/tally_state.h"

/* Interpolating between a thread's own slices needs a few of them. */
#define ROUNDS_OF_A_SHORT_THREAD 4

int tally_new(struct tally **out)
{
	struct tally *tally = calloc(1, sizeof(*tally));

	if (!tally)
		return -ENOMEM;
	tally->covariate = NO_COLUMN;
	tally->spare_thread = PROF_NONE;
	tally->slice_ns = NS_PER_MS;
	*out = tally;
	return 0;
}

void tally_free(struct tally *tally)
{
	array_for_each(row, &tally->rows)
		array_free(&row->cells);
	array_free(&tally->rows);
	array_free(&tally->all_threads.cells);
	array_free(&tally->columns);
	map_free(&tally->column_by_metric);
	free(tally);
}

/* Finds or adds; NO_COLUMN if memory runs out. */
static uint32_t column_of(struct tally *tally, int metric)
{
	uint32_t column = map_get(&tally->column_by_metric, metric);

	if (column != NO_COLUMN)
		return column;
	column = tally->columns.count;
	if (!array_reserve(&tally->columns, column + 1) ||
	    map_put(&tally->column_by_metric, metric, column))
		return NO_COLUMN;
	tally->columns.items[tally->columns.count++] = (struct column){ .metric = metric };
	return column;
}

static struct row *row_of(struct tally *tally, uint32_t thread)
{
	return thread == TALLY_ALL_THREADS ? &tally->all_threads : &tally->rows.items[thread];
}

struct cell *tally_cell(struct tally *tally, uint32_t thread, uint32_t column)
{
	struct row *row;

	if (column == NO_COLUMN ||
	    (thread != TALLY_ALL_THREADS && !array_extend(&tally->rows, thread + 1)))
		return NULL;
	row = row_of(tally, thread);
	if (!array_extend(&row->cells, column + 1))
		return NULL;
	row->cells.items[column].used = true;
	return &row->cells.items[column];
}

int tally_describe(struct tally *tally, struct prof_profile *profile,
		   const struct event_list *events, const struct prof_record_opts *opts)
{
	bool multiplexed = events->set_count > 1;

	tally->slice_ns = event_list_slice_ns(events, opts->slice_us);
	tally->short_ns = tally->slice_ns * ROUNDS_OF_A_SHORT_THREAD * MAX(events->set_count, 1);
	array_for_each(event, &events->events) {
		uint32_t column = column_of(tally, event->metric);

		if (column == NO_COLUMN)
			return -ENOMEM;
		tally->columns.items[column].rotates =
			event_needs_counter(event) ||
			(multiplexed && event->set != EVENT_SET_ALWAYS);
		if (multiplexed && event->always_on && event->class == EVENT_COUNTER &&
		    tally->covariate == NO_COLUMN)
			tally->covariate = column;
	}
	array_for_each(formula, &events->formulas) {
		uint32_t id;

		/* Any other failure means that this CPU lacks an operand. */
		if (metrics_define(&profile->metrics, *formula, &id, NULL) == -ENOMEM)
			return -ENOMEM;
	}
	return 0;
}

/* Fills in what the covariate counted during @seen. Returns whether it really was measured then. */
static bool add_covariate(struct cell *cell, const struct cell *covariate, struct observation *seen)
{
	const struct observation *last = covariate ? &covariate->estimator.last : NULL;
	bool fresh;

	if (!last || !last->length)
		return false;
	seen->covariate =
		(uint64_t)((double)last->count * (double)seen->length / (double)last->length);
	/*
	 * Before Linux 6.2 hardware and software events keep separate times, which drift apart by
	 * microseconds at each switch. The covariate's is the one that the running times add up to.
	 */
	seen->end = cell->clock_ns = MAX(cell->clock_ns, covariate->clock_ns);
	fresh = cell->covariate_used != covariate->estimator.slices;
	cell->covariate_used = covariate->estimator.slices;
	return fresh && last->length < 2 * seen->length;
}

int tally_add_slice(struct tally *tally, uint32_t thread, const struct slice_record *slice)
{
	uint32_t column = column_of(tally, slice->metric);
	struct cell *cell = tally_cell(tally, thread, column);
	struct observation seen = { .length = slice->running_ns, .count = slice->count };

	if (!cell)
		return -ENOMEM;
	tally->columns.items[column].has_sums |= slice->flags & SLICE_SUM;
	cell->clock_ns += slice->elapsed_ns;
	seen.end = MAX(cell->clock_ns, seen.length);
	if (tally->covariate != NO_COLUMN && column != tally->covariate && seen.length &&
	    !add_covariate(cell, row_cell(row_of(tally, thread), tally->covariate), &seen))
		cell->slices_without_covariate++;
	estimator_add(&cell->estimator, &seen);
	return 0;
}

int tally_add_exact(struct tally *tally, uint32_t thread, int metric, uint64_t amount)
{
	struct cell *cell = tally_cell(tally, thread, column_of(tally, metric));

	if (!cell)
		return -ENOMEM;
	cell->folded.exact += amount;
	return 0;
}

int tally_exclude(struct tally *tally, uint32_t thread, int metric, uint64_t weight)
{
	struct cell *cell = tally_cell(tally, thread, column_of(tally, metric));

	if (!cell)
		return -ENOMEM;
	cell->folded.excluded += weight;
	return 0;
}

int tally_set_total(struct tally *tally, const struct increment *total)
{
	uint32_t column = column_of(tally, total->metric);

	if (column == NO_COLUMN)
		return -ENOMEM;
	tally->columns.items[column].has_total = true;
	tally->columns.items[column].total = *total;
	return 0;
}

void account_add_cell(struct account *sum, const struct tally *tally, const struct row *row,
		      uint32_t column)
{
	const struct cell *cell = row_cell(row, column), *other = row_cell(row, tally->covariate);
	const struct estimator *own = &cell->estimator;

	estimate_add(&sum->settled, &cell->folded.settled);
	estimator_pool_join(&sum->pool, &cell->folded.pool);
	sum->unmeasured_ns += cell->folded.unmeasured_ns;
	sum->exact += cell->folded.exact;
	sum->excluded += cell->folded.excluded;

	if (row != &tally->all_threads && tally->columns.items[column].has_sums) {
		struct estimator summed = *own;

		/* A thread's readings tell how long it was counted, but not when. */
		summed.slices = (own->running + tally->slice_ns - 1) / tally->slice_ns;
		estimator_pool_add(&sum->pool, &summed, cell->clock_ns);
	} else if (cell->clock_ns < tally->short_ns) {
		estimator_pool_add(&sum->pool, own, cell->clock_ns);
	} else if (own->slices) {
		uint64_t covariate = 0;
		struct estimate estimate;

		if (other && other != cell && cell->slices_without_covariate <= own->slices / 20)
			covariate = (uint64_t)estimator_result(&other->estimator, cell->clock_ns, 0)
					    .total;
		estimate = estimator_result(own, cell->clock_ns, covariate);
		estimate_add(&sum->settled, &estimate);
	} else {
		sum->unmeasured_ns += cell->clock_ns;
	}
}

int tally_fold_thread(struct tally *tally, struct prof_profile *profile, uint32_t from,
		      uint32_t into)
{
	size_t columns = from < tally->rows.count ? tally->rows.items[from].cells.count : 0;
	int ret;

	if (columns && !tally_cell(tally, into, columns - 1))
		return -ENOMEM;
	ret = profile_fold_thread(profile, from, into);
	if (ret || !columns)
		return ret;
	/* The weights stay raw: those of all folded threads get one scale in the end. */
	for (uint32_t column = 0; column < columns; column++) {
		const struct cell *cell = row_cell(&tally->rows.items[from], column);
		struct cell *collector = &tally->rows.items[into].cells.items[column];

		if (!cell)
			continue;
		collector->used = true;
		collector->unsampled += cell->unsampled;
		account_add_cell(&collector->folded, tally, &tally->rows.items[from], column);
	}
	array_free(&tally->rows.items[from].cells);
	return 0;
}
