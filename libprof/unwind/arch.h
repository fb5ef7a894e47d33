/* SPDX-License-Identifier: MIT */
/*
 * What the unwinder must know of an architecture beyond its unwind tables: one header block here
 * and one arch_NAME.c. Registers go by DWARF number, and addresses are a binary's own.
 */
#ifndef UNWIND_ARCH_H
#define UNWIND_ARCH_H

#include <gelf.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/regs.h"

#if defined(__x86_64__)
#define ARCH_MACHINE EM_X86_64
#define ARCH_LINK ARCH_NO_REG /* a call pushes its return address */
#define ARCH_CALL_PUSH 8

static inline uint64_t arch_strip_signature(uint64_t address)
{
	return address;
}
#elif defined(__aarch64__)
#define ARCH_MACHINE EM_AARCH64
#define ARCH_LINK REGS_LR
#define ARCH_CALL_PUSH 0

/* XPACLRI knows how wide addresses are here, and does nothing where they cannot be signed. */
static inline uint64_t arch_strip_signature(uint64_t address)
{
	register uint64_t link __asm__("x30") = address;

	__asm__("hint #7" : "+r"(link));
	return link;
}
#endif

#define ARCH_RESULT 0 /* the register in which a system call returns */
#define ARCH_NO_REG 0xff
/* A frame pointer points at the caller's frame pointer and, after it, the return address. */
#define FRAME_RECORD_SIZE 16

struct binary;

enum call_kind {
	CALL_NONE,
	CALL_INDIRECT,
	CALL_DIRECT
};

/* The call that would return to @address. Sets @target for a direct one. */
enum call_kind arch_call_before(const struct binary *binary, uint64_t address, uint64_t *target);

/* @address, or the next instruction's if the one there only marks a branch target. */
uint64_t arch_skip_landing_pad(const struct binary *binary, uint64_t address);

/* Whether @address is in the code that a signal handler returns to. */
bool arch_in_sigreturn(const struct binary *binary, uint64_t address);
/* Where that code finds an interrupted register, from its stack pointer. */
uint64_t arch_signal_slot(unsigned int reg);

/* The value of a register that is the same all through a program, or 0 if @reg is not one. */
uint64_t arch_constant_register(uint64_t reg);

/* Whether @address begins the code that makecontext() has a fibre's function return to. */
bool arch_is_fibre_exit(const struct binary *binary, uint64_t address);

/* How many bytes a procedure linkage table has pushed before the instruction at @address. */
int arch_plt_pushed(const struct binary *binary, const GElf_Shdr *plt, const char *name,
		    uint64_t address);

/* The same for the .init and .fini sections, or -1 if they do more than align the stack. */
int arch_init_pushed(const struct binary *binary, const GElf_Shdr *section, uint64_t address);

/* The address of the word that the PLT entry around @address jumps through, or 0. */
uint64_t arch_plt_slot(const struct binary *binary, const GElf_Shdr *plt, uint64_t address);
/* Where the instruction at @address jumps to, if it is a plain jump, or 0. */
uint64_t arch_jump_target(const struct binary *binary, uint64_t address);

enum frame_state {
	FRAME_NEVER,  /* the function makes no frame record */
	FRAME_ABSENT, /* not made yet, or already undone */
	FRAME_PUSHED, /* at the stack pointer, but the frame pointer is still the caller's */
	FRAME_LIKELY, /* past the prologue; an epilogue or an early exit may yet lack it */
};

/*
 * Reads the prologue of the function at @start for the state of its frame record at @address.
 * Sets @above to the distance from the record to the caller's stack pointer.
 */
enum frame_state arch_frame_state(const struct binary *binary, uint64_t start, uint64_t end,
				  uint64_t address, uint64_t *above);

#endif
