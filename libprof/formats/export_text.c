// SPDX-License-Identifier: MIT
/* Text and JSON that are safe to put in any export. */
#include <errno.h>
#include <stdarg.h>

#include "formats/export.h"
#include "views/text.h"

const char *export_text(struct export_job *job, const char *format, ...)
{
	char *raw, *clean = NULL;
	va_list args;
	int id;

	va_start(args, format);
	if (vasprintf(&raw, format, args) >= 0) {
		clean = text_sanitize(raw);
		free(raw);
	}
	va_end(args);
	id = clean ? strtab_add(&job->strings, clean) : -ENOMEM;
	free(clean);
	job->out_of_memory |= id < 0;
	return id < 0 ? "" : strtab_get(&job->strings, id);
}

/* "<" is escaped so that no string can end an HTML script element, or open a comment in it. */
static int write_json_bytes(const char *bytes, size_t size, void *out)
{
	for (const char *end = bytes + size, *angle; bytes < end; bytes = angle + 1) {
		angle = memchr(bytes, '<', end - bytes);
		fwrite(bytes, 1, (angle ?: end) - bytes, out);
		if (!angle)
			break;
		fputs("\\u003c", out);
	}
	return 0;
}

void export_json(struct export_job *job, FILE *out, json_t *value)
{
	job->out_of_memory |= json_dump_callback(value, write_json_bytes, out,
						 JSON_COMPACT | JSON_ENCODE_ANY) != 0;
	json_decref(value);
}

void export_append(struct export_job *job, json_t *array, json_t *value)
{
	job->out_of_memory |= json_array_append_new(array, value) != 0;
}

const char *export_title(struct export_job *job)
{
	const char *command = job->profile->run.command;

	return export_text(job, "%s", *command ? command : "profile");
}

const char *export_thread_label(struct export_job *job, uint32_t thread)
{
	const struct thread *of = &job->profile->threads.items[thread];
	char rank[32] = "", id[32] = "";

	if (of->rank != PROF_NONE)
		snprintf(rank, sizeof(rank), "rank %u: ", of->rank);
	if (of->members > 1)
		snprintf(id, sizeof(id), " (%u threads)", of->members);
	else if (of->tid)
		snprintf(id, sizeof(id), " (%u)", of->tid);
	return export_text(job, "%s%s%s", rank, *of->name ? of->name : "thread", id);
}
