// SPDX-License-Identifier: GPL-2.0
/* From slices and samples to the values in a profile. */
#include "kselftest_harness.h"

#include "lib/paths.h"
#include "model/profile.h"
#include "record/tally.h"

#define SLICE NS_PER_MS

FIXTURE(tally)
{
	struct prof_profile *profile;
	struct tally *tally;
	uint32_t metric, here, there, unsampled;
};

/* One hardware event, in one of three sets. */
FIXTURE_SETUP(tally)
{
	struct prof_metric_desc desc = { .size = sizeof(desc),
					 .name = "misses",
					 .flags = PROF_METRIC_SAMPLED };
	struct event event = { .pmus = { PERF_TYPE_RAW } };
	struct event_list list = { .events = { &event, 1, 1 }, .set_count = 3 };

	ASSERT_EQ(0, prof_profile_new(&self->profile));
	ASSERT_EQ(0, tally_new(&self->tally));
	ASSERT_EQ(0, prof_metrics_add(&self->profile->metrics, &desc, &self->metric, NULL));
	ASSERT_EQ(0, prof_profile_marker(self->profile, PROF_ROOT, "here", &self->here));
	ASSERT_EQ(0, prof_profile_marker(self->profile, PROF_ROOT, "there", &self->there));
	ASSERT_EQ(0, prof_profile_marker(self->profile, PROF_ROOT, MARKER_UNSAMPLED,
					 &self->unsampled));
	event.metric = (int)self->metric;
	ASSERT_EQ(0, tally_describe(self->tally, self->profile, &list,
				    &(struct prof_record_opts){ .slice_us = SLICE / NS_PER_US }));
}

FIXTURE_TEARDOWN(tally)
{
	tally_free(self->tally);
	prof_profile_free(self->profile);
}

typedef FIXTURE_DATA(tally) fixture;

static uint32_t new_thread(fixture *self)
{
	uint32_t thread = PROF_NONE;

	prof_profile_add_thread(
		self->profile,
		&(struct prof_thread_desc){ .size = sizeof(struct prof_thread_desc) }, &thread);
	return thread;
}

static int add_slices(fixture *self, uint32_t thread, int slices, uint64_t count, uint64_t running,
		      uint64_t elapsed)
{
	struct slice_record slice = { .metric = (int)self->metric,
				      .flags = thread == TALLY_ALL_THREADS ? SLICE_SUM : 0,
				      .count = count,
				      .running_ns = running,
				      .elapsed_ns = elapsed };
	int ret = 0;

	while (!ret && slices--)
		ret = tally_add_slice(self->tally, thread, &slice);
	return ret;
}

/* Over all threads. */
static double value_at(fixture *self, uint32_t node)
{
	double sum = 0;

	for (uint32_t thread = 0; thread < self->profile->threads.count; thread++) {
		union prof_value value;

		if (!prof_profile_value(self->profile, thread, node, self->metric, &value))
			sum += (double)value.integer;
	}
	return sum;
}

static const struct counter_record *whole(fixture *self)
{
	return profile_counter(self->profile, ALL_THREADS, self->metric);
}

TEST_F(tally, weights_are_scaled_and_the_rest_is_unsampled_however_often_applied)
{
	uint32_t thread = new_thread(self);

	ASSERT_EQ(0, add_slices(self, thread, 100, 10, SLICE, 3 * SLICE));
	ASSERT_EQ(0, prof_profile_sample(self->profile, thread, self->here, self->metric, 600));
	for (int again = 0; again < 2; again++) {
		ASSERT_EQ(0, tally_apply(self->tally, self->profile));
		EXPECT_NEAR(1800, value_at(self, self->here), 1);
		EXPECT_NEAR(1200, value_at(self, self->unsampled), 1);
	}
	EXPECT_EQ(1000U, whole(self)->raw);
	EXPECT_EQ(100 * SLICE, whole(self)->running_ns);
	EXPECT_EQ(300 * SLICE, whole(self)->enabled_ns);

	/* Samples that were still in the ring take their weight back. */
	ASSERT_EQ(0, prof_profile_sample(self->profile, thread, self->there, self->metric, 400));
	ASSERT_EQ(0, tally_apply(self->tally, self->profile));
	EXPECT_NEAR(1200, value_at(self, self->there), 1);
	EXPECT_NEAR(0, value_at(self, self->unsampled), 0);
}

