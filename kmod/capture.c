// SPDX-License-Identifier: GPL-2.0
/* Turns a hit into a sample record, with the registers and stack that the ticket allows. */
#include <linux/sched/task_stack.h>
#include <linux/sizes.h>

#include "arch.h"
#include "budget.h"
#include "capture.h"
#include "ring.h"
#include "stack.h"
#include "thread.h"

/* Up to here a copy takes about as long as the interrupt around it, and needs no budget. */
#define CHEAP_STACK_BYTES SZ_16K

/* NULL unless the CPU still has the user state that the hit was taken in. */
static struct pt_regs *user_regs(const struct pmuprof_hit *hit)
{
	const struct pmuprof_thread *thread = hit->counter->thread;

	/* After an NMI in the scheduler we are in the next task, which may be another user's. */
	if (current != thread->task || current->self_exec_id != hit->exec_id)
		return NULL;
	/* Within exec, the registers are the old program's and the memory the new one's. */
	if (!current->mm || current->mm != READ_ONCE(thread->mm))
		return NULL;
	if (!hit->counter->spec->regs || (current->flags & PF_USER_WORKER))
		return NULL;
	return task_pt_regs(current);
}

static void fill_sample(struct pmuprof_sample *sample, const struct pmuprof_hit *hit,
			struct pt_regs *regs, const struct pmuprof_stack_plan *plan)
{
	u64 *word = (void *)(sample + 1);

	pmuprof_thread_label(hit->counter->thread, &sample->record, sizeof(*sample));
	sample->flags = hit->flags | plan->flags;
	sample->event = hit->counter->spec->index;
	sample->nr_regs = regs ? ARCH_NR_REGS : 0;
	sample->nr_kernel_frames = hit->nr_kernel_frames;
	if (regs) {
		if (arch_regs_are_compat(regs))
			sample->flags |= PMUPROF_SAMPLE_COMPAT;
		arch_copy_regs(word, regs);
		word += ARCH_NR_REGS;
	}
	for (unsigned int i = 0; i < hit->nr_kernel_frames; i++)
		*word++ = hit->kernel_frames[i];
	pmuprof_stack_copy(plan, sample, word);
}

bool pmuprof_capture(const struct pmuprof_hit *hit, bool only_if_cheap)
{
	struct pmuprof_thread *thread = hit->counter->thread;
	struct pmuprof_ring *ring = thread->session->ring;
	struct pmuprof_spec *spec = hit->counter->spec;
	struct pt_regs *regs = user_regs(hit);
	struct pmuprof_stack_plan plan;
	struct pmuprof_sample *sample;
	unsigned int thinning = 0;
	u32 size;
	u64 start_ns = 0;
	bool costly;

	lockdep_assert_irqs_disabled();
	size = sizeof(*sample) + ((regs ? ARCH_NR_REGS : 0) + hit->nr_kernel_frames) * sizeof(u64);
	pmuprof_stack_plan_nothing(&plan, 0);
	if (regs && spec->stack)
		pmuprof_stack_plan(&plan, thread, user_stack_pointer(regs),
				   pmuprof_ring_max_record(ring) - size);

	costly = plan.size > CHEAP_STACK_BYTES;
	if (costly && only_if_cheap)
		return false;
	if (costly)
		thinning = pmuprof_budget_thinning(&start_ns);
	/* These would fill the ring in a moment: they are large, or have no rate of their own. */
	if (costly || spec->class == PMUPROF_CLASS_BYTES)
		thinning = max(thinning, pmuprof_budget_ring_thinning(ring));
	if (!pmuprof_budget_draw(thinning)) {
		atomic64_inc(&spec->thinned);
		return true;
	}

	sample = pmuprof_ring_reserve(ring, PMUPROF_RECORD_SAMPLE, size + plan.size);
	if (!sample && plan.size) {
		pmuprof_stack_plan_nothing(&plan, PMUPROF_SAMPLE_STACK_DROPPED);
		sample = pmuprof_ring_reserve(ring, PMUPROF_RECORD_SAMPLE, size);
	}
	if (!sample) {
		atomic64_inc(&spec->lost);
		return true;
	}
	sample->weight = hit->weight << thinning;
	sample->thinning = thinning;
	fill_sample(sample, hit, regs, &plan);
	pmuprof_ring_commit(ring, &sample->record);

	if (costly)
		pmuprof_budget_charge(start_ns);
	return true;
}
