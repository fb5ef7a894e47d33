/* SPDX-License-Identifier: MIT */
/* Learns from the unwinder which parts of each thread's stack the module has to copy. */
#ifndef SOURCES_KMOD_ADVICE_H
#define SOURCES_KMOD_ADVICE_H

#include "base/map.h"
#include "sources/kmod_record.h"
#include "sources/stack_use.h"

struct kmod_advised_thread {
	struct pmuprof_advice advice;
	unsigned int next_stack; /* the entry to replace */
	unsigned int mistakes;	 /* skips that cost a path */
	uint64_t no_skips_until; /* a time */
};

/* All zeros at first, but for send(). */
struct kmod_adviser {
	int (*send)(struct kmod_adviser *adviser, const struct pmuprof_advice *advice);
	ARRAY(struct kmod_advised_thread) threads;
	struct map thread_by_id;
	struct stack_use use;
};

/* What to have the unwinder fill in, or NULL if there is nothing to learn from this sample. */
struct stack_use *kmod_adviser_question(struct kmod_adviser *adviser,
					const struct kmod_sample *decoded);
/* Once it is filled in. Sends new advice if there is any. Returns 0 or -ENOMEM. */
int kmod_adviser_learn(struct kmod_adviser *adviser, const struct kmod_sample *decoded);

void kmod_adviser_forget(struct kmod_adviser *adviser, uint64_t thread);
void kmod_adviser_free(struct kmod_adviser *adviser);

#endif
