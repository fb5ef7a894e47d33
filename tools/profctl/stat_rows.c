// SPDX-License-Identifier: MIT
#include "stat_rows.h"

#include <errno.h>
#include <fnmatch.h>
#include <math.h>
#include <strings.h>

static struct stat_row *find_row(const struct stat_rows *rows, uint32_t metric)
{
	array_for_each(row, &rows->list)
		if (row->metric == metric)
			return row;
	return NULL;
}

/* "io" asks for io.bytes_read and its kin, and a pattern for all that match it. */
static bool asks_for_family(const char *request, const char *name)
{
	size_t length = strlen(request);

	return (!strncasecmp(request, name, length) && name[length] == '.') ||
	       (strpbrk(request, "*?[") && !fnmatch(request, name, FNM_CASEFOLD));
}

static int by_position(const void *left, const void *right)
{
	const struct stat_row *a = left, *b = right;

	if (a->position != b->position)
		return a->position < b->position ? -1 : 1;
	return a->metric < b->metric ? -1 : 1;
}

/* Metrics are numbered source by source. One that no request names stays after its neighbour. */
static void order_as_asked(struct stat_rows *rows, const struct event_list *asked)
{
	size_t previous = 0;

	for (size_t i = 0; i < asked->events.count; i++) {
		const char *request = asked->events.items[i].name;

		array_for_each(row, &rows->list) {
			const char *name = profile_metric(rows->profile, row->metric)->name;

			if (row->position != SIZE_MAX)
				continue;
			if (!strcasecmp(request, name)) {
				row->position = i;
				break;
			}
			if (asks_for_family(request, name))
				row->position = i;
		}
	}
	array_for_each(row, &rows->list)
		previous = row->position = row->position == SIZE_MAX ? previous : row->position;
	if (rows->list.count)
		qsort(rows->list.items, rows->list.count, sizeof(*rows->list.items), by_position);
}

/* A program's own metrics have no counter: their values are in the tree. */
static struct counter_record record_from_tree(const struct prof_profile *profile, uint32_t thread,
					      uint32_t metric)
{
	const struct prof_metric_desc *desc = profile_metric(profile, metric);
	struct counter_record record = { 0 };
	union prof_value sum = { 0 };

	for (uint32_t i = 0; i < profile->threads.count; i++) {
		struct set_cursor at = profile_sets(profile, i, metric);

		while ((thread == ALL_THREADS || thread == i) && set_next(&at)) {
			if (record.measured)
				sum = value_apply(desc->format, metric_join_op(desc), sum,
						  at.values[0]);
			else
				sum = at.values[0];
			record.measured = true;
		}
	}
	record.estimate = value_to_double(desc->format, sum);
	return record;
}

static struct counter_record record_since(struct counter_record now,
					  const struct counter_record *then)
{
	struct counter_record step = now;
	double simple;

	step.raw -= MIN(now.raw, then->raw);
	step.enabled_ns -= MIN(now.enabled_ns, then->enabled_ns);
	step.running_ns -= MIN(now.running_ns, then->running_ns);
	step.estimate -= then->measured ? then->estimate : 0;
	step.variance = 0;
	if (step.running_ns >= step.enabled_ns) {
		step.estimate = now.enabled_ns ? (double)step.raw : step.estimate;
		return step;
	}
	step.measured = now.measured && step.running_ns;
	if (!step.measured)
		return step;

	/* The difference of two totals includes revisions of the past, so it only adds doubt. */
	simple = (double)step.raw * (double)step.enabled_ns / (double)step.running_ns;

	step.variance = fmax(now.variance - then->variance,
			     now.variance * (double)step.enabled_ns / (double)now.enabled_ns) +
			(then->measured ? pow(step.estimate - simple, 2) : 0);
	step.estimate = simple;
	return step;
}

static int add_event_row(struct stat_rows *rows, uint32_t thread, uint32_t metric,
			 const struct stat_rows *since)
{
	const struct prof_metric_desc *desc = profile_metric(rows->profile, metric);
	const struct counter_record *counter = profile_counter(rows->profile, thread, metric);
	const struct stat_row *earlier = since ? find_row(since, metric) : NULL;
	struct counter_record record;
	struct stat_row row;

	record = counter ? *counter : record_from_tree(rows->profile, thread, metric);
	/* A level, such as a queue's length, is shown as it stands. */
	if (earlier && metric_adds_up(desc) && desc->op != PROF_OP_ASSIGN)
		record = record_since(record, &earlier->record);
	row = (struct stat_row){
		.metric = metric,
		.position = SIZE_MAX,
		.record = record,
		.quantity = { record.estimate, record.variance, record.measured },
	};
	return array_append(&rows->list, row) ? 0 : -ENOMEM;
}

static int add_derived_row(struct stat_rows *rows, uint32_t metric)
{
	struct quantity operands[FORMULA_MAX_OPERANDS] = { 0 };
	struct stat_row row = { .metric = metric };
	struct formula *formula;
	const uint32_t *metrics;
	uint32_t count;
	int ret = formula_parse(&rows->profile->metrics,
				profile_metric(rows->profile, metric)->formula, &formula, NULL);

	if (ret)
		return ret;
	count = formula_operands(formula, &metrics);
	for (uint32_t i = 0; i < count; i++) {
		const struct stat_row *operand = find_row(rows, metrics[i]);

		if (operand)
			operands[i] = operand->quantity;
	}
	row.quantity = formula_evaluate(formula, operands);
	formula_free(formula);
	return array_append(&rows->list, row) ? 0 : -ENOMEM;
}

static bool is_shown_event(const struct prof_metric_desc *desc)
{
	return metric_is_shown(desc) && !desc->formula && strcmp(desc->name, EVENT_COVARIATE) != 0;
}

int stat_rows_take(struct stat_rows *rows, const struct prof_profile *profile, uint32_t thread,
		   const struct event_list *asked, const struct stat_rows *since)
{
	uint32_t count = prof_metrics_count(&profile->metrics);
	int ret = 0;

	rows->profile = profile;
	rows->list.count = 0;
	for (uint32_t i = 0; !ret && i < count; i++)
		if (is_shown_event(profile_metric(profile, i)))
			ret = add_event_row(rows, thread, i, since);
	order_as_asked(rows, asked);
	for (uint32_t i = 0; !ret && i < count; i++)
		if (metric_is_shown(profile_metric(profile, i)) &&
		    profile_metric(profile, i)->formula)
			ret = add_derived_row(rows, i);
	return ret;
}
