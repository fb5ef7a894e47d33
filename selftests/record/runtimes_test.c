// SPDX-License-Identifier: GPL-2.0
/* Programs on runtimes that other profilers upset: MPI, the dynamic loader and C++ exceptions. */
#include <kselftest_harness.h>

#include "lib/paths.h"
#include "lib/run.h"

/* An emulated CPU spends most of a millisecond on a sample. */
static const char *record_at(int hz)
{
	return text_of("profctl record --no-inline -e cputime@f%d",
		       has_emulated_clock() ? 100 : hz);
}

TEST(mpi_ranks_get_a_profile_each)
{
	static const char local[] =
		"export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_pml=ob1"
		" OMPI_MCA_btl=self,vader OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_osc=^ucx"
		" OMPI_MCA_mpi_yield_when_idle=1;";

	if (run("command -v mpirun && command -v ranks").status)
		SKIP(return, "MPI is not installed");
	/* MPI needs a host name and the loopback interface, and a guest starts with neither. */
	if (getenv("PMUPROF_GUEST"))
		ASSERT_RUNS("hostname localhost && /run/vm/busybox ip link set lo up");
	ASSERT_RUNS("%s mpirun -np 4 --oversubscribe --bind-to none %s ranks", local,
		    record_at(1000));
	for (int rank = 0; rank < 4; rank++)
		EXPECT_CPU_TIME(
			(rank + 1) * 100e6,
			weight_of(folded(text_of("profile.%d.prof", rank)), "*;main;rank_work;*"),
			25e6);
	ASSERT_RUNS("%s %s ranks", local, record_at(1000));
	EXPECT_CPU_TIME(100e6, weight_of(folded("profile.prof"), "*;main;rank_work;*"), 25e6);
}

TEST(threads_in_the_loader_and_unwinder_run_unchanged)
{
	for (int round = 0; round < (has_emulated_clock() ? 2 : 10); round++) {
		struct result result =
			run("%s churn %s/workloads/plugin.so", record_at(5000), test_directory());

		EXPECT_EQ(0, result.status);
		EXPECT_STREQ("1200\n", result.out);
	}
	EXPECT_LT(0, (int)info_number("profile.prof", "samples"));
}

TEST_HARNESS_MAIN
