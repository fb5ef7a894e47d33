/* SPDX-License-Identifier: MIT */
/* Adding one profile to another: modules join by build id, frames by address, nodes by path. */
#ifndef MODEL_JOIN_H
#define MODEL_JOIN_H

#include "model/profile.h"

/* The name of the one thread that JOIN_SUMMARY leaves. */
#define SUMMARY_THREAD "[all ranks]"

enum join_mode {
	JOIN_THREADS, /* metrics join by name, and every thread is kept */
	JOIN_SUMMARY, /* the same, but all threads become one, and traces are dropped */
	JOIN_APART,   /* metrics and modules stay distinct, to be compared */
};

/*
 * Joins the metrics, the tree, the values and the quality counts; not the description of the run,
 * the notes or the spreads. @metric_map gets an id or PROF_NONE for each metric of @from. Traces
 * move by @trace_shift_ns.
 *
 * -EXDEV means that a metric differs from its namesake, and leaves @into as it was. After any
 * other failure @into can only be freed.
 */
int profile_join(struct prof_profile *into, const struct prof_profile *from, enum join_mode mode,
		 uint64_t trace_shift_ns, uint32_t *metric_map, struct prof_error *err);

#endif /* MODEL_JOIN_H */
