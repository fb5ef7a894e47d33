// SPDX-License-Identifier: GPL-2.0
/* Rank N works N + 1 tenths of a second. */
#include <mpi.h>

#include "lib/spin.h"

static FRAME void rank_work(int rank)
{
	spin((rank + 1) * 100000ULL);
}

int main(int argc, char **argv)
{
	int rank;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	rank_work(rank);
	return MPI_Finalize();
}
