/* SPDX-License-Identifier: MIT */
/*
 * What a program can tell its own profile. Link with `pkg-config --libs pmuprof-user`: a small
 * static library that needs nothing at run time. Without a recorder the calls do nothing.
 *
 * Any thread may call these, but not from a signal handler. They keep errno. Names are copied,
 * and cut at 255 bytes.
 */
#ifndef PROF_USER_H
#define PROF_USER_H

#include <prof/metrics.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Start and stop measuring the calling process. They do not nest, and children inherit the state.
 * With `profctl record --paused` a program begins stopped.
 */
PROF_API void prof_user_start(void);
PROF_API void prof_user_stop(void);

/* Until its end, the calling thread's samples lie under a frame called @name. Regions nest. */
PROF_API void prof_user_region_begin(const char *name);
PROF_API void prof_user_region_end(void);

/*
 * Returns a handle, the same for the same name in every thread and process. @unit may be NULL, and
 * @format is integer or real. Fails with -EINVAL, or with -EEXIST if the name has another format
 * or operation or all names are used up. Updates of a failed handle do nothing.
 */
PROF_API int prof_user_metric(const char *name, const char *unit, enum prof_format format,
			      enum prof_op op);

/* Update the metric in the caller's context, converting @value to its format. NaN and infinity are
 * ignored. */
PROF_API void prof_user_update(int metric, int64_t value);
PROF_API void prof_user_update_real(int metric, double value);

#ifdef __cplusplus
}
#endif
#endif
