// SPDX-License-Identifier: MIT
#include "model/metrics.h"

#include <ctype.h>
#include <stdio.h>

#include "base/error.h"
#include "base/sized.h"
#include "model/formula.h"

#define CALLER_FLAGS                                                                           \
	(PROF_METRIC_HIDDEN | PROF_METRIC_NO_PERCENT | PROF_METRIC_TIME | PROF_METRIC_CYCLES | \
	 PROF_METRIC_SAMPLED)

static const struct {
	const char *suffix, *description;
	enum prof_format format;
} companions[] = {
	[PROF_COMPANION_SAMPLES] = { "samples", "samples taken", PROF_FORMAT_INTEGER },
	[PROF_COMPANION_RAW] = { "raw", "their weight before scaling", PROF_FORMAT_REAL },
	[PROF_COMPANION_VARIANCE] = { "variance", "the variance of that weight", PROF_FORMAT_REAL },
};

void metrics_release(struct prof_metrics *metrics)
{
	array_free(&metrics->list);
	array_free(&metrics->kinds);
	strtab_free(&metrics->strings);
}

/* Replaces *text by the table's copy, or by NULL if it is empty. */
static bool own(struct prof_metrics *metrics, const char **text)
{
	int id;

	if (!*text || !**text) {
		*text = NULL;
		return true;
	}
	id = strtab_add(&metrics->strings, *text);
	if (id >= 0)
		*text = strtab_get(&metrics->strings, id);
	return id >= 0;
}

/* It reaches printf(), possibly from a file, so allow nothing but one short real conversion. */
static bool is_safe_format(const char *format)
{
	int conversions = 0;

	for (const char *at = strchr(format, '%'); at; at = strchr(at + 1, '%')) {
		size_t digits;

		if (*++at == '%')
			continue;
		at += strspn(at, "+- #0");
		digits = strspn(at, "0123456789");
		if (digits <= 2 && at[digits] == '.') {
			at += digits + 1;
			digits = strspn(at, "0123456789");
		}
		at += digits;
		if (digits > 2 || !*at || !strchr("eEfFgG", *at))
			return false;
		conversions++;
	}
	return conversions == 1;
}

static int check_desc(const struct prof_metric_desc *desc, struct prof_error *err)
{
	const char *name = desc->name ?: "";

	if (desc->format > PROF_FORMAT_ADDRESS || desc->op > PROF_OP_MAX ||
	    desc->flags & ~CALLER_FLAGS || desc->reserved)
		return fail(err, -EINVAL, "metric '%s' has an unknown format, operation or flag",
			    name);
	if (desc->flags & PROF_METRIC_SAMPLED &&
	    (!metric_adds_up(desc) || desc->op != PROF_OP_ADD || desc->update))
		return fail(err, -EINVAL, "sampled metric '%s' must be a plain sum of numbers",
			    name);
	if (desc->print_format && !is_safe_format(desc->print_format))
		return fail(err, -EINVAL,
			    "the print format of metric '%s' needs exactly one %%e, %%f or %%g",
			    name);
	return 0;
}

/* @name is the table's copy. */
static uint32_t find_kind(const struct prof_metrics *metrics, const char *name)
{
	for (uint32_t kind = 0; name && kind < metrics->kinds.count; kind++)
		if (metrics->kinds.items[kind].name == name)
			return kind;
	return PROF_NONE;
}

/* Names @metric and the companions after it: all of them or none. */
static bool set_names(struct prof_metrics *metrics, struct metric *metric, const char *name)
{
	uint32_t last = metric_companions(&metric->desc);
	const char *names[1 + PROF_COMPANIONS] = { name };

	if (!own(metrics, &names[0]))
		return false;
	for (uint32_t i = 1; names[0] && i <= last; i++) {
		char *joined;
		bool owned;

		if (asprintf(&joined, "%s.%s", name, companions[i].suffix) < 0)
			return false;
		names[i] = joined;
		owned = own(metrics, &names[i]);
		free(joined);
		if (!owned)
			return false;
	}
	for (uint32_t i = 0; i <= last; i++)
		metric[i].desc.name = names[i] ?: "";
	return true;
}

static void describe_companions(struct metric *metric)
{
	for (uint32_t i = 1; i <= metric_companions(&metric->desc); i++)
		metric[i].desc = (struct prof_metric_desc){
			.size = sizeof(metric->desc),
			.description = companions[i].description,
			.unit = i == PROF_COMPANION_RAW ? metric->desc.unit : NULL,
			.kind = metric->desc.kind,
			.format = companions[i].format,
			.flags = PROF_METRIC_HIDDEN | PROF_METRIC_COMPANION,
		};
}

