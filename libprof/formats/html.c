// SPDX-License-Identifier: MIT
/* One page that needs no other file: the view and its values as JSON, then what page/ holds. */
#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "formats/export.h"
#include "views/text.h"

/* Past this many values the threads are summed, to keep the page to tens of megabytes. */
#define MAX_VALUES_BY_THREAD 2000000

static const char head[] =
	"<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
	"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
	"script-src 'unsafe-inline'; style-src 'unsafe-inline'\">\n"
	"<meta name=\"viewport\" content=\"width=device-width\">\n<title>pmuprof</title>\n"
	"<script id=\"data\" type=\"application/json\">";

static const unsigned char page[] = {
#include "formats/page.inc"
};

struct sum {
	union prof_value value; /* real */
	double variance;
	uint64_t count; /* of samples, or else of values */
	bool used;
};

struct writer {
	struct export_job *job;
	FILE *out;
	ARRAY(uint32_t) columns; /* the stored metrics that the page needs */
	bool by_thread;
	/* By node of the view, and then one for all that the filters on paths drop. */
	struct sum *sums;
	ARRAY(uint32_t) used;
	const char *separator;
};

static json_t *text(struct export_job *job, const char *raw)
{
	return json_string(export_text(job, "%s", raw));
}

static json_t *number(double value)
{
	return isfinite(value) ? json_real(value) : json_null();
}

static json_t *column_of(struct writer *writer, uint32_t metric)
{
	size_t index = 0;

	while (index < writer->columns.count && writer->columns.items[index] != metric)
		index++;
	if (index == writer->columns.count && !array_append(&writer->columns, metric))
		return NULL;
	return json_integer((json_int_t)index);
}

static json_t *describe_formula(struct writer *writer, const char *definition, json_t *columns)
{
	static const char *const names[] = {
		[FORMULA_NUMBER] = "number",	 [FORMULA_OPERAND] = "operand",
		[FORMULA_ADD] = "add",		 [FORMULA_SUBTRACT] = "subtract",
		[FORMULA_MULTIPLY] = "multiply", [FORMULA_DIVIDE] = "divide",
		[FORMULA_NEGATE] = "negate",	 [FORMULA_MIN] = "min",
		[FORMULA_MAX] = "max",		 [FORMULA_SQRT] = "sqrt",
		[FORMULA_ABS] = "abs",
	};
	struct export_job *job = writer->job;
	const struct formula_step *steps;
	json_t *program = json_array();
	const uint32_t *operands;
	struct formula *formula;
	int ret = formula_parse(&job->profile->metrics, definition, &formula, NULL);

	job->out_of_memory |= ret == -ENOMEM;
	/* With no steps, the page shows it as not measured. */
	if (ret)
		return program;
	for (uint32_t i = 0, count = formula_operands(formula, &operands); i < count; i++)
		export_append(job, columns, column_of(writer, operands[i]));
	for (uint32_t i = 0, count = formula_steps(formula, &steps); i < count; i++)
		export_append(job, program,
			      json_pack("[s, i, i, o]", names[steps[i].operation], steps[i].left,
					steps[i].right, number(steps[i].number)));
	formula_free(formula);
	return program;
}

static json_t *describe_metric(struct writer *writer, const struct export_metric *metric)
{
	const struct counter_record *counter = view_counter(writer->job->view, metric->id);
	struct view_value total = view_value(writer->job->view, 0, metric->id, VIEW_INCLUSIVE);
	const struct prof_metric_desc *desc = metric->desc;
	const char *unit = desc->format == PROF_FORMAT_ADDRESS ? "address" : metric->unit;
	const char *description = metric->description;
	json_t *columns = json_array(), *program = NULL;
	bool adds_up = metric_adds_up(desc);
	double share = NAN;

	if (desc->formula)
		program = describe_formula(writer, desc->formula, columns);
	else
		export_append(writer->job, columns, column_of(writer, metric->id));
	if (counter && counter->enabled_ns)
		share = (double)counter->running_ns / (double)counter->enabled_ns;
	if (!*description && desc->formula)
		description = desc->formula;
	/* clang-format off */
	return json_pack("{s:s, s:s, s:o, s:b, s:b, s:b, s:o, s:o, s:o*}",
			 "name", metric->name,
			 "unit", unit,
			 "description", text(writer->job, description),
			 "additive", adds_up,
			 "percent", adds_up && !(desc->flags & PROF_METRIC_NO_PERCENT),
			 "measured", total.measured,
			 "share", number(share),
			 "columns", columns,
			 "program", program);
	/* clang-format on */
}

