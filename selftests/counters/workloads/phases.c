// SPDX-License-Identifier: GPL-2.0
/*
 * Alternates between user mode and the kernel, by fixed amounts of work, and prints how many
 * nanoseconds that took. The user phase is split 3:1 between major() and minor().
 *
 *	phases CYCLES USER_INSTRUCTIONS KERNEL_BYTES [threads|children|hops WORKERS]
 *
 * With "hops", one thread does the work of all, and moves to the next CPU before each cycle.
 */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/spin.h"

#define MAX_WORKERS 64

static long cycles, user_instructions, kernel_bytes, cpus_to_hop;

/* 256 instructions a turn, nearly all of which cost an emulator nothing. */
static inline __attribute__((always_inline)) void execute(long instructions)
{
	for (long turns = instructions / 256; turns > 0; turns--)
		__asm__ volatile(".rept 254\nnop\n.endr");
}

static FRAME void major(void)
{
	execute(user_instructions / 4 * 3);
}

static FRAME void minor(void)
{
	execute(user_instructions / 4);
}

static FRAME void in_kernel(void)
{
	char buffer[4096];

	for (long left = kernel_bytes; left > 0; left -= (long)sizeof(buffer))
		syscall(SYS_getrandom, buffer,
			left < (long)sizeof(buffer) ? left : (long)sizeof(buffer),
			4 /* GRND_INSECURE: never waits for entropy */);
}

static void move_to(long cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		exit(1);
}

static FRAME void *work(void *unused)
{
	for (long i = 0; i < cycles; i++) {
		if (cpus_to_hop)
			move_to(i % cpus_to_hop);
		major();
		minor();
		in_kernel();
	}
	return unused;
}

static int work_in_threads(long workers)
{
	pthread_t threads[MAX_WORKERS];

	for (long i = 0; i < workers; i++)
		if (pthread_create(&threads[i], NULL, work, NULL))
			return 1;
	for (long i = 0; i < workers; i++)
		pthread_join(threads[i], NULL);
	return 0;
}

static int work_in_children(long workers)
{
	for (long i = 0; i < workers; i++) {
		pid_t child = fork();

		if (child < 0)
			return 1;
		if (!child)
			_exit(work(NULL) != NULL);
	}
	while (wait(NULL) > 0)
		;
	return 0;
}

int main(int argc, char **argv)
{
	long workers = argc == 6 ? strtol(argv[5], NULL, 10) : 0;
	struct timespec begin, end;
	int status;

	if ((argc != 4 && argc != 6) || workers > MAX_WORKERS)
		return 2;
	cycles = strtol(argv[1], NULL, 10);
	user_instructions = strtol(argv[2], NULL, 10);
	kernel_bytes = strtol(argv[3], NULL, 10);

	if (workers && !strcmp(argv[4], "hops")) {
		cpus_to_hop = workers;
		cycles *= workers;
	}

	clock_gettime(CLOCK_MONOTONIC, &begin);
	if (!workers || cpus_to_hop)
		status = work(NULL) != NULL;
	else if (!strcmp(argv[4], "threads"))
		status = work_in_threads(workers);
	else
		status = work_in_children(workers);
	clock_gettime(CLOCK_MONOTONIC, &end);
	printf("%lld\n", (end.tv_sec - begin.tv_sec) * 1000000000LL + end.tv_nsec - begin.tv_nsec);
	return status;
}
