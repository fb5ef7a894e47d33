// SPDX-License-Identifier: MIT
#include "views/diff.h"

#include <math.h>

#include "base/error.h"
#include "cli.h"
#include "commands.h"
#include "display.h"
#include "selection.h"
#include "views/outline.h"

#define EXIT_REGRESSION 3
#define ROW_FORMAT "%10s %10s %23s %8s  %-7s"

enum {
	OPT_NORMALIZE = 256,
	OPT_JSON
};

static const char help[] =
	"Usage: profctl diff [OPTION]... BEFORE AFTER\n"
	"Compares two profiles by function name, and tells change from sampling noise.\n"
	"\n"
	"Options:\n"
	"  -m, --metric METRIC   what to compare (default: the first)\n"
	"  -v, --view VIEW       top-down (default) or flat: contexts with their callees, or\n"
	"                        functions by their own cost\n"
	"  -t, --threshold P     exit with status 3 if the total or a row has grown, beyond\n"
	"                        noise, by more than P percent of the total before\n"
	"      --normalize       compare shares of the total, as for runs of different lengths\n"
	"  -n, --rows N          fit into N rows (default: 30)\n"
	"  -a, --all             show every row, noise included\n"
	"      --json            write the rows as JSON\n" SELECTION_HELP TERMINAL_HELP
	"  -h, --help            show this help\n";

