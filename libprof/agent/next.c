// SPDX-License-Identifier: MIT
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>

#include "agent/next.h"

extern struct next libc_nexts[] __asm__("__start_agent_next") __attribute__((visibility("hidden")));
extern struct next libc_nexts_end[] __asm__("__stop_agent_next")
	__attribute__((visibility("hidden")));

DEFINE_LIBC_NEXT(dlclose, "dlclose");

struct nth_object {
	unsigned int skip;
	char path[PATH_MAX];
};

static int copy_nth_path(struct dl_phdr_info *info, size_t size, void *data)
{
	struct nth_object *nth = data;

	if (nth->skip--)
		return 0;
	snprintf(nth->path, sizeof(nth->path), "%s", info->dlpi_name);
	return 1;
}

bool next_is_ours(void *function)
{
	Dl_info theirs, ours;

	return dladdr(function, &theirs) && dladdr(&agent, &ours) &&
	       theirs.dli_fbase == ours.dli_fbase;
}

/*
 * RTLD_NEXT does not see what a plug-in brought in with RTLD_LOCAL, though the plug-in's calls do
 * reach us. The library that has the function stays open, as we keep its address.
 */
static void *find_in_local_scopes(const char *name)
{
	for (unsigned int i = 1;; i++) {
		struct nth_object nth = { .skip = i };
		void *object, *function;
		Dl_info owner;

		if (!dl_iterate_phdr(copy_nth_path, &nth))
			return NULL;
		object = dlopen(nth.path, RTLD_LAZY | RTLD_NOLOAD);
		if (!object)
			continue;
		function = dlsym(object, name);
		if (function && (next_is_ours(function) || !dladdr(function, &owner) ||
				 !dlopen(owner.dli_fname, RTLD_LAZY | RTLD_NOLOAD)))
			function = NULL;
		NEXT(dlclose)(object);
		if (function)
			return function;
	}
}

void *next_find(struct next *next)
{
	int saved_errno = errno;
	void *function = dlsym(RTLD_NEXT, next->name);

	if (!function) {
		function = find_in_local_scopes(next->name);
		dlerror();
	}
	relaxed_store(&next->function, function);
	errno = saved_errno;
	return function;
}

void next_find_libc(void)
{
	for (struct next *next = libc_nexts; next < libc_nexts_end; next++)
		relaxed_store(&next->function, dlsym(RTLD_NEXT, next->name));
	dlerror(); /* some are newer than this libc, and the program must not hear of it */
}
