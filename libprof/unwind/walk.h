/* SPDX-License-Identifier: MIT */
/* One walk up one stack: what the unwinder's files share. */
#ifndef UNWIND_WALK_H
#define UNWIND_WALK_H

#include "space/space.h"
#include "unwind/sites.h"
#include "unwind/stack.h"

/* The bytes below the stack pointer that x86-64 code may use. No source copies them. */
#define RED_ZONE 128
/* Without a rule to say so, an address further up than this is not taken to be in a frame. */
#define MAX_FRAME_SIZE (16ULL << 20)

/* The state of a frame, as far as finding the next takes. */
struct cursor {
	uint64_t pc, sp;
	bool interrupted; /* else the pc is a return address */
};

struct unwind_step {
	uint64_t key; /* site_key() of the run-time address */
	uint64_t sp;
	uint64_t anchor; /* what the rule's offsets count from */
	uint32_t site;
	uint32_t rule; /* the one applied: the site's, unless that has no unwind data */
};

struct walk {
	struct site_cache *cache;
	bool borrowing; /* another unwinder's cache: write nothing to it, and read no file */
	struct remote *remote;
	const struct address_space *space; /* NULL for an unknown process */
	struct stack_reader stack;
	uint64_t time;
	ARRAY(struct unwind_step) steps; /* leaf first; the last is the current frame */
	/*
	 * All registers as they were in steps[known_at]. Few frames need one of them, so a later
	 * frame's is looked up when wanted, rather than restored at every step.
	 */
	struct regs known;
	size_t known_at;
	size_t doubtful_from; /* the first frame that rests on weak evidence, or 0 */
	unsigned int jumps;   /* steps that did not move up the stack */
};

static inline struct unwind_step *walk_current(const struct walk *walk)
{
	return &walk->steps.items[walk->steps.count - 1];
}

/* Each returns PROF_PATH_COMPLETE, which is 0, for success, or else why it cannot. */

/* A register of the current frame. */
enum prof_partial walk_register(struct walk *walk, unsigned int reg, uint64_t *value);
/* Moves @at from the current frame to its caller, by rule @id of kind RULE_TABLE or the like. */
enum prof_partial walk_apply(struct walk *walk, uint32_t id, struct cursor *at);
enum prof_partial walk_out_of_signal(struct walk *walk, struct cursor *at);
enum prof_partial walk_by_libunwind(struct walk *walk, bool interrupts, struct cursor *at);
/* The same with no unwind data: by frame pointer or link register, if the code bears that out. */
enum prof_partial walk_by_evidence(struct walk *walk, struct cursor *at);

/* Adds to @use the largest parts of the stack that a path of @depth @steps does not need. */
void find_gaps(const struct rule *rules, const struct unwind_step *steps, size_t depth,
	       struct stack_use *use);

/* False only if the code before @return_address can be read, and is not a call. */
bool walk_may_follow_call(const struct walk *walk, uint64_t return_address);

#endif
