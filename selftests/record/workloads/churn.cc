// SPDX-License-Identifier: GPL-2.0
// churn PLUGIN: threads that live in the locks an in-process unwinder would also take.
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <link.h>
#include <stdexcept>
#include <thread>
#include <vector>

static std::atomic<long> completed;

static int first_object(dl_phdr_info *, size_t, void *)
{
	return 1;
}

static void churn(const char *path)
{
	for (int i = 0; i < 300; i++) {
		void *volatile block = malloc(1 + i * 500);

		try {
			throw std::runtime_error("thrown");
		} catch (const std::exception &) {
			void *plugin = dlopen(path, RTLD_NOW);

			completed += plugin && dl_iterate_phdr(first_object, nullptr) &&
				     !dlclose(plugin);
		}
		free(block);
	}
}

int main(int argc, char **argv)
{
	std::vector<std::thread> threads(4);

	for (auto &thread : threads)
		thread = std::thread(churn, argv[argc - 1]);
	for (auto &thread : threads)
		thread.join();
	printf("%ld\n", completed.load());
}
