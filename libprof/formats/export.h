/* SPDX-License-Identifier: MIT */
/*
 * What the writers of every format start from. A writer need not check its writes to a stream:
 * the caller does, once, at the end.
 */
#ifndef FORMATS_EXPORT_H
#define FORMATS_EXPORT_H

#include <jansson.h>
#include <prof/export.h>

#include "views/view.h"

struct export_metric {
	uint32_t id;
	const struct prof_metric_desc *desc;
	/* Sanitized and never NULL. A second metric of one name is NAME#2. */
	const char *name, *unit, *description;
};

struct export_job {
	const struct prof_profile *profile;
	struct view *view;		     /* filtered, and sorted by the first metric */
	ARRAY(struct export_metric) metrics; /* at least one, each fit for the format */
	/* For formats that have only a comment for them: quality, notes, metrics left out. */
	ARRAY(const char *) comments;
	struct strtab strings;
	bool no_inline;
	bool out_of_memory; /* set by whatever cannot return it; fails the job at the end */
};

struct export_format {
	const char *name;
	bool sums_only;	 /* it cannot hold a ratio, an extreme or "not measured" */
	bool first_only; /* unless others are asked for, it takes the first metric alone */
	bool names_only; /* it tells functions apart by nothing but their names */
	bool binary;
	/* One of the two. */
	int (*write)(struct export_job *job, FILE *out, struct prof_error *err);
	int (*write_directory)(struct export_job *job, const char *path, struct prof_error *err);
};

extern const struct export_format csv_format, flat_format, folded_format, hpctoolkit_format,
	html_format, pprof_format, speedscope_format;

#define EXPORT_FORMATS 7
extern const struct export_format *const export_formats[EXPORT_FORMATS];

/* Call export_job_release() whatever this returns. */
int export_job_init(struct export_job *job, const struct prof_profile *profile,
		    const struct export_format *format, const struct prof_export_opts *opts,
		    struct prof_error *err);
void export_job_release(struct export_job *job);

/* Formats and sanitizes text that lasts as long as @job. Never NULL; equal texts are one string. */
const char *export_text(struct export_job *job, const char *format, ...) PRINTF_LIKE(2, 3);

/* Each takes over @value. NULL stands for a failed allocation. */
void export_json(struct export_job *job, FILE *out, json_t *value);
void export_append(struct export_job *job, json_t *array, json_t *value);

/* The command that was profiled, and a thread's rank, name and id, as from export_text(). */
const char *export_title(struct export_job *job);
const char *export_thread_label(struct export_job *job, uint32_t thread);

/* How many functions there are at a node of the profile: at least one. */
uint32_t export_nr_symbols(const struct export_job *job, uint32_t node);
/* One of them, from the outermost, named as in a view. Its file is yet to be sanitized. */
struct prof_symbol export_symbol(struct export_job *job, uint32_t node, uint32_t depth);

/* profile_sets() and set_next() for what the filters keep. */
struct export_cursor {
	uint32_t node; /* of the profile */
	double value;
	struct set_cursor set;
	const struct view *view;
	enum prof_format format;
};

struct export_cursor export_values(const struct export_job *job, uint32_t thread, uint32_t metric);
bool export_next(struct export_cursor *cursor);

#endif
