/* SPDX-License-Identifier: MIT */
/* What the unwinder needed of a sample's stack, for a source that can choose what it copies. */
#ifndef SOURCES_STACK_USE_H
#define SOURCES_STACK_USE_H

#include "base/util.h"

#define STACK_USE_MAX_GAPS 4
#define STACK_USE_MIN_GAP (16 << 10)

/* The inside of one large frame, which no walk reads while that frame is there. */
struct stack_gap {
	uint64_t start, end;
	/* Where the nearest return addresses are saved, or 0. They show that the frame is there. */
	uint64_t return_slot_below, return_slot_above;
};

/* The unwinder sets all of it. */
struct stack_use {
	bool complete;
	uint64_t top;	  /* if complete: no walk of the outermost stack reads from here up */
	uint64_t missing; /* an address that was needed and that the sample lacked, or 0 */
	struct stack_gap gaps[STACK_USE_MAX_GAPS]; /* the largest, innermost first */
	size_t gap_count;
};

#endif
