// SPDX-License-Identifier: GPL-2.0
/* Fails if a wait is interrupted, or if SIGPROF comes other than when the program raises it. */
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>

#include "lib/spin.h"

#define ROUNDS 40

static volatile sig_atomic_t ticks;

static void count_tick(int number)
{
	ticks += number == SIGPROF;
}

static FRAME void *deaf_worker(void *unused)
{
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	spin(200000);
	return unused;
}

int main(void)
{
	const struct timespec pause = { .tv_nsec = 2000000 };
	struct sigaction action = { .sa_handler = count_tick };
	int interrupted = 0;
	pthread_t worker;

	if (sigaction(SIGPROF, &action, NULL) || pthread_create(&worker, NULL, deaf_worker, NULL))
		return 1;
	for (int i = 0; i < ROUNDS; i++) {
		spin(1000);
		raise(SIGPROF);
		interrupted += poll(NULL, 0, 2) != 0;
		interrupted += nanosleep(&pause, NULL) != 0;
	}
	pthread_join(worker, NULL);
	printf("%d interrupted, %d ticks\n", interrupted, ticks);
	return 0;
}
