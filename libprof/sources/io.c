// SPDX-License-Identifier: MIT
/* -e io: the bytes that a program moves through libc. */
#include "sources/agent.h"

extern const struct source_ops io_source;

static const struct agent_metric_desc metrics[] = {
	{ AGENT_IO_BYTES_READ, "io.bytes_read", "bytes", "Bytes that calls of libc read" },
	{ AGENT_IO_BYTES_WRITTEN, "io.bytes_written", "bytes", "Bytes that calls of libc wrote" },
	{ AGENT_IO_READS, "io.reads", "calls", "Calls that read, or tried to" },
	{ AGENT_IO_WRITES, "io.writes", "calls", "Calls that wrote, or tried to" },
	{ AGENT_IO_TIME, "io.time", "ns", "Time in calls that read, write, flush or close" },
	{ 0 },
};

static bool io_match(const char *name)
{
	return !strcasecmp(name, "io");
}

static int io_list(event_visitor visit, void *data)
{
	return visit(data, "io", "Bytes, calls and time of reads and writes; io@1 is exact");
}

static int io_open(struct source_context *context, const struct event_list *events,
		   struct source **out, struct prof_error *err)
{
	return agent_open_calls(context, &io_source, AGENT_IO, events, metrics, out, err);
}

const struct source_ops io_source = {
	.name = "io",
	.match = io_match,
	.list = io_list,
	.open = io_open,
	.flush = agent_source_flush,
	AGENT_SOURCE_OPS,
};
