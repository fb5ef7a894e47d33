// SPDX-License-Identifier: MIT
/*
 * speedscope's own format. Its frames are the view's functions. The long lists of numbers are
 * printed as they come, since a trace may hold millions.
 */
#include <inttypes.h>
#include <math.h>

#include "base/error.h"
#include "formats/timeline.h"

struct weighted_node {
	uint32_t node; /* of the view */
	double weight;
};

struct writer {
	struct export_job *job;
	FILE *out;
	const char *profile_separator, *event_separator;
	ARRAY(struct weighted_node) samples;
	struct timeline timeline;
	/* Each has room for every node of the view. */
	uint32_t *path;
	double *weights;
};

static void put_frames(struct export_job *job, FILE *out)
{
	json_t *frames = json_array();

	array_for_each(function, &job->view->functions) {
		/* speedscope sorts, colours and merges frames by file and name. */
		const char *file = *function->file ? function->file : function->module;

		export_append(job, frames,
			      json_pack("{s:s, s:s*, s:o*}", "name", function->name, "file",
					*file ? file : NULL, "line",
					function->line ? json_integer(function->line) : NULL));
	}
	export_json(job, out, json_pack("{s:o}", "frames", frames));
}

static void begin_profile(struct writer *writer, const char *type, const char *unit,
			  const char *name)
{
	fprintf(writer->out,
		"%s\n{\"type\":\"%s\",\"unit\":\"%s\",\"name\":", writer->profile_separator, type,
		unit);
	export_json(writer->job, writer->out, json_string(name));
	writer->profile_separator = ",";
}

static uint32_t parent_of(const struct writer *writer, uint32_t node)
{
	return writer->job->view->nodes.items[node].parent;
}

static uint32_t frame_of(const struct writer *writer, uint32_t node)
{
	return writer->job->view->nodes.items[node].function;
}

static void put_stack(struct writer *writer, uint32_t node)
{
	size_t depth = 0;

	/* The root is a frame only for a cost of its own. */
	do {
		writer->path[depth++] = node;
		node = parent_of(writer, node);
	} while (node && node != PROF_NONE);
	for (char separator = '['; depth--; separator = ',')
		fprintf(writer->out, "%c%u", separator, frame_of(writer, writer->path[depth]));
	putc(']', writer->out);
}

static int compare_nodes(const void *left, const void *right)
{
	const struct weighted_node *a = left, *b = right;

	return (a->node > b->node) - (a->node < b->node);
}

/* Sums threads @first to @end by node of the view. speedscope refuses a negative weight. */
static int gather_samples(struct writer *writer, uint32_t metric, uint32_t first, uint32_t end)
{
	writer->samples.count = 0;
	for (uint32_t thread = first; thread < end; thread++) {
		struct export_cursor at = export_values(writer->job, thread, metric);

		while (export_next(&at)) {
			uint32_t node = writer->job->view->node_of[at.node];

			if (!isfinite(at.value) || at.value < 0)
				return -ERANGE;
			if (at.value > 0 && writer->weights[node] == 0 &&
			    !array_append(&writer->samples, (struct weighted_node){ .node = node }))
				return -ENOMEM;
			writer->weights[node] += at.value;
		}
	}
	array_for_each(sample, &writer->samples) {
		sample->weight = writer->weights[sample->node];
		writer->weights[sample->node] = 0;
	}
	if (writer->samples.count)
		qsort(writer->samples.items, writer->samples.count, sizeof(struct weighted_node),
		      compare_nodes);
	return 0;
}

static void put_sampled(struct writer *writer, const struct export_metric *metric,
			const char *threads)
{
	const char *unit = !strcmp(metric->unit, "bytes") ? "bytes" : "none";
	double total = 0;

	begin_profile(writer, "sampled", !strcmp(metric->unit, "ns") ? "nanoseconds" : unit,
		      export_text(writer->job, "%s: %s", metric->name, threads));
	fputs(",\"samples\":[", writer->out);
	array_for_each(sample, &writer->samples) {
		fputs(sample == writer->samples.items ? "" : ",", writer->out);
		put_stack(writer, sample->node);
	}
	fputs("],\"weights\":[", writer->out);
	array_for_each(sample, &writer->samples) {
		fprintf(writer->out, "%s%.17g", sample == writer->samples.items ? "" : ",",
			sample->weight);
		total += sample->weight;
	}
	fprintf(writer->out, "],\"startValue\":0,\"endValue\":%.17g}", total);
}