/* There must be room for one more kind. */
static void assign_slots(struct prof_metrics *metrics, struct metric *metric)
{
	uint32_t kind = find_kind(metrics, metric->desc.kind);

	if (metric->desc.formula) {
		metric->kind = PROF_NONE;
		return;
	}
	if (kind == PROF_NONE) {
		kind = metrics->kinds.count++;
		metrics->kinds.items[kind] = (struct metric_kind){ .name = metric->desc.kind };
	}
	for (uint32_t i = 0; i <= metric_companions(&metric->desc); i++) {
		metric[i].kind = kind;
		metric[i].slot = metrics->kinds.items[kind].width++;
	}
}

int metrics_add_copy(struct prof_metrics *metrics, const struct prof_metric_desc *desc,
		     uint32_t *id, struct prof_error *err)
{
	size_t end = metrics->list.count + 1 + metric_companions(desc);
	struct prof_metric_desc copy = *desc;
	struct metric *metric;
	int ret;

	*id = PROF_NONE;
	if (end > METRICS_MAX)
		return fail(err, -E2BIG, "a profile holds at most %d metrics", METRICS_MAX);
	if (!own(metrics, &copy.description) || !own(metrics, &copy.unit) ||
	    !own(metrics, &copy.kind) || !own(metrics, &copy.formula) ||
	    !own(metrics, &copy.print_format) || !array_reserve(&metrics->list, end) ||
	    !array_reserve(&metrics->kinds, metrics->kinds.count + 1))
		return fail_nomem(err);
	ret = check_desc(&copy, err);
	if (ret)
		return ret;
	copy.size = sizeof(copy);
	if (copy.formula)
		copy.format = PROF_FORMAT_REAL;

	metric = &metrics->list.items[metrics->list.count];
	*metric = (struct metric){ .desc = copy };
	describe_companions(metric);
	if (!set_names(metrics, metric, copy.name))
		return fail_nomem(err);
	assign_slots(metrics, metric);
	*id = metrics->list.count;
	metrics->list.count = end;
	return 0;
}

int prof_metrics_add(struct prof_metrics *metrics, const struct prof_metric_desc *desc,
		     uint32_t *id, struct prof_error *err)
{
	struct prof_metric_desc ours;
	struct formula *formula;
	int ret;

	if (id)
		*id = PROF_NONE;
	if (!metrics || !desc || !id)
		return fail(err, -EINVAL,
			    "a metric needs a table, a descriptor and room for its id");
	ret = sized_copy_in(&ours, sizeof(ours), desc, err);
	if (ret)
		return ret;
	if (ours.formula) {
		ret = formula_parse(metrics, ours.formula, &formula, err);
		if (ret)
			return ret;
		formula_free(formula);
	}
	return metrics_add_copy(metrics, &ours, id, err);
}

int metrics_define(struct prof_metrics *metrics, const char *definition, uint32_t *id,
		   struct prof_error *err)
{
	struct prof_metric_desc desc = { .size = sizeof(desc) };
	const char *start = definition + strspn(definition, " \t");
	const char *equals = strchr(start, '='), *end = equals;
	char *name;
	int ret;

	*id = PROF_NONE;
	if (!equals || equals == start)
		return fail(err, -EINVAL, "'%s' is not of the form NAME=FORMULA", definition);
	while (isspace((unsigned char)end[-1]) && end > start + 1)
		end--;
	name = strndup(start, end - start);
	if (!name)
		return fail_nomem(err);
	desc.name = name;
	desc.formula = desc.description = equals + 1 + strspn(equals + 1, " \t");
	if (prof_metrics_find(metrics, name) != PROF_NONE)
		ret = fail(err, -EEXIST, "there is already a metric named '%s'", name);
	else
		ret = prof_metrics_add(metrics, &desc, id, err);
	free(name);
	return ret;
}

int prof_metrics_rename(struct prof_metrics *metrics, uint32_t id, const char *name,
			const char *description, struct prof_error *err)
{
	const struct prof_metric_desc *desc = prof_metrics_get(metrics, id);

	if (!desc || desc->flags & PROF_METRIC_COMPANION)
		return fail(err, -EINVAL, "%u is not the id of a metric that can be renamed", id);
	if (!name || !*name)
		return fail(err, -EINVAL, "a metric's name cannot be empty");
	description = description ?: desc->description;
	if (!own(metrics, &description) || !set_names(metrics, &metrics->list.items[id], name))
		return fail_nomem(err);
	metrics->list.items[id].desc.description = description;
	return 0;
}

