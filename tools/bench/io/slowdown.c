// SPDX-License-Identifier: MIT
/*
 * What -e io adds to a loop of 4 KiB writes to a file. Run it under profctl record.
 *
 * Batches through write(), which the agent wraps, alternate with batches through libc's own
 * function, so that both meet the same machine. Times are the thread's CPU time.
 */
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/util.h"

#define BLOCK 4096
#define WRITES 2048
#define ROUNDS 101

typedef ssize_t (*write_function)(int fd, const void *bytes, size_t size);

static double time_batch(write_function write_block, int fd, bool grow)
{
	static char block[BLOCK] = "not all zeros";
	uint64_t start;

	if ((grow && ftruncate(fd, 0)) || lseek(fd, 0, SEEK_SET))
		err(1, "cannot rewind the file");
	start = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	for (int i = 0; i < WRITES; i++)
		if (write_block(fd, block, BLOCK) != BLOCK)
			err(1, "cannot write");
	return (double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - start) / WRITES;
}

static int compare(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

static double quartile(double *values, int which)
{
	qsort(values, ROUNDS, sizeof(*values), compare);
	return values[which * (ROUNDS - 1) / 4];
}

static void measure(const char *label, write_function unwrapped, int fd, bool grow)
{
	double plain[ROUNDS], added[ROUNDS], percent[ROUNDS];

	for (int i = 0; i < ROUNDS; i++) {
		double first = time_batch(i % 2 ? write : unwrapped, fd, grow);
		double second = time_batch(i % 2 ? unwrapped : write, fd, grow);

		plain[i] = i % 2 ? second : first;
		added[i] = i % 2 ? first - second : second - first;
		percent[i] = 100 * added[i] / plain[i];
	}
	printf("%-8s %-12s %5.0f ns a write, %+5.0f ns: %+5.1f%% (quartiles %+.1f%% to %+.1f%%)\n",
	       label, grow ? "appending" : "overwriting", quartile(plain, 2), quartile(added, 2),
	       quartile(percent, 2), quartile(percent, 1), quartile(percent, 3));
}

int main(int argc, char **argv)
{
	write_function unwrapped = dlsym(dlopen("libc.so.6", RTLD_NOW), "write");
	int fd;

	if (argc != 3)
		errx(2, "usage: %s LABEL DIRECTORY", argv[0]);
	fd = open(argv[2], O_TMPFILE | O_WRONLY, 0600);
	if (fd < 0)
		err(1, "cannot make a file in %s", argv[2]);
	measure(argv[1], unwrapped, fd, true);
	measure(argv[1], unwrapped, fd, false);
	return 0;
}
