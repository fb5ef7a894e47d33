// SPDX-License-Identifier: MIT
/* Folded stacks: "main;work;spin 1500", a line for each path that has a cost of its own. */
#include <inttypes.h>

#include "base/error.h"
#include "formats/export.h"

struct line {
	ARRAY(char) text;   /* each name has a semicolon before it */
	ARRAY(size_t) ends; /* of the name at each depth */
};

static bool set_frame(struct line *line, uint32_t depth, const char *name)
{
	static const char semicolon[] = "\\x3b";
	size_t start = depth ? line->ends.items[depth - 1] : 0;
	char *at;

	if (!array_extend(&line->ends, (size_t)depth + 1) ||
	    !array_reserve(&line->text, start + 2 + strlen(name) * strlen(semicolon)))
		return false;
	at = line->text.items + start;
	*at++ = ';';
	for (; *name; name++) {
		if (*name == ';')
			at = stpcpy(at, semicolon);
		else
			*at++ = *name;
	}
	*at = '\0';
	line->ends.items[depth] = at - line->text.items;
	return true;
}

static int64_t own_cost(const struct export_job *job, uint32_t node)
{
	const struct export_metric *metric = &job->metrics.items[0];
	struct view_value cost = view_value(job->view, node, metric->id, VIEW_EXCLUSIVE);

	if (metric->desc->format == PROF_FORMAT_INTEGER)
		return cost.exact.integer;
	return value_from_double(PROF_FORMAT_INTEGER, cost.value).integer;
}

static int write_folded(struct export_job *job, FILE *out, struct prof_error *err)
{
	struct line line = { 0 };
	uint32_t depth = 0;
	int ret = 0;

	if (job->metrics.count > 1)
		return fail(err, -EINVAL, "the folded format holds one metric");
	for (uint32_t node = 0; node != PROF_NONE;
	     node = view_next(job->view, node, true, &depth)) {
		int64_t cost = own_cost(job, node);

		/* The root is no part of its children's paths. */
		if (!set_frame(&line, node ? depth - 1 : 0, view_function(job->view, node)->name)) {
			ret = fail_nomem(err);
			break;
		}
		if (cost)
			fprintf(out, "%s %" PRId64 "\n", line.text.items + 1, cost);
	}
	array_free(&line.text);
	array_free(&line.ends);
	return ret;
}

const struct export_format folded_format = {
	.name = "folded",
	.sums_only = true,
	.first_only = true,
	.names_only = true,
	.write = write_folded,
};
