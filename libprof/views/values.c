// SPDX-License-Identifier: MIT
/* A view's sums and their intervals. Documentation/metrics.md derives the formulas. */
#include <math.h>

#include "base/error.h"
#include "views/internal.h"

#define ENOUGH_SAMPLES 10
/* With no sample in a context, up to three would not have been a surprise at 95%. */
#define UNSEEN_SAMPLES 3.0

static int want(struct view *view, uint32_t metric)
{
	const char *text = profile_metric(view->profile, metric)->formula;
	struct view_column *column = &view->columns[metric];
	const uint32_t *operands;
	int ret;

	column->wanted = true;
	if (!text || column->formula)
		return 0;
	ret = formula_parse(&view->profile->metrics, text, &column->formula, NULL);
	/* A stored formula whose metrics are gone is shown as not measured. */
	if (ret)
		return ret == -ENOMEM ? ret : 0;
	for (uint32_t i = formula_operands(column->formula, &operands); i--;)
		view->columns[operands[i]].wanted = true;
	return 0;
}

int view_choose_columns(struct view *view, const struct view_opts *opts, struct prof_error *err)
{
	for (uint32_t i = 0; opts->metrics && i < opts->nr_metrics; i++) {
		if (opts->metrics[i] >= view->nr_columns)
			return fail(err, -EINVAL, "there is no metric %u", opts->metrics[i]);
		if (want(view, opts->metrics[i]))
			return fail_nomem(err);
	}
	for (uint32_t metric = 0; !opts->metrics && metric < view->nr_columns; metric++)
		if (!(profile_metric(view->profile, metric)->flags & PROF_METRIC_COMPANION) &&
		    want(view, metric))
			return fail_nomem(err);
	return 0;
}

static bool is_empty(const struct cell *cell)
{
	return !cell->count && !cell->value.integer;
}

void cell_join(const struct prof_metric_desc *desc, struct cell *into, const struct cell *from)
{
	if (is_empty(from))
		return;
	if (is_empty(into))
		into->value = from->value;
	else
		into->value =
			value_apply(desc->format, metric_join_op(desc), into->value, from->value);
	into->variance += from->variance;
	into->count += from->count;
}

void cells_free(struct cells *cells)
{
	array_free(&cells->by_scope[VIEW_EXCLUSIVE]);
	array_free(&cells->by_scope[VIEW_INCLUSIVE]);
}

int view_extend_columns(struct view *view)
{
	for (uint32_t metric = 0; metric < view->nr_columns; metric++) {
		struct cells *cells = &view->columns[metric].cells;

		for (size_t scope = 0; scope < ARRAY_SIZE(cells->by_scope); scope++)
			if (column_is_stored(view, metric) &&
			    !array_extend(&cells->by_scope[scope], view->nodes.count))
				return -ENOMEM;
	}
	return 0;
}

void view_accumulate(struct view *view)
{
	for (uint32_t metric = 0; metric < view->nr_columns; metric++) {
		const struct prof_metric_desc *desc = profile_metric(view->profile, metric);
		struct cells *cells = &view->columns[metric].cells;
		struct cell *inclusive = cells->by_scope[VIEW_INCLUSIVE].items;

		for (size_t node = cells->by_scope[VIEW_INCLUSIVE].count; node--;) {
			cell_join(desc, &inclusive[node],
				  &cells->by_scope[VIEW_EXCLUSIVE].items[node]);
			if (node != PROF_ROOT)
				cell_join(desc, &inclusive[view->nodes.items[node].parent],
					  &inclusive[node]);
		}
	}
}

static struct cell cell_of(const struct prof_metric_desc *desc, const union prof_value *values)
{
	double raw, scale;

	if (!metric_companions(desc))
		return (struct cell){ .value = *values, .count = 1 };
	raw = values[PROF_COMPANION_RAW].real;
	scale = raw ? value_to_double(desc->format, *values) / raw : 1;
	return (struct cell){
		.value = *values,
		.variance = values[PROF_COMPANION_VARIANCE].real * scale * scale,
		.count = values[PROF_COMPANION_SAMPLES].integer,
	};
}

