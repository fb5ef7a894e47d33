/* SPDX-License-Identifier: MIT */
/* Folds a DWARF expression into BASE + N, or *(BASE + M) + N, if that is all that it says. */
#ifndef UNWIND_LINEAR_H
#define UNWIND_LINEAR_H

#include <elfutils/libdw.h>

#include "base/regs.h"
#include "base/util.h"

/* Bases that are not registers. */
enum {
	LINEAR_CFA = REGS_COUNT,
	LINEAR_CONSTANT
};

struct linear {
	unsigned int base;
	bool indirect;
	uint64_t inner_offset, offset; /* signed; any two of them add up within 32 bits */
};

bool linear_fold(const Dwarf_Op *ops, size_t count, struct linear *result);

#endif
