// SPDX-License-Identifier: GPL-2.0
/* Prints "ready" and runs until killed: a first thread asleep, and workers old and new. */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/spin.h"

static FRAME void *new_worker(void *unused)
{
	spin(20000);
	return unused;
}

static FRAME void *old_worker(void *unused)
{
	pthread_t helper;

	do
		spin(20000);
	while (!pthread_create(&helper, NULL, new_worker, NULL) && !pthread_join(helper, NULL));
	return unused;
}

int main(void)
{
	pthread_t worker;

	alarm(60);
	if (pthread_create(&worker, NULL, old_worker, NULL))
		return 1;
	puts("ready");
	fflush(stdout);
	return pthread_join(worker, NULL);
}