static json_t *describe_metrics(struct writer *writer)
{
	json_t *metrics = json_array();

	array_for_each(metric, &writer->job->metrics)
		export_append(writer->job, metrics, describe_metric(writer, metric));
	return metrics;
}

static json_t *describe_quality(struct writer *writer)
{
	struct export_job *job = writer->job;
	const struct prof_profile *profile = job->profile;
	json_t *cuts = json_array(), *notes = json_array();

	array_for_each(cut, &profile->partials) {
		const char *module =
			cut->module == PROF_NONE ? "" : profile->modules.items[cut->module].path;

		export_append(job, cuts,
			      json_pack("{s:s, s:s, s:o, s:f}", "reason",
					partial_reason_name(cut->reason), "cure",
					partial_reason_cure(cut->reason, profile->run.backend),
					"module", text(job, text_basename(module)), "samples",
					(double)cut->samples));
	}
	array_for_each(note, &profile->notes)
		export_append(job, notes, text(job, *note));
	if (!writer->by_thread)
		export_append(job, notes,
			      json_string("The threads are summed to keep this page small. "
					  "Export with --rank or --thread to see some of them."));
	return json_pack("{s:o, s:f, s:f, s:f, s:f, s:f, s:o, s:o}", "backend",
			 text(job, profile->run.backend), "samples",
			 (double)profile->quality.samples, "lost", (double)profile->quality.lost,
			 "thinned", (double)profile->quality.thinned, "throttled",
			 (double)profile->quality.throttled, "partial",
			 (double)profile_partial_samples(profile), "cuts", cuts, "notes", notes);
}

static json_t *describe_threads(struct writer *writer)
{
	struct export_job *job = writer->job;
	json_t *threads = json_array();

	for (uint32_t id = 0; writer->by_thread && id < job->profile->threads.count; id++) {
		uint32_t rank = job->profile->threads.items[id].rank;

		if (job->view->threads[id])
			export_append(job, threads,
				      json_pack("{s:i, s:s, s:I}", "id", id, "label",
						export_thread_label(job, id), "rank",
						rank == PROF_NONE ? -1 : (json_int_t)rank));
	}
	return threads;
}

/* Each function is [name, module, file, line], and each node [parent, function, inlined]. */
static void put_tree(struct export_job *job, FILE *out)
{
	fputs("\"functions\":[", out);
	array_for_each(function, &job->view->functions) {
		fputs(function == job->view->functions.items ? "" : ",", out);
		export_json(job, out,
			    json_pack("[s, s, s, I]", function->name,
				      text_basename(function->module), function->file,
				      (json_int_t)function->line));
	}
	fputs("],\n\"nodes\":[0,0,0", out);
	for (size_t i = 1; i < job->view->nodes.count; i++) {
		const struct view_node *node = &job->view->nodes.items[i];

		fprintf(out, ",%u,%u,%d", node->parent, node->function, node->inlined);
	}
	putc(']', out);
}

static void add_to_sum(struct sum *sum, const struct prof_metric_desc *desc,
		       const union prof_value *values)
{
	union prof_value value = { .real = value_to_double(desc->format, *values) };

	if (desc->flags & PROF_METRIC_SAMPLED) {
		double raw = values[PROF_COMPANION_RAW].real, scale = raw ? value.real / raw : 1;

		sum->variance += values[PROF_COMPANION_VARIANCE].real * scale * scale;
		sum->count += values[PROF_COMPANION_SAMPLES].integer;
	} else {
		sum->count++;
	}
	if (sum->used)
		value = value_apply(PROF_FORMAT_REAL, metric_join_op(desc), sum->value, value);
	sum->value = value;
	sum->used = true;
}

