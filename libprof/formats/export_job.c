// SPDX-License-Identifier: MIT
/* Chooses the metrics and the part of a profile to export, and hands them to a writer. */
#include <inttypes.h>

#include "base/error.h"
#include "formats/export.h"
#include "views/text.h"

uint32_t export_nr_symbols(const struct export_job *job, uint32_t node)
{
	const struct prof_profile *profile = job->profile;

	if (node == PROF_ROOT || job->no_inline)
		return 1;
	return MAX(profile->frames.items[profile->nodes.items[node].frame].nr_symbols, 1);
}

struct prof_symbol export_symbol(struct export_job *job, uint32_t node, uint32_t depth)
{
	const struct prof_profile *profile = job->profile;
	struct prof_symbol symbol = { .file = "" };
	char buffer[FRAME_NAME_SIZE];
	const struct frame *frame;

	if (node == PROF_ROOT) {
		symbol.function = view_function(job->view, PROF_ROOT)->name;
		return symbol;
	}
	frame = &profile->frames.items[profile->nodes.items[node].frame];
	if (frame->nr_symbols)
		symbol = profile->symbols.items[frame->first_symbol + depth];
	symbol.function = export_text(job, "%s", frame_name(profile, frame, depth, buffer));
	return symbol;
}

struct export_cursor export_values(const struct export_job *job, uint32_t thread, uint32_t metric)
{
	struct export_cursor cursor = { .format = profile_metric(job->profile, metric)->format };

	if (job->view->threads[thread]) {
		cursor.view = job->view;
		cursor.set = profile_sets(job->profile, thread, metric);
	}
	return cursor;
}

bool export_next(struct export_cursor *cursor)
{
	while (cursor->view && set_next(&cursor->set)) {
		cursor->node = cursor->set.node;
		cursor->value = value_to_double(cursor->format, cursor->set.values[0]);
		if (cursor->view->kept[cursor->node] &&
		    cursor->view->node_of[cursor->node] != PROF_NONE)
			return true;
	}
	return false;
}

static int add_metric(struct export_job *job, uint32_t id, struct prof_error *err)
{
	const struct prof_metric_desc *desc = profile_metric(job->profile, id);
	uint32_t occurrence = metrics_occurrence(&job->profile->metrics, id);
	struct export_metric metric = { .id = id, .desc = desc };

	array_for_each(chosen, &job->metrics)
		if (chosen->id == id)
			return 0;
	if (occurrence > 1)
		metric.name = export_text(job, "%s#%u", desc->name, occurrence);
	else
		metric.name = export_text(job, "%s", desc->name);
	metric.unit = export_text(job, "%s", desc->unit ?: "");
	metric.description = export_text(job, "%s", desc->description ?: "");
	return array_append(&job->metrics, metric) ? 0 : fail_nomem(err);
}

/* Names of raw events have commas too, so all that is left of @list is tried as a name first. */
static int add_metric_list(struct export_job *job, const char *list, struct prof_error *err)
{
	const struct prof_metrics *metrics = &job->profile->metrics;
	char *copy = strdup(list), *rest = copy;
	int ret = copy ? 0 : fail_nomem(err);
	uint32_t id;

	while (!ret && rest) {
		if (metrics_lookup(metrics, rest, &id, NULL))
			ret = metrics_lookup(metrics, strsep(&rest, ","), &id, err);
		else
			rest = NULL;
		ret = ret ?: add_metric(job, id, err);
	}
	free(copy);
	return ret;
}

static int add_named_metrics(struct export_job *job, const char *const *names,
			     struct prof_error *err)
{
	int ret = 0;

	for (; !ret && *names; names++)
		ret = add_metric_list(job, *names, err);
	return ret;
}

static int add_default_metrics(struct export_job *job, const struct export_format *format,
			       struct prof_error *err)
{
	const struct prof_metrics *metrics = &job->profile->metrics;
	uint32_t first = metrics_first(metrics);
	int ret;

	if (first == PROF_NONE)
		return fail(err, -ENODATA, "the profile has no metric to export");
	ret = add_metric(job, first, err);
	for (uint32_t id = 0; !ret && !format->first_only && id < prof_metrics_count(metrics); id++)
		if (metric_is_shown(profile_metric(job->profile, id)))
			ret = add_metric(job, id, err);
	return ret;
}

