/* SPDX-License-Identifier: MIT */
/*
 * What the static libraries in linked/ call in the agent. They are linked into programs that may
 * meet a later agent, so unlike protocol.h this never changes: a change needs a new symbol.
 */
#ifndef AGENT_HOOKS_H
#define AGENT_HOOKS_H

#include <stdbool.h>
#include <stdint.h>

#define AGENT_HOOKS_SYMBOL "pmuprof_agent_hooks_1"

struct agent_regs;

enum ga_class {
	GA_ONE_SIDED,
	GA_COLLECTIVE,
	GA_WAIT,	 /* adds latency alone */
	GA_HOUSEKEEPING, /* adds nothing, and hides the calls that it makes */
};

struct ga_call {
	enum ga_class class;
	uint32_t operation; /* a small number for each function */
	const void *site;   /* the return address */
	const char *array;  /* its name, or NULL */
	uint64_t bytes;
	uint64_t start, end; /* CLOCK_MONOTONIC */
};

struct agent_hooks {
	/* Those of <prof/user.h>. */
	void (*measure)(bool on);
	void (*region_begin)(const char *name);
	void (*region_end)(void);
	int (*metric)(const char *name, const char *unit, bool real, unsigned int op);
	void (*update)(int metric, int64_t value);
	void (*update_real)(int metric, double value);

	/* If ga_enter() returns true, the wrapper makes its call and then calls ga_leave(). */
	bool (*ga_enter)(struct ga_call *call);
	void (*ga_leave)(struct ga_call *call, const struct agent_regs *regs);
};

/* NULL without a recorder. The first call in a program may load the agent. */
const struct agent_hooks *pmuprof_hooks(void);

#endif
