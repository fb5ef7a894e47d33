/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PMUPROF_FOLLOW_H
#define _PMUPROF_FOLLOW_H

#include <linux/tracepoint.h>

#include "session.h"

int pmuprof_follow_init(void);
void pmuprof_follow_exit(void);
int pmuprof_follow_attach(struct pmuprof_session *session, struct perf_event *ticket, bool on_exec);

/* The tracepoints that we need are not exported by name. NULL if the kernel has none such. */
struct tracepoint *pmuprof_find_tracepoint(const char *name);

#endif /* _PMUPROF_FOLLOW_H */
