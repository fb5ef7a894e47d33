/* SPDX-License-Identifier: GPL-2.0 */
/* A library that knows libsde, and nothing of pmuprof. */
#ifndef WORKLOADS_SDE_DEMO_H
#define WORKLOADS_SDE_DEMO_H

#include <stdbool.h>

#define DEMO_MANY 100

/* Debian's libsde crashes at shutdown if there is a group. */
void demo_start(bool groups);
/* Changes every counter by a known amount. */
void demo_work(void);
void demo_count(long long amount);
/* Adds one to "items" for each microsecond of CPU time. */
void demo_grind(long microseconds);
int demo_knob(void);
void demo_stop(void);

#endif
