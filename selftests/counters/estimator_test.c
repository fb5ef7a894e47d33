// SPDX-License-Identifier: GPL-2.0
/* The estimator against simulated programs, whose true totals are known. Seeded, so repeatable. */
#include <math.h>

#include "kselftest_harness.h"

#include "base/util.h"
#include "events/estimator.h"
#include "lib/paths.h"

#define SLICE NS_PER_MS
#define SETS 3

/* One event a nanosecond for @busy of every @period, and none in the rest. */
struct wave {
	uint64_t period, busy, offset;
};

static uint64_t events_until(const struct wave *wave, uint64_t time)
{
	time += wave->offset;
	return time / wave->period * wave->busy + MIN(time % wave->period, wave->busy);
}

static uint64_t events_in(const struct wave *wave, uint64_t begin, uint64_t end)
{
	return events_until(wave, end) - events_until(wave, begin);
}

/* The event gets a random slice of each round. The covariate is twice the event, plus the time. */
static struct estimator watch(const struct wave *wave, uint64_t duration, uint64_t *random)
{
	struct estimator estimator = { 0 };

	for (uint64_t round = 0; round < duration; round += SETS * SLICE) {
		uint64_t begin = round + random_below(random, SETS) * SLICE;
		uint64_t end = MIN(begin + SLICE, duration), count = events_in(wave, begin, end);

		if (begin < end)
			estimator_add(&estimator, &(struct observation){ end, end - begin, count,
									 2 * count + end - begin });
	}
	return estimator;
}

static double half_width(const struct estimate *estimate)
{
	return 1.96 * sqrt(estimate->variance);
}

TEST(intervals_hold_and_are_not_too_wide)
{
	static const double periods_ms[] = { 2, 2.5, 3, 4, 6, 9, 12, 18, 37.1, 72, 200 };
	const uint64_t duration = 2 * NS_PER_S, runs = 400;
	double covered_in_all = 0;
	uint64_t random = 1;

	for (size_t i = 0; i < ARRAY_SIZE(periods_ms); i++) {
		uint64_t period = (uint64_t)(periods_ms[i] * NS_PER_MS);
		double bias = 0, error = 0, width = 0, covered = 0;

		for (uint64_t run = 0; run < runs; run++) {
			struct wave wave = { period, period / 2, random_below(&random, period) };
			struct estimator estimator = watch(&wave, duration, &random);
			struct estimate estimate = estimator_result(&estimator, duration, 0);
			double truth = (double)events_in(&wave, 0, duration);

			ASSERT_TRUE(estimate_finish(&estimate, 0));
			bias += (estimate.total - truth) / truth;
			error += fabs(estimate.total - truth) / truth;
			width += half_width(&estimate) / truth;
			covered += fabs(estimate.total - truth) <= half_width(&estimate);
		}
		EXPECT_NEAR(0, bias / runs, 0.006);
		EXPECT_BETWEEN(0, 0.03, error / runs);
		EXPECT_BETWEEN(2, 4, width / error);
		/* The least is at 6 ms, where the phase changes at one point of every round. */
		EXPECT_BETWEEN(0.85, 1, covered / runs);
		covered_in_all += covered / runs;
	}
	EXPECT_BETWEEN(0.94, 1, covered_in_all / (int)ARRAY_SIZE(periods_ms));
}

TEST(a_burst_at_the_start_is_counted_fairly)
{
	const struct wave burst = { NS_PER_S, SLICE, 0 };
	const uint64_t duration = 30 * SLICE, runs = 20000;
	uint64_t random = 2;
	double sum = 0;

	for (uint64_t run = 0; run < runs; run++) {
		struct estimator estimator = watch(&burst, duration, &random);

		sum += estimator_result(&estimator, duration, 0).total;
	}
	EXPECT_NEAR(1, sum / runs / SLICE, 0.05);
}

TEST(a_covariate_removes_the_error_that_it_explains)
{
	const struct wave wave = { 3 * SLICE, SLICE, 12345 };
	const uint64_t duration = NS_PER_S, truth = events_in(&wave, 0, duration);
	uint64_t random = 3;
	struct estimator estimator = watch(&wave, duration, &random);
	struct estimate alone = estimator_result(&estimator, duration, 0);
	struct estimate helped = estimator_result(&estimator, duration, 2 * truth + duration);

	EXPECT_GT(half_width(&alone), 0.05 * truth);
	EXPECT_NEAR(truth, helped.total, 1e-6 * truth);
	EXPECT_LT(half_width(&helped), 1e-4 * truth);
}

TEST(threads_shorter_than_a_round_are_estimated_together)
{
	const struct wave wave = { 700000, 200000, 0 };
	struct estimator_pool pool = { 0 };
	struct estimate estimate;
	uint64_t random = 4, truth = 0;

	for (int thread = 0; thread < 5000; thread++) {
		uint64_t duration = 100000 + random_below(&random, 2 * SLICE);
		struct estimator estimator = watch(&wave, duration, &random);

		estimator_pool_add(&pool, &estimator, duration);
		truth += events_in(&wave, 0, duration);
	}
	estimate = estimator_pool_result(&pool);
	EXPECT_NEAR(truth, estimate.total, half_width(&estimate));
	EXPECT_BETWEEN(0.001, 0.03, half_width(&estimate) / truth);
}

TEST(an_event_that_ran_throughout_is_exact)
{
	struct estimator estimator = { 0 };
	struct estimate estimate;

	estimator_add(&estimator, &(struct observation){ .end = 10, .length = 10, .count = 3 });
	estimator_add(&estimator, &(struct observation){ .end = 50, .length = 40, .count = 900 });
	estimate = estimator_result(&estimator, 50, 0);
	ASSERT_TRUE(estimate_finish(&estimate, 0));
	EXPECT_EQ(903, (int)estimate.total);
	EXPECT_TRUE(estimate.variance == 0);
}

TEST(too_little_is_not_measured_and_never_a_sure_zero)
{
	const struct wave silence = { NS_PER_S, 0, 0 };
	struct estimator estimator = { 0 };
	struct estimate estimate = estimator_result(&estimator, SLICE, 0);
	uint64_t random = 5;

	EXPECT_FALSE(estimate_finish(&estimate, 0));

	estimator = watch(&silence, SETS * SLICE, &random);
	estimate = estimator_result(&estimator, SETS * SLICE, 0);
	EXPECT_FALSE(estimate_finish(&estimate, 0));

	estimator = watch(&silence, NS_PER_S, &random);
	estimate = estimator_result(&estimator, NS_PER_S, 0);
	EXPECT_TRUE(estimate_finish(&estimate, 0));
	EXPECT_GT(half_width(&estimate), 1);
}

TEST_HARNESS_MAIN
