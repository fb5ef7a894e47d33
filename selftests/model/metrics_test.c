// SPDX-License-Identifier: GPL-2.0
/* The metric table, kinds and sets. */
#include <kselftest_harness.h>
#include <math.h>

#include "lib/paths.h"
#include "lib/run.h"
#include "profiles.h"

static int try_metric(struct prof_profile *profile, struct prof_metric_desc desc)
{
	struct prof_error err = { 0 };
	uint32_t id = 0;
	int ret;

	desc.size = sizeof(desc);
	ret = prof_metrics_add(&profile->metrics, &desc, &id, &err);
	MUST(ret && (id != PROF_NONE || !*err.message));
	return ret;
}

#define TRY(...) try_metric(profile, (struct prof_metric_desc){ __VA_ARGS__ })

TEST(a_metric_can_be_added_after_reads_and_updates)
{
	struct prof_profile *profile = new_profile();
	uint32_t first = add_metric(profile, .name = "first", .kind = "k"), late;

	MUST(prof_profile_update(profile, 0, PROF_ROOT, first, INTEGER(5)));
	EXPECT_EQ(1, prof_metrics_count(&profile->metrics));
	EXPECT_STREQ("first", prof_metrics_get(&profile->metrics, first)->name);
	late = add_metric(profile, .name = "late", .kind = "k");
	EXPECT_EQ(1, late);
	MUST(prof_profile_update(profile, 0, PROF_ROOT, late, INTEGER(7)));
	EXPECT_EQ(5, value_at(profile, 0, PROF_ROOT, first).integer);
	EXPECT_EQ(7, value_at(profile, 0, PROF_ROOT, late).integer);
}

/* Past 64 and 128 slots, where a block needs another word for its bits. */
TEST(a_kind_widens_under_its_values)
{
	struct prof_profile *profile = new_profile();
	union prof_value value;

	for (uint32_t node = 1; node <= 20; node++)
		child_at(profile, PROF_ROOT, node);
	for (uint32_t metric = 0; metric < 200; metric++) {
		add_metric(profile, .name = "column", .kind = "arrays");
		for (uint32_t node = 1 + metric % 3; node <= 20; node += 3)
			MUST(prof_profile_update(profile, 0, node, metric,
						 INTEGER(1000 * node + metric)));
	}
	for (uint32_t metric = 0; metric < 200; metric++) {
		for (uint32_t node = 1; node <= 20; node++) {
			bool set = (node - 1) % 3 == metric % 3;

			ASSERT_EQ(set ? 0 : -ENODATA,
				  prof_profile_value(profile, 0, node, metric, &value));
			ASSERT_TRUE(!set || value.integer == 1000 * node + metric);
		}
	}
}

TEST(a_node_pays_only_for_the_kinds_that_it_touched)
{
	struct prof_profile *profile = new_profile();
	uint32_t cycles = add_metric(profile, .name = "cycles");
	uint32_t read = add_metric(profile, .name = "read", .kind = "io");
	uint32_t written = add_metric(profile, .name = "written", .kind = "io");

	for (uint32_t i = 0; i < 100; i++)
		MUST(prof_profile_update(profile, 0, child_at(profile, PROF_ROOT, i), cycles,
					 INTEGER(1)));
	MUST(prof_profile_update(profile, 0, 1, read, INTEGER(1)));
	EXPECT_EQ(100, profile_sets(profile, 0, cycles).table->count);
	EXPECT_EQ(1, profile_sets(profile, 0, cycles).table->width);
	EXPECT_EQ(1, profile_sets(profile, 0, written).table->count);
}

TEST(a_reserved_metric_is_named_later_from_a_copy)
{
	struct prof_profile *profile = new_profile();
	uint32_t id = add_metric(profile, .kind = "ga", .flags = PROF_METRIC_SAMPLED);
	char name[] = "ga.bytes[A]";

	EXPECT_FALSE(metric_is_shown(profile_metric(profile, id)));
	EXPECT_EQ(PROF_NONE, prof_metrics_find(&profile->metrics, ""));
	MUST(prof_metrics_rename(&profile->metrics, id, name, "of one array", NULL));
	name[0] = 'x';
	EXPECT_EQ(id, metrics_first(&profile->metrics));
	EXPECT_EQ(id, prof_metrics_find(&profile->metrics, "ga.bytes[A]"));
	EXPECT_EQ(id + PROF_COMPANION_RAW, prof_metrics_find(&profile->metrics, "ga.bytes[A].raw"));
	EXPECT_EQ(-EINVAL, prof_metrics_rename(&profile->metrics, id + 1, "x", NULL, NULL));

	MUST(prof_metrics_rename_kind(&profile->metrics, "ga", "arrays", NULL));
	EXPECT_STREQ("arrays", profile_metric(profile, id)->kind);
	add_metric(profile, .name = "more", .kind = "arrays");
	EXPECT_EQ(1, profile->metrics.kinds.count);
	EXPECT_EQ(-ENOENT, prof_metrics_rename_kind(&profile->metrics, "ga", "x", NULL));
}

