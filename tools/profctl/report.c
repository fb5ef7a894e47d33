// SPDX-License-Identifier: MIT
#include "report.h"

#include "base/error.h"
#include "cli.h"
#include "commands.h"
#include "model/zero.h"
#include "selection.h"
#include "views/text.h"

#define DEFAULT_METRICS 3
#define TREE_MIN_SHARE 0.005

enum {
	OPT_SCOPE = 256,
	OPT_MIN_PERCENT,
	OPT_DEPTH,
	OPT_HOT_PATH,
	OPT_NO_FOLD,
};

static const char help[] =
	"Usage: profctl report [OPTION]... [FILE]\n"
	"Shows where a profile (" DEFAULT_PROFILE " by default) spends its metrics.\n"
	"\n"
	"Options:\n"
	"  -v, --view VIEW       top-down (default), bottom-up, flat, or modules, which dumps\n"
	"                        the samples by load module and address\n"
	"  -m, --metric LIST     these metrics side by side, sorted by the first; may be\n"
	"                        repeated. 'all' is every one; NAME=FORMULA derives a new one\n"
	"      --scope SCOPE     total, self or both; inclusive is total, and exclusive is self\n"
	"      --hot-path        follow only the costliest call at each level\n"
	"  -n, --rows N          fit into N rows (default: 30)\n"
	"      --min-percent P   show every row with at least P percent\n"
	"      --depth N         show N levels\n"
	"  -a, --all             show every row, from the entry points on\n"
	"      --no-fold         show each level of a recursion\n" SELECTION_HELP TERMINAL_HELP
	"  -h, --help            show this help\n";

