// SPDX-License-Identifier: MIT
/* The columns of a report. */
#include <math.h>

#include "report.h"

#define ESTIMATE_WIDTH 20
#define SPREAD_FORMAT " %9s %9s %9s %6s %9s %9s"

struct table {
	const struct report *report;
	const struct view *view;
	enum view_scope scopes[2];
	uint32_t nr_scopes;
	bool any_thin, any_interval;
};

static struct label title_of(const struct table *table, uint32_t metric, enum view_scope scope)
{
	return label_of("%s %s", metric_label(table->view->profile, metric).text,
			scope == VIEW_INCLUSIVE ? "total" : "self");
}

static int width_of(const struct table *table, uint32_t metric, enum view_scope scope)
{
	bool has_share = !isnan(view_value(table->view, PROF_ROOT, metric, VIEW_INCLUSIVE).share);

	return MAX(has_share ? SHARE_WIDTH : ESTIMATE_WIDTH,
		   (int)strlen(title_of(table, metric, scope).text));
}

static int print_cell(struct table *table, uint32_t node, uint32_t metric, enum view_scope scope)
{
	struct view_value value = view_value(table->view, node, metric, scope);

	table->any_thin |= value.thin && value.value;
	table->any_interval |= value.ci95 > 0;
	return print_value(&table->report->terminal, profile_metric(table->view->profile, metric),
			   &value, width_of(table, metric, scope));
}

static int print_spread(const struct table *table, uint32_t node)
{
	uint32_t metric = table->report->outline.metrics[0];
	const struct prof_metric_desc *desc = profile_metric(table->view->profile, metric);
	struct view_spread spread;

	if (!view_spread(table->view, node, metric, table->scopes[0], &spread))
		return printf(SPREAD_FORMAT, "-", "-", "-", "-", "-", "-");
	return printf(SPREAD_FORMAT, amount_label(desc, spread.min).text,
		      amount_label(desc, spread.mean).text, amount_label(desc, spread.max).text,
		      spread.max_rank == PROF_NONE ? "-" : label_of("%u", spread.max_rank).text,
		      amount_label(desc, spread.deviation).text,
		      spread.mean > 0 ? label_of("%.2fx", spread.max / spread.mean).text : "-");
}

/* Prints the cells of @node, or the titles for the root. Returns the columns taken. */
static int print_cells(struct table *table, uint32_t node)
{
	const struct outline_opts *opts = &table->report->outline;
	int used = 0;

	for (uint32_t i = 0; i < opts->nr_metrics * table->nr_scopes; i++) {
		uint32_t metric = opts->metrics[i / table->nr_scopes];
		enum view_scope scope = table->scopes[i % table->nr_scopes];

		if (node != PROF_ROOT)
			used += print_cell(table, node, metric, scope);
		else
			used += printf("%*s ", width_of(table, metric, scope),
				       title_of(table, metric, scope).text);
	}
	if (table->report->ranks && node != PROF_ROOT)
		used += print_spread(table, node);
	else if (table->report->ranks)
		used += printf(SPREAD_FORMAT, "min", "mean", "max", "rank", "deviation",
			       "imbalance");
	return used;
}

void report_table(const struct report *report, const struct view *view,
		  const struct outline *outline)
{
	bool inclusive = report->outline.scope == VIEW_INCLUSIVE;
	struct table table = {
		.report = report,
		.view = view,
		.scopes = { report->outline.scope, inclusive ? VIEW_EXCLUSIVE : VIEW_INCLUSIVE },
		.nr_scopes = report->both_scopes ? 2 : 1,
	};
	int width = print_cells(&table, PROF_ROOT);

	printf("  function%s\n",
	       report->outline.shape == VIEW_BOTTOM_UP ? ", then its callers" : "");
	array_for_each(row, &outline->rows) {
		if (row->node == PROF_NONE)
			print_gap(row, width);
		else
			print_function(&report->terminal, view, row->node, row->depth,
				       print_cells(&table, row->node));
	}
	if (table.any_interval || table.any_thin)
		printf("\n+- is the 95%% interval%s.\n",
		       table.any_thin ? "; ? marks what is too thin to trust" : "");
	if (outline->left_out && !report->outline.hot_path)
		printf("--all shows the smaller rows too (%zu more).\n", outline->left_out);
}
