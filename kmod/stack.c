// SPDX-License-Identifier: GPL-2.0
/* Which bytes of a user stack a sample takes, and their copy. Nothing here faults or sleeps. */
#include <linux/cred.h>
#include <linux/sched/coredump.h>
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "arch.h"
#include "stack.h"
#include "thread.h"

/* Ranges start and end on this, so an unreadable piece frees the room for one more chunk. */
#define GRAIN sizeof(struct pmuprof_chunk)
#define TOP_MARGIN 128 /* what a task's first function may keep above its first stack pointer */
#define SIGNAL_FRAME_BYTES SZ_16K

struct pmuprof_stack_advice {
	struct rcu_head rcu;
	struct pmuprof_advice given;
};

/* The limits and the advice that hold for one sample. */
struct planner {
	struct pmuprof_stack_plan *plan;
	const struct pmuprof_thread *thread;
	const struct pmuprof_advice *advice;
	unsigned long span; /* of addresses that may still be covered */
	u32 room;	    /* in the record */
};

static bool read_user(void *to, unsigned long from, size_t size)
{
	return !copy_from_user_nofault(to, (const void __user *)from, size);
}

/* Asked anew for each sample, since a task can change its ids at any time. */
static bool may_read_deep(const struct pmuprof_session *session)
{
	const struct cred *opener = session->cred, *target = current_real_cred();

	if (session->may_ptrace)
		return true;
	return uid_eq(opener->uid, target->uid) && uid_eq(opener->uid, target->euid) &&
	       uid_eq(opener->uid, target->suid) && gid_eq(opener->gid, target->gid) &&
	       gid_eq(opener->gid, target->egid) && gid_eq(opener->gid, target->sgid) &&
	       get_dumpable(current->mm) == SUID_DUMP_USER;
}

static void add_piece(struct planner *planner, unsigned long start, unsigned long end, u32 flags)
{
	struct pmuprof_stack_plan *plan = planner->plan;
	u32 room = round_down(planner->room - plan->size, GRAIN);

	if (end - start + GRAIN > room) {
		plan->flags |= PMUPROF_SAMPLE_STACK_CUT;
		if (room <= GRAIN)
			return;
		end = start + room - GRAIN;
		flags = 0;
	}
	plan->ranges[plan->nr_ranges++] = (struct pmuprof_stack_range){ start, end, flags };
	plan->size += GRAIN + end - start;
}

/* Guards outside what would be copied anyway are refused: they would tell of other memory. */
static bool skip_holds(const struct pmuprof_skip *skip, unsigned long start, unsigned long end)
{
	for (size_t i = 0; i < ARRAY_SIZE(skip->guards); i++) {
		u64 address = skip->guards[i].address, value;

		if (!address)
			continue;
		if (address < start || address > end - sizeof(value) ||
		    !read_user(&value, address, sizeof(value)) || value != skip->guards[i].value)
			return false;
	}
	return true;
}

/* Plans [start, end) within the span, less the skips if @with_skips. */
static void add_stack(struct planner *planner, unsigned long start, unsigned long end,
		      bool with_skips)
{
	unsigned int nr_skips = with_skips && planner->advice ? planner->advice->nr_skips : 0;
	unsigned long next;

	start = round_down(start, GRAIN);
	end = round_up(end, GRAIN);
	if (end - start > planner->span) {
		planner->plan->flags |= PMUPROF_SAMPLE_STACK_CUT;
		end = start + round_down(planner->span, GRAIN);
	}
	if (end == start)
		return;
	planner->span -= end - start;

	next = start;
	for (unsigned int i = 0; i < nr_skips; i++) {
		const struct pmuprof_skip *skip = &planner->advice->skips[i];

		if (skip->start <= next || skip->end >= end || !skip_holds(skip, start, end))
			continue;
		add_piece(planner, next, skip->start, PMUPROF_CHUNK_THEN_SKIPPED);
		next = skip->end;
	}
	add_piece(planner, next, end, 0);
}

static bool is_below(unsigned long sp, unsigned long top, unsigned long span)
{
	return sp < top && top - sp <= span;
}

