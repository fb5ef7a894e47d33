/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PMUPROF_BUDGET_H
#define _PMUPROF_BUDGET_H

#include <linux/types.h>

struct pmuprof_ring;

void pmuprof_budget_init(void);

/* A thinning of n keeps one sample in 2^n. Context: interrupts off, not NMI. */
unsigned int pmuprof_budget_thinning(u64 *now_ns);
unsigned int pmuprof_budget_ring_thinning(const struct pmuprof_ring *ring);
bool pmuprof_budget_draw(unsigned int thinning);
void pmuprof_budget_charge(u64 start_ns);

enum pmuprof_job_kind {
	PMUPROF_JOB_TURN,
	PMUPROF_JOB_START,
	PMUPROF_NR_JOB_KINDS
};

/* Context: not NMI. */
bool pmuprof_budget_allows(enum pmuprof_job_kind kind);
void pmuprof_budget_charge_job(enum pmuprof_job_kind kind, u64 start_ns);

/* For drawing lots only. Unlike the kernel's generator it takes no lock. Context: not NMI. */
u32 pmuprof_random(void);

#endif /* _PMUPROF_BUDGET_H */
