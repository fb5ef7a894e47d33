// SPDX-License-Identifier: GPL-2.0
/* Every kind of prologue, epilogue and call, in few enough instructions to step through. */
#include <alloca.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/spin.h"

#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

static volatile int sum;

static FRAME int leaf(int value)
{
	return value * 3 + sum;
}

static int (*volatile pointer_to_leaf)(int value) = leaf;

static FRAME int recurse(int depth) /* NOLINT(misc-no-recursion) */
{
	return depth < 2 ? leaf(depth) : recurse(depth - 1) * recurse(depth - 2) + sum;
}

static FRAME int early_exit(int value)
{
	if (value < 0)
		return 0;
	return leaf(value) + pointer_to_leaf(value + 1) + value;
}

static FRAME int many_registers(int a, int b, int c, int d, int e, int f, int g, int h, int i)
{
	return leaf(a) * b + leaf(c) * d + leaf(e) * f + leaf(g) * h + i;
}

static FRAME int variable_frame(int size)
{
	char *bytes = alloca(size);

	KEEP(bytes);
	return many_registers(size, 2, 3, 4, 5, 6, 7, 8, 9) + 1;
}

/* On x86-64 both together make the compiler keep the CFA behind a pointer. */
static FRAME int realigned_frame(int size)
{
	_Alignas(64) char aligned[64];
	char *bytes = alloca(size);

	KEEP(aligned);
	KEEP(bytes);
	return variable_frame(size) + many_registers(size, 2, 3, 4, 5, 6, 7, 8, 9);
}

static FRAME int large_frame(void)
{
	char bytes[40000];

	KEEP(bytes);
	return early_exit(sum) + 1;
}

static FRAME int compare(const void *left, const void *right)
{
	return leaf(*(const int *)left) - leaf(*(const int *)right);
}

static FRAME void on_signal(int number)
{
	if (number == SIGUSR1)
		raise(SIGUSR2);
	sum = leaf(number) & 1;
}

static FRAME void use_the_library(void)
{
	int numbers[] = { 3, 1, 2 };
	struct timespec now;

	qsort(numbers, 3, sizeof(*numbers), compare);
	clock_gettime(CLOCK_MONOTONIC, &now);
	printf("%d\n", numbers[0]);
	signal(SIGUSR1, on_signal);
	signal(SIGUSR2, on_signal);
	raise(SIGUSR1);
}

/* Stops for the tracer, with no call in progress. */
static inline __attribute__((always_inline)) void trap(void)
{
#ifdef __x86_64__
	__asm__ volatile("int3");
#else
	long pid = getpid();
	register long x0 __asm__("x0") = pid;
	register long x1 __asm__("x1") = SIGTRAP;
	register long x8 __asm__("x8") = SYS_kill;

	__asm__ volatile("svc #0" : "+r"(x0) : "r"(x1), "r"(x8) : "memory");
#endif
}

int main(int argc, char **argv)
{
	KEEP(argv);
	if (argc > 1)
		trap();
	sum = (recurse(5) + early_exit(-1) + realigned_frame(100 * argc) + large_frame()) & 1;
	use_the_library();
	exit(0);
}
