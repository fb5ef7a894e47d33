// SPDX-License-Identifier: GPL-2.0
/* Usage: shapes SHAPE MILLISECONDS. Spins for that much CPU time under a stack of some shape. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

#include "lib/spin.h"

/* In the arm64 guest, where an instruction takes a nanosecond and a loop has three. */
#define LOOPS_PER_US 333

static uint64_t microseconds;

static void work(void)
{
	spin(microseconds);
}

static FRAME void recurse(int frames) /* NOLINT(misc-no-recursion): the shape under test */
{
	if (frames > 1)
		recurse(frames - 1);
	else
		spin(microseconds);
}

static void deep(void)
{
	recurse(5000);
}

static FRAME void keep(volatile char *array)
{
	array[0] = 1;
}

static FRAME void with_array(uint64_t spin_us)
{
	char array[1 << 20];

	memset(array, 1, sizeof(array));
	spin(spin_us);
	keep(array);
}

static void array(void)
{
	with_array(microseconds);
}

/* Frames take the place that was an array's a moment ago, and back. */
static void changing(void)
{
	uint64_t rounds = microseconds / 40000;

	microseconds = 20000;
	while (rounds--) {
		with_array(microseconds);
		recurse(3000);
	}
}

static FRAME void three_parts(uint64_t loops)
{
	spin_loops(3 * loops);
}

static FRAME void one_part(uint64_t loops)
{
	spin_loops(loops);
}

static void split(void)
{
	three_parts(microseconds * LOOPS_PER_US / 4);
	one_part(microseconds * LOOPS_PER_US / 4);
}

static FRAME void *brief_thread(void *unused)
{
	spin_loops(200UL * LOOPS_PER_US);
	return unused;
}

static FRAME void *long_thread(void *unused)
{
	spin_loops(microseconds * LOOPS_PER_US);
	return unused;
}

/* As much work again as one long thread does, in threads of 200 us each. */
static void brief(void)
{
	pthread_t lasting, passing;

	pthread_create(&lasting, NULL, long_thread, NULL);
	for (uint64_t i = 0; i < microseconds / 200; i++) {
		pthread_create(&passing, NULL, brief_thread, NULL);
		pthread_join(passing, NULL);
	}
	pthread_join(lasting, NULL);
}

static char other_stack[1 << 20];

static FRAME void handler(int signal __attribute__((unused)))
{
	spin(microseconds);
}

static void altstack(void)
{
	sigaltstack(&(stack_t){ .ss_sp = other_stack, .ss_size = sizeof(other_stack) }, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK },
		  NULL);
	raise(SIGUSR1);
}

static void fibre(void)
{
	static ucontext_t outside, inside;

	getcontext(&inside);
	inside.uc_stack = (stack_t){ .ss_sp = other_stack, .ss_size = sizeof(other_stack) };
	inside.uc_link = &outside;
	makecontext(&inside, deep, 0);
	swapcontext(&outside, &inside);
}

static FRAME void *deep_thread(void *unused)
{
	puts("started");
	fclose(stdout);
	deep();
	return unused;
}

static void thread(void)
{
	pthread_t worker;

	pthread_create(&worker, NULL, deep_thread, NULL);
	pthread_join(worker, NULL);
}

static FRAME void nap(void)
{
	usleep(microseconds);
}

static void sleepy(void)
{
	nap();
	work();
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} shapes[] = {
		{ "flat", work },	  { "deep", deep },	    { "array", array },
		{ "changing", changing }, { "split", split },	    { "brief", brief },
		{ "fibre", fibre },	  { "altstack", altstack }, { "thread", thread },
		{ "sleepy", sleepy },
	};

	for (size_t i = 0; argc == 3 && i < sizeof(shapes) / sizeof(*shapes); i++) {
		if (strcmp(argv[1], shapes[i].name) != 0)
			continue;
		microseconds = strtoull(argv[2], NULL, 10) * 1000;
		shapes[i].run();
		return 0;
	}
	return 2;
}
