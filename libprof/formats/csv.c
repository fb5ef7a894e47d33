// SPDX-License-Identifier: MIT
/* CSV after RFC 4180: a row for each context or function, and columns for each metric. */
#include <inttypes.h>

#include "formats/export.h"

static const char *const scope_names[] = {
	[VIEW_EXCLUSIVE] = "exclusive",
	[VIEW_INCLUSIVE] = "inclusive",
};

static void put_text(FILE *out, const char *text)
{
	char first = text[strspn(text, " ")];

	fputs(",\"", out);
	/* A spreadsheet takes these for the start of a formula, even in quotes. */
	if (first && strchr("=+-@", first))
		putc('\'', out);
	for (; *text; text++) {
		if (*text == '"')
			putc('"', out);
		putc(*text, out);
	}
	putc('"', out);
}

static bool has_samples(const struct export_metric *metric)
{
	return metric->desc->flags & PROF_METRIC_SAMPLED;
}

static bool has_interval(const struct export_metric *metric)
{
	return has_samples(metric) || metric->desc->formula;
}

static void put_head(struct export_job *job, FILE *out)
{
	fputs("id,parent,depth,function,module,file,line,inlined", out);
	array_for_each(metric, &job->metrics) {
		for (size_t scope = 0; scope < ARRAY_SIZE(scope_names); scope++) {
			const char *name =
				export_text(job, "%s %s", metric->name, scope_names[scope]);

			put_text(out, name);
			if (has_interval(metric))
				put_text(out, export_text(job, "%s ci95", name));
			if (has_samples(metric))
				put_text(out, export_text(job, "%s samples", name));
		}
	}
	putc('\n', out);
}

/* What was not measured stays empty. */
static void put_value(FILE *out, const struct export_metric *metric, struct view_value value)
{
	putc(',', out);
	if (value.measured && metric->desc->format == PROF_FORMAT_INTEGER)
		fprintf(out, "%" PRId64, value.exact.integer);
	else if (value.measured && metric->desc->format == PROF_FORMAT_ADDRESS)
		fprintf(out, "0x%" PRIx64, value.exact.address);
	else if (value.measured)
		fprintf(out, "%.15g", value.value);
	if (has_interval(metric))
		fprintf(out, value.measured ? ",%.6g" : ",", value.ci95);
	if (has_samples(metric))
		fprintf(out, value.measured ? ",%" PRIu64 : ",", value.samples);
}

static void put_row(const struct export_job *job, FILE *out, uint32_t node, uint32_t depth)
{
	const struct view_node *row = &job->view->nodes.items[node];
	const struct view_function *function = view_function(job->view, node);

	/* The root's parent is -1, which keeps the column one of integers. */
	fprintf(out, "%u,%d,%u", node, node ? (int)row->parent : -1, depth);
	put_text(out, function->name);
	put_text(out, function->module);
	put_text(out, function->file);
	fprintf(out, ",%u,%d", function->line, row->inlined);
	array_for_each(metric, &job->metrics)
		for (size_t scope = 0; scope < ARRAY_SIZE(scope_names); scope++)
			put_value(out, metric, view_value(job->view, node, metric->id, scope));
	putc('\n', out);
}

static int write_csv(struct export_job *job, FILE *out, struct prof_error *err UNUSED)
{
	uint32_t depth = 0;

	put_head(job, out);
	for (uint32_t node = 0; node != PROF_NONE; node = view_next(job->view, node, true, &depth))
		put_row(job, out, node, depth);
	return 0;
}

const struct export_format csv_format = {
	.name = "csv",
	.write = write_csv,
};
