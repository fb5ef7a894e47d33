/* SPDX-License-Identifier: MIT */
/* Writing a profile in the formats that other tools read. See Documentation/exports.md. */
#ifndef PROF_EXPORT_H
#define PROF_EXPORT_H

#include <stdio.h>

#include <prof/profile.h>

#ifdef __cplusplus
extern "C" {
#endif

enum prof_export_flag {
	PROF_EXPORT_NO_INLINE = 1 << 0,	  /* charge inlined code to the function that it is in */
	PROF_EXPORT_BY_FUNCTION = 1 << 1, /* csv: a row for each function, not for each context */
};

/* Append only; zero always selects the default. */
struct prof_export_opts {
	size_t size; /* sizeof as the caller compiled it */
	/* "folded" (the default), "pprof", "speedscope", "html", "csv", "flat" or "hpctoolkit" */
	const char *format;
	const char *const *metrics; /* names, ending with NULL */

	/* Filters, written as for profctl's --thread, --rank, --module, --focus and --ignore. */
	const char *threads;
	const char *ranks;
	const char *modules;
	const char *focus;
	const char *ignore;

	uint64_t flags; /* enum prof_export_flag */
};

/* What is at @path is replaced only by a whole export. For "hpctoolkit" it is a directory. */
PROF_API int prof_export(const struct prof_profile *profile, const struct prof_export_opts *opts,
			 const char *path, struct prof_error *err);

/* Writes any format but "hpctoolkit" to @stream, and flushes it. */
PROF_API int prof_export_stream(const struct prof_profile *profile,
				const struct prof_export_opts *opts, FILE *stream,
				struct prof_error *err);

#ifdef __cplusplus
}
#endif
#endif
