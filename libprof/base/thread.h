/* SPDX-License-Identifier: MIT */
#ifndef BASE_THREAD_H
#define BASE_THREAD_H

#include <pthread.h>

/* Starts a thread that takes none of the program's signals. Returns 0 or a negative errno. */
int thread_spawn(pthread_t *thread, void *(*run)(void *data), void *data);

#endif
