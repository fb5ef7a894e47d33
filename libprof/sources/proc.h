/* SPDX-License-Identifier: MIT */
/* What /proc says of a process that was running before we looked. */
#ifndef SOURCES_PROC_H
#define SOURCES_PROC_H

#include "sources/source.h"

/* Stops at, and returns, the first result of @visit that is not 0. -ESRCH if @pid has gone. */
int proc_for_each_thread(pid_t pid, int (*visit)(void *data, pid_t tid), void *data);

/* TASK_FOUND for each thread, as of @time. */
int proc_report_threads(pid_t pid, uint64_t time, struct sink *sink);

/* Each executable mapping, as of @time. */
int proc_report_mappings(pid_t pid, uint64_t time, struct sink *sink);

#endif
