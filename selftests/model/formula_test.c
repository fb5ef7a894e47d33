// SPDX-License-Identifier: GPL-2.0
#include <kselftest_harness.h>
#include <math.h>

#include "lib/paths.h"
#include "lib/run.h"
#include "model/formula.h"
#include "profiles.h"

static const struct {
	const char *name;
	struct quantity quantity;
} known[] = {
	{ "a", { 30, 9, true } },
	{ "b", { 10, 4, true } },
	{ "cache", { 100, 0, true } },
	{ "misses", { 1, 0, true } },
	{ "cache-misses", { 7, 0, true } },
	{ "cycles:u", { 14, 0, true } },
	{ "a", { 2, 0, true } },
	{ "cpu/event=0x3c,umask=1/", { 5, 0, true } },
	{ "never", { 0, 0, false } },
	{ "ga.bytes[my array]", { 8, 0, true } },
};

static struct prof_metrics *known_metrics(void)
{
	struct prof_profile *profile = new_profile();

	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		add_metric(profile, .name = known[i].name);
	add_metric(profile, .name = "sum", .formula = "a + b");
	return &profile->metrics;
}

static struct quantity evaluate(const char *text)
{
	struct quantity operands[FORMULA_MAX_OPERANDS];
	const uint32_t *metrics;
	struct formula *formula;

	must_succeed(formula_parse(known_metrics(), text, &formula, NULL), text);
	for (uint32_t i = formula_operands(formula, &metrics); i--;)
		operands[i] = known[metrics[i]].quantity;
	return formula_evaluate(formula, operands);
}

static const char *refusal(const struct prof_metrics *metrics, const char *text)
{
	struct formula *formula;
	struct prof_error err;

	return formula_parse(metrics, text, &formula, &err) ? text_of("%s", err.message) : "taken";
}

#define EXPECT_VALUE(expected, text) EXPECT_NEAR(expected, evaluate(text).value, 1e-12)

TEST(arithmetic)
{
	EXPECT_VALUE(50, "a + 2 * b");
	EXPECT_VALUE(320, "(a+2)*b");
	EXPECT_VALUE(19, "a-b-1");
	EXPECT_VALUE(1.5, "a/b/2");
	EXPECT_VALUE(40, "a - -b");
	EXPECT_VALUE(0.03, "a * 1e-3");
	EXPECT_VALUE(20, "max(a, b) - MIN (a, b)");
	EXPECT_VALUE(5, "sqrt(abs(5 - a))");
	EXPECT_VALUE(80, "sum * 2");
}

TEST(names_need_no_quotes)
{
	EXPECT_VALUE(0.5, "cache-misses/cycles:u");
	EXPECT_VALUE(99, "cache - misses");
	EXPECT_VALUE(99, "'cache'-\"misses\"");
	EXPECT_VALUE(15, "a/a#2");
	EXPECT_VALUE(0.5, "cpu/event=0x3c,umask=1//b");
	EXPECT_VALUE(16, "2*ga.bytes[my array]");
	EXPECT_VALUE(3, " \tA / B\r\n");
}

TEST(what_is_undefined_or_unmeasured_is_not_zero)
{
	EXPECT_FALSE(evaluate("a / (b - 10)").known);
	EXPECT_FALSE(evaluate("0 * never").known);
	EXPECT_FALSE(evaluate("max(a, never)").known);
	EXPECT_FALSE(evaluate("sqrt(-a)").known);
	EXPECT_TRUE(evaluate("0 / a").known);
}

TEST(errors_propagate)
{
	EXPECT_NEAR(13, evaluate("a - b").variance, 1e-12);
	EXPECT_NEAR(9.0 / 100 + 4 * 900 / 1e4, evaluate("a / b").variance, 1e-12);
	/* One metric, named twice, has one error. */
	EXPECT_NEAR(0, evaluate("a / a").variance, 1e-12);
	EXPECT_NEAR(4, evaluate("sum - a").variance, 1e-12);
	EXPECT_NEAR((9 * 100 + 4 * 900) / pow(40, 4), evaluate("a / sum").variance, 1e-12);
}

TEST(mistakes_are_named)
{
	const struct prof_metrics *metrics = known_metrics();

	EXPECT_CONTAINS(refusal(metrics, ""), "ends where a number or a metric");
	EXPECT_CONTAINS(refusal(metrics, "a +"), "ends where a number or a metric");
	EXPECT_CONTAINS(refusal(metrics, "(a"), "where ')'");
	EXPECT_CONTAINS(refusal(metrics, "a b"), "'b' where an operator");
	EXPECT_CONTAINS(refusal(metrics, "min(a)"), "a comma");
	EXPECT_CONTAINS(refusal(metrics, "'a"), "closing quote");
	EXPECT_CONTAINS(refusal(metrics, "1e999"), "a number");
	EXPECT_CONTAINS(refusal(metrics, "a/branch-misses"), "no metric 'branch-misses'");
	EXPECT_CONTAINS(refusal(metrics, "cycles:uk"), "no metric 'cycles:uk'");
}

TEST(size_and_depth_are_bounded)
{
	struct prof_metrics *metrics = known_metrics();
	static char text[100001];
	uint32_t id;

	memset(text, '(', sizeof(text) - 1);
	EXPECT_CONTAINS(refusal(metrics, text), "too large");
	for (size_t i = 0; i < sizeof(text) - 1; i++)
		text[i] = i % 2 ? '+' : 'b';
	EXPECT_CONTAINS(refusal(metrics, text), "too large");

	MUST(metrics_define(metrics, "loop = 2 * b", &id, NULL));
	MUST(prof_metrics_rename(metrics, prof_metrics_find(metrics, "b"), "old", NULL, NULL));
	MUST(prof_metrics_rename(metrics, id, "b", NULL, NULL));
	EXPECT_CONTAINS(refusal(metrics, "b"), "refers to itself");
}

TEST(a_definition_is_a_new_name_and_a_formula)
{
	struct prof_metrics *metrics = known_metrics();
	uint32_t id;

	MUST(metrics_define(metrics, " per b = a / b", &id, NULL));
	EXPECT_STREQ("per b", prof_metrics_get(metrics, id)->name);
	EXPECT_EQ(PROF_FORMAT_REAL, prof_metrics_get(metrics, id)->format);
	EXPECT_EQ(-EEXIST, metrics_define(metrics, "a=b", &id, NULL));
	EXPECT_EQ(-EINVAL, metrics_define(metrics, "=b", &id, NULL));
	EXPECT_EQ(-EINVAL, metrics_define(metrics, "c=", &id, NULL));
}

TEST_HARNESS_MAIN