int prof_metrics_rename_kind(struct prof_metrics *metrics, const char *old_name,
			     const char *new_name, struct prof_error *err)
{
	uint32_t kind;

	if (!metrics || !old_name || !new_name || !*old_name || !*new_name)
		return fail(err, -EINVAL, "a kind's name cannot be empty");
	if (!own(metrics, &old_name) || !own(metrics, &new_name))
		return fail_nomem(err);
	kind = find_kind(metrics, old_name);
	if (kind == PROF_NONE)
		return fail(err, -ENOENT, "there is no kind named '%s'", old_name);
	if (new_name != old_name && find_kind(metrics, new_name) != PROF_NONE)
		return fail(err, -EEXIST, "there is already a kind named '%s'", new_name);
	metrics->kinds.items[kind].name = new_name;
	array_for_each(metric, &metrics->list)
		if (metric->kind == kind)
			metric->desc.kind = new_name;
	return 0;
}

uint32_t prof_metrics_count(const struct prof_metrics *metrics)
{
	return metrics ? metrics->list.count : 0;
}

const struct prof_metric_desc *prof_metrics_get(const struct prof_metrics *metrics, uint32_t id)
{
	return id < prof_metrics_count(metrics) ? &metrics->list.items[id].desc : NULL;
}

static uint32_t find_nth(const struct prof_metrics *metrics, const char *name, size_t length,
			 unsigned long nth)
{
	int (*const comparisons[])(const char *, const char *, size_t) = { strncmp, strncasecmp };

	for (size_t i = 0; length && i < ARRAY_SIZE(comparisons); i++) {
		unsigned long seen = 0;

		for (uint32_t id = 0; id < metrics->list.count; id++) {
			const char *other = metrics->list.items[id].desc.name;

			if (!comparisons[i](other, name, length) && !other[length] && ++seen == nth)
				return id;
		}
	}
	return PROF_NONE;
}

/* Takes the first @length bytes of @name. */
static uint32_t find(const struct prof_metrics *metrics, const char *name, size_t length)
{
	uint32_t id = find_nth(metrics, name, length, 1);
	const char *hash = memrchr(name, '#', length);
	unsigned long nth;
	char *end;

	if (id != PROF_NONE || !hash)
		return id;
	nth = strtoul(hash + 1, &end, 10);
	return end == name + length ? find_nth(metrics, name, hash - name, nth) : PROF_NONE;
}

uint32_t prof_metrics_find(const struct prof_metrics *metrics, const char *name)
{
	return metrics && name ? find(metrics, name, strlen(name)) : PROF_NONE;
}

int metrics_lookup(const struct prof_metrics *metrics, const char *name, uint32_t *id,
		   struct prof_error *err)
{
	const char *start = name + strspn(name, " \t");
	size_t length = strlen(start), used = 0;
	char known[400] = "none";

	while (length && isspace((unsigned char)start[length - 1]))
		length--;
	*id = prof_metrics_find(metrics, name);
	if (*id == PROF_NONE)
		*id = find(metrics, start, length);
	if (*id != PROF_NONE)
		return 0;
	for (size_t i = 0; i < metrics->list.count && used < sizeof(known); i++)
		if (metric_is_shown(&metrics->list.items[i].desc))
			used += snprintf(known + used, sizeof(known) - used, "%s%s",
					 used ? ", " : "", metrics->list.items[i].desc.name);
	return fail(err, -ENOENT, "no metric '%s'; the profile has %s%s", name, known,
		    used < sizeof(known) ? "" : "...");
}

uint32_t metrics_first(const struct prof_metrics *metrics)
{
	for (uint32_t id = 0; id < metrics->list.count; id++) {
		const struct prof_metric_desc *desc = &metrics->list.items[id].desc;

		if (metric_is_shown(desc) && !desc->formula)
			return id;
	}
	return PROF_NONE;
}

uint32_t metrics_occurrence(const struct prof_metrics *metrics, uint32_t id)
{
	uint32_t occurrence = 1;

	for (uint32_t other = 0; other < id; other++)
		occurrence += !strcmp(metrics->list.items[other].desc.name,
				      metrics->list.items[id].desc.name);
	return occurrence;
}

static bool has_other_spelling(const struct prof_metrics *metrics, const char *name)
{
	array_for_each(metric, &metrics->list)
		if (!strcasecmp(metric->desc.name, name) && strcmp(metric->desc.name, name) != 0)
			return true;
	return false;
}

uint32_t metrics_counterpart(const struct prof_metrics *metrics, const struct prof_metrics *others,
			     uint32_t other)
{
	const char *name = others->list.items[other].desc.name;
	uint32_t id = find_nth(metrics, name, strlen(name), metrics_occurrence(others, other));
	const char *found;

	if (id == PROF_NONE)
		return id;
	found = metrics->list.items[id].desc.name;
	if (!strcmp(found, name))
		return id;
	/* Where either table tells metrics apart by case, two could otherwise join one. */
	if (has_other_spelling(metrics, found) || has_other_spelling(others, name))
		return PROF_NONE;
	return id;
}
