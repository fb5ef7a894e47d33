// SPDX-License-Identifier: GPL-2.0
/* Loads, runs and unloads each library named, each for 60 ms longer. Prints where they were. */
#include <dlfcn.h>
#include <stdio.h>

#include "lib/spin.h"

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		void *library = dlopen(argv[i], RTLD_NOW);
		void (*enter)(uint64_t microseconds) = library ? dlsym(library, "enter") : NULL;

		if (!enter)
			return 1;
		fprintf(stderr, "at %p\n", (void *)enter);
		enter(i * 60000ULL);
		dlclose(library);
	}
	return 0;
}
