/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PMUPROF_RUNNER_H
#define _PMUPROF_RUNNER_H

#include <linux/llist.h>
#include <linux/workqueue.h>

/* Short work that may sleep, and that cannot wait. */
struct pmuprof_job {
	struct llist_node link;
	struct work_struct work;
	void (*run)(struct pmuprof_job *job);
};

int pmuprof_runners_init(void);
void pmuprof_runners_exit(void);

void pmuprof_job_init(struct pmuprof_job *job, void (*run)(struct pmuprof_job *job));

/* @job must not be queued already. Context: atomic, but not NMI or the scheduler. */
void pmuprof_run_soon(struct pmuprof_job *job);

#endif /* _PMUPROF_RUNNER_H */
