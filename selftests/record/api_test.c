// SPDX-License-Identifier: GPL-2.0
/* The recorder through libprof's public functions. */
#include <kselftest_harness.h>
#include <prof/profile.h>
#include <prof/record.h>

#include "lib/paths.h"
#include "lib/run.h"

static double total_of_first_metric(const struct prof_profile *profile)
{
	double total = 0;

	for (uint32_t thread = 0; thread < prof_profile_nr_threads(profile); thread++) {
		for (uint32_t node = 0; node < prof_profile_nr_nodes(profile); node++) {
			union prof_value value;

			if (!prof_profile_value(profile, thread, node, 0, &value))
				total += (double)value.integer;
		}
	}
	return total;
}

TEST(two_recorders_run_side_by_side_and_can_be_read_meanwhile)
{
	const char *split = text_of("%s/workloads/split", test_directory());
	struct prof_recorder *recorders[2];
	struct prof_profile *profile;

	for (int i = 0; i < 2; i++) {
		char *argv[] = { "sh", "-c",
				 text_of("exec '%s' %d 0 5 >/dev/null", split, 200 << i), NULL };

		ASSERT_EQ(0, prof_recorder_new(NULL, &recorders[i], NULL));
		ASSERT_EQ(0, prof_recorder_launch(recorders[i], argv, NULL));
	}
	for (int running = 2; running;) {
		running = 0;
		for (int i = 0; i < 2; i++) {
			int ret = prof_recorder_poll(recorders[i], 10, NULL);

			ASSERT_LE(0, ret);
			running += ret;
			ASSERT_EQ(0, prof_recorder_profile(recorders[i], &profile, NULL));
		}
	}
	for (int i = 0; i < 2; i++) {
		ASSERT_EQ(0, prof_recorder_profile(recorders[i], &profile, NULL));
		EXPECT_NEAR(200e6 * (1 << i), total_of_first_metric(profile), 40e6);
		EXPECT_EQ(5, WEXITSTATUS(prof_recorder_wait_status(recorders[i])));
		prof_recorder_free(recorders[i]);
	}
}

TEST(misuse_is_an_error_and_leaves_no_child)
{
	struct prof_record_opts opts = { .size = sizeof(opts), .flags = 1ULL << 60 };
	char *argv[] = { "touch", "ran", NULL };
	struct prof_recorder *recorder;
	struct prof_profile *profile;

	enter_scratch();
	EXPECT_EQ(-EINVAL, prof_recorder_new(&opts, &recorder, NULL));
	ASSERT_EQ(0, prof_recorder_new(NULL, &recorder, NULL));
	EXPECT_EQ(-EINVAL, prof_recorder_poll(recorder, 0, NULL));
	EXPECT_EQ(-EINVAL, prof_recorder_profile(recorder, &profile, NULL));
	ASSERT_EQ(0, prof_recorder_add_events(recorder, "no-such-event", NULL));
	EXPECT_GT(0, prof_recorder_launch(recorder, argv, NULL));
	EXPECT_EQ(-EBUSY, prof_recorder_launch(recorder, argv, NULL));
	prof_recorder_free(recorder);
	EXPECT_EQ(-1, waitpid(-1, NULL, WNOHANG));
	EXPECT_EQ(-1, access("ran", F_OK));
}

TEST_HARNESS_MAIN
