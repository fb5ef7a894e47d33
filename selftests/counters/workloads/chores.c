// SPDX-License-Identifier: GPL-2.0
/*
 *	chores spin ROUNDS FIRST_US SECOND_US	two functions in turn, by CPU time
 *	chores touch PAGES			page faults, 3:1 in two functions
 *	chores threads PAGES			the same in two threads, named "three" and "one"
 */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/spin.h"

#define PAGES_AT_ONCE 250

static long pages;

static FRAME void first(long microseconds)
{
	spin(microseconds);
}

static FRAME void second(long microseconds)
{
	spin(microseconds);
}

static FRAME void touch(long count)
{
	size_t page = getpagesize(), size = PAGES_AT_ONCE * page;
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		abort();
	madvise(memory, size, MADV_NOHUGEPAGE);
	for (long i = 0; i < count; i++) {
		if (i % PAGES_AT_ONCE == 0)
			madvise(memory, size, MADV_DONTNEED);
		((volatile char *)memory)[i % PAGES_AT_ONCE * page] = 1;
	}
	munmap(memory, size);
}

static FRAME void *three(void *unused)
{
	pthread_setname_np(pthread_self(), "three");
	touch(pages / 4 * 3);
	return unused;
}

static FRAME void *one(void *unused)
{
	pthread_setname_np(pthread_self(), "one");
	touch(pages / 4);
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t threads[2];

	if (argc == 5 && !strcmp(argv[1], "spin")) {
		for (long rounds = strtol(argv[2], NULL, 10); rounds > 0; rounds--) {
			first(strtol(argv[3], NULL, 10));
			second(strtol(argv[4], NULL, 10));
		}
		return 0;
	}
	if (argc != 3)
		return 2;
	pages = strtol(argv[2], NULL, 10);
	if (!strcmp(argv[1], "touch"))
		return three(NULL) != one(NULL);
	if (pthread_create(&threads[0], NULL, three, NULL) ||
	    pthread_create(&threads[1], NULL, one, NULL))
		return 1;
	return pthread_join(threads[0], NULL) || pthread_join(threads[1], NULL);
}