static const struct option options[] = {
	{ "metric", required_argument, NULL, 'm' },
	{ "view", required_argument, NULL, 'v' },
	{ "threshold", required_argument, NULL, 't' },
	{ "normalize", no_argument, NULL, OPT_NORMALIZE },
	{ "rows", required_argument, NULL, 'n' },
	{ "all", no_argument, NULL, 'a' },
	{ "json", no_argument, NULL, OPT_JSON },
	SELECTION_OPTIONS,
	TERMINAL_OPTIONS,
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

static const char *const verdicts[] = {
	[DIFF_NOISE] = "noise",
	[DIFF_UNCLEAR] = "unclear",
	[DIFF_CHANGE] = "change",
};

struct comparison {
	struct terminal terminal;
	struct view_opts selection;
	const char *metric;
	double threshold; /* in percent; infinite for none */
	uint64_t rows;
	bool normalize, all, as_json;

	struct prof_profile *profiles[DIFF_SIDES];
	struct diff diff;
	struct outline outline;
};

static bool take_option(struct comparison *comparison, int option, const char *argument)
{
	static const char *const views[] = { "top-down", "flat", NULL };
	int flat;

	switch (option) {
	case 'm':
		comparison->metric = argument;
		return true;
	case 'v':
		if (!cli_choice("--view", argument, views, &flat))
			return false;
		comparison->selection.shape = flat ? VIEW_FLAT : VIEW_TOP_DOWN;
		return true;
	case 't':
		return percent_option("--threshold", argument, 1e9, &comparison->threshold);
	case 'n':
		return cli_integer("--rows", argument, 1, UINT32_MAX, &comparison->rows);
	case 'a':
		return comparison->all = true;
	case OPT_NORMALIZE:
		return comparison->normalize = true;
	case OPT_JSON:
		return comparison->as_json = true;
	default:
		return selection_option(&comparison->selection, option, argument) ||
		       terminal_option(&comparison->terminal, option, argument);
	}
}

static struct diff_value value_of(const struct comparison *comparison, uint32_t node)
{
	bool own = comparison->selection.shape == VIEW_FLAT && node != PROF_ROOT;

	return diff_value(&comparison->diff, node, own ? VIEW_EXCLUSIVE : VIEW_INCLUSIVE);
}

static double size_of_change(const void *data, uint32_t node)
{
	return fabs(value_of(data, node).change);
}

static double worth_of_row(const void *data, uint32_t node)
{
	const struct comparison *comparison = data;
	struct diff_value value = value_of(comparison, node);
	double whole = fmax(fabs(comparison->diff.total), fabs(value_of(data, PROF_ROOT).after));

	if (comparison->all)
		return fmax(fabs(value.before), fabs(value.after)) / whole;
	return value.verdict == DIFF_NOISE ? 0 : fabs(value.change) / whole;
}

static int choose_rows(struct comparison *comparison)
{
	struct outline_opts opts = {
		.shape = comparison->selection.shape,
		.metrics = comparison->diff.metrics,
		.nr_metrics = DIFF_SIDES,
		.worth = worth_of_row,
		.data = comparison,
		.max_rows = comparison->rows,
		.from_main = !comparison->all,
	};

	if (!comparison->all && !comparison->as_json)
		opts.max_rows = comparison->rows ?: OUTLINE_SCREEN_ROWS;
	if (view_sort_by(comparison->diff.view, size_of_change, comparison))
		return -ENOMEM;
	return outline_build(comparison->diff.view, &opts, &comparison->outline);
}

/* The innermost of the rows that grew past the threshold the most, or PROF_NONE. */
static uint32_t find_regression(const struct comparison *comparison)
{
	double most = comparison->threshold / 100;
	uint32_t worst = PROF_NONE;

	for (uint32_t node = comparison->diff.view->nodes.count; node--;) {
		struct diff_value value = value_of(comparison, node);

		if (value.verdict == DIFF_CHANGE && value.share > most) {
			most = value.share;
			worst = node;
		}
	}
	return worst;
}

static int print_cells(const struct comparison *comparison, uint32_t node)
{
	const struct diff *diff = &comparison->diff;
	const struct prof_metric_desc *desc = profile_metric(diff->both, diff->metrics[0]);
	struct diff_value value = value_of(comparison, node);
	struct view_value change = { .value = value.change, .ci95 = value.ci95, .measured = true };
	enum style style = value.change > 0 ? STYLE_HOT : STYLE_GOOD;
	int used;

	terminal_style(&comparison->terminal, value.verdict == DIFF_CHANGE ? style : STYLE_FAINT);
	used = printf(
		ROW_FORMAT, amount_label(desc, value.before).text,
		amount_label(desc, value.after).text,
		label_of("%s%s", value.change > 0 ? "+" : "", estimate_label(desc, &change).text)
			.text,
		isfinite(value.share) ? label_of("%+.1f%%", 100 * value.share).text : "new",
		value.change ? verdicts[value.verdict] : "same");
	terminal_style(&comparison->terminal, STYLE_PLAIN);
	return used;
}

static void print_table(struct comparison *comparison)
{
	const struct diff *diff = &comparison->diff;
	int width;

	terminal_open(&comparison->terminal);
	for (int side = 0; side < DIFF_SIDES; side++) {
		fputs(side == DIFF_BEFORE ? "before: " : "after:  ", stdout);
		print_heading(comparison->profiles[side]);
		print_notes(comparison->profiles[side]);
	}
	printf("\n%s%s\n", metric_label(diff->both, diff->metrics[DIFF_BEFORE]).text,
	       diff->normalize ? ", scaled to the same total" : "");
	width = printf(ROW_FORMAT, "before", "after", "difference", "of total", "verdict");
	puts("  function");
	print_cells(comparison, PROF_ROOT);
	puts("  [all]");
	array_for_each(row, &comparison->outline.rows) {
		if (row->node == PROF_NONE)
			print_gap(row, width);
		else
			print_function(&comparison->terminal, diff->view, row->node, row->depth,
				       print_cells(comparison, row->node));
	}
	if (!comparison->outline.rows.count)
		puts("\nNo context differs by more than its noise.");
	if (comparison->outline.left_out)
		printf("\n--all shows the smaller differences too (%zu more).\n",
		       comparison->outline.left_out);
	terminal_close(&comparison->terminal);
}

static json_t *row_json(const struct comparison *comparison, uint32_t node, json_int_t depth)
{
	struct diff_value value = value_of(comparison, node);

	return json_pack("{ss sI sf sf sf sf ss}", "function",
			 view_function(comparison->diff.view, node)->name, "depth", depth, "before",
			 value.before, "after", value.after, "change", value.change, "ci95",
			 value.ci95, "verdict", verdicts[value.verdict]);
}

static json_t *comparison_json(const struct comparison *comparison)
{
	const struct diff *diff = &comparison->diff;
	const struct prof_metric_desc *desc = profile_metric(diff->both, diff->metrics[0]);
	json_t *rows = json_array();

	array_for_each(row, &comparison->outline.rows)
		if (row->node != PROF_NONE)
			list_append(&rows, row_json(comparison, row->node, row->depth + 1));
	return json_pack("{so so sb so so}", "metric", text_json(desc->name), "unit",
			 text_json(desc->unit), "regression",
			 find_regression(comparison) != PROF_NONE, "total",
			 row_json(comparison, PROF_ROOT, 0), "rows", rows);
}

static int compare(struct comparison *comparison, char **paths)
{
	struct prof_error err;
	uint32_t worst;
	int ret = 0;

	for (int side = 0; !ret && side < DIFF_SIDES; side++)
		ret = prof_profile_open(cli_input(paths[side]), &comparison->profiles[side], &err);
	if (!ret)
		ret = diff_build(&comparison->diff, comparison->profiles, comparison->metric,
				 &comparison->selection, comparison->normalize, &err);
	if (!ret && choose_rows(comparison))
		ret = fail_nomem(&err);
	if (!ret && comparison->as_json)
		ret = print_json(comparison_json(comparison), &err);
	else if (!ret)
		print_table(comparison);
	if (ret)
		return cli_fail(&err);
	worst = find_regression(comparison);
	if (worst == PROF_NONE)
		return EXIT_SUCCESS;
	fflush(stdout);
	cli_say("%.200s grew by %.1f%% of the total, past the threshold of %g%%",
		view_function(comparison->diff.view, worst)->name,
		100 * value_of(comparison, worst).share, comparison->threshold);
	return EXIT_REGRESSION;
}

int cmd_diff(int argc, char **argv)
{
	struct comparison comparison = { .selection.fold_recursion = true, .threshold = INFINITY };
	int option, status;

	while ((option = getopt_long(argc, argv, "m:v:t:n:ah", options, NULL)) != -1) {
		if (option == 'h') {
			fputs(help, stdout);
			return EXIT_SUCCESS;
		}
		if (!take_option(&comparison, option, optarg))
			return EXIT_USAGE;
	}
	if (argc - optind != DIFF_SIDES)
		return cli_usage_error("diff needs two profiles: the one before and the one after");
	if (!strcmp(argv[optind], "-") && !strcmp(argv[optind + 1], "-"))
		return cli_usage_error("only one of the two profiles can be standard input");
	status = compare(&comparison, argv + optind);
	array_free(&comparison.outline.rows);
	diff_release(&comparison.diff);
	for (int side = 0; side < DIFF_SIDES; side++)
		prof_profile_free(comparison.profiles[side]);
	return status;
}
