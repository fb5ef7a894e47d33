// SPDX-License-Identifier: GPL-2.0
/* Threads and processes that end before a sample is due. */
#include <kselftest_harness.h>
#include <prof/profile.h>

#include "lib/paths.h"
#include "lib/run.h"

FIXTURE(lives){};

FIXTURE_VARIANT(lives)
{
	const char *arguments;
};

FIXTURE_VARIANT_ADD(lives, threads){ "threads 10000 200" };
FIXTURE_VARIANT_ADD(lives, processes){ "processes 1000 2000" };

FIXTURE_SETUP(lives)
{
}

FIXTURE_TEARDOWN(lives)
{
}

/* What a hypervisor took: counters run on meanwhile, and the scheduler's account does not. */
static double stolen_ns(void)
{
	return strtod(run("awk '{ print $9; exit }' /proc/stat").out, NULL) * 1e9 /
	       (double)sysconf(_SC_CLK_TCK);
}

TEST_F(lives, add_up_to_the_kernels_accounting)
{
	double stolen_before = stolen_ns();
	struct result result =
		run("ulimit -n $((64 + 8 * $(nproc --all))); profctl record shorts %s",
		    variant->arguments);
	double accounted = strtod(result.out, NULL);
	double stolen = stolen_ns() - stolen_before;
	struct prof_profile *profile;
	const char *paths;

	ASSERT_EQ(0, result.status);
	paths = folded("");
	EXPECT_BETWEEN(accounted * 0.98, accounted * 1.02 + stolen, weight_of(paths, "*"));
	EXPECT_NEAR(weight_of(paths, "*"), metric_total("profile.prof", "cputime"), 1e4);
	EXPECT_NEAR(2e9, weight_of(paths, "*;main;long_life;*"), 0.1e9);

	ASSERT_EQ(0, prof_profile_open("profile.prof", &profile, NULL));
	EXPECT_GT(500U, prof_profile_nr_threads(profile));
	prof_profile_free(profile);
}

TEST_HARNESS_MAIN
