// SPDX-License-Identifier: GPL-2.0
#include "common.h"
#include "mpirun.h"

#define NEED_GA(workload) NEED_WORKLOAD(workload, "Global Arrays")

static void select_rank(struct __test_metadata *_metadata, int rank)
{
	ASSERT_RUNS("cp rank%d.prof " PROFILE, rank);
}

static void check_totals(struct __test_metadata *_metadata)
{
	EXPECT_EXACTLY(3000 + 1 + 1 + 2 + 5 + 20, total_of("ga.one_sided"));
	EXPECT_EXACTLY(5, total_of("ga.collective"));
	EXPECT_EXACTLY(3000 * 1600, total_of("ga.bytes[matrix]"));
	EXPECT_EXACTLY(1600 + 280 + 48, total_of("ga.bytes[copy]"));
	EXPECT_EXACTLY(20, total_of("ga.bytes[counter]"));
	EXPECT_EXACTLY(4, total_of("ga.bytes[tile 0]"));
	EXPECT_EXACTLY(80, total_of("ga.bytes[tile 19]"));
	EXPECT_EXACTLY(3000 * 1600 + 1928 + 20 + 840 + 260, total_of("ga.bytes"));
	EXPECT_BETWEEN(1, total_of("ga.latency") - 1, total_of("ga.excess_latency"));
}

TEST(c_on_two_ranks_is_exact_in_each_context)
{
	NEED_GA("ga_traffic");
	ASSERT_RUNS(MPIRUN "-np 2 profctl record -e GA@1,cputime -o rank%%r.prof -- ga_traffic");
	for (int rank = 0; rank < 2; rank++) {
		const char *bytes;

		select_rank(_metadata, rank);
		check_totals(_metadata);
		bytes = paths_of("ga.bytes");
		EXPECT_EXACTLY(1000 * 1600, weight_of(bytes, "*;main;blocking;NGA_Acc;*"));
		EXPECT_EXACTLY(1600, weight_under(bytes, "non_blocking"));
		EXPECT_EXACTLY(280, weight_under(bytes, "strided"));
		EXPECT_EXACTLY(48, weight_under(bytes, "scattered"));
		EXPECT_EXACTLY(260, weight_under(bytes, "collectives"));
		EXPECT_GT(weight_of(paths_of("ga.latency"), "*;non_blocking;*nbwait;"), 0);
	}
}

TEST(c_on_four_ranks_keeps_exact_totals_when_sampled)
{
	NEED_GA("ga_traffic");
	ASSERT_RUNS(MPIRUN "-np 4 profctl record -e ga@10 -o rank%%r.prof -- ga_traffic");
	for (int rank = 0; rank < 4; rank++) {
		select_rank(_metadata, rank);
		check_totals(_metadata);
		EXPECT_NEAR(1000, weight_under(paths_of("ga.one_sided"), "NGA_Get"), 500);
	}
}

TEST(fortran_on_two_and_four_ranks)
{
	NEED_GA("ga_fortran");
	for (int ranks = 2; ranks <= 4; ranks += 2) {
		ASSERT_RUNS(MPIRUN "-np %d profctl record -e ga -o rank%%r.prof -- ga_fortran",
			    ranks);
		select_rank(_metadata, ranks - 1);
		EXPECT_EXACTLY(201, weight_of(paths_of("ga.one_sided"), "*;exchange*"));
		EXPECT_EXACTLY(3, total_of("ga.collective"));
		EXPECT_EXACTLY(200 * 1600 + 16, total_of("ga.bytes[fock]"));
		EXPECT_EXACTLY(200 * 1600 + 16 + 24 + 40, total_of("ga.bytes"));
	}
}

TEST(a_linked_program_runs_without_a_recorder)
{
	NEED_GA("ga_traffic");
	ASSERT_RUNS(MPIRUN "-np 2 ga_traffic");
}

TEST(seeing_no_call_is_explained)
{
	NEED_GA("ga_unlinked");
	EXPECT_CONTAINS(run(MPIRUN "-np 1 profctl record -e ga -- ga_unlinked").err,
			"pkg-config --libs pmuprof-ga");
}

TEST(preloading_serves_a_shared_library)
{
	NEED_GA("ga_shared");
	ASSERT_RUNS("profctl record -e ga -- ga_shared");
	EXPECT_EXACTLY(8.0 * (1 << 30), weight_of(paths_of("ga.bytes[huge]"), "*;main;pnga_put;"));
	EXPECT_EXACTLY(1, total_of("ga.collective"));
}

TEST_HARNESS_MAIN
