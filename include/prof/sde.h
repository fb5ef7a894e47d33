/* SPDX-License-Identifier: MIT */
/*
 * For tools: the software-defined events that libraries in the calling process publish through
 * PAPI's libsde.
 *
 * We must come between those libraries and libsde. Either link with `pkg-config --libs pmuprof-sde`
 * ahead of them, or call prof_sde_open() before any of them is loaded.
 *
 * A counter is known by its index, from 0 in the order of registration. It keeps that index and
 * its last value when its library shuts down. A bad index fails with -ENOENT.
 */
#ifndef PROF_SDE_H
#define PROF_SDE_H

#include <prof/metrics.h>

#ifdef __cplusplus
extern "C" {
#endif

struct prof_sde;

enum prof_sde_kind {
	PROF_SDE_VARIABLE,
	PROF_SDE_CALLBACK,
	PROF_SDE_CREATED,
	PROF_SDE_GROUP,
	PROF_SDE_RECORDER, /* reads as the number of its items; so does its NAME:CNT */
	PROF_SDE_QUANTILE, /* a recorder's NAME:MIN, :Q1, :MED, :Q3 or :MAX */
	PROF_SDE_SET,	   /* reads as the number of its items, with their repeats */
};

enum prof_sde_type {
	PROF_SDE_LONG_LONG,
	PROF_SDE_INT,
	PROF_SDE_DOUBLE,
	PROF_SDE_FLOAT
};

enum prof_sde_flag {
	PROF_SDE_INSTANT = 1 << 0, /* reads as its value; else as the change while it was started */
	PROF_SDE_WRITABLE = 1 << 1,
};

/* The strings last as long as the process. */
struct prof_sde_info {
	size_t size;
	const char *name; /* Library::event */
	const char *description;
	uint32_t kind;	 /* enum prof_sde_kind */
	uint32_t type;	 /* enum prof_sde_type */
	uint32_t format; /* enum prof_format: which member of a prof_value holds its values */
	uint32_t flags;	 /* enum prof_sde_flag */
};

PROF_API int prof_sde_open(struct prof_sde **out, struct prof_error *err);
/* Waits for handlers that are running. Accepts NULL. */
PROF_API void prof_sde_close(struct prof_sde *sde);

/* Loads a shared library for good, and has it register its counters if it has the hook for that. */
PROF_API int prof_sde_load(struct prof_sde *sde, const char *path, struct prof_error *err);

/* How many counters there are by now. */
PROF_API int prof_sde_count(struct prof_sde *sde);
/* The index of the newest counter called @name, or -ENOENT. */
PROF_API int prof_sde_find(struct prof_sde *sde, const char *name);
PROF_API int prof_sde_describe(struct prof_sde *sde, int counter, struct prof_sde_info *info);

/* A counter begins stopped and at 0. Starting it again goes on from where it was stopped. */
PROF_API int prof_sde_start(struct prof_sde *sde, int counter);
PROF_API int prof_sde_stop(struct prof_sde *sde, int counter);
/* Makes a delta read 0. It does not change the library's own value. */
PROF_API int prof_sde_reset(struct prof_sde *sde, int counter);
/* -ENODATA for what has no value, such as a quantile of nothing. */
PROF_API int prof_sde_read(struct prof_sde *sde, int counter, union prof_value *value);
/* Sets the library's own value. -EPERM unless it is writable; -ESTALE if it has gone. */
PROF_API int prof_sde_write(struct prof_sde *sde, int counter, union prof_value value);

/* A result other than 0 ends the walk. It must not call libsde. */
typedef int (*prof_sde_item_fn)(void *data, const void *item, size_t size, uint32_t type_id,
				uint64_t count);

/* Visits a recorder's items in their order, or a set's distinct ones. Returns @visit's result. */
PROF_API int prof_sde_items(struct prof_sde *sde, int counter, prof_sde_item_fn visit, void *data);

/* @change is the real one since the start or the last call. It must not use the handle. */
typedef void (*prof_sde_overflow_fn)(void *data, int counter, union prof_value change);

/*
 * Calls @handler each time that the started counter has changed by @threshold or more; NULL ends
 * that. For a created counter, a recorder or a set the call is made by the thread that changed it,
 * from within libsde's call, and only one handle can watch it (-EBUSY). Others are polled every
 * 100 us to 100 ms by a thread of ours, which makes the call. Never from a signal handler.
 */
PROF_API int prof_sde_on_overflow(struct prof_sde *sde, int counter, double threshold,
				  prof_sde_overflow_fn handler, void *data);

#ifdef __cplusplus
}
#endif
#endif
