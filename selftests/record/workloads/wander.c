// SPDX-License-Identifier: GPL-2.0
/* wander MS: eight threads, each for that much CPU time on ever new paths, some under 16 KiB. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "lib/spin.h"

#define THREADS 8
#define DEEPEST 24

static uint64_t budget_us;

static void go_on(unsigned int *seed, int depth);

static FRAME void left(unsigned int *seed, int depth)
{
	go_on(seed, depth);
}

static FRAME void right(unsigned int *seed, int depth)
{
	go_on(seed, depth);
}

static FRAME void under_array(unsigned int *seed, int depth)
{
	char array[16 << 10];

	memset(array, 0, sizeof(array));
	__asm__ volatile("" : : "r"(array) : "memory");
	go_on(seed, depth);
}

static FRAME void go_on(unsigned int *seed, int depth)
{
	int choice = rand_r(seed) % 32;

	if (depth == DEEPEST || choice < 4)
		spin(300);
	else if (choice == 4)
		under_array(seed, depth + 1);
	else
		(choice % 2 ? left : right)(seed, depth + 1);
}

static FRAME void *wander(void *seed)
{
	while (thread_cpu_us() < budget_us)
		go_on(seed, 0);
	return NULL;
}

int main(int argc, char **argv)
{
	unsigned int seeds[THREADS];
	pthread_t threads[THREADS];

	budget_us = argc > 1 ? strtoull(argv[1], NULL, 10) * 1000 : 0;
	for (int i = 0; i < THREADS; i++) {
		seeds[i] = i;
		if (pthread_create(&threads[i], NULL, wander, &seeds[i]))
			return 1;
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
