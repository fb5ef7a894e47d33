/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PMUPROF_OVERFLOW_H
#define _PMUPROF_OVERFLOW_H

#include <linux/perf_event.h>

struct pmuprof_thread;

int pmuprof_overflow_init(void);
void pmuprof_overflow_exit(void);

/* perf's overflow handler, with a struct pmuprof_counter for its context. */
void pmuprof_overflow(struct perf_event *event, struct perf_sample_data *data,
		      struct pt_regs *regs);

/* Waits for the thread's deferred samples, once its counters are gone. */
void pmuprof_overflow_wait(struct pmuprof_thread *thread);

#endif /* _PMUPROF_OVERFLOW_H */