TEST(names_are_found_as_users_type_them)
{
	struct prof_profile *profile = new_profile();
	uint32_t lower = add_metric(profile, .name = "cycles");
	uint32_t upper = add_metric(profile, .name = "CYCLES");
	uint32_t again = add_metric(profile, .name = "cycles"), id;
	struct prof_error err;

	EXPECT_EQ(upper, prof_metrics_find(&profile->metrics, "CYCLES"));
	EXPECT_EQ(lower, prof_metrics_find(&profile->metrics, "Cycles"));
	EXPECT_EQ(again, prof_metrics_find(&profile->metrics, "cycles#2"));
	EXPECT_EQ(PROF_NONE, prof_metrics_find(&profile->metrics, "cycles#4"));
	MUST(metrics_lookup(&profile->metrics, " cycles#2\r\n", &id, &err));
	EXPECT_EQ(again, id);
	EXPECT_EQ(-ENOENT, metrics_lookup(&profile->metrics, "cyc", &id, &err));
	EXPECT_CONTAINS(err.message, "has cycles, CYCLES");
}

TEST(every_operation_works_on_every_format)
{
	static const double operands[] = { 3, 0, 9, 4 };
	static const double expected[] = {
		[PROF_OP_ADD] = 16, [PROF_OP_ASSIGN] = 4, [PROF_OP_MIN] = 0, [PROF_OP_MAX] = 9
	};
	struct prof_profile *profile = new_profile();

	for (uint32_t format = 0; format <= PROF_FORMAT_ADDRESS; format++) {
		for (uint32_t op = 0; op <= PROF_OP_MAX; op++) {
			uint32_t id = add_metric(profile, .format = format, .op = op);

			for (size_t i = 0; i < ARRAY_SIZE(operands); i++)
				MUST(prof_profile_update(profile, 0, PROF_ROOT, id,
							 value_from_double(format, operands[i])));
			EXPECT_NEAR(expected[op],
				    value_to_double(format, value_at(profile, 0, PROF_ROOT, id)),
				    0);
		}
	}
}

TEST(integers_have_a_sign_and_addresses_do_not)
{
	struct prof_profile *profile = new_profile();
	uint32_t most = add_metric(profile, .op = PROF_OP_MAX);
	uint32_t highest = add_metric(profile, .op = PROF_OP_MAX, .format = PROF_FORMAT_ADDRESS);

	MUST(prof_profile_update(profile, 0, PROF_ROOT, most, INTEGER(-8)));
	MUST(prof_profile_update(profile, 0, PROF_ROOT, most, INTEGER(-9)));
	EXPECT_EQ(-8, value_at(profile, 0, PROF_ROOT, most).integer);
	MUST(prof_profile_update(profile, 0, PROF_ROOT, highest, INTEGER(-8)));
	MUST(prof_profile_update(profile, 0, PROF_ROOT, highest, INTEGER(1)));
	EXPECT_EQ(-8, value_at(profile, 0, PROF_ROOT, highest).integer);
}

static union prof_value multiply(union prof_value old, union prof_value operand)
{
	return INTEGER(old.integer * operand.integer);
}

TEST(a_metric_can_bring_its_own_update)
{
	struct prof_profile *profile = new_profile();
	uint32_t product = add_metric(profile, .update = multiply);

	for (int factor = 2; factor <= 4; factor++)
		MUST(prof_profile_update(profile, 0, PROF_ROOT, product, INTEGER(factor)));
	EXPECT_EQ(24, value_at(profile, 0, PROF_ROOT, product).integer);
	MUST(prof_profile_apply(profile, 0, PROF_ROOT, product, PROF_OP_ADD, INTEGER(1)));
	EXPECT_EQ(25, value_at(profile, 0, PROF_ROOT, product).integer);
}

TEST(a_set_is_copied_out_with_zeros_for_what_is_absent)
{
	struct prof_profile *profile = new_profile();
	union prof_value values[4];

	add_metric(profile, .name = "a");
	add_metric(profile, .name = "b");
	add_metric(profile, .name = "c", .formula = "a + b");
	MUST(prof_profile_update(profile, 0, PROF_ROOT, 1, INTEGER(6)));
	memset(values, 0xff, sizeof(values));
	MUST(prof_profile_copy_set(profile, 0, PROF_ROOT, values, ARRAY_SIZE(values)));
	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		EXPECT_EQ(i == 1 ? 6 : 0, values[i].integer);
}

