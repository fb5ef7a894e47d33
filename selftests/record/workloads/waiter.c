// SPDX-License-Identifier: GPL-2.0
/* waiter MS: sleeps that long, then computes that long by the wall clock. Prints both in ns. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/spin.h"

static long long wall_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static FRAME void nap(long ms)
{
	for (int i = 0; i < 4; i++)
		usleep(ms * 250);
}

static FRAME void compute(long long until)
{
	while (wall_ns() < until)
		spin_loops(100000);
}

int main(int argc, char **argv)
{
	long long start = wall_ns(), woken;
	long ms = argc > 1 ? strtol(argv[1], NULL, 10) : 1000;

	nap(ms);
	woken = wall_ns();
	compute(woken + ms * 1000000);
	printf("%lld %lld\n", woken - start, wall_ns() - woken);
	return 0;
}
