// SPDX-License-Identifier: MIT
/* -e ga: the traffic of Global Arrays. The agent adds a metric for each array. */
#include "sources/agent.h"

extern const struct source_ops ga_source;

static const struct agent_metric_desc metrics[] = {
	{ AGENT_GA_ONE_SIDED, "ga.one_sided", "calls", "Gets, puts, accumulates and the like" },
	{ AGENT_GA_COLLECTIVE, "ga.collective", "calls", "Broadcasts, reductions and syncs" },
	{ AGENT_GA_LATENCY, "ga.latency", "ns", "Time in those calls, and in waits" },
	{ AGENT_GA_EXCESS_LATENCY, "ga.excess_latency", "ns",
	  "Latency above the least seen for that operation and size" },
	{ AGENT_GA_BYTES, "ga.bytes", "bytes", "Bytes that those calls moved" },
	{ 0 },
};

static bool ga_match(const char *name)
{
	return !strcasecmp(name, "ga");
}

static int ga_list(event_visitor visit, void *data)
{
	return visit(data, "ga", "Calls, latency and bytes of Global Arrays; ga@1 is exact");
}

static int ga_open(struct source_context *context, const struct event_list *events,
		   struct source **out, struct prof_error *err)
{
	return agent_open_calls(context, &ga_source, AGENT_GA, events, metrics, out, err);
}

static int ga_flush(struct source *source)
{
	struct agent_link *link = agent_link_of(source);
	struct sink *sink = link->context->sink;
	int ret = agent_source_flush(source);

	if (ret || !link->stopped || agent_link_tally(link, AGENT_GA_CALLS_SEEN))
		return ret;
	return sink->note(
		sink,
		"-e ga saw no call of Global Arrays: a static GA must be linked with `pkg-config --libs pmuprof-ga`, and a shared one needs a pmuprof that was built with GA's headers");
}

const struct source_ops ga_source = {
	.name = "ga",
	.match = ga_match,
	.list = ga_list,
	.open = ga_open,
	.flush = ga_flush,
	AGENT_SOURCE_OPS,
};
