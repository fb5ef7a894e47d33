/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PMUPROF_RUNNER_H
#define _PMUPROF_RUNNER_H

#include <linux/llist.h>

/* Short work that may sleep, and that cannot wait. */
struct pmuprof_job {
	struct llist_node link;
	void (*run)(struct pmuprof_job *job);
};

int pmuprof_runners_init(void);
void pmuprof_runners_exit(void);

/* Runs @job, which is not queued, on this CPU. Context: atomic, but not NMI or the scheduler. */
void pmuprof_run_soon(struct pmuprof_job *job);

#endif /* _PMUPROF_RUNNER_H */
