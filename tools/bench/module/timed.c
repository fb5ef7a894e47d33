// SPDX-License-Identifier: MIT
/*
 * timed frames|array|threads SIZE LOOPS
 * Runs LOOPS under SIZE frames, or under an array of SIZE bytes, or both in one thread and spread
 * over SIZE short ones. Prints the CPU time and the wall time that it took, in nanoseconds.
 */
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"

#define FRAME __attribute__((noinline))

static FRAME void *spin(void *loops)
{
	for (long left = *(long *)loops; left--;)
		__asm__ volatile("" : "+r"(left));
	return NULL;
}

/* 48 bytes a frame on arm64. */
static FRAME void under_frames(long frames, long loops) /* NOLINT(misc-no-recursion) */
{
	volatile long local = frames;

	if (local)
		under_frames(frames - 1, loops);
	else
		spin(&loops);
	local = 0;
}

static FRAME void under_array(long bytes, long loops)
{
	char array[bytes];

	memset(array, 1, bytes);
	spin(&loops);
	__asm__ volatile("" : : "r"(array) : "memory");
}

static FRAME void *short_thread(void *loops)
{
	return spin(loops);
}

static FRAME void *long_thread(void *loops)
{
	spin(loops);
	return loops;
}

static void in_threads(long count, long loops)
{
	long share = loops / count;
	pthread_t lasting, brief;

	pthread_create(&lasting, NULL, long_thread, &loops);
	while (count--) {
		pthread_create(&brief, NULL, short_thread, &share);
		pthread_join(brief, NULL);
	}
	pthread_join(lasting, NULL);
}

int main(int argc, char **argv)
{
	uint64_t cpu = clock_ns(CLOCK_PROCESS_CPUTIME_ID), wall = now_ns();
	long size = argc == 4 ? strtol(argv[2], NULL, 10) : 0;
	void (*run)(long size, long loops) = under_frames;

	if (size <= 0)
		return 2;
	if (!strcmp(argv[1], "array"))
		run = under_array;
	else if (!strcmp(argv[1], "threads"))
		run = in_threads;
	run(size, strtol(argv[3], NULL, 10));
	printf("%" PRIu64 " %" PRIu64 "\n", clock_ns(CLOCK_PROCESS_CPUTIME_ID) - cpu,
	       now_ns() - wall);
	return 0;
}