static void add_comment(struct export_job *job, const char *comment)
{
	job->out_of_memory |= !array_append(&job->comments, export_text(job, "%s", comment));
}

static void comment_on_quality(struct export_job *job)
{
	const struct quality *quality = &job->profile->quality;

	add_comment(job, export_text(job,
				     "pmuprof, %s backend: %" PRIu64 " sample%s, %" PRIu64
				     " partial, %" PRIu64 " lost, %" PRIu64
				     " thinned, throttled %" PRIu64 " time%s.",
				     job->profile->run.backend, quality->samples,
				     text_plural(quality->samples),
				     profile_partial_samples(job->profile), quality->lost,
				     quality->thinned, quality->throttled,
				     text_plural(quality->throttled)));
	array_for_each(note, &job->profile->notes)
		add_comment(job, *note);
}

static int check_is_sum(const struct export_job *job, const struct export_metric *metric,
			struct prof_error *err)
{
	if (!metric_adds_up(metric->desc))
		return fail(err, -EINVAL,
			    "'%s' does not add up over paths: export it as csv or html",
			    metric->name);
	if (!view_value(job->view, 0, metric->id, VIEW_INCLUSIVE).measured)
		return fail(err, -ENODATA, "'%s' was not measured: it never ran on a counter",
			    metric->name);
	return 0;
}

/* A metric that was asked for must fit. The others are left out, unless that would leave none. */
static int keep_sums(struct export_job *job, bool asked_for, struct prof_error *err)
{
	struct prof_error unfit = { 0 };
	size_t kept = 0;

	array_for_each(metric, &job->metrics) {
		if (!check_is_sum(job, metric, &unfit))
			job->metrics.items[kept++] = *metric;
		else if (asked_for)
			return fail(err, unfit.code, "%s", unfit.message);
		else
			add_comment(job, export_text(job, "Left out: %s.", unfit.message));
	}
	job->metrics.count = kept;
	return kept ? 0 : fail(err, unfit.code, "%s", unfit.message);
}

static int build_view(struct export_job *job, const struct export_format *format,
		      const struct prof_export_opts *opts, struct prof_error *err)
{
	uint32_t *ids = calloc(job->metrics.count + 1, sizeof(*ids));
	struct view_opts view_opts = {
		.shape = opts->flags & PROF_EXPORT_BY_FUNCTION ? VIEW_FLAT : VIEW_TOP_DOWN,
		.filter = { .threads = opts->threads,
			    .ranks = opts->ranks,
			    .modules = opts->modules,
			    .focus = opts->focus,
			    .ignore = opts->ignore },
		.metrics = ids,
		.nr_metrics = job->metrics.count,
		.no_inline = job->no_inline,
		.names_only = format->names_only,
	};
	int ret;

	if (!ids)
		return fail_nomem(err);
	for (size_t i = 0; i < job->metrics.count; i++)
		ids[i] = job->metrics.items[i].id;
	ret = view_build(job->profile, &view_opts, &job->view, err);
	if (!ret && view_sort(job->view, ids[0],
			      view_opts.shape == VIEW_FLAT ? VIEW_EXCLUSIVE : VIEW_INCLUSIVE))
		ret = fail_nomem(err);
	free(ids);
	return ret;
}

int export_job_init(struct export_job *job, const struct prof_profile *profile,
		    const struct export_format *format, const struct prof_export_opts *opts,
		    struct prof_error *err)
{
	bool named = opts->metrics && opts->metrics[0];
	int ret;

	*job = (struct export_job){
		.profile = profile,
		.no_inline = opts->flags & PROF_EXPORT_NO_INLINE,
	};
	comment_on_quality(job);
	if (named)
		ret = add_named_metrics(job, opts->metrics, err);
	else
		ret = add_default_metrics(job, format, err);
	if (!ret)
		ret = build_view(job, format, opts, err);
	if (!ret && format->sums_only)
		ret = keep_sums(job, named, err);
	return ret;
}

void export_job_release(struct export_job *job)
{
	view_free(job->view);
	array_free(&job->metrics);
	array_free(&job->comments);
	strtab_free(&job->strings);
}
