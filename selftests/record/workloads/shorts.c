// SPDX-License-Identifier: GPL-2.0
/*
 * shorts threads|processes COUNT US: that many short lives, one after another, then as much work in
 * the first thread. Prints the CPU time of all that in ns, by the kernel's accounting.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/spin.h"

static long life_us;

static FRAME void *short_life(void *unused)
{
	spin(life_us);
	return unused;
}

static FRAME void long_life(long count)
{
	spin(count * life_us);
}

static int live_once(const char *kind)
{
	pthread_t thread;
	pid_t child;

	if (!strcmp(kind, "threads"))
		return pthread_create(&thread, NULL, short_life, NULL) ?:
									 pthread_join(thread, NULL);
	child = fork();
	if (!child)
		_exit(short_life(NULL) != NULL);
	return child < 0 || waitpid(child, NULL, 0) != child;
}

static long long cpu_ns(int who)
{
	struct rusage usage;

	getrusage(who, &usage);
	return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000000LL +
	       (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000LL;
}

int main(int argc, char **argv)
{
	long long before = cpu_ns(RUSAGE_SELF);
	long count;

	if (argc != 4)
		return 2;
	count = strtol(argv[2], NULL, 10);
	life_us = strtol(argv[3], NULL, 10);
	for (long i = 0; i < count; i++)
		if (live_once(argv[1]))
			return 1;
	long_life(count);
	printf("%lld\n", cpu_ns(RUSAGE_SELF) + cpu_ns(RUSAGE_CHILDREN) - before);
	return 0;
}
