// SPDX-License-Identifier: GPL-2.0
/* Definitions of derived metrics, one a line, each of which may name the earlier ones. */
#include <math.h>

#include "fuzz.h"
#include "model/formula.h"
#include "model/metrics.h"

static void evaluate(const struct prof_metrics *metrics, uint32_t id)
{
	struct quantity operands[FORMULA_MAX_OPERANDS], result;
	struct prof_error err = { 0 };
	struct formula *formula;
	const uint32_t *ids;
	int ret = formula_parse(metrics, prof_metrics_get(metrics, id)->formula, &formula, &err);

	check_error(ret, &err);
	if (ret)
		return;
	for (uint32_t i = formula_operands(formula, &ids); i--;) {
		assert(!prof_metrics_get(metrics, ids[i])->formula);
		operands[i] = (struct quantity){ ids[i], 1, true };
	}
	result = formula_evaluate(formula, operands);
	assert(!result.known || isfinite(result.value));
	formula_free(formula);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const names[] = { "a", "a", "cycles:u", "cache-misses", "x (y)", "2nd" };
	char *text = strndup((const char *)data, size), *rest = text;
	struct prof_metrics metrics = { 0 };
	uint32_t id;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const struct prof_metric_desc desc = { .size = sizeof(desc), .name = names[i] };

		if (prof_metrics_add(&metrics, &desc, &id, NULL))
			abort();
	}
	while (rest) {
		struct prof_error err = { 0 };
		int ret = metrics_define(&metrics, strsep(&rest, "\n"), &id, &err);

		check_error(ret, &err);
		if (!ret)
			evaluate(&metrics, id);
	}
	metrics_release(&metrics);
	free(text);
	return 0;
}

void make_seeds(void)
{
	static const char *const seeds[] = {
		"rate = cache-misses/cycles:u\ntwice=2*rate - -a#2",
		"r=sqrt(abs(min(a, 1e3) + max('x (y)', \"2nd\"))) / (.5 - a)",
	};

	for (size_t i = 0; i < ARRAY_SIZE(seeds); i++)
		add_seed(seeds[i], strlen(seeds[i]));
}
