// SPDX-License-Identifier: MIT
/* The table of formats, and where their output goes. */
#include "formats/export.h"

#include <locale.h>

#include "base/error.h"
#include "base/file.h"
#include "base/sized.h"

#define KNOWN_FLAGS (PROF_EXPORT_NO_INLINE | PROF_EXPORT_BY_FUNCTION)

const struct export_format *const export_formats[EXPORT_FORMATS] = {
	&folded_format, &pprof_format, &speedscope_format, &html_format,
	&csv_format,	&flat_format,  &hpctoolkit_format,
};

static const struct export_format *find_format(const char *name)
{
	for (size_t i = 0; i < EXPORT_FORMATS; i++)
		if (!strcasecmp(export_formats[i]->name, name))
			return export_formats[i];
	return NULL;
}

static int write_stream(struct export_job *job, const struct export_format *format, FILE *stream,
			struct prof_error *err)
{
	int ret;

	if (!format->write)
		return fail(err, -EINVAL, "the %s format is a directory, and needs a name",
			    format->name);
	ret = format->write(job, stream, err);
	return !ret && job->out_of_memory ? fail_nomem(err) : ret;
}

static int write_path(struct export_job *job, const struct export_format *format, const char *path,
		      struct prof_error *err)
{
	struct output output;
	int ret;

	if (format->write_directory)
		return format->write_directory(job, path, err);
	ret = output_open(&output, path, err);
	if (ret)
		return ret;
	ret = write_stream(job, format, output.stream, err);
	if (!ret)
		return output_commit(&output, err);
	output_discard(&output);
	return ret;
}

static int read_options(struct prof_export_opts *opts, const struct prof_export_opts *theirs,
			const struct export_format **format, struct prof_error *err)
{
	int ret = sized_copy_in(opts, sizeof(*opts), theirs, err);

	if (ret)
		return ret;
	*format = opts->format ? find_format(opts->format) : &folded_format;
	if (!*format)
		return fail(err, -EINVAL, "there is no format '%s'", opts->format);
	if (opts->flags & ~(uint64_t)KNOWN_FLAGS)
		return fail(err, -EINVAL, "unknown export flags");
	if (opts->flags & PROF_EXPORT_BY_FUNCTION && *format != &csv_format)
		return fail(err, -EINVAL, "only csv can be exported by function");
	return 0;
}

/* To @path, or to @stream if that is NULL. */
static int export_to(const struct prof_profile *profile, const struct prof_export_opts *theirs,
		     const char *path, FILE *stream, struct prof_error *err)
{
	const struct export_format *format;
	struct prof_export_opts opts;
	locale_t plain, callers;
	struct export_job job;
	int ret = read_options(&opts, theirs, &format, err);

	if (ret)
		return ret;
	/* The caller's locale may write a decimal comma. */
	plain = newlocale(LC_ALL_MASK, "C", NULL);
	if (!plain)
		return fail_nomem(err);
	ret = export_job_init(&job, profile, format, &opts, err);
	callers = uselocale(plain);
	if (!ret && path)
		ret = write_path(&job, format, path, err);
	else if (!ret)
		ret = write_stream(&job, format, stream, err);
	uselocale(callers);
	freelocale(plain);
	export_job_release(&job);
	return ret;
}

int prof_export(const struct prof_profile *profile, const struct prof_export_opts *opts,
		const char *path, struct prof_error *err)
{
	if (!path)
		return fail(err, -EINVAL, "no path to export to");
	return export_to(profile, opts, path, NULL, err);
}

int prof_export_stream(const struct prof_profile *profile, const struct prof_export_opts *opts,
		       FILE *stream, struct prof_error *err)
{
	int ret = export_to(profile, opts, NULL, stream, err);

	if (!ret && (fflush(stream) || ferror(stream)))
		return fail_errno(err, -errno, "cannot write the export");
	return ret;
}
