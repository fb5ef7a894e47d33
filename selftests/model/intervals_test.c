// SPDX-License-Identifier: GPL-2.0
/* Simulated recordings whose truth is known. The seeds are fixed, so the results are too. */
#include <kselftest_harness.h>
#include <math.h>

#include "lib/paths.h"
#include "profiles.h"
#include "views/view.h"

#define RUNS 2000
#define SLICES 1200
#define PERIOD 1000.0

/* Nodes 1 to 3, which are the view's nodes 1 to 3 as well. */
static const double shares[] = { 0, 0.7, 0.25, 0.05 };

struct coverage {
	int covered;
	double half_widths, squared_errors;
};

static double uniform(uint64_t *state)
{
	return (double)(random_next(state) >> 11) * 0x1p-53;
}

static uint32_t random_context(uint64_t *state)
{
	double at = uniform(state);

	return at < shares[1] ? 1 : at < shares[1] + shares[2] ? 2 : 3;
}

static struct prof_profile *three_contexts(void)
{
	struct prof_profile *profile = new_profile();

	for (uint64_t address = 1; address <= 3; address++)
		child_at(profile, PROF_ROOT, address);
	return profile;
}

/* Samples a counter that ran throughout, and whose total is therefore exact. */
static uint32_t sample_evenly(struct prof_profile *profile, const char *name, uint64_t *state)
{
	uint32_t metric = add_metric(profile, .name = name, .flags = PROF_METRIC_SAMPLED);
	struct counter_record exact = { .estimate = SLICES * PERIOD, .measured = true };

	for (int i = 0; i < SLICES; i++)
		MUST(prof_profile_sample(profile, 0, random_context(state), metric, PERIOD));
	MUST(profile_set_counter(profile, ALL_THREADS, metric, &exact));
	return metric;
}

/* Takes each event with a probability of its own, as thinning does, and knows no total. */
static uint32_t sample_thinly(struct prof_profile *profile, uint64_t *state)
{
	uint32_t metric = add_metric(profile, .name = "thinned", .flags = PROF_METRIC_SAMPLED);

	for (uint32_t node = 1; node <= 3; node++) {
		for (int i = 0; i < lround(shares[node] * SLICES); i++) {
			double chance = i % 2 ? 0.3 : 0.6, weight = PERIOD / chance;

			if (uniform(state) < chance)
				MUST(profile_add_weight(
					profile, 0, node, metric,
					(struct weight){ weight, weight * weight * (1 - chance),
							 1 }));
		}
	}
	return metric;
}

/*
 * Counts in a random third of the slices. Each slice lies in one context, and has 0, 4 or 8 samples
 * of a quarter of a period each: so the error from rotation outweighs that from sampling.
 */
static uint32_t sample_in_rotation(struct prof_profile *profile, uint64_t *state)
{
	uint32_t metric = add_metric(profile, .name = "rotated", .flags = PROF_METRIC_SAMPLED);
	struct counter_record record = { .measured = true };
	double sum = 0, squares = 0, seen = 0;

	for (uint32_t node = 1; node <= 3; node++) {
		for (int slice = 0; slice < lround(shares[node] * SLICES); slice++) {
			double count = slice % 3 * PERIOD;

			if (random_below(state, 3))
				continue;
			for (int i = 0; i < slice % 3 * 4; i++)
				MUST(prof_profile_sample(profile, 0, node, metric, PERIOD / 4));
			sum += count;
			squares += count * count;
			seen++;
		}
	}
	record.estimate = sum * SLICES / seen;
	record.variance = (squares - sum * sum / seen) / (seen - 1) * SLICES * (SLICES / seen - 1);
	record.enabled_ns = SLICES;
	record.running_ns = (uint64_t)seen;
	record.raw = (uint64_t)sum;
	MUST(profile_scale(profile, 0, metric, SLICES / seen));
	MUST(profile_allow_for_slices(profile, 0, metric, &record, (uint64_t)seen));
	MUST(profile_set_counter(profile, ALL_THREADS, metric, &record));
	return metric;
}

static void note(struct coverage *coverage, double estimate, double ci95, double truth)
{
	coverage->covered += fabs(estimate - truth) <= ci95;
	coverage->half_widths += ci95;
	coverage->squared_errors += (estimate - truth) * (estimate - truth);
}

/* An ideal interval covers 95%, give or take 0.5, and is 1.96 errors wide on each side. */
static void expect_honest(struct __test_metadata *_metadata, const char *what, uint32_t node,
			  const struct coverage *coverage)
{
	double covered = 100.0 * coverage->covered / RUNS;
	double width = coverage->half_widths / RUNS / sqrt(coverage->squared_errors / RUNS);

	TH_LOG("%s, %g%% context: %.1f%% covered, %.2f errors wide", what, 100 * shares[node],
	       covered, width);
	EXPECT_BETWEEN(92, 100, covered);
	EXPECT_BETWEEN(1.7, 3.5, width);
}