TEST(samples_keep_their_companions_and_scale_repeatably)
{
	struct prof_profile *profile = new_profile();
	uint32_t id = add_metric(profile, .name = "cycles", .flags = PROF_METRIC_SAMPLED);

	/* Rounded one by one, these would add up to 2000. */
	for (int i = 0; i < 1000; i++)
		MUST(prof_profile_sample(profile, 0, PROF_ROOT, id, 1.5));
	MUST(profile_add_weight(profile, 0, PROF_ROOT, id, (struct weight){ .value = 500 }));
	EXPECT_EQ(2000, value_at(profile, 0, PROF_ROOT, id).integer);
	for (int i = 0; i < 2; i++) {
		MUST(profile_scale(profile, 0, id, 3));
		EXPECT_EQ(6000, value_at(profile, 0, PROF_ROOT, id).integer);
	}
	EXPECT_EQ(1000, value_at(profile, 0, PROF_ROOT, id + PROF_COMPANION_SAMPLES).integer);
	EXPECT_NEAR(2000, value_at(profile, 0, PROF_ROOT, id + PROF_COMPANION_RAW).real, 0);
	EXPECT_NEAR(2250, value_at(profile, 0, PROF_ROOT, id + PROF_COMPANION_VARIANCE).real, 0);
}

TEST(bad_updates_are_errors)
{
	struct prof_profile *profile = new_profile();
	uint32_t real = add_metric(profile, .name = "real", .format = PROF_FORMAT_REAL);
	uint32_t derived = add_metric(profile, .formula = "real");
	uint32_t sampled = add_metric(profile, .flags = PROF_METRIC_SAMPLED);

	EXPECT_EQ(-EINVAL, prof_profile_update(NULL, 0, 0, real, REAL(1)));
	EXPECT_EQ(-EINVAL, prof_profile_update(profile, 1, 0, real, REAL(1)));
	EXPECT_EQ(-EINVAL, prof_profile_update(profile, 0, 1, real, REAL(1)));
	EXPECT_EQ(-EINVAL, prof_profile_update(profile, 0, 0, PROF_NONE, REAL(1)));
	EXPECT_EQ(-EINVAL, prof_profile_update(profile, 0, 0, real, REAL(NAN)));
	EXPECT_EQ(-EINVAL, prof_profile_update(profile, 0, 0, derived, REAL(1)));
	EXPECT_EQ(-EINVAL, prof_profile_update(profile, 0, 0, sampled, INTEGER(1)));
	EXPECT_EQ(-EINVAL, prof_profile_apply(profile, 0, 0, real, 99, REAL(1)));
	EXPECT_EQ(-EINVAL, prof_profile_sample(profile, 0, 0, real, 1));
	EXPECT_EQ(-EINVAL, prof_profile_sample(profile, 0, 0, sampled, INFINITY));
	EXPECT_EQ(NULL, prof_metrics_get(&profile->metrics, 99));
	EXPECT_EQ(0, profile->threads.items[0].blocks.count);
}

TEST(bad_descriptors_are_errors)
{
	struct prof_profile *profile = new_profile();

	EXPECT_EQ(-EINVAL, TRY(.format = 3));
	EXPECT_EQ(-EINVAL, TRY(.op = 4));
	EXPECT_EQ(-EINVAL, TRY(.flags = PROF_METRIC_COMPANION));
	EXPECT_EQ(-EINVAL, TRY(.flags = PROF_METRIC_SAMPLED, .op = PROF_OP_MAX));
	EXPECT_EQ(-ENOENT, TRY(.formula = "missing"));
	EXPECT_EQ(0, prof_metrics_count(&profile->metrics));
	for (int i = 0; i < METRICS_MAX; i++)
		ASSERT_EQ(0, TRY(.name = "many"));
	EXPECT_EQ(-E2BIG, TRY(.name = "one more"));
}

TEST(a_print_format_takes_one_real_and_nothing_else)
{
	static const char *const bad[] = { "%s",  "%n",	  "%f%f",  "%",	   "none",   "%*f",
					   "%Lf", "%1$f", "%999f", "%f %", "%.999f", "%d" };
	struct prof_profile *profile = new_profile();

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		EXPECT_EQ(-EINVAL, TRY(.print_format = bad[i])) TH_LOG("took %s", bad[i]);
	}
	EXPECT_EQ(0, TRY(.print_format = "%+8.2f%% of peak"));
}

TEST(an_older_callers_short_descriptor_is_enough)
{
	struct prof_metric_desc desc = { offsetof(struct prof_metric_desc, description), "old",
					 .format = 99 };
	struct prof_profile *profile = new_profile();
	uint32_t id;

	ASSERT_EQ(0, prof_metrics_add(prof_profile_metrics(profile), &desc, &id, NULL));
	EXPECT_EQ(PROF_FORMAT_INTEGER, profile_metric(profile, id)->format);
}

TEST_HARNESS_MAIN