/* The record of the whole run if that is what was chosen, else the threads' own, else a part. */
static void find_counter(struct view *view, const struct view_filter *filter, uint32_t metric)
{
	const struct counter_record *run = profile_counter(view->profile, ALL_THREADS, metric);
	struct view_column *column = &view->columns[metric];
	bool all_threads = !filter->threads && !filter->ranks;
	double part;

	for (uint32_t id = 0; !(run && all_threads) && id < view->profile->threads.count; id++) {
		const struct counter_record *own = profile_counter(view->profile, id, metric);

		if (own && view->threads[id]) {
			counter_record_add(&column->counter, own);
			column->counted = true;
		}
	}
	column->total_known = (column->counted || all_threads) && !filter->modules &&
			      !filter->focus && !filter->ignore;
	if (column->counted || !run)
		return;
	column->counted = true;
	column->counter = *run;
	if (all_threads || !run->estimate)
		return;
	part = value_to_double(profile_metric(view->profile, metric)->format, column->whole.value);
	column->counter.estimate = part;
	column->counter.variance *= fabs(part / run->estimate);
}

static void fill_column(struct view *view, uint32_t metric)
{
	const struct prof_metric_desc *desc = profile_metric(view->profile, metric);
	struct view_column *column = &view->columns[metric];
	struct cell *exclusive = column->cells.by_scope[VIEW_EXCLUSIVE].items;

	for (uint32_t thread = 0; thread < view->profile->threads.count; thread++) {
		struct set_cursor at = profile_sets(view->profile, thread, metric);

		while (view->threads[thread] && set_next(&at)) {
			struct cell cell = cell_of(desc, at.values);

			cell_join(desc, &column->whole, &cell);
			if (view->kept[at.node])
				cell_join(desc, &exclusive[view->node_of[at.node]], &cell);
		}
	}
}

int view_fill_columns(struct view *view, const struct view_opts *opts)
{
	if (view_extend_columns(view))
		return -ENOMEM;
	for (uint32_t metric = 0; metric < view->nr_columns; metric++) {
		if (!column_is_stored(view, metric))
			continue;
		fill_column(view, metric);
		find_counter(view, &opts->filter, metric);
	}
	view_accumulate(view);
	return 0;
}

/* The variance of a part whose whole is known: errors of the part and of the rest offset. */
static double variance_in_whole(double share, double own, double whole)
{
	return (1 - share) * (1 - share) * own + share * share * fmax(whole - own, 0);
}

static double half_width(double variance)
{
	return variance > 0 ? SIGMAS_95 * sqrt(variance) : 0;
}

/* A metric that was counted, but charged to no context, is known at the root alone. */
static struct view_value counted_value(const struct prof_metric_desc *desc,
				       const struct view_column *column, bool is_total)
{
	if (!is_total || !column->total_known || !column->counter.measured)
		return (struct view_value){ .share = NAN };
	return (struct view_value){
		.value = column->counter.estimate,
		.ci95 = half_width(column->counter.variance),
		.share = NAN,
		.exact = value_from_double(desc->format, column->counter.estimate),
		.measured = true,
	};
}

static void add_intervals(const struct prof_metric_desc *desc, const struct view_column *column,
			  const struct cell *cell, struct view_value *out)
{
	const struct cell *root = &column->cells.by_scope[VIEW_INCLUSIVE].items[PROF_ROOT];
	double whole = value_to_double(desc->format, column->whole.value);
	double total = value_to_double(desc->format, root->value);
	bool anchored = column->counted && column->counter.measured && whole;
	/* Slices are independent, so a context takes its part of the counter's variance. */
	double rotation = anchored ? column->counter.variance * fabs(out->value / whole) : 0;
	double own = cell->variance, sampling;

	if (is_empty(cell) && column->whole.count)
		own = column->whole.variance / (double)column->whole.count *
		      (UNSEEN_SAMPLES / SIGMAS_95) * (UNSEEN_SAMPLES / SIGMAS_95);
	sampling = own;
	if (anchored)
		sampling = variance_in_whole(out->value / whole, own, column->whole.variance);
	out->ci95 = half_width(rotation + sampling);
	/* A counted total does not rest on its samples, however few they are. */
	out->thin = own > 0 && cell->count < ENOUGH_SAMPLES &&
		    !(anchored && column->total_known && cell == root);
	if (!total || desc->flags & PROF_METRIC_NO_PERCENT)
		return;
	out->share = out->value / total;
	out->share_ci95 = half_width(variance_in_whole(out->share, own, root->variance) +
				     rotation * fabs(1 - out->share)) /
			  fabs(total);
}

