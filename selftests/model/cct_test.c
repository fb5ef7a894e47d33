// SPDX-License-Identifier: GPL-2.0
/* The tree, the load map and threads. */
#include <kselftest_harness.h>

#include "lib/paths.h"
#include "lib/run.h"
#include "profiles.h"

TEST(a_context_is_its_parent_module_and_address)
{
	struct prof_profile *profile = new_profile();
	uint32_t first = child_at(profile, PROF_ROOT, 0), other, node;

	MUST(prof_profile_module(profile, "/lib/other.so", NULL, 0, &other));
	MUST(prof_profile_child(profile, PROF_ROOT, other, 0, &node));
	EXPECT_NE(first, node);
	EXPECT_NE(first, child_at(profile, PROF_ROOT, 1ULL << 32));
	EXPECT_NE(first, child_at(profile, first, 0));
	EXPECT_EQ(first, child_at(profile, PROF_ROOT, 0));
	EXPECT_EQ(first, child_at(profile, PROF_ROOT, 0));
	EXPECT_EQ(5, prof_profile_nr_nodes(profile));
	EXPECT_EQ(3, profile->frames.count);
}

TEST(bad_ids_add_nothing)
{
	struct prof_profile *profile = new_profile();
	uint32_t node;

	EXPECT_EQ(-EINVAL, prof_profile_child(profile, 1, 0, 0, &node));
	EXPECT_EQ(-EINVAL, prof_profile_child(profile, PROF_ROOT, PROF_NONE, 0, &node));
	EXPECT_EQ(-EINVAL, prof_profile_marker(profile, PROF_NONE, "x", &node));
	EXPECT_EQ(-EINVAL, prof_profile_name_node(profile, PROF_ROOT, NULL, 0));
	EXPECT_EQ(1, prof_profile_nr_nodes(profile));
	EXPECT_EQ(0, profile->frames.count);
}

TEST(a_module_is_known_by_build_id_and_else_by_path)
{
	struct prof_profile *profile = new_profile();
	uint32_t copy, rebuilt, plain, again;

	MUST(prof_profile_module(profile, "/elsewhere/app", "\1\2\3", 3, &copy));
	MUST(prof_profile_module(profile, "/bin/app", "\1\2\4", 3, &rebuilt));
	MUST(prof_profile_module(profile, "010203", NULL, 0, &plain));
	MUST(prof_profile_module(profile, "010203", NULL, 0, &again));
	EXPECT_EQ(0, copy);
	EXPECT_EQ(1, rebuilt);
	EXPECT_EQ(2, plain);
	EXPECT_EQ(2, again);
	for (uint64_t process = 1; process <= 100; process++)
		MUST(profile_add_mapping(profile, 0,
					 (struct module_mapping){ process << 20, 0x1000, 0x1000 }));
	EXPECT_EQ(1, profile->modules.items[0].mappings.count);
}

TEST(a_walk_sees_markers_and_the_names_of_an_address_everywhere)
{
	struct prof_node_desc desc = { .size = sizeof(desc) };
	struct prof_profile *profile = new_profile();
	char inner[] = "inner";
	struct prof_symbol chain[] = { { "outer", NULL, 3, 1 }, { inner, "a.h", 9, 8 } };
	uint32_t reason, node;

	MUST(profile_partial_root(profile, PROF_PARTIAL_NO_UNWIND_DATA, &reason));
	node = child_at(profile, reason, 0x40);
	MUST(prof_profile_name_node(profile, child_at(profile, PROF_ROOT, 0x40), chain, 2));
	inner[0] = 'x';
	MUST(prof_profile_node(profile, node, &desc));
	EXPECT_STREQ("/bin/app", desc.module);
	EXPECT_EQ(0x40, desc.address);
	ASSERT_EQ(2, desc.nr_symbols);
	EXPECT_STREQ("inner", desc.symbols[1].function);
	MUST(prof_profile_node(profile, desc.parent, &desc));
	EXPECT_STREQ("[no unwind data]", desc.marker);
	MUST(prof_profile_node(profile, desc.parent, &desc));
	EXPECT_STREQ(MARKER_PARTIAL, desc.marker);
	MUST(prof_profile_node(profile, desc.parent, &desc));
	EXPECT_EQ(PROF_NONE, desc.parent);
}

TEST(short_threads_fold_into_bounded_memory)
{
	const struct counter_record record = { 1, 4, 2, 2, 0.5, true };
	struct prof_profile *profile = new_profile();
	uint32_t time = add_metric(profile, .flags = PROF_METRIC_SAMPLED);
	uint32_t real = add_metric(profile, .kind = "k", .format = PROF_FORMAT_REAL);
	uint32_t least = add_metric(profile, .kind = "k", .op = PROF_OP_MIN);
	uint32_t node = child_at(profile, PROF_ROOT, 1);

	for (int i = 0; i < 10000; i++) {
		uint32_t thread = add_thread(profile, "short");

		MUST(prof_profile_sample(profile, thread, node, time, 200));
		MUST(prof_profile_update(profile, thread, node, real, REAL(0.25)));
		MUST(prof_profile_update(profile, thread, node, least, INTEGER(7 + i % 9)));
		MUST(profile_set_counter(profile, thread, time, &record));
		MUST(profile_fold_thread(profile, thread, 0));
		ASSERT_EQ(-EINVAL, prof_profile_sample(profile, thread, node, time, 200));
	}
	EXPECT_EQ(2, profile->threads.count);
	EXPECT_EQ(10001, profile->threads.items[0].members);
	EXPECT_EQ(2000000, value_at(profile, 0, node, time).integer);
	EXPECT_EQ(10000, value_at(profile, 0, node, time + PROF_COMPANION_SAMPLES).integer);
	EXPECT_NEAR(2500, value_at(profile, 0, node, real).real, 0);
	EXPECT_EQ(7, value_at(profile, 0, node, least).integer);
	EXPECT_NEAR(20000, profile_counter(profile, 0, time)->estimate, 0);
	EXPECT_NEAR(5000, profile_counter(profile, 0, time)->variance, 0);
}

TEST(a_traced_thread_is_not_folded_away)
{
	struct prof_profile *profile = new_profile();
	uint32_t traced = add_thread(profile, "traced");

	MUST(profile_add_trace(profile, traced, 1, PROF_ROOT));
	EXPECT_EQ(-EBUSY, profile_fold_thread(profile, traced, 0));
	EXPECT_EQ(-EINVAL, profile_fold_thread(profile, 0, 0));
	EXPECT_TRUE(profile_has_thread(profile, traced));
}

TEST(notes_and_partial_counts_do_not_grow_with_repeats)
{
	struct prof_profile *profile = new_profile();

	for (int i = 0; i < 10; i++) {
		MUST(profile_note(profile, "note %d", i % 2));
		MUST(profile_count_partial(profile, PROF_PARTIAL_SNAPSHOT, i % 2 ? 0 : PROF_NONE,
					   3));
	}
	EXPECT_EQ(2, profile->notes.count);
	EXPECT_EQ(2, profile->partials.count);
	EXPECT_EQ(30, profile_partial_samples(profile));
}

TEST_HARNESS_MAIN
