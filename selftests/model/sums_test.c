// SPDX-License-Identifier: GPL-2.0
/* Seeded properties of aggregation, against sums worked out the slow and obvious way. */
#include <kselftest_harness.h>

#include "lib/paths.h"
#include "profiles.h"
#include "views/view.h"

#define SEEDS 60
#define for_each_child(child, view, parent)                                                   \
	for (uint32_t(child) = (view)->nodes.items[parent].first_child; (child) != PROF_NONE; \
	     (child) = (view)->nodes.items[child].next_sibling)

static const char *const additive[] = { "cputime", "bytes", "energy", "last" };

static struct view *view_of(const struct prof_profile *profile, enum view_shape shape, bool fold)
{
	struct view_opts opts = { .shape = shape, .fold_recursion = fold };
	struct view *view;

	MUST(view_build(profile, &opts, &view, NULL));
	return view;
}

static double total(const struct view *view, uint32_t node, uint32_t metric)
{
	return view_value(view, node, metric, VIEW_INCLUSIVE).value;
}

static double self(const struct view *view, uint32_t node, uint32_t metric)
{
	return view_value(view, node, metric, VIEW_EXCLUSIVE).value;
}

static double stored_sum(const struct prof_profile *profile, uint32_t metric)
{
	double sum = 0;

	for (uint32_t thread = 0; thread < profile->threads.count; thread++)
		for (struct set_cursor at = profile_sets(profile, thread, metric); set_next(&at);)
			sum += value_to_double(profile_metric(profile, metric)->format, *at.values);
	return sum;
}

TEST(inclusive_values_sum_up)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		struct prof_profile *profile = random_profile(seed, 5 * seed);
		struct view *view = view_of(profile, VIEW_TOP_DOWN, seed % 2);

		for (size_t i = 0; i < ARRAY_SIZE(additive); i++) {
			uint32_t metric = prof_metrics_find(&profile->metrics, additive[i]);

			EXPECT_NEAR(stored_sum(profile, metric), total(view, PROF_ROOT, metric), 0);
			for (uint32_t node = 0; node < view->nodes.count; node++) {
				double sum = self(view, node, metric);

				for_each_child(child, view, node) sum += total(view, child, metric);
				EXPECT_NEAR(sum, total(view, node, metric), 0);
			}
		}
	}
}

/* Whether the path to @node of the plain tree passes through the function with @key. */
static bool passes_through(const struct view *tree, uint32_t node, uint64_t key)
{
	for (; node != PROF_ROOT; node = tree->nodes.items[node].parent)
		if (view_function(tree, node)->key == key)
			return true;
	return false;
}

TEST(a_function_counts_once_on_a_path_however_often_it_recurs)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		struct prof_profile *profile = random_profile(seed, 5 * seed);
		struct view *tree = view_of(profile, VIEW_TOP_DOWN, false);
		struct view *list =
			view_of(profile, seed % 2 ? VIEW_FLAT : VIEW_BOTTOM_UP, seed % 3);
		uint32_t metric = prof_metrics_find(&profile->metrics, "bytes");

		for_each_child(row, list, PROF_ROOT)
		{
			uint64_t key = view_function(list, row)->key;
			double own = 0, under = 0;

			for (uint32_t node = 1; node < tree->nodes.count; node++) {
				double value = self(tree, node, metric);

				own += view_function(tree, node)->key == key ? value : 0;
				under += passes_through(tree, node, key) ? value : 0;
			}
			EXPECT_NEAR(own, self(list, row, metric), 0);
			EXPECT_NEAR(under, total(list, row, metric), 0);
		}
	}
}

TEST(a_minimum_is_the_least_below_and_absent_where_never_set)
{
	struct prof_profile *profile = new_profile();
	uint32_t least = add_metric(profile, .name = "least", .op = PROF_OP_MIN);
	uint32_t top = child_at(profile, PROF_ROOT, 1), other = add_thread(profile, "other");
	struct view *view;

	MUST(prof_profile_update(profile, 0, child_at(profile, top, 2), least, INTEGER(9)));
	MUST(prof_profile_update(profile, other, child_at(profile, top, 2), least, INTEGER(4)));
	MUST(prof_profile_update(profile, 0, child_at(profile, top, 3), least, INTEGER(6)));
	view = view_of(profile, VIEW_TOP_DOWN, false);
	EXPECT_NEAR(4, total(view, view->node_of[top], least), 0);
	EXPECT_FALSE(view_value(view, view->node_of[top], least, VIEW_EXCLUSIVE).measured);
}

TEST(a_ratio_is_of_the_sums)
{
	struct prof_profile *profile = new_profile();
	uint32_t work = add_metric(profile, .name = "work"),
		 time = add_metric(profile, .name = "time");
	uint32_t rate = add_metric(profile, .name = "rate", .formula = "work / time");
	struct view *view;

	for (int i = 1; i <= 2; i++) {
		uint32_t node = child_at(profile, PROF_ROOT, i);

		MUST(prof_profile_update(profile, 0, node, work, INTEGER(10)));
		MUST(prof_profile_update(profile, 0, node, time, INTEGER(i * i)));
	}
	view = view_of(profile, VIEW_TOP_DOWN, false);
	EXPECT_NEAR(4, total(view, PROF_ROOT, rate), 0);
	EXPECT_NEAR(2.5, total(view, view->node_of[2], rate), 0);
	EXPECT_FALSE(view_value(view, PROF_ROOT, rate, VIEW_EXCLUSIVE).measured);
}

TEST_HARNESS_MAIN
