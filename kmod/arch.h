/* SPDX-License-Identifier: GPL-2.0 */
/* All that differs between architectures. */
#ifndef _PMUPROF_ARCH_H
#define _PMUPROF_ARCH_H

#include <linux/ptrace.h>
#include <linux/string.h>

#ifdef CONFIG_X86_64

#define ARCH_NR_REGS 17
#define ARCH_RED_ZONE 128

static inline bool arch_regs_are_compat(struct pt_regs *regs)
{
	return !user_64bit_mode(regs);
}

static inline void arch_copy_regs(u64 *out, const struct pt_regs *regs)
{
	const u64 by_dwarf_number[ARCH_NR_REGS] = {
		regs->ax,  regs->dx,  regs->cx,	 regs->bx,  regs->si,  regs->di,
		regs->bp,  regs->sp,  regs->r8,	 regs->r9,  regs->r10, regs->r11,
		regs->r12, regs->r13, regs->r14, regs->r15, regs->ip,
	};

	memcpy(out, by_dwarf_number, sizeof(by_dwarf_number));
}

#else

#define ARCH_NR_REGS 33
#define ARCH_RED_ZONE 0

static inline bool arch_regs_are_compat(struct pt_regs *regs)
{
	return compat_user_mode(regs);
}

static inline void arch_copy_regs(u64 *out, const struct pt_regs *regs)
{
	memcpy(out, regs->regs, sizeof(regs->regs));
	out[31] = regs->sp;
	out[32] = regs->pc;
}

#endif

#endif /* _PMUPROF_ARCH_H */
