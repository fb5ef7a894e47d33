/* SPDX-License-Identifier: MIT */
/*
 * Metrics: what a profile measures. A table gives each a dense id, and groups them into kinds,
 * whose values are stored together. A table never freezes: metrics can be added and renamed at any
 * time. Nothing here is locked; one thread at a time may change a table.
 */
#ifndef PROF_METRICS_H
#define PROF_METRICS_H

#include <stddef.h>
#include <stdint.h>

#include <prof/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Never the id of a metric, kind, module, frame, node or thread. */
#define PROF_NONE UINT32_MAX

enum prof_format {
	PROF_FORMAT_INTEGER,
	PROF_FORMAT_REAL,
	PROF_FORMAT_ADDRESS,
};

union prof_value {
	int64_t integer;
	double real;
	uint64_t address;
};

/*
 * How an update changes a value. The first update of a value always stores its operand.
 * Over contexts, threads and ranks, minima and maxima stay so and everything else adds up, except
 * that of two addresses the higher is kept.
 */
enum prof_op {
	PROF_OP_ADD,
	PROF_OP_ASSIGN,
	PROF_OP_MIN,
	PROF_OP_MAX,
};

enum prof_metric_flag {
	PROF_METRIC_HIDDEN = 1 << 0,	 /* shown only when asked for by name */
	PROF_METRIC_NO_PERCENT = 1 << 1, /* a share of the total would mean nothing */
	PROF_METRIC_TIME = 1 << 2,	 /* in nanoseconds */
	PROF_METRIC_CYCLES = 1 << 3,
	/*
	 * An estimate made from samples. The next PROF_COMPANIONS ids are its companions, from
	 * which reports work out intervals.
	 */
	PROF_METRIC_SAMPLED = 1 << 4,
	PROF_METRIC_COMPANION = 1 << 5, /* set by the library alone */
};

/* Added to the id of a sampled metric. All three add up over contexts and threads. */
enum prof_companion {
	PROF_COMPANION_SAMPLES = 1, /* integer: how many samples */
	PROF_COMPANION_RAW,	 /* real: their weight, before scaling for time off the counter */
	PROF_COMPANION_VARIANCE, /* real: the sampling variance of that weight */
	PROF_COMPANIONS = PROF_COMPANION_VARIANCE,
};

/* Returns the new value. It is not called for the first update, and is not saved in a file. */
typedef union prof_value (*prof_update_fn)(union prof_value old, union prof_value operand);

/* Append only; zero always selects the default. The strings are copied. */
struct prof_metric_desc {
	size_t size;	  /* sizeof as the caller compiled it */
	const char *name; /* NULL reserves an id, hidden until prof_metrics_rename() */
	const char *description;
	const char *unit;    /* "ns", "bytes", "events"... */
	const char *kind;    /* the name of a kind, made on first use; NULL for a kind of its own */
	const char *formula; /* makes the metric derived: real, and never stored */
	const char *print_format; /* text around one of printf's %e, %f and %g: "%.2f per cycle" */
	prof_update_fn update;	  /* replaces @op in prof_profile_update() */
	uint64_t period;	  /* the nominal weight of a sample, or 0 */
	uint32_t format;	  /* enum prof_format */
	uint32_t op;		  /* enum prof_op */
	uint32_t flags;		  /* enum prof_metric_flag */
	uint32_t reserved;
};

/* A profile owns its table: see prof_profile_metrics(). */
struct prof_metrics;

/* On failure *id is PROF_NONE. Names may repeat, as when an event is asked for twice. */
PROF_API int prof_metrics_add(struct prof_metrics *metrics, const struct prof_metric_desc *desc,
			      uint32_t *id, struct prof_error *err);

/* A NULL @description keeps the old one. */
PROF_API int prof_metrics_rename(struct prof_metrics *metrics, uint32_t id, const char *name,
				 const char *description, struct prof_error *err);
PROF_API int prof_metrics_rename_kind(struct prof_metrics *metrics, const char *old_name,
				      const char *new_name, struct prof_error *err);

/* Ids run from 0 to the count less one, companions and reserved metrics included. */
PROF_API uint32_t prof_metrics_count(const struct prof_metrics *metrics);

/* NULL for a bad id. Valid until the table next changes. Absent strings are NULL. */
PROF_API const struct prof_metric_desc *prof_metrics_get(const struct prof_metrics *metrics,
							 uint32_t id);

/*
 * Prefers the exact spelling to another letter case. "NAME#2" is the second metric of that name.
 * Returns PROF_NONE if there is none.
 */
PROF_API uint32_t prof_metrics_find(const struct prof_metrics *metrics, const char *name);

#ifdef __cplusplus
}
#endif

#endif /* PROF_METRICS_H */
