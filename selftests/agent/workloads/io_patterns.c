// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "require.h"

static char bytes[1 << 20];
static int null;

static FRAME void put(size_t size)
{
	require(write(null, bytes, size) == (ssize_t)size);
}

static void open_null(void)
{
	null = open("/dev/null", O_WRONLY);
}

static FRAME void small(void)
{
	put(100);
}

static FRAME void medium(void)
{
	put(300);
}

static FRAME void large(void)
{
	put(sizeof(bytes));
}

/* A fixed period would lock onto this loop, and carried weights would favour large(). */
static void mixed(void)
{
	open_null();
	for (int i = 0; i < 200000; i++) {
		small();
		medium();
		if (i % 10000 == 0)
			large();
	}
}

static void *write_some(void *stream)
{
	for (int i = 0; i < 10000; i++) {
		small();
		fputs("12345", stream);
	}
	return NULL;
}

static void threads(void)
{
	FILE *stream = fopen("/dev/null", "w");
	pthread_t workers[4];

	open_null();
	for (int i = 0; i < 4; i++)
		require(!pthread_create(&workers[i], NULL, write_some, stream));
	for (int i = 0; i < 4; i++)
		pthread_join(workers[i], NULL);
}

/* Parent, child and the program that replaces the child write 100, 300 and 2^20 bytes. */
static void family(void)
{
	int status;

	open_null();
	small();
	if (!fork()) {
		closefrom(0);
		open_null();
		medium();
		execl("/proc/self/exe", "io_patterns", "killed", NULL);
	}
	require(wait(&status) > 0 && WTERMSIG(status) == SIGKILL);
}

static void killed(void)
{
	open_null();
	large();
	raise(SIGKILL);
}

static volatile sig_atomic_t alarms;

static FRAME void on_alarm(int number)
{
	alarms += write(null, bytes, sizeof(bytes)) > 0;
}

/* Handlers that interrupt the agent anywhere. Prints the bytes that were written. */
static void signals(void)
{
	struct itimerval often = { { 0, 200 }, { 0, 200 } }, never = { 0 };
	long calls = 0;

	open_null();
	signal(SIGALRM, on_alarm);
	setitimer(ITIMER_REAL, &often, NULL);
	for (; alarms < 200; calls++)
		small();
	setitimer(ITIMER_REAL, &never, NULL);
	fprintf(stdout, "%20ld", calls * 100 + alarms * (1L << 20) + 20);
}

static void fibre(void)
{
	static ucontext_t back, other;
	static char stack[64 << 10];

	open_null();
	getcontext(&other);
	other.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	other.uc_link = &back;
	makecontext(&other, medium, 0);
	swapcontext(&back, &other);
}

static FRAME void descend(int depth) /* NOLINT(misc-no-recursion) */
{
	if (depth)
		descend(depth - 1);
	else
		small();
}

/* 2,000 contexts that cannot be merged, while the recorder is stopped. */
static void unread(void)
{
	open_null();
	kill(getppid(), SIGSTOP);
	for (int i = 0; i < 2000; i++)
		descend(i);
	kill(getppid(), SIGCONT);
}

/* The ring fills, and nobody will ever read it. */
static void orphaned(void)
{
	open_null();
	kill(getppid(), SIGKILL);
	for (int i = 0; i < 2000; i++)
		descend(i);
	spin(20000);
	puts("carried on");
}

PLAY(SCENARIO(mixed), SCENARIO(threads), SCENARIO(family), SCENARIO(killed), SCENARIO(signals),
     SCENARIO(fibre), SCENARIO(unread), SCENARIO(orphaned))
