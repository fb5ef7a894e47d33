// SPDX-License-Identifier: GPL-2.0
/*
 * Deep copies escape perf's own governor, so each CPU has a budget of time for them, shared by all
 * sessions. Past it, samples are drawn by lot and weigh the inverse of their chance. The chance is
 * fixed before the draw, so the shares stay unbiased, and every path that is taken is whole.
 *
 * Turns and new threads' starts run at real-time priority and are charged to nobody, so each has a
 * budget too. Past it a set stays on for another slice, and a thread gets its counters late.
 */
#include <linux/moduleparam.h>
#include <linux/percpu.h>
#include <linux/prandom.h>
#include <linux/timekeeping.h>

#include "budget.h"
#include "ring.h"

#define MAX_CREDIT_NS (10 * NSEC_PER_MSEC)	  /* the burst that a rested CPU allows */
#define MAX_START_CREDIT_NS (100 * NSEC_PER_MSEC) /* so that a pool of threads starts at once */
#define DEBT_PER_HALVING_NS (4 * NSEC_PER_MSEC)
#define MAX_THINNING 19 /* times PMUPROF_MAX_PERIOD, still 64 bits */

static unsigned int duty_percent = 20;
module_param(duty_percent, uint, 0644);
MODULE_PARM_DESC(duty_percent,
		 "The share of a CPU's time for each of deep stacks, turns and starts");

struct credit {
	s64 ns;
	u64 until;
};

struct budget {
	struct credit stacks;
	struct credit jobs[PMUPROF_NR_JOB_KINDS];
	struct rnd_state random;
};

static DEFINE_PER_CPU(struct budget, budgets);

u32 pmuprof_random(void)
{
	unsigned long flags;
	u32 value;

	local_irq_save(flags);
	value = prandom_u32_state(&this_cpu_ptr(&budgets)->random);
	local_irq_restore(flags);
	return value;
}

static s64 top_up(struct credit *credit, s64 most_ns, u64 now)
{
	s64 elapsed = max_t(s64, now - credit->until, 0);

	credit->ns += elapsed / 100 * min(READ_ONCE(duty_percent), 100U);
	credit->ns = min(credit->ns, most_ns);
	credit->until = now;
	return credit->ns;
}

/* The debt settles where the thinning that it causes just meets the duty cycle. */
unsigned int pmuprof_budget_thinning(u64 *now_ns)
{
	s64 credit_ns;

	*now_ns = ktime_get_mono_fast_ns();
	credit_ns = top_up(this_cpu_ptr(&budgets.stacks), MAX_CREDIT_NS, *now_ns);
	if (credit_ns >= 0)
		return 0;
	return min_t(s64, 1 - credit_ns / DEBT_PER_HALVING_NS, MAX_THINNING);
}

void pmuprof_budget_charge(u64 start_ns)
{
	__this_cpu_sub(budgets.stacks.ns, ktime_get_mono_fast_ns() - start_ns);
}

bool pmuprof_budget_allows(enum pmuprof_job_kind kind)
{
	s64 most_ns = kind == PMUPROF_JOB_START ? MAX_START_CREDIT_NS : MAX_CREDIT_NS;
	unsigned long flags;
	s64 credit_ns;

	local_irq_save(flags);
	credit_ns = top_up(this_cpu_ptr(&budgets.jobs[kind]), most_ns, ktime_get_mono_fast_ns());
	local_irq_restore(flags);
	return credit_ns >= 0;
}

void pmuprof_budget_charge_job(enum pmuprof_job_kind kind, u64 start_ns)
{
	/* No job takes longer than this: the rest was spent asleep or preempted. */
	s64 spent_ns = min_t(s64, ktime_get_mono_fast_ns() - start_ns, MAX_CREDIT_NS);

	this_cpu_sub(budgets.jobs[kind].ns, spent_ns);
}

/* None up to half full, then one more halving for each sixteenth of the ring. */
unsigned int pmuprof_budget_ring_thinning(const struct pmuprof_ring *ring)
{
	unsigned int sixteenths = pmuprof_ring_used(ring) / (ring->size / 16);

	return sixteenths < 8 ? 0 : sixteenths - 7;
}

bool pmuprof_budget_draw(unsigned int thinning)
{
	return !thinning || !(pmuprof_random() >> (32 - thinning));
}

void __init pmuprof_budget_init(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		prandom_seed_state(&per_cpu_ptr(&budgets, cpu)->random, get_random_u64());
}
