/* SPDX-License-Identifier: GPL-2.0 */
/* Work for the programs that the tests profile. */
#ifndef SELFTESTS_SPIN_H
#define SELFTESTS_SPIN_H

#include <stdint.h>
#include <time.h>

/* Keeps a function as a frame of its own, under its own name. */
#ifdef __clang__
#define FRAME __attribute__((noinline, unused))
#else
#define FRAME __attribute__((noipa, unused))
#endif

static inline __attribute__((always_inline)) void busy_loop(uint64_t iterations)
{
	while (iterations--)
		__asm__ volatile("" : "+r"(iterations));
}

static inline __attribute__((always_inline)) uint64_t thread_cpu_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000ULL + now.tv_nsec / 1000;
}

/* A fixed number of instructions. */
static FRAME void spin_loops(uint64_t iterations)
{
	busy_loop(iterations);
}

/* A fixed CPU time, however fast or busy the machine is. */
static FRAME void spin(uint64_t microseconds)
{
	uint64_t now = thread_cpu_us(), end = now + microseconds;

	for (; now < end; now = thread_cpu_us())
		busy_loop(end - now > 2000 ? 400000 : 20000);
}

#endif
