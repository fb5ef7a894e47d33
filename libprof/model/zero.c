// SPDX-License-Identifier: MIT
/* Which metrics have nothing to show, found without the cost of building a view. */
#include "model/zero.h"

#include "model/formula.h"

static bool has_values(const struct prof_profile *profile, uint32_t metric)
{
	enum prof_format format = profile_metric(profile, metric)->format;

	for (uint32_t thread = 0; thread < profile->threads.count; thread++) {
		struct set_cursor cursor = profile_sets(profile, thread, metric);

		while (set_next(&cursor))
			if (value_to_double(format, cursor.values[0]))
				return true;
	}
	return false;
}

static bool is_zero(const struct prof_profile *profile, uint32_t metric)
{
	const struct counter_record *record = profile_counter(profile, ALL_THREADS, metric);

	if (record && (!record->measured || record->estimate))
		return false;
	return !has_values(profile, metric);
}

bool profile_metric_is_zero(const struct prof_profile *profile, uint32_t metric)
{
	const char *text = profile_metric(profile, metric)->formula;
	const uint32_t *operands;
	struct formula *formula;
	bool zero = true;

	if (!text)
		return is_zero(profile, metric);
	if (formula_parse(&profile->metrics, text, &formula, NULL))
		return false;
	for (uint32_t i = formula_operands(formula, &operands); zero && i--;)
		zero = is_zero(profile, operands[i]);
	formula_free(formula);
	return zero;
}

uint32_t profile_leading_metric(const struct prof_profile *profile)
{
	for (uint32_t metric = 0; metric < profile->metrics.list.count; metric++) {
		const struct prof_metric_desc *desc = profile_metric(profile, metric);

		if (metric_is_shown(desc) && metric_adds_up(desc) && has_values(profile, metric))
			return metric;
	}
	return metrics_first(&profile->metrics);
}