static struct view_value stored_value(const struct view *view, uint32_t node, uint32_t metric,
				      enum view_scope scope)
{
	const struct prof_metric_desc *desc = profile_metric(view->profile, metric);
	const struct view_column *column = &view->columns[metric];
	const struct cell *cell = &column->cells.by_scope[scope].items[node];
	struct view_value out = {
		.value = value_to_double(desc->format, cell->value),
		.share = NAN,
		.exact = cell->value,
		.samples = metric_companions(desc) ? cell->count : 0,
		.measured = metric_adds_up(desc) || !is_empty(cell),
	};

	if (column->counted && is_empty(&column->whole) &&
	    (!column->counter.measured || column->counter.estimate))
		return counted_value(desc, column, node == PROF_ROOT && scope == VIEW_INCLUSIVE);
	if (metric_adds_up(desc))
		add_intervals(desc, column, cell, &out);
	return out;
}

static struct view_value derived_value(const struct view *view, uint32_t node,
				       const struct formula *formula, enum view_scope scope)
{
	struct quantity operands[FORMULA_MAX_OPERANDS], result;
	const uint32_t *metrics;
	bool thin = false;

	for (uint32_t i = formula_operands(formula, &metrics); i--;) {
		struct view_value operand = stored_value(view, node, metrics[i], scope);
		double sigma = operand.ci95 / SIGMAS_95;

		operands[i] = (struct quantity){ operand.value, sigma * sigma, operand.measured };
		thin |= operand.thin;
	}
	result = formula_evaluate(formula, operands);
	return (struct view_value){
		.value = result.value,
		.ci95 = half_width(result.variance),
		.share = NAN,
		.exact.real = result.value,
		.measured = result.known,
		.thin = thin,
	};
}

struct view_value view_value(const struct view *view, uint32_t node, uint32_t metric,
			     enum view_scope scope)
{
	struct view_value out = { .measured = false };

	if (metric < view->nr_columns && column_is_stored(view, metric))
		out = stored_value(view, node, metric, scope);
	else if (metric < view->nr_columns && view->columns[metric].formula)
		out = derived_value(view, node, view->columns[metric].formula, scope);
	if (!out.measured || !isfinite(out.value) || !isfinite(out.ci95))
		return (struct view_value){ .share = NAN };
	out.thin |= out.ci95 > fabs(out.value) / 2;
	return out;
}

const struct counter_record *view_counter(const struct view *view, uint32_t metric)
{
	if (metric >= view->nr_columns || !view->columns[metric].counted)
		return NULL;
	return &view->columns[metric].counter;
}

bool view_spread(const struct view *view, uint32_t node, uint32_t metric, enum view_scope scope,
		 struct view_spread *out)
{
	const struct spread_row *row =
		profile_spread(view->profile, metric, view->nodes.items[node].key);
	double value = view_value(view, node, metric, scope).value, count = view->profile->merged;
	const struct spread *spread;

	if (!row || !count)
		return false;
	spread = scope == VIEW_INCLUSIVE ? &row->inclusive : &row->exclusive;
	/* Other options, or ranks that named a function differently, give a key another meaning. */
	if (!spread->ranks || !(fabs(spread->sum - value) <= 1e-9 * fabs(value)))
		return false;
	*out = (struct view_spread){
		.min = spread->min,
		.mean = spread->sum / count,
		.max = spread->max,
		.max_rank = spread->max_rank,
	};
	out->deviation = sqrt(fmax(spread->squares / count - out->mean * out->mean, 0));
	if (spread->ranks < count) {
		out->min = fmin(out->min, 0);
		out->max = fmax(out->max, 0);
		out->max_rank = out->max ? out->max_rank : PROF_NONE;
	}
	if (out->min == out->max)
		out->deviation = 0; /* not the rounding error of the squares */
	return true;
}