static int put_metric(struct writer *writer, const struct export_metric *metric)
{
	uint32_t threads = writer->job->profile->threads.count;
	int ret = gather_samples(writer, metric->id, 0, threads);

	if (!ret)
		put_sampled(writer, metric, "all threads");
	for (uint32_t thread = 0; !ret && threads > 1 && thread < threads; thread++) {
		ret = gather_samples(writer, metric->id, thread, thread + 1);
		if (!ret && writer->samples.count)
			put_sampled(writer, metric, export_thread_label(writer->job, thread));
	}
	return ret;
}

static void put_event(struct writer *writer, char type, uint32_t node, uint64_t time)
{
	fprintf(writer->out, "%s{\"type\":\"%c\",\"frame\":%u,\"at\":%" PRIu64 "}",
		writer->event_separator, type, frame_of(writer, node), time);
	writer->event_separator = ",";
}

/* Closes and opens frames by way of the common ancestor: a higher index is never that. */
static void put_transition(struct writer *writer, uint32_t from, uint32_t to, uint64_t time)
{
	size_t depth = 0;

	while (from != to) {
		if (from > to) {
			put_event(writer, 'C', from, time);
			from = parent_of(writer, from);
		} else {
			writer->path[depth++] = to;
			to = parent_of(writer, to);
		}
	}
	while (depth--)
		put_event(writer, 'O', writer->path[depth], time);
}

static int put_timeline(struct writer *writer, uint32_t thread)
{
	struct export_job *job = writer->job;
	uint32_t current = 0;
	uint64_t end = 0;

	if (timeline_build(&writer->timeline, job, thread))
		return -ENOMEM;
	if (!writer->timeline.points.count)
		return 0;
	begin_profile(writer, "evented", "nanoseconds",
		      export_text(job, "timeline: %s", export_thread_label(job, thread)));
	fputs(",\"events\":[", writer->out);
	writer->event_separator = "";
	array_for_each(point, &writer->timeline.points) {
		uint32_t next = point->node == PROF_NONE ? 0 : job->view->node_of[point->node];

		put_transition(writer, current, next, point->time_ns);
		current = next;
		end = point->time_ns;
	}
	fprintf(writer->out, "],\"startValue\":0,\"endValue\":%" PRIu64 "}", end);
	return 0;
}

static int put_file(struct writer *writer)
{
	struct export_job *job = writer->job;
	int ret = 0;

	fprintf(writer->out,
		"{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\","
		"\"exporter\":\"pmuprof@%s\",\"name\":",
		prof_version());
	export_json(job, writer->out, json_string(export_title(job)));
	fputs(",\"shared\":", writer->out);
	put_frames(job, writer->out);
	fputs(",\"profiles\":[", writer->out);
	for (uint32_t thread = 0; !ret && thread < job->profile->threads.count; thread++)
		ret = put_timeline(writer, thread);
	array_for_each(metric, &job->metrics)
		ret = ret ?: put_metric(writer, metric);
	fputs("]}\n", writer->out);
	return ret;
}

static int write_speedscope(struct export_job *job, FILE *out, struct prof_error *err)
{
	struct writer writer = {
		.job = job,
		.out = out,
		.profile_separator = "",
		.path = calloc(job->view->nodes.count, sizeof(*writer.path)),
		.weights = calloc(job->view->nodes.count, sizeof(*writer.weights)),
	};
	int ret = writer.path && writer.weights ? put_file(&writer) : -ENOMEM;

	free(writer.path);
	free(writer.weights);
	array_free(&writer.samples);
	array_free(&writer.timeline.points);
	if (ret == -ERANGE)
		return fail(err, ret, "speedscope cannot show a negative or infinite value");
	return ret ? fail_nomem(err) : 0;
}

const struct export_format speedscope_format = {
	.name = "speedscope",
	.sums_only = true,
	.first_only = true,
	.write = write_speedscope,
};
