/* SPDX-License-Identifier: MIT */
/* Wrapping a library's function: finding the definition that ours hides. */
#ifndef AGENT_NEXT_H
#define AGENT_NEXT_H

#include "agent/agent.h"

struct next {
	void *function;
	const char *name;
};

void *next_find(struct next *next);
void next_find_libc(void);
bool next_is_ours(void *function);

static inline void *next_function(struct next *next)
{
	void *function = relaxed_load(&next->function);

	return __builtin_expect(!!function, 1) ? function : next_find(next);
}

/* libc's functions are all looked up at the start, as their first call may be in a handler. */
#define DEFINE_LIBC_NEXT(id, symbol) \
	static struct next next_##id __attribute__((used, section("agent_next"))) = { NULL, symbol }

#define DEFINE_NEXT(id) static struct next next_##id = { NULL, #id }

#define NEXT(id) ((__typeof__(&id))next_function(&next_##id))

/* Begins the definition of a wrapper, in which NEXT(name) is libc's function. */
#define LIBC_WRAPPER(type, name, parameters) \
	DEFINE_LIBC_NEXT(name, #name);       \
	AGENT_EXPORT type name parameters;   \
	type name parameters

#endif
