// SPDX-License-Identifier: MIT
/* frames deep|large LOOPS: a busy loop under 2,000 frames, or under one frame of 1 MiB. */
#include <stdlib.h>
#include <string.h>

#define DEPTH 2000

static __attribute__((noinline)) void spin(long loops)
{
	while (loops--)
		__asm__ volatile("" : "+r"(loops));
}

static __attribute__((noinline)) void deep(int depth, long loops) /* NOLINT(misc-no-recursion) */
{
	volatile char locals[32];

	locals[0] = 0;
	if (depth)
		deep(depth - 1, loops);
	else
		spin(loops);
	locals[1] = locals[0];
}

static __attribute__((noinline)) void large(long loops)
{
	char array[1 << 20];

	memset(array, 1, sizeof(array));
	spin(loops);
	__asm__ volatile("" : : "r"(array) : "memory");
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	if (!strcmp(argv[1], "deep"))
		deep(DEPTH, strtol(argv[2], NULL, 10));
	else
		large(strtol(argv[2], NULL, 10));
	return 0;
}