/* The top of the stack that @sp is on, or 0 if it is none that we know. */
static unsigned long find_top(const struct planner *planner, unsigned long sp)
{
	const struct pmuprof_thread *thread = planner->thread;
	unsigned long first_top = READ_ONCE(current->mm->start_stack) + TOP_MARGIN;
	u32 span = thread->session->stack_bytes;

	for (unsigned int i = 0; planner->advice && i < PMUPROF_MAX_STACKS; i++) {
		const struct pmuprof_stack *stack = &planner->advice->stacks[i];

		if (sp >= stack->bottom && sp < stack->top)
			return stack->top;
	}
	if (is_below(sp, thread->stack_top, span))
		return thread->stack_top;
	return is_below(sp, first_top, span) ? first_top : 0;
}

/*
 * The signal frame at the top of a signal stack holds the interrupted stack pointer. Its layout
 * depends on the CPU, so take the lowest word there that points into a known stack: a wrong guess
 * only copies more. Returns 0 if there is none.
 */
static unsigned long find_interrupted_sp(const struct planner *planner, unsigned long start,
					 unsigned long end)
{
	unsigned long words[32], lowest = 0;

	end = round_down(end, sizeof(*words));
	for (size_t seen = 0; seen < SIGNAL_FRAME_BYTES && end - seen > start;
	     seen += sizeof(words)) {
		if (!read_user(words, end - seen - sizeof(words), sizeof(words)))
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
			/* A signal stack may be an array on the ordinary one. */
			if (words[i] - current->sas_ss_sp <= current->sas_ss_size)
				continue;
			if ((!lowest || words[i] < lowest) && find_top(planner, words[i]))
				lowest = words[i];
		}
	}
	return lowest;
}

static void add_signal_stack(struct planner *planner, unsigned long sp)
{
	unsigned long top = current->sas_ss_sp + current->sas_ss_size, interrupted;

	add_stack(planner, sp - ARCH_RED_ZONE, top, false);
	if (planner->plan->flags & PMUPROF_SAMPLE_STACK_CUT)
		return;
	interrupted = find_interrupted_sp(planner, sp, top);
	if (interrupted > ARCH_RED_ZONE)
		add_stack(planner, interrupted - ARCH_RED_ZONE, find_top(planner, interrupted),
			  true);
}

static bool is_on_signal_stack(unsigned long sp)
{
	return current->sas_ss_size < TASK_SIZE_MAX &&
	       sp - current->sas_ss_sp < current->sas_ss_size;
}

void pmuprof_stack_plan(struct pmuprof_stack_plan *plan, const struct pmuprof_thread *thread,
			unsigned long sp, u32 room)
{
	struct planner planner = { plan, thread, NULL, thread->session->stack_bytes, room };
	bool deep = may_read_deep(thread->session);
	const struct pmuprof_stack_advice *advice;
	unsigned long start = sp, top;

	/* The program chooses its stack pointer; with these out of the way no sum wraps. */
	if (sp < PAGE_SIZE || sp >= TASK_SIZE_MAX)
		return;
	if (deep)
		start -= ARCH_RED_ZONE;
	else
		planner.span = min_t(unsigned long, planner.span, PMUPROF_SHALLOW_STACK_BYTES);

	rcu_read_lock();
	advice = rcu_dereference(thread->advice);
	planner.advice = advice ? &advice->given : NULL;
	top = find_top(&planner, sp);
	if (deep && is_on_signal_stack(sp)) {
		add_signal_stack(&planner, sp);
	} else if (top) {
		add_stack(&planner, start, top, true);
	} else {
		u32 window = advice ? advice->given.window_bytes : 0;

		add_stack(&planner, start, sp + (window ?: PMUPROF_SHALLOW_STACK_BYTES), true);
		plan->flags |= PMUPROF_SAMPLE_TOP_UNKNOWN;
	}
	rcu_read_unlock();
}

/*
 * Whole pages go faster through the kernel's own mapping: on arm64, in half the instructions. The
 * last reference to a page may be ours, and freeing it is not safe inside the scheduler.
 */