static void add_thread(struct writer *writer, uint32_t metric, uint32_t thread)
{
	struct set_cursor at = profile_sets(writer->job->profile, thread, metric);
	const struct view *view = writer->job->view;

	while (view->threads[thread] && set_next(&at)) {
		uint32_t node = view->kept[at.node] ? view->node_of[at.node] : view->nodes.count;

		if (!writer->sums[node].used)
			writer->job->out_of_memory |= !array_append(&writer->used, node);
		add_to_sum(&writer->sums[node], profile_metric(view->profile, metric), at.values);
	}
}

/* Five numbers for each: thread, node, value, variance, count. */
static void put_sums(struct writer *writer, uint32_t thread)
{
	array_for_each(node, &writer->used) {
		struct sum *sum = &writer->sums[*node];

		if (isfinite(sum->value.real) && isfinite(sum->variance)) {
			fprintf(writer->out, "%s%u,%u,%.15g,%.6g,%" PRIu64, writer->separator,
				thread, *node, sum->value.real, sum->variance, sum->count);
			writer->separator = ",";
		}
		*sum = (struct sum){ 0 };
	}
	writer->used.count = 0;
}

static json_t *describe_counter(const struct counter_record *record, uint32_t thread)
{
	if (!record)
		return json_null();
	return json_pack("{s:i, s:b, s:o, s:o}", "thread", thread, "measured", record->measured,
			 "estimate", number(record->estimate), "variance",
			 number(record->variance));
}

static void put_column(struct writer *writer, uint32_t metric)
{
	struct export_job *job = writer->job;
	const struct prof_metric_desc *desc = profile_metric(job->profile, metric);
	const char *extreme = metric_join_op(desc) == PROF_OP_MIN ? "min" : "max";
	json_t *counters = json_array();

	fprintf(writer->out, "\n{\"operation\":\"%s\",\"sampled\":%s,\"sums\":[",
		metric_adds_up(desc) ? "add" : extreme,
		desc->flags & PROF_METRIC_SAMPLED ? "true" : "false");
	writer->separator = "";
	for (uint32_t thread = 0; thread < job->profile->threads.count; thread++) {
		const struct counter_record *counter =
			profile_counter(job->profile, thread, metric);

		add_thread(writer, metric, thread);
		if (!writer->by_thread)
			continue;
		put_sums(writer, thread);
		if (counter)
			export_append(job, counters, describe_counter(counter, thread));
	}
	put_sums(writer, 0);
	fputs("],\"counters\":", writer->out);
	export_json(job, writer->out, counters);
	fputs(",\"counter\":", writer->out);
	export_json(job, writer->out, describe_counter(view_counter(job->view, metric), 0));
	putc('}', writer->out);
}

static bool fits_by_thread(const struct writer *writer)
{
	size_t values = 0, threads = 0;

	for (uint32_t thread = 0; thread < writer->job->profile->threads.count; thread++) {
		threads += writer->job->view->threads[thread];
		array_for_each(metric, &writer->columns) {
			struct export_cursor at = export_values(writer->job, thread, *metric);

			while (export_next(&at))
				values++;
		}
	}
	return threads < 2 || values <= MAX_VALUES_BY_THREAD;
}

static int write_html(struct export_job *job, FILE *out, struct prof_error *err)
{
	struct writer writer = { .job = job, .out = out };
	json_t *metrics;

	writer.sums = calloc(job->view->nodes.count + 1, sizeof(*writer.sums));
	if (!writer.sums)
		return fail_nomem(err);
	metrics = describe_metrics(&writer);
	writer.by_thread = fits_by_thread(&writer);
	fprintf(out, "%s{\"about\":", head);
	export_json(job, out,
		    json_pack("{s:s, s:o, s:o, s:o}", "title", export_title(job), "metrics",
			      metrics, "quality", describe_quality(&writer), "threads",
			      describe_threads(&writer)));
	fputs(",\n", out);
	put_tree(job, out);
	fputs(",\"columns\":[", out);
	array_for_each(metric, &writer.columns) {
		fputs(metric == writer.columns.items ? "" : ",", out);
		put_column(&writer, *metric);
	}
	fputs("]}</script>\n", out);
	fwrite(page, 1, sizeof(page), out);
	free(writer.sums);
	array_free(&writer.columns);
	array_free(&writer.used);
	return 0;
}

const struct export_format html_format = {
	.name = "html",
	.write = write_html,
};
