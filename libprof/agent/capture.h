/* SPDX-License-Identifier: MIT */
/* Taking samples: which calls to take, their registers, and sending them with their stack. */
#ifndef AGENT_CAPTURE_H
#define AGENT_CAPTURE_H

#include "agent/agent.h"

/* What a sample carries. */
struct capture {
	uint32_t one_in; /* the odds at which a call was drawn, which multiply its values; or 0 */
	uint32_t flags;	 /* AGENT_SAMPLE_CERTAIN, AGENT_SAMPLE_INTERRUPTED */
	uint32_t nr_values;
	struct agent_value values[AGENT_MAX_VALUES];
};

static inline void capture_add(struct capture *capture, uint32_t metric, int64_t amount)
{
	if (amount)
		capture->values[capture->nr_values++] =
			(struct agent_value){ .metric = metric, .number.integer = amount };
}

void capture_send(const struct capture *capture, const struct agent_regs *regs);

/* The registers of AGENT_REGS_AT_CALL, in the function that this is inlined in. */
AGENT_INLINE void capture_regs(struct agent_regs *regs)
{
	*regs = (struct agent_regs){ 0 };
#if defined(__x86_64__)
	__asm__ volatile("mov %%rbx, 3*8(%0)\n\t"
			 "mov %%rbp, 6*8(%0)\n\t"
			 "mov %%rsp, 7*8(%0)\n\t"
			 "mov %%r12, 12*8(%0)\n\t"
			 "mov %%r13, 13*8(%0)\n\t"
			 "mov %%r14, 14*8(%0)\n\t"
			 "mov %%r15, 15*8(%0)\n"
			 "1:\tlea 1b(%%rip), %%rax\n\t"
			 "mov %%rax, 16*8(%0)"
			 :
			 : "r"(regs->value)
			 : "rax", "memory");
#else
	__asm__ volatile("stp x19, x20, [%0, 19*8]\n\t"
			 "stp x21, x22, [%0, 21*8]\n\t"
			 "stp x23, x24, [%0, 23*8]\n\t"
			 "stp x25, x26, [%0, 25*8]\n\t"
			 "stp x27, x28, [%0, 27*8]\n\t"
			 "stp x29, x30, [%0, 29*8]\n\t"
			 "mov x9, sp\n"
			 "1:\tadr x10, 1b\n\t"
			 "stp x9, x10, [%0, 31*8]"
			 :
			 : "r"(regs->value)
			 : "x9", "x10", "memory");
#endif
}

/* Sends a sample whose innermost frame is the function that this is inlined in. */
AGENT_INLINE void capture_here(const struct capture *capture)
{
	struct agent_regs regs;

	capture_regs(&regs);
	capture_send(capture, &regs);
}

/* A call that a source has counted, and may sample. */
struct call {
	const void *site; /* its return address */
	uint64_t bytes;
	uint64_t end; /* CLOCK_MONOTONIC, or 0 if it was not timed */
};

/*
 * Decides whether to sample a call, and if so makes @capture an empty one for it.
 * @default_period applies if the user chose no period for @source.
 */
bool capture_draw(struct capture *capture, enum agent_source source, uint32_t default_period,
		  const struct call *call);

#endif
