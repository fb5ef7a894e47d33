/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PMUPROF_STACK_H
#define _PMUPROF_STACK_H

#include <linux/sched.h>
#include <uapi/pmuprof.h>

struct pmuprof_thread;

/* What to copy: a signal stack, and the stack that it interrupted, split by every skip. */
struct pmuprof_stack_plan {
	u32 size;  /* in the record, at most */
	u32 flags; /* PMUPROF_SAMPLE_* */
	unsigned int nr_ranges;
	struct pmuprof_stack_range {
		unsigned long start;
		unsigned long end;
		u32 flags; /* PMUPROF_CHUNK_* */
	} ranges[PMUPROF_MAX_SKIPS + 2];
};

static inline void pmuprof_stack_plan_nothing(struct pmuprof_stack_plan *plan, u32 flags)
{
	plan->size = 0;
	plan->flags = flags;
	plan->nr_ranges = 0;
}

/* Context: the thread's own task, interrupts off, not NMI. The plan starts out empty. */
void pmuprof_stack_plan(struct pmuprof_stack_plan *plan, const struct pmuprof_thread *thread,
			unsigned long sp, u32 room);
void pmuprof_stack_copy(const struct pmuprof_stack_plan *plan, struct pmuprof_sample *sample,
			void *out);

/* Context: the probes. */
unsigned long pmuprof_stack_top_of_child(const struct pmuprof_thread *parent,
					 struct task_struct *child);
void pmuprof_stack_forget(struct pmuprof_thread *thread);

int pmuprof_stack_advise(struct pmuprof_thread *thread, const struct pmuprof_advice *advice);

#endif /* _PMUPROF_STACK_H */
