/* SPDX-License-Identifier: MIT */
/* What the unwinder needed of a sample's stack, for a source that can choose what it copies. */
#ifndef SOURCES_STACK_USE_H
#define SOURCES_STACK_USE_H

#include "base/util.h"

struct stack_range {
	uint64_t start, end;
	/* Where its lowest and its highest saved return address are, or 0. */
	uint64_t first_return_slot, last_return_slot;
};

struct stack_use {
	/* Set by the source. */
	struct stack_range *ranges;
	size_t max_ranges; /* may be 0; the last range is stretched over those that do not fit */
	uint64_t gap;	   /* ranges closer than this are joined */

	/*
	 * The bytes that were read, or that another instruction of the same frames could need,
	 * innermost first. They rise, except where the path moves to another stack.
	 */
	size_t range_count;
	bool complete;
	uint64_t top;	  /* if complete: no walk of the outermost stack reads from here up */
	uint64_t missing; /* an address that was needed and that the sample lacked, or 0 */
};

#endif