static const struct option options[] = {
	{ "view", required_argument, NULL, 'v' },
	{ "metric", required_argument, NULL, 'm' },
	{ "scope", required_argument, NULL, OPT_SCOPE },
	{ "hot-path", no_argument, NULL, OPT_HOT_PATH },
	{ "rows", required_argument, NULL, 'n' },
	{ "min-percent", required_argument, NULL, OPT_MIN_PERCENT },
	{ "depth", required_argument, NULL, OPT_DEPTH },
	{ "all", no_argument, NULL, 'a' },
	{ "no-fold", no_argument, NULL, OPT_NO_FOLD },
	SELECTION_OPTIONS,
	TERMINAL_OPTIONS,
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

enum {
	VIEW_MODULES = VIEW_FLAT + 1
};
enum {
	SCOPE_BOTH = VIEW_INCLUSIVE + 1,
	SCOPE_SELF,
	SCOPE_TOTAL,
};

static const char *const views[] = { "top-down", "bottom-up", "flat", "modules", NULL };
static const char *const scopes[] = { "exclusive", "inclusive", "both", "self", "total", NULL };

/* The options as given; -1 or 0 where they were not. */
struct request {
	struct report report;
	ARRAY(const char *) metric_lists;
	int view, scope;
	uint64_t rows, depth;
	double min_percent;
	bool all;

	ARRAY(uint32_t) metrics;
	uint32_t metrics_left_out;
};

static bool take_option(struct request *request, int option, const char *argument)
{
	switch (option) {
	case 'v':
		return cli_choice("--view", argument, views, &request->view);
	case 'm':
		if (array_append(&request->metric_lists, argument))
			return true;
		cli_say("out of memory");
		return false;
	case OPT_SCOPE:
		if (!cli_choice("--scope", argument, scopes, &request->scope))
			return false;
		if (request->scope >= SCOPE_SELF)
			request->scope =
				request->scope == SCOPE_SELF ? VIEW_EXCLUSIVE : VIEW_INCLUSIVE;
		return true;
	case 'n':
		return cli_integer("--rows", argument, 1, UINT32_MAX, &request->rows);
	case OPT_DEPTH:
		return cli_integer("--depth", argument, 1, UINT32_MAX, &request->depth);
	case OPT_MIN_PERCENT:
		return percent_option("--min-percent", argument, 100, &request->min_percent);
	case OPT_HOT_PATH:
		request->report.outline.hot_path = true;
		return true;
	case OPT_NO_FOLD:
		request->report.selection.fold_recursion = false;
		return true;
	case 'a':
		request->all = true;
		return true;
	default:
		return selection_option(&request->report.selection, option, argument) ||
		       terminal_option(&request->report.terminal, option, argument);
	}
}

static int add_shown_metrics(struct request *request, const struct prof_profile *profile,
			     size_t most, bool skip_zeros, struct prof_error *err)
{
	for (uint32_t metric = 0; metric < profile->metrics.list.count; metric++) {
		if (!metric_is_shown(profile_metric(profile, metric)))
			continue;
		if (request->metrics.count >= most ||
		    (skip_zeros && profile_metric_is_zero(profile, metric)))
			request->metrics_left_out++;
		else if (!array_append(&request->metrics, metric))
			return fail_nomem(err);
	}
	return 0;
}

static bool has_nonzero_metric(const struct prof_profile *profile)
{
	for (uint32_t metric = 0; metric < profile->metrics.list.count; metric++)
		if (metric_is_shown(profile_metric(profile, metric)) &&
		    !profile_metric_is_zero(profile, metric))
			return true;
	return false;
}

/* Names of raw events have commas and equals signs too, so a name is tried first. */
static int add_metrics(struct request *request, struct prof_profile *profile, const char *list,
		       struct prof_error *err)
{
	const char *rest = list;
	int ret = 0;

	while (!ret && *rest) {
		size_t length = strcspn(rest, ",=");
		uint32_t metric;
		char *name;

		if (rest[length] == '=' || !metrics_lookup(&profile->metrics, rest, &metric, NULL))
			length = strlen(rest);
		name = strndup(rest, length);
		if (!name)
			return fail_nomem(err);
		ret = metrics_lookup(&profile->metrics, name, &metric, err);
		if (ret && strchr(name, '='))
			ret = metrics_define(&profile->metrics, name, &metric, err);
		if (ret && !strcasecmp(name, "all"))
			ret = add_shown_metrics(request, profile, SIZE_MAX, false, err);
		else if (!ret && !array_append(&request->metrics, metric))
			ret = fail_nomem(err);
		free(name);
		rest += length + (rest[length] == ',');
	}
	return ret;
}

static int choose_metrics(struct request *request, struct prof_profile *profile,
			  struct prof_error *err)
{
	uint32_t first = profile_leading_metric(profile);
	bool only_derived = true;
	int ret = 0;

	array_for_each(list, &request->metric_lists)
		ret = ret ?: add_metrics(request, profile, *list, err);
	if (!ret && !request->metrics.count)
		ret = add_shown_metrics(request, profile, DEFAULT_METRICS,
					has_nonzero_metric(profile), err);
	if (ret)
		return ret;
	if (!request->metrics.count)
		return fail(err, -ENODATA, "the profile has no metrics to show");
	array_for_each(metric, &request->metrics)
		only_derived &= profile_metric(profile, *metric)->formula != NULL;
	if (!only_derived || first == PROF_NONE)
		return 0;
	/* A ratio cannot say which contexts matter, so a cost leads it. */
	if (!array_append(&request->metrics, first))
		return fail_nomem(err);
	memmove(request->metrics.items + 1, request->metrics.items,
		(request->metrics.count - 1) * sizeof(first));
	request->metrics.items[0] = first;
	return 0;
}

static bool is_filtered(const struct view_filter *filter)
{
	return filter->threads || filter->ranks || filter->modules || filter->focus ||
	       filter->ignore;
}

static void settle(struct request *request, const struct prof_profile *profile)
{
	struct report *report = &request->report;
	struct outline_opts *outline = &report->outline;
	struct view_opts *selection = &report->selection;
	bool fitted = !request->all && request->min_percent < 0;

	outline->shape = request->view;
	outline->metrics = request->metrics.items;
	outline->nr_metrics = request->metrics.count;
	outline->max_depth = request->depth;
	outline->max_rows =
		request->rows ?: (fitted && !outline->hot_path ? OUTLINE_SCREEN_ROWS : 0);
	outline->from_main = !request->all;
	if (request->min_percent >= 0)
		outline->min_share = request->min_percent / 100;
	else if (fitted && outline->shape != VIEW_FLAT)
		outline->min_share = TREE_MIN_SHARE;
	outline->scope = outline->shape == VIEW_TOP_DOWN ? VIEW_INCLUSIVE : VIEW_EXCLUSIVE;
	if (request->scope >= 0 && request->scope != SCOPE_BOTH)
		outline->scope = request->scope;

	report->ranks = profile->merged > 1 && !is_filtered(&selection->filter) &&
			metric_adds_up(profile_metric(profile, outline->metrics[0]));
	report->both_scopes = request->scope == SCOPE_BOTH ||
			      (request->scope < 0 && outline->nr_metrics == 1 && !report->ranks &&
			       outline->shape != VIEW_BOTTOM_UP);

	selection->shape = outline->shape;
	selection->metrics = outline->metrics;
	selection->nr_metrics = outline->nr_metrics;
	selection->scope = outline->scope;
	selection->min_share = outline->min_share;
	selection->max_depth = outline->max_depth;
}

static void print_report(struct request *request, const struct view *view,
			 const struct outline *outline)
{
	struct report *report = &request->report;
	const struct prof_profile *profile = view->profile;

	terminal_open(&report->terminal);
	print_heading(profile);
	print_notes(profile);
	if (percent_of(profile_partial_samples(profile), profile->quality.samples) >= 1)
		puts("note: 'profctl info' says why paths are partial, and what would cure it");
	if (is_filtered(&report->selection.filter))
		puts("Totals and shares are of what the filters keep.");
	array_for_each(metric, &request->metrics)
		print_total(view, *metric);
	if (request->metrics_left_out)
		printf("and %u more metric%s, which -m all shows\n", request->metrics_left_out,
		       text_plural(request->metrics_left_out));
	putchar('\n');
	if (outline->rows.count || outline->left_out)
		report_table(report, view, outline);
	else
		puts("No calling context has any of this.");
	terminal_close(&report->terminal);
}

static int report_profile(struct request *request, const char *path, struct prof_error *err)
{
	const struct report *report = &request->report;
	struct prof_profile *profile = NULL;
	struct outline outline = { 0 };
	struct view *view = NULL;
	int ret;

	ret = prof_profile_open(path, &profile, err) ?: choose_metrics(request, profile, err);
	if (!ret) {
		settle(request, profile);
		ret = view_build(profile, &report->selection, &view, err);
	}
	if (!ret &&
	    (view_sort(view, request->metrics.items[0],
		       request->view == VIEW_TOP_DOWN ? VIEW_INCLUSIVE : report->outline.scope) ||
	     outline_build(view, &report->outline, &outline)))
		ret = fail_nomem(err);
	if (!ret)
		print_report(request, view, &outline);
	array_free(&outline.rows);
	view_free(view);
	prof_profile_free(profile);
	return ret;
}

static int run(struct request *request, int argc, char **argv)
{
	struct prof_error err;
	const char *path;
	int option, ret;

	while ((option = getopt_long(argc, argv, "v:m:n:ah", options, NULL)) != -1) {
		if (option == 'h') {
			fputs(help, stdout);
			return EXIT_SUCCESS;
		}
		if (!take_option(request, option, optarg))
			return EXIT_USAGE;
	}
	if (input_path(argc, argv, &path))
		return EXIT_USAGE;
	if (request->view != VIEW_MODULES)
		ret = report_profile(request, path, &err);
	else if (request->metric_lists.count || is_filtered(&request->report.selection.filter))
		return cli_usage_error("--view modules dumps everything: it takes no -m or filter");
	else
		ret = report_modules(&request->report.terminal, path, &err);
	return ret ? cli_fail(&err) : EXIT_SUCCESS;
}

int cmd_report(int argc, char **argv)
{
	struct request request = {
		.report.selection.fold_recursion = true,
		.scope = -1,
		.min_percent = -1,
	};
	int status = run(&request, argc, argv);

	array_free(&request.metric_lists);
	array_free(&request.metrics);
	return status;
}
