// SPDX-License-Identifier: GPL-2.0
/*
 * version-1.prof was written by the first release, and uses every field of its format. It is never
 * written again: users have such files. version-1.txt is what it holds, as describe() puts it.
 */
#include <kselftest_harness.h>

#include "lib/run.h"
#include "profiles.h"
#include "views/view.h"

static struct prof_profile *open_fixture(void)
{
	struct prof_profile *profile;

	MUST(prof_profile_open(text_of("%s/version-1.prof", test_directory()), &profile, NULL));
	return profile;
}

TEST(version_1_reads_as_it_always_has)
{
	enter_scratch();
	EXPECT_STREQ(run("cat '%s/version-1.txt'", test_directory()).out, describe(open_fixture()));
}

/* The keys are hashes of names and of folded paths: a change to either would orphan them. */
TEST(its_rank_summaries_still_find_their_contexts)
{
	static const enum view_shape shapes[] = { VIEW_TOP_DOWN, VIEW_FLAT };
	struct prof_profile *profile = open_fixture();
	uint32_t metric = prof_metrics_find(&profile->metrics, "cputime");

	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
		struct view_opts opts = { .shape = shapes[i], .fold_recursion = true };
		struct view_spread spread;
		struct view *view;
		int found = 0;

		MUST(view_build(profile, &opts, &view, NULL));
		for (uint32_t node = 1; node < view->nodes.count; node++) {
			if (!view_value(view, node, metric, VIEW_INCLUSIVE).value)
				continue;
			EXPECT_TRUE(view_spread(view, node, metric, VIEW_INCLUSIVE, &spread));
			found++;
		}
		EXPECT_GT(found, 3);
	}
}

TEST_HARNESS_MAIN