enum scheme {
	EVEN,
	THINNED,
	ROTATED,
	RATIO
};

static uint32_t simulate(struct prof_profile *profile, enum scheme scheme, uint64_t *state)
{
	if (scheme == THINNED)
		return sample_thinly(profile, state);
	if (scheme == ROTATED)
		return sample_in_rotation(profile, state);
	if (scheme == EVEN)
		return sample_evenly(profile, "even", state);
	sample_evenly(profile, "a", state);
	sample_evenly(profile, "b", state);
	return add_metric(profile, .name = "ratio", .formula = "a / b");
}

static void check_scheme(struct __test_metadata *_metadata, enum scheme scheme)
{
	struct coverage of_values[4] = { 0 }, of_shares[4] = { 0 };
	uint64_t state = scheme;

	for (int run = 0; run < RUNS; run++) {
		struct prof_profile *profile = three_contexts();
		uint32_t metric = simulate(profile, scheme, &state);
		struct view *view;

		MUST(view_build(profile, NULL, &view, NULL));
		for (uint32_t node = 1; node <= 3; node++) {
			struct view_value seen = view_value(view, node, metric, VIEW_INCLUSIVE);

			note(&of_values[node], seen.value, seen.ci95,
			     scheme == RATIO ? 1 : shares[node] * SLICES * PERIOD);
			note(&of_shares[node], seen.share, seen.share_ci95, shares[node]);
		}
		view_free(view);
		prof_profile_free(profile);
	}
	for (uint32_t node = 1; node <= 3; node++) {
		expect_honest(_metadata, "value", node, &of_values[node]);
		if (scheme != RATIO)
			expect_honest(_metadata, "share", node, &of_shares[node]);
	}
}

TEST(intervals_hold_for_even_sampling)
{
	check_scheme(_metadata, EVEN);
}

TEST(intervals_hold_under_thinning)
{
	check_scheme(_metadata, THINNED);
}

TEST(intervals_hold_under_rotation)
{
	check_scheme(_metadata, ROTATED);
}

TEST(intervals_hold_for_a_ratio)
{
	check_scheme(_metadata, RATIO);
}

static struct view_value value_of(const struct prof_profile *profile, uint32_t node,
				  uint32_t metric)
{
	struct view *view;

	MUST(view_build(profile, NULL, &view, NULL));
	return view_value(view, view->node_of[node], metric, VIEW_INCLUSIVE);
}

TEST(few_samples_are_thin_and_exact_counts_never)
{
	struct prof_profile *profile = three_contexts();
	uint32_t sampled = add_metric(profile, .name = "sampled", .flags = PROF_METRIC_SAMPLED);
	uint32_t exact = add_metric(profile, .name = "exact", .flags = PROF_METRIC_SAMPLED);

	for (int i = 0; i < 103; i++)
		MUST(prof_profile_sample(profile, 0, i < 100 ? 1 : 2, sampled, PERIOD));
	MUST(profile_add_weight(profile, 0, 3, exact, (struct weight){ 7, 0, 1 }));
	EXPECT_FALSE(value_of(profile, 1, sampled).thin);
	EXPECT_TRUE(value_of(profile, 2, sampled).thin);
	EXPECT_FALSE(value_of(profile, 3, exact).thin);
	EXPECT_NEAR(0, value_of(profile, 3, exact).ci95, 0);
	EXPECT_NEAR(0, value_of(profile, 1, exact).ci95, 0);
	/* No sample does not mean no cost. */
	EXPECT_NEAR(3 * PERIOD, value_of(profile, 3, sampled).ci95, 1);
}

TEST(an_event_that_never_ran_is_not_zero)
{
	struct prof_profile *profile = three_contexts();
	uint64_t state = 0;
	uint32_t ran = sample_evenly(profile, "ran", &state);
	uint32_t never = add_metric(profile, .name = "never", .flags = PROF_METRIC_SAMPLED);
	uint32_t ratio = add_metric(profile, .name = "ratio", .formula = "never / ran");

	MUST(profile_set_counter(profile, ALL_THREADS, never,
				 &(struct counter_record){ .enabled_ns = 1000 }));
	for (uint32_t node = 0; node <= 3; node++) {
		EXPECT_TRUE(value_of(profile, node, ran).measured);
		EXPECT_FALSE(value_of(profile, node, never).measured);
		EXPECT_FALSE(value_of(profile, node, ratio).measured);
	}
}

TEST_HARNESS_MAIN
