// SPDX-License-Identifier: MIT
#include "views/merge.h"

#include "base/error.h"
#include "model/join.h"
#include "views/view.h"

/* Notes with numbers in them differ from rank to rank, and must not grow with the job. */
#define MAX_NOTES 16
#define FURTHER_NOTES "the recordings have further notes"

static struct spread spread_of(const struct view *view, uint32_t node, uint32_t metric,
			       enum view_scope scope)
{
	double value = view_value(view, node, metric, scope).value;

	if (!value)
		return (struct spread){ 0 };
	return (struct spread){
		.sum = value,
		.squares = value * value,
		.min = value,
		.max = value,
		.ranks = 1,
		.max_rank = view->profile->run.rank,
	};
}

/*
 * The extremes of a sum are not the sum of the extremes, so they cannot be worked out later from
 * those of addresses. They are taken from the very rows that a report shows.
 */
static int measure_spreads(struct prof_profile *into, const struct prof_profile *from,
			   const uint32_t *metric_map, enum view_shape shape)
{
	struct view_opts opts = { .shape = shape, .fold_recursion = true };
	struct view *view;
	int ret = view_build(from, &opts, &view, NULL);

	for (uint32_t metric = 0; !ret && metric < from->metrics.list.count; metric++) {
		if (metric_map[metric] == PROF_NONE ||
		    !metric_adds_up(profile_metric(from, metric)))
			continue;
		for (uint32_t node = 0; !ret && node < view->nodes.count; node++) {
			struct spread_row row = {
				.key = view->nodes.items[node].key,
				.exclusive = spread_of(view, node, metric, VIEW_EXCLUSIVE),
				.inclusive = spread_of(view, node, metric, VIEW_INCLUSIVE),
			};

			if (row.exclusive.ranks || row.inclusive.ranks)
				ret = profile_join_spread(into, metric_map[metric], &row);
		}
	}
	view_free(view);
	return ret;
}

static int merge_spreads(struct prof_profile *into, const struct prof_profile *from,
			 const uint32_t *metric_map)
{
	int ret = 0;

	if (!from->merged) {
		ret = measure_spreads(into, from, metric_map, VIEW_TOP_DOWN);
		if (!ret)
			ret = measure_spreads(into, from, metric_map, VIEW_FLAT);
		return ret;
	}
	for (uint32_t metric = 0; metric < from->spreads.count; metric++)
		array_for_each(row, &from->spreads.items[metric].rows)
			if (!ret && metric_map[metric] != PROF_NONE)
				ret = profile_join_spread(into, metric_map[metric], row);
	return ret;
}

static bool was_measured(const struct prof_profile *profile, uint32_t metric)
{
	const struct counter_record *record = profile_counter(profile, ALL_THREADS, metric);

	return metric != PROF_NONE && (!record || record->measured);
}

/* Lists the metrics that @some measured and @other did not. */
static bool find_gaps(const struct prof_profile *some, const struct prof_profile *other,
		      struct strtab *names)
{
	for (uint32_t id = 0; id < some->metrics.list.count; id++) {
		const struct prof_metric_desc *desc = profile_metric(some, id);

		if (metric_is_shown(desc) && !desc->formula && was_measured(some, id) &&
		    !was_measured(other,
				  metrics_counterpart(&other->metrics, &some->metrics, id)) &&
		    strtab_add(names, desc->name) < 0)
			return false;
	}
	return true;
}

static int merge_notes(struct prof_profile *into, const struct prof_profile *from,
		       const struct strtab *gaps)
{
	int ret = 0;

	array_for_each(name, &gaps->strings)
		if (!ret)
			ret = profile_note(
				into, "some recordings did not measure %s; they count as 0", *name);
	array_for_each(note, &from->notes) {
		bool known = strtab_find(&into->strings, *note) >= 0;
		bool fits = known || into->notes.count < MAX_NOTES;

		if (!ret)
			ret = profile_note(into, "%s", fits ? *note : FURTHER_NOTES);
	}
	return ret;
}

static void delay_traces(struct prof_profile *profile, uint64_t ns)
{
	array_for_each(thread, &profile->threads)
		array_for_each(point, &thread->trace)
			point->time_ns += ns;
}

/* A start of 0 is unknown, as in an imported file, and gives way to one that is known. */
static void merge_times(struct run *run, const struct run *from)
{
	uint64_t end = MAX(run->start_ns + run->duration_ns, from->start_ns + from->duration_ns);

	if (from->start_ns && !run->start_ns) {
		run->start_ns = from->start_ns;
		run->duration_ns = from->duration_ns;
	} else if (from->start_ns || !run->start_ns) {
		run->start_ns = MIN(run->start_ns, from->start_ns);
		run->duration_ns = end - run->start_ns;
	}
}

static int merge_run(struct prof_profile *into, const struct run *from)
{
	struct run *run = &into->run;

	if (!into->merged) {
		run->command = profile_intern(into, from->command);
		run->backend = profile_intern(into, from->backend);
		run->host = profile_intern(into, from->host);
	} else {
		if (strcmp(run->backend, from->backend) != 0)
			run->backend = profile_intern(into, "mixed");
		if (strcmp(run->host, from->host) != 0)
			run->host = profile_intern(into, "");
	}
	merge_times(run, from);
	return run->command && run->backend && run->host ? 0 : -ENOMEM;
}

int merge_add(struct prof_profile *into, const struct prof_profile *from, bool summary,
	      struct prof_error *err)
{
	uint32_t *metric_map = calloc(from->metrics.list.count + 1, sizeof(*metric_map));
	uint64_t ours = into->run.start_ns ?: from->run.start_ns;
	uint64_t theirs = from->run.start_ns ?: ours;
	struct strtab gaps = { 0 };
	int ret;

	if (!metric_map ||
	    (into->merged && !(find_gaps(into, from, &gaps) && find_gaps(from, into, &gaps))))
		ret = fail_nomem(err);
	else
		/* Until all are delayed below, the new times may be negative, modulo 2^64. */
		ret = profile_join(into, from, summary ? JOIN_SUMMARY : JOIN_THREADS, theirs - ours,
				   metric_map, err);
	if (!ret && theirs < ours)
		delay_traces(into, ours - theirs);
	if (!ret && (merge_spreads(into, from, metric_map) || merge_notes(into, from, &gaps) ||
		     merge_run(into, &from->run)))
		ret = fail_nomem(err);
	if (!ret)
		into->merged += MAX(from->merged, 1);
	strtab_free(&gaps);
	free(metric_map);
	return ret;
}