static unsigned long read_pages(void *to, unsigned long from, unsigned long end)
{
	struct page *pages[16];
	int nr = min((end - from) >> PAGE_SHIFT, ARRAY_SIZE(pages));

	if (nr < 4 || offset_in_page(from) || !in_hardirq())
		return 0;
	pagefault_disable(); /* or access_ok() warns of the interrupt */
	nr = max(get_user_pages_fast_only(from, nr, 0, pages), 0);
	pagefault_enable();
	for (int i = 0; i < nr; i++) {
		memcpy(to + i * PAGE_SIZE, page_address(pages[i]), PAGE_SIZE);
		put_page(pages[i]);
	}
	return nr * PAGE_SIZE;
}

/* Reads at least up to the next page or @end, or fails there. Sets *@size either way. */
static bool read_piece(void *to, unsigned long from, unsigned long end, unsigned long *size)
{
	*size = read_pages(to, from, end);
	if (*size)
		return true;
	*size = min(end - from, PAGE_SIZE - offset_in_page(from));
	return read_user(to, from, *size);
}

/* Page by page: a page that is absent ends a chunk, and never reads as zeros. */
void pmuprof_stack_copy(const struct pmuprof_stack_plan *plan, struct pmuprof_sample *sample,
			void *out)
{
	u32 nr_chunks = 0;

	for (unsigned int i = 0; i < plan->nr_ranges; i++) {
		const struct pmuprof_stack_range *range = &plan->ranges[i];
		struct pmuprof_chunk *chunk = NULL;
		unsigned long size;

		for (unsigned long from = range->start; from < range->end; from += size) {
			if (!read_piece(chunk ? out : out + sizeof(*chunk), from, range->end,
					&size)) {
				if (chunk)
					chunk->flags = PMUPROF_CHUNK_THEN_UNREADABLE;
				chunk = NULL;
				continue;
			}
			if (!chunk) {
				chunk = out;
				*chunk = (struct pmuprof_chunk){ from, 0, range->flags };
				out += sizeof(*chunk);
				nr_chunks++;
			}
			chunk->size += size;
			out += size;
		}
	}
	sample->nr_chunks = nr_chunks;
}

/* A child either goes on with its parent's stack or a copy of it, or was given a new one. */
unsigned long pmuprof_stack_top_of_child(const struct pmuprof_thread *parent,
					 struct task_struct *child)
{
	unsigned long sp = user_stack_pointer(task_pt_regs(child));

	if (sp == user_stack_pointer(task_pt_regs(current)))
		return parent->stack_top;
	return sp < TASK_SIZE_MAX ? sp + TOP_MARGIN : 0;
}

static void replace_advice(struct pmuprof_thread *thread, struct pmuprof_stack_advice *advice)
{
	advice = unrcu_pointer(xchg(&thread->advice, RCU_INITIALIZER(advice)));
	if (advice)
		kfree_rcu(advice, rcu);
}

/* After exec. The new stack's top is in the mm. */
void pmuprof_stack_forget(struct pmuprof_thread *thread)
{
	thread->stack_top = 0;
	replace_advice(thread, NULL);
}

int pmuprof_stack_advise(struct pmuprof_thread *thread, const struct pmuprof_advice *given)
{
	struct pmuprof_stack_advice *advice;
	u64 last_start = 0;

	if (given->nr_skips > PMUPROF_MAX_SKIPS)
		return -EINVAL;
	for (unsigned int i = 0; i < given->nr_skips; i++) {
		const struct pmuprof_skip *skip = &given->skips[i];

		if (skip->start < last_start || skip->end <= skip->start ||
		    !IS_ALIGNED(skip->start | skip->end, GRAIN))
			return -EINVAL;
		last_start = skip->start;
	}
	for (unsigned int i = 0; i < PMUPROF_MAX_STACKS; i++) {
		if (given->stacks[i].top >= TASK_SIZE_MAX)
			return -EINVAL;
	}

	advice = kmalloc(sizeof(*advice), GFP_KERNEL_ACCOUNT);
	if (!advice)
		return -ENOMEM;
	advice->given = *given;
	replace_advice(thread, advice);
	return 0;
}
