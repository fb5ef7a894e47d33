/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SELFTESTS_MPIRUN_H
#define SELFTESTS_MPIRUN_H

/* Keeps Open MPI on loopback and shared memory, with more ranks than CPUs. */
#define LOCAL_MPI                                                                        \
	"mpirun() { command mpirun --allow-run-as-root --oversubscribe --bind-to none "  \
	"--mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo --mca osc ^ucx " \
	"--mca mpi_yield_when_idle 1 \"$@\"; }; "
#define MPIRUN LOCAL_MPI "mpirun "

#endif
