/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PMUPROF_TICKET_H
#define _PMUPROF_TICKET_H

#include <linux/perf_event.h>

struct pmuprof_spec;

/* Returns the file, to be put by the caller; its private data is the perf event. */
struct file *pmuprof_ticket_get(int fd, const struct pid_namespace *ns);
int pmuprof_ticket_describe(const struct perf_event *ticket, struct pmuprof_spec *spec);

/* Exit and a setuid exec both end a task's events. */
static inline bool pmuprof_ticket_is_alive(const struct perf_event *ticket)
{
	return READ_ONCE(ticket->state) > PERF_EVENT_STATE_EXIT;
}

#endif /* _PMUPROF_TICKET_H */
