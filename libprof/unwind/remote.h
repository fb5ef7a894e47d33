/* SPDX-License-Identifier: MIT */
/* libunwind's remote API, reading a sample's stack and the images' files instead of a process. */
#ifndef UNWIND_REMOTE_H
#define UNWIND_REMOTE_H

#include "unwind/stack.h"

struct address_space;
struct remote;

struct remote_target {
	const struct address_space *space;
	uint64_t time;
	struct stack_reader *stack;
	struct regs regs; /* the pc is taken as exact */
};

/* Returns NULL when memory runs out. */
struct remote *remote_create(void);
void remote_destroy(struct remote *remote);

/* Replaces the target's registers by its caller's. Never guesses: without tables, it fails. */
bool remote_step(struct remote *remote, struct remote_target *target);

/*
 * A whole walk by libunwind alone, with its own cache on: the yardstick for tests and benchmarks.
 * Stores the pcs, leaf first, and returns how many.
 */
size_t remote_backtrace(struct remote *remote, struct remote_target *target, uint64_t *pcs,
			size_t max);

#endif
