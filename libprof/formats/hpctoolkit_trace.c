// SPDX-License-Identifier: MIT
/* trace.db: the timeline of each thread. */
#include <errno.h>

#include "formats/hpctoolkit.h"
#include "formats/timeline.h"

struct hpc_traces_record {
	struct hpc_array_record traces;
	uint64_t earliest, latest;
};

struct hpc_trace_record {
	uint64_t profile, start, end;
};

static int put_trace(struct hpc_file *file, struct hpc_traces_record *header, struct hpc_tree *tree,
		     uint32_t thread, struct timeline *timeline)
{
	if (timeline_build(timeline, tree->job, thread))
		return -ENOMEM;
	array_for_each(point, &timeline->points) {
		uint64_t time = tree->job->profile->run.start_ns + point->time_ns;
		int context =
			point->node == PROF_NONE ? 0 : hpc_tree_context(tree, thread, point->node);

		if (context < 0)
			return context;
		hpc_append(file, &time, sizeof(time), 1);
		hpc_append(file, &context, sizeof(context), 1);
		header->earliest = MIN(header->earliest, time);
		header->latest = MAX(header->latest, time);
	}
	return 0;
}

int hpc_write_traces(const struct hpc_values *values, struct hpc_tree *tree, FILE *out)
{
	struct hpc_traces_record header = {
		.traces = { 0, values->threads.count, sizeof(struct hpc_trace_record), 0 },
		.earliest = UINT64_MAX,
	};
	struct timeline timeline = { 0 };
	struct hpc_file file;
	int ret = 0;

	hpc_file_begin(&file, "trce", 1);
	hpc_section_begin(&file, sizeof(header));
	header.traces.items = hpc_reserve(&file, struct hpc_trace_record, header.traces.count);
	hpc_section_end(&file, 0, NULL, 0);
	for (uint32_t i = 0; !ret && i < header.traces.count; i++) {
		struct hpc_trace_record trace = { i + 1, hpc_append(&file, NULL, 0, 8), 0 };

		ret = put_trace(&file, &header, tree, values->threads.items[i], &timeline);
		trace.end = file.bytes.count;
		hpc_set(&file, header.traces.items, i, &trace);
	}
	header.earliest = MIN(header.earliest, header.latest);
	hpc_overwrite(&file, file.section, &header, sizeof(header));
	array_free(&timeline.points);
	return hpc_file_end(&file, "trace.db", out) ?: ret;
}
