// SPDX-License-Identifier: MIT
#include <math.h>
#include <sys/stat.h>

#include "base/error.h"
#include "cli.h"
#include "commands.h"
#include "display.h"
#include "listing.h"
#include "model/zero.h"
#include "selection.h"

#define DEFAULT_MIN_PERCENT 1
#define DEFAULT_CONTEXT 2

enum {
	OPT_SOURCE_DIR = 256,
	OPT_MIN_PERCENT
};

static const char help[] =
	"Usage: profctl annotate [OPTION]... [FILE]\n"
	"Shows the cost of each source line, and of the calls that it makes.\n"
	"\n"
	"Options:\n"
	"  -m, --metric METRIC   what to show (default: the first that is not 0)\n"
	"      --min-percent P   lines with at least P percent, calls included (default: 1)\n"
	"  -C, --context N       and N lines around each (default: 2)\n"
	"      --source-dir DIR  look for sources there first\n" SELECTION_HELP TERMINAL_HELP
	"  -h, --help            show this help\n";

static const struct option options[] = {
	{ "metric", required_argument, NULL, 'm' },
	{ "min-percent", required_argument, NULL, OPT_MIN_PERCENT },
	{ "context", required_argument, NULL, 'C' },
	{ "source-dir", required_argument, NULL, OPT_SOURCE_DIR },
	SELECTION_OPTIONS,
	TERMINAL_OPTIONS,
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

struct source_line {
	const struct view_function *where;
	uint32_t node;
	double own;
	bool hot;
};

/* The lines of one file; those with no file make one too, and markers another. */
struct source_file {
	const struct source_line *first, *end;
	double own;
};

struct annotation {
	struct terminal terminal;
	struct view_opts selection;
	const char *metric_name, *source_dir;
	double min_percent;
	uint64_t context;

	struct prof_profile *profile;
	struct view *view;
	uint32_t metric;
	ARRAY(struct source_line) lines;
	ARRAY(struct source_file) files;
};

static bool take_option(struct annotation *annotation, int option, const char *argument)
{
	switch (option) {
	case 'm':
		annotation->metric_name = argument;
		return true;
	case OPT_SOURCE_DIR:
		annotation->source_dir = argument;
		return true;
	case OPT_MIN_PERCENT:
		return percent_option("--min-percent", argument, 100, &annotation->min_percent);
	case 'C':
		return cli_integer("--context", argument, 0, UINT32_MAX, &annotation->context);
	default:
		return selection_option(&annotation->selection, option, argument) ||
		       terminal_option(&annotation->terminal, option, argument);
	}
}

static bool is_marker(const struct source_line *line)
{
	return line->where->module_id == PROF_NONE;
}

static bool in_same_file(const struct source_line *a, const struct source_line *b)
{
	return a->where->file == b->where->file && is_marker(a) == is_marker(b);
}

static int by_position(const void *left, const void *right)
{
	const struct source_line *a = left, *b = right;

	if (a->where->file != b->where->file)
		return strcmp(a->where->file, b->where->file);
	if (is_marker(a) != is_marker(b))
		return is_marker(a) - is_marker(b);
	if (a->where->line != b->where->line)
		return a->where->line < b->where->line ? -1 : 1;
	return (a->own < b->own) - (a->own > b->own) ?: strcmp(a->where->name, b->where->name);
}

static int by_falling_cost(const void *left, const void *right)
{
	const struct source_file *a = left, *b = right;

	return (a->own < b->own) - (a->own > b->own) ?: by_position(a->first, b->first);
}

static int collect_lines(struct annotation *annotation)
{
	const struct view *view = annotation->view;
	double total = view_value(view, PROF_ROOT, annotation->metric, VIEW_INCLUSIVE).value;

	for (uint32_t node = 1; node < view->nodes.count; node++) {
		struct source_line line = { .where = view_function(view, node), .node = node };
		double cost = view_value(view, node, annotation->metric, VIEW_INCLUSIVE).value;

		line.own = view_value(view, node, annotation->metric, VIEW_EXCLUSIVE).value;
		cost = *line.where->file ? cost : line.own;
		line.hot = cost && 100 * fabs(cost) >= annotation->min_percent * fabs(total);
		if (!array_append(&annotation->lines, line))
			return -ENOMEM;
	}
	if (annotation->lines.count)
		qsort(annotation->lines.items, annotation->lines.count, sizeof(struct source_line),
		      by_position);
	return 0;
}

static int collect_files(struct annotation *annotation)
{
	for (size_t at = 0; at < annotation->lines.count;) {
		struct source_file file = { .first = &annotation->lines.items[at] };
		bool hot = false;

		for (file.end = file.first;
		     at < annotation->lines.count && in_same_file(file.end, file.first);
		     file.end++, at++) {
			file.own += file.end->own;
			hot |= file.end->hot;
		}
		if (hot && !array_append(&annotation->files, file))
			return -ENOMEM;
	}
	if (annotation->files.count)
		qsort(annotation->files.items, annotation->files.count, sizeof(struct source_file),
		      by_falling_cost);
	return 0;
}

/* @line is NULL for one that cost nothing. */
static void print_line(const struct annotation *annotation, struct listing *listing,
		       uint32_t number, const struct source_line *line)
{
	const struct prof_metric_desc *desc =
		profile_metric(annotation->profile, annotation->metric);

	for (int scope = VIEW_EXCLUSIVE; line && scope <= VIEW_INCLUSIVE; scope++) {
		struct view_value value =
			view_value(annotation->view, line->node, annotation->metric, scope);

		print_value(&annotation->terminal, desc, &value, SHARE_WIDTH);
	}
	printf("%*s%6s  ", line ? 0 : 2 * (SHARE_WIDTH + 1), "",
	       number ? label_of("%u", number).text : "");
	if (listing_seek(listing, number))
		listing_print(listing);
	else if (line)
		printf("in %s", line->where->name);
	putchar('\n');
}

static void print_file_name(const struct annotation *annotation, const struct source_line *line,
			    const struct listing *listing)
{
	const struct run *run = &annotation->profile->run;
	const char *name = line->where->file, *remark = "";

	if (is_marker(line))
		name = "Not in any source file";
	else if (!*name)
		name = "With no line information (build with -g, or install debug data)";
	else if (!listing->stream)
		remark = " (not found; try --source-dir)";
	else if (run->start_ns && listing->modified_ns > run->start_ns)
		remark = " (modified since the recording: lines may have moved)";
	printf("\n%s%s\n%*s %*s %6s\n", name, remark, SHARE_WIDTH, "self", SHARE_WIDTH, "total",
	       "line");
}

static void print_file(const struct annotation *annotation, const struct source_file *file)
{
	const struct source_line *next = file->first;
	uint64_t context = annotation->context, printed = 0;
	struct listing listing;

	listing_open(&listing, file->first->where->file, annotation->source_dir);
	print_file_name(annotation, file->first, &listing);
	for (const struct source_line *hot = file->first; hot < file->end; hot++) {
		uint64_t center = hot->where->line;
		uint64_t number = MAX(center - MIN(center, context), printed + 1);

		if (!hot->hot)
			continue;
		if (printed && number > printed + 1 && listing_seek(&listing, number))
			printf("%*s\n", 2 * (SHARE_WIDTH + 1) + 6, "...");
		for (; center && number <= center + context && listing_seek(&listing, number);
		     number++) {
			while (next < file->end - 1 && next->where->line < number)
				next++;
			print_line(annotation, &listing, number,
				   next->where->line == number ? next : NULL);
			printed = number;
		}
		if (!center || printed < center)
			print_line(annotation, &listing, center, hot);
	}
	listing_close(&listing);
}

static int check_source_dir(const char *path, struct prof_error *err)
{
	struct stat status;

	if (!path)
		return 0;
	if (stat(path, &status))
		return fail_errno(err, -errno, "cannot find the source directory '%s'", path);
	if (!S_ISDIR(status.st_mode))
		return fail(err, -ENOTDIR, "--source-dir takes a directory, and '%s' is none",
			    path);
	return 0;
}

static int annotate(struct annotation *annotation, const char *path, struct prof_error *err)
{
	int ret = prof_profile_open(path, &annotation->profile, err);

	if (ret)
		return ret;
	annotation->metric = profile_leading_metric(annotation->profile);
	if (annotation->metric_name)
		ret = metrics_lookup(&annotation->profile->metrics, annotation->metric_name,
				     &annotation->metric, err);
	if (!ret && (annotation->metric == PROF_NONE ||
		     !metric_adds_up(profile_metric(annotation->profile, annotation->metric))))
		ret = fail(err, -EINVAL, "annotate needs a metric that adds up over lines");
	annotation->selection.metrics = &annotation->metric;
	annotation->selection.nr_metrics = 1;
	if (!ret)
		ret = view_build(annotation->profile, &annotation->selection, &annotation->view,
				 err);
	if (ret)
		return ret;
	if (collect_lines(annotation) || collect_files(annotation))
		return fail_nomem(err);

	terminal_open(&annotation->terminal);
	print_heading(annotation->profile);
	print_notes(annotation->profile);
	print_total(annotation->view, annotation->metric);
	array_for_each(file, &annotation->files)
		print_file(annotation, file);
	if (!annotation->files.count)
		printf("\nNo line has %g%% of it.\n", annotation->min_percent);
	terminal_close(&annotation->terminal);
	return 0;
}

int cmd_annotate(int argc, char **argv)
{
	struct annotation annotation = {
		.selection = { .shape = VIEW_FLAT, .by_line = true },
		.min_percent = DEFAULT_MIN_PERCENT,
		.context = DEFAULT_CONTEXT,
	};
	struct prof_error err;
	const char *path;
	int option, ret;

	while ((option = getopt_long(argc, argv, "m:C:h", options, NULL)) != -1) {
		if (option == 'h') {
			fputs(help, stdout);
			return EXIT_SUCCESS;
		}
		if (!take_option(&annotation, option, optarg))
			return EXIT_USAGE;
	}
	if (input_path(argc, argv, &path))
		return EXIT_USAGE;
	ret = check_source_dir(annotation.source_dir, &err) ?: annotate(&annotation, path, &err);
	array_free(&annotation.files);
	array_free(&annotation.lines);
	view_free(annotation.view);
	prof_profile_free(annotation.profile);
	return ret ? cli_fail(&err) : EXIT_SUCCESS;
}