TEST_F(tally, slices_of_all_threads_scale_every_thread)
{
	ASSERT_EQ(0, add_slices(self, TALLY_ALL_THREADS, 100, 10, SLICE, 3 * SLICE));
	ASSERT_EQ(0, prof_profile_sample(self->profile, new_thread(self), self->here, self->metric,
					 600));
	ASSERT_EQ(0, prof_profile_sample(self->profile, new_thread(self), self->there, self->metric,
					 200));
	ASSERT_EQ(0, tally_apply(self->tally, self->profile));
	EXPECT_NEAR(1800, value_at(self, self->here), 1);
	EXPECT_NEAR(600, value_at(self, self->there), 1);
	EXPECT_NEAR(600, value_at(self, self->unsampled), 1);
}

/* One thread in three has the event on a counter, and one in five of those gets a whole sample. */
TEST_F(tally, short_threads_stand_for_each_other_in_bounded_memory)
{
	uint32_t collector = new_thread(self);

	for (int i = 0; i < 3000; i++) {
		uint32_t thread = new_thread(self);
		bool counted = i % 3 == 0;

		ASSERT_EQ(0, add_slices(self, thread, 1, counted ? 20 : 0, counted ? SLICE / 5 : 0,
					SLICE / 5));
		if (i % 15 == 0)
			ASSERT_EQ(0, prof_profile_sample(self->profile, thread, self->here,
							 self->metric, 100));
		if (i >= 30)
			ASSERT_EQ(0,
				  tally_fold_thread(self->tally, self->profile, thread, collector));
	}
	ASSERT_EQ(0, tally_apply(self->tally, self->profile));
	EXPECT_EQ(32U, self->profile->threads.count);
	EXPECT_NEAR(60000, whole(self)->estimate, 1);
	EXPECT_NEAR(60000, value_at(self, self->here), 1);
	EXPECT_NEAR(0, value_at(self, self->unsampled), 0);
	EXPECT_FALSE(profile_counter(self->profile, collector + 2, self->metric)->measured);
}

TEST_F(tally, an_event_that_never_ran_is_not_measured)
{
	ASSERT_EQ(0, add_slices(self, new_thread(self), 1, 0, 0, 100 * SLICE));
	ASSERT_EQ(0, tally_apply(self->tally, self->profile));
	EXPECT_FALSE(whole(self)->measured);
	EXPECT_EQ(100 * SLICE, whole(self)->enabled_ns);
}

TEST_F(tally, what_was_excluded_is_not_unsampled)
{
	uint32_t thread = new_thread(self);

	ASSERT_EQ(0, add_slices(self, thread, 100, 10, SLICE, 3 * SLICE));
	ASSERT_EQ(0, tally_exclude(self->tally, thread, (int)self->metric, 700));
	ASSERT_EQ(0, prof_profile_sample(self->profile, thread, self->here, self->metric, 300));
	ASSERT_EQ(0, tally_apply(self->tally, self->profile));
	EXPECT_NEAR(900, whole(self)->estimate, 1);
	EXPECT_NEAR(0, value_at(self, self->unsampled), 0);
}

TEST_F(tally, an_exact_total_scales_only_what_is_uncertain)
{
	const struct increment total = { .metric = (int)self->metric, .integer = 1000 };
	uint32_t thread = new_thread(self);

	ASSERT_EQ(0, profile_add_weight(self->profile, thread, self->here, self->metric,
					(struct weight){ .value = 100, .samples = 1 }));
	ASSERT_EQ(0, tally_set_total(self->tally, &total));
	ASSERT_EQ(0, tally_apply(self->tally, self->profile));
	EXPECT_NEAR(900, value_at(self, self->unsampled), 0);

	ASSERT_EQ(0, prof_profile_sample(self->profile, thread, self->there, self->metric, 450));
	ASSERT_EQ(0, tally_apply(self->tally, self->profile));
	EXPECT_NEAR(100, value_at(self, self->here), 0);
	EXPECT_NEAR(900, value_at(self, self->there), 0);
	EXPECT_NEAR(0, value_at(self, self->unsampled), 0);
}

TEST_HARNESS_MAIN
