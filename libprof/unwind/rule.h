/* SPDX-License-Identifier: MIT */
/* How to get from a frame to its caller, as plain data, compiled once for each site. */
#ifndef UNWIND_RULE_H
#define UNWIND_RULE_H

#include <stdbool.h>
#include <stdint.h>

#include "unwind/arch.h"

struct binary;

enum rule_kind {
	RULE_PLAIN, /* a RULE_TABLE whose CFA is sp + offset and whose return address is saved */
	RULE_TABLE,
	RULE_SIGNAL,	/* the caller's registers are in the kernel's signal frame */
	RULE_LIBUNWIND, /* the tables use an expression that we do not compile */
	RULE_CLONE,	/* an entry point in a new thread, a RULE_TABLE in its creator */
	RULE_ENTRY,	/* the outermost frame of a program, a thread or a fibre */
	RULE_NONE,	/* no unwind data */
	RULE_NO_CALL,	/* a pointer to a function was taken for a return address */
	RULE_UNMAPPED,
};

/* Rules are shared by comparing their bytes, so this has no padding and unused fields are 0. */
struct rule {
	uint8_t kind;
	uint8_t cfa_reg;
	uint8_t return_reg;    /* holds the return address; ARCH_NO_REG if that is saved */
	bool cfa_indirect : 1; /* the CFA is the word at cfa_reg + cfa_offset, plus cfa_addend */
	bool from_fp : 1;      /* saved registers are found from the frame pointer, not the CFA */
	bool interrupts : 1;   /* the caller was interrupted, and made no call */
	bool trampoline : 1;   /* returned to, but never called from: its address is exact */
	uint8_t unused : 4;
	int32_t cfa_offset;
	int32_t return_offset; /* from the CFA */
	int32_t cfa_addend;
	uint32_t changed;	/* a bit for each register that has an entry in where[] */
	uint32_t moved;		/* of those, the ones kept in another register rather than saved */
	int32_t where[REGS_PC]; /* an offset, or that other register */
};

/* @address is exact if @interrupted, and otherwise a return address less 1. */
void rule_compile(struct binary *binary, uint64_t address, bool interrupted, struct rule *rule);

/* For code that has pushed @pushed bytes since it was called and has saved no register. */
struct rule rule_frameless(int pushed);
/* For a frame record that register @reg points at. */
struct rule rule_frame_record(unsigned int reg);

#endif
