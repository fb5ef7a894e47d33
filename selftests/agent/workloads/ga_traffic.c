// SPDX-License-Identifier: GPL-2.0
/* Each rank makes the same calls, and so moves the same bytes. */
#include <ga.h>
#include <macdecls.h>
#include <mpi.h>

#include "require.h"

#define SIDE 64
#define MANY 20

static double values[SIDE * SIDE], one = 1;
static int low[] = { 0, 0 }, high[] = { 9, 19 }, stride[] = { SIDE }; /* 1,600 bytes */

static FRAME void blocking(int array)
{
	for (int i = 0; i < 1000; i++) {
		NGA_Put(array, low, high, values, stride);
		NGA_Get(array, low, high, values, stride);
		NGA_Acc(array, low, high, values, stride, &one);
	}
}

static FRAME void non_blocking(int array)
{
	ga_nbhdl_t request;

	NGA_NbGet(array, low, high, values, stride, &request);
	NGA_NbWait(&request);
}

static FRAME void strided(int array)
{
	NGA_Strided_get(array, low, high, (int[]){ 2, 3 }, values, stride); /* 5 by 7 */
}

static FRAME void scattered(int array)
{
	int *places[] = { low, high, (int[]){ 63, 63 } };

	NGA_Scatter(array, values, places, 3);
	NGA_Gather(array, values, places, 3);
}

static FRAME void counting(int array)
{
	for (int i = 0; i < 5; i++)
		NGA_Read_inc(array, low, 1);
}

static FRAME void collectives(void)
{
	GA_Sync();
	GA_Pgroup_sync(GA_Pgroup_get_world());
	GA_Brdcst(values, 100, 0);
	GA_Dgop(values, 10, "+");
	GA_Pgroup_dgop(GA_Pgroup_get_world(), values, 10, "+");
}

/* The handle is the same each time, and the name comes after it. */
static FRAME void many_arrays(void)
{
	for (int i = 0; i < MANY; i++) {
		int array = GA_Create_handle();
		char name[16];

		snprintf(name, sizeof(name), "tile %d", i);
		GA_Set_data(array, 1, (int[]){ SIDE }, C_FLOAT);
		GA_Set_array_name(array, name);
		require(GA_Allocate(array));
		NGA_Put(array, low, &i, values, stride);
		GA_Destroy(array);
	}
}

int main(int argc, char **argv)
{
	int matrix, copy, counter;

	MPI_Init(&argc, &argv);
	GA_Initialize();
	require(MA_init(C_DBL, 100000, 100000));
	matrix = NGA_Create(C_DBL, 2, (int[]){ SIDE, SIDE }, "matrix", NULL);
	copy = GA_Duplicate(matrix, "copy");
	counter = NGA_Create(C_INT, 1, (int[]){ SIDE }, "counter", NULL);
	GA_Zero(matrix);
	blocking(matrix);
	non_blocking(copy);
	strided(copy);
	scattered(copy);
	counting(counter);
	collectives();
	many_arrays();
	GA_Terminate();
	MPI_Finalize();
	return 0;
}
