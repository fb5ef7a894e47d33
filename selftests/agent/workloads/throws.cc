// SPDX-License-Identifier: GPL-2.0
/* Threads in all the places where a profiler that unwinds in its handler would deadlock. */
#include <dlfcn.h>
#include <link.h>
#include <stdexcept>
#include <thread>

#include "require.h"

static FRAME void throw_one()
{
	try {
		throw std::runtime_error("expected");
	} catch (const std::exception &) {
	}
}

static FRAME void load_one()
{
	void *library = dlopen("libresolv.so.2", RTLD_NOW);

	require(library && !dlclose(library));
}

static FRAME void walk_objects()
{
	dl_iterate_phdr([](dl_phdr_info *, size_t, void *) { return 0; }, nullptr);
}

static FRAME void allocate()
{
	void *volatile block = malloc(100000);

	free(block);
}

static void repeat(void (*work)())
{
	while (thread_cpu_us() < 30000)
		for (int i = 0; i < 10; i++)
			work();
}

int main()
{
	std::thread threads[] = { std::thread(repeat, throw_one), std::thread(repeat, load_one),
				  std::thread(repeat, walk_objects),
				  std::thread(repeat, allocate) };

	for (std::thread &thread : threads)
		thread.join();
	puts("done");
}
