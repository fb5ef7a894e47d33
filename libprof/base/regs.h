/* SPDX-License-Identifier: MIT */
/* User registers, by DWARF number. */
#ifndef BASE_REGS_H
#define BASE_REGS_H

#include <stdint.h>

#if defined(__x86_64__)
enum {
	REGS_FP = 6,
	REGS_SP = 7,
	REGS_PC = 16,
	REGS_COUNT,
};
/* For sample_regs_user: ax to ip, and r8 to r15. */
#define REGS_PERF_MASK 0xff01ffULL
#elif defined(__aarch64__)
enum {
	REGS_FP = 29,
	REGS_LR = 30,
	REGS_SP = 31,
	REGS_PC = 32,
	REGS_COUNT,
};
#define REGS_PERF_MASK 0x1ffffffffULL
#else
#error "pmuprof runs on x86-64 and arm64"
#endif

#define REGS_ALL ((1ULL << REGS_COUNT) - 1)

struct regs {
	uint64_t value[REGS_COUNT];
	uint64_t valid; /* a bit for each register that is known */
};

/* @values holds the REGS_COUNT registers of REGS_PERF_MASK, in perf's order. */
static inline void regs_from_perf(struct regs *regs, const uint64_t *values)
{
#if defined(__x86_64__)
	static const uint8_t dwarf_number[] = { 0, 3, 2,  1,  4,  5,  6,  7, 16,
						8, 9, 10, 11, 12, 13, 14, 15 };

	for (int i = 0; i < REGS_COUNT; i++)
		regs->value[dwarf_number[i]] = values[i];
#else
	for (int i = 0; i < REGS_COUNT; i++)
		regs->value[i] = values[i];
#endif
	regs->valid = REGS_ALL;
}

#endif
