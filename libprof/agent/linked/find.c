// SPDX-License-Identifier: MIT
/* How code that is linked into a program finds the agent, if a recorder is there. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/auxv.h>

#include "agent/hooks.h"
#include "agent/protocol.h"

static const struct agent_hooks *hooks;

static void load(void)
{
	const char *path = secure_getenv(AGENT_ENV_PATH);
	const struct agent_hooks *(*find)(void) = NULL;
	int saved_errno = errno;
	void *library;

	if (!path || !getauxval(AT_BASE)) /* a static program has no loader */
		return;
	library = dlopen(path, RTLD_NOW | RTLD_LOCAL); /* the preloaded one, if there is one */
	if (library)
		find = dlsym(library, AGENT_HOOKS_SYMBOL);
	if (find)
		hooks = find();
	else
		dlerror();
	errno = saved_errno;
}

const struct agent_hooks *pmuprof_hooks(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load);
	return hooks;
}
