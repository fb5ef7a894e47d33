/* SPDX-License-Identifier: MIT */
/* From a sample to its node in the tree. */
#ifndef RECORD_CONTEXT_H
#define RECORD_CONTEXT_H

#include "record/recorder.h"

#define SKETCH_NEW_SITES 11

/* As much of a sample's context as could be found without changing the tree. */
struct context_sketch {
	uint32_t depth; /* of the user path; 0 if nothing was found */
	enum prof_partial ending;
	uint32_t outermost_site;
	uint32_t base; /* the node that the path was taken to hang under */
	uint32_t node; /* as far down the path as the tree reaches */
	uint32_t new_count;
	uint32_t new_sites[SKETCH_NEW_SITES]; /* the rest of the path, leaf first */
};

/* Unwinds a sample, and finds or adds its node. */
int context_find(struct prof_recorder *recorder, struct task *task, const struct sample *sample,
		 struct stack_use *use, uint32_t *node);

/*
 * context_find() in two halves. The first writes only to @borrower, @task and @sketch, so several
 * threads may run it on different tasks while the recorder rests.
 */
void context_sketch(const struct prof_recorder *recorder, struct unwinder *borrower,
		    struct task *task, const struct sample *sample, struct context_sketch *sketch);
int context_finish(struct prof_recorder *recorder, struct task *task, const struct sample *sample,
		   const struct context_sketch *sketch, uint32_t *node);

#endif
