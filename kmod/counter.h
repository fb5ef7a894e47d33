/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PMUPROF_COUNTER_H
#define _PMUPROF_COUNTER_H

#include "session.h"

struct pmuprof_reading {
	u64 count;
	u64 enabled;
	u64 running;
};

/* One event on one thread. */
struct pmuprof_counter {
	struct pmuprof_thread *thread;
	struct pmuprof_spec *spec;
	struct perf_event *event; /* NULL until the thread is started, and for bytes */
	u64 bytes;		  /* the count of a byte event, written by the task */

	/* Only the overflow handler uses these, once the counter is on. */
	u64 first_period;
	u64 sampled; /* the count at the last sample */
	struct {
		u64 start_count;
		u64 start_ns;
		unsigned int samples;
		u64 stint_running; /* the event's running time when the thread last got a CPU */
		u64 stint_ns;	   /* the time of the first sample since */
	} window;		   /* over which the rate of samples is measured */

	bool throttled; /* in this slice */

	/* Under thread->lock. */
	struct pmuprof_reading now;
	struct pmuprof_reading reported;
	u64 reported_clock; /* the thread's, then */
};

void pmuprof_spec_init_sampling(struct pmuprof_spec *spec);

void pmuprof_counter_init(struct pmuprof_counter *counter, struct pmuprof_thread *thread,
			  struct pmuprof_spec *spec);
int pmuprof_counter_open(struct pmuprof_counter *counter, bool enable_on_exec);
void pmuprof_counter_read(struct pmuprof_counter *counter);
void pmuprof_counter_close(struct pmuprof_counter *counter);

/* Context: the overflow handler, which may be an NMI. */
u64 pmuprof_counter_take_weight(struct pmuprof_counter *counter, struct perf_event *event);

#endif /* _PMUPROF_COUNTER_H */
