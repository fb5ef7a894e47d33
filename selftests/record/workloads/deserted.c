// SPDX-License-Identifier: GPL-2.0
/*
 * deserted PLUGIN: stops its parent, the recorder, while it starts threads and loads a library;
 * then lets it go on, and works in that library.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "lib/spin.h"

static void *nothing(void *unused)
{
	return unused;
}

static FRAME void unwatched(void)
{
	spin(300000);
}

static FRAME void watched_again(void (*work)(long us))
{
	work(400000);
}

int main(int argc, char **argv)
{
	void *plugin;

	if (argc != 2 || kill(getppid(), SIGSTOP))
		return 2;
	unwatched();
	/* Enough records to fill the ring of whichever CPU then maps the library. */
	for (int i = 0; i < 400; i++) {
		pthread_t thread;

		if (!pthread_create(&thread, NULL, nothing, NULL))
			pthread_join(thread, NULL);
	}
	plugin = dlopen(argv[1], RTLD_NOW);
	if (kill(getppid(), SIGCONT) || !plugin)
		return 1;
	usleep(200000);
	watched_again(dlsym(plugin, "plugin_work"));
	return 0;
}
