/* SPDX-License-Identifier: MIT */
/* Threads that help their owner with one job at a time, and sleep in between. */
#ifndef BASE_CREW_H
#define BASE_CREW_H

#include <pthread.h>
#include <semaphore.h>

#include "base/array.h"

struct crew {
	/* Takes pieces of the job until none is left. @tools are the calling thread's own. */
	void (*work)(struct crew *crew, void *tools);
	ARRAY(struct crew_member *) members;
	sem_t wanted, done;
	bool dismissed;
};

struct crew_member {
	struct crew *crew;
	pthread_t thread;
	void *tools;
};

void crew_init(struct crew *crew, void (*work)(struct crew *crew, void *tools));
/* Starts a thread, which takes no signals. Returns 0 or a negative errno. */
int crew_hire(struct crew *crew, void *tools);
/* Works beside up to @helpers members. What any of them wrote is visible on return. */
void crew_run(struct crew *crew, size_t helpers, void *tools);
/* Ends the threads, and passes the tools of each to @free_tools. */
void crew_dismiss(struct crew *crew, void (*free_tools)(void *tools));

#endif
