// SPDX-License-Identifier: GPL-2.0
/* steady MILLISECONDS: two threads that each work that long. */
#include <pthread.h>
#include <stdlib.h>

#include "lib/spin.h"

static FRAME void *work(void *milliseconds)
{
	spin(1000ULL * atoi(milliseconds));
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc != 2 || pthread_create(&thread, NULL, work, argv[1]))
		return 1;
	work(argv[1]);
	return pthread_join(thread, NULL);
}
