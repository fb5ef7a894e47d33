// SPDX-License-Identifier: MIT
#include "base/thread.h"

#include <signal.h>

int thread_spawn(pthread_t *thread, void *(*run)(void *data), void *data)
{
	sigset_t all, usual;
	int error;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &usual);
	error = pthread_create(thread, NULL, run, data);
	pthread_sigmask(SIG_SETMASK, &usual, NULL);
	return -error;
}
