/* SPDX-License-Identifier: MIT */
/* From a sample's registers and stack bytes to its call path.  */
#ifndef UNWIND_UNWIND_H
#define UNWIND_UNWIND_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <prof/base.h>

#include "base/array.h"

struct sample;
struct space;
struct stack_use;
struct unwinder;

/*
 * A place in the code. A caller's address is its return address less 1, so that it lies in the
 * call; an interrupted frame's is exact. Sites have dense ids that last as long as the unwinder,
 * so the caller can keep its own frame for each in an array. Two ids may name the same place.
 */
struct site {
	uint64_t address; /* the image's own; 0 in IMAGE_INDEX_UNKNOWN */
	uint32_t image;	  /* for space_image() */
	uint32_t rule;	  /* the unwinder's */
};

/* What one profiled thread's last path leaves for its next. Start it zeroed. */
struct unwind_history {
	ARRAY(struct unwind_step) steps;
	uint64_t version;
	enum prof_partial ending;
};

/* The pointers hold until the unwinder's next call. */
struct call_path {
	const uint32_t *frames;	  /* site ids, leaf first */
	const struct site *sites; /* by id */
	uint32_t depth;		  /* at least 1 if the sample has user registers */
	/*
	 * How many of the outermost frames are those of the history's last path. Zero unless the
	 * two paths are both complete, or both partial for one reason.
	 */
	uint32_t unchanged;
	enum prof_partial ending; /* if partial, frames[depth - 1] is where it stopped */
};

/* Returns NULL when memory runs out. @space must outlive the unwinder. */
struct unwinder *unwinder_create(struct space *space);
/*
 * An unwinder that uses what @lender has learnt, and changes neither that nor the space. Several
 * may run at once while @lender and the space rest. A path is the one that @lender would find.
 */
struct unwinder *unwinder_borrow(struct unwinder *lender);
void unwinder_destroy(struct unwinder *unwinder);
/* By id. The array holds until the unwinder's next walk. */
const struct site *unwinder_sites(const struct unwinder *unwinder);

/*
 * Whatever the sample holds, fails only with -ENOMEM, or with -EAGAIN if the unwinder is borrowing
 * and the walk needs more than is cached. @history may be NULL; a failure leaves it as it was.
 */
int unwind_sample(struct unwinder *unwinder, const struct sample *sample,
		  struct unwind_history *history, struct call_path *path);
void unwind_history_release(struct unwind_history *history);

/* Says what the last unwind_sample() needed. It must follow that call directly. */
void unwind_stack_use(const struct unwinder *unwinder, struct stack_use *use);

#endif
