// SPDX-License-Identifier: MIT
/* The life of the link to the agent. */
#include "sources/agent.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/error.h"

/* Only the pages that a backlog reaches are ever used. */
#define DEFAULT_RING_BYTES (64 << 20)
#define EXIT_CHECK_NS (250 * NS_PER_MS)

static bool peek(struct stream *stream, uint64_t *time)
{
	return agent_ring_peek(&container_of(stream, struct agent_link, stream)->ring, time);
}

static int deliver(struct stream *stream, UNUSED struct sink *sink)
{
	return agent_deliver(container_of(stream, struct agent_link, stream));
}

static void free_link(struct agent_link *link)
{
	link->context->agent = NULL;
	agent_ring_destroy(&link->ring);
	array_for_each(slot, &link->slots)
		free(slot->name);
	array_free(&link->slots);
	array_free(&link->threads);
	map_free(&link->thread_by_tid);
	free(link->library);
	free(link);
}

static int announce(struct agent_link *link)
{
	struct source_context *context = link->context;
	char address[64];

	snprintf(address, sizeof(address), "%d:%" PRIx64, link->ring.segment, link->ring.cookie);
	if (source_setenv(context, AGENT_ENV_RING, address) ||
	    source_setenv(context, AGENT_ENV_PATH, link->library))
		return -ENOMEM;
	return source_add_stream(context, &link->stream);
}

static int create_link(struct source_context *context, struct prof_error *err)
{
	uint64_t bytes = context->opts.ring_bytes ?: DEFAULT_RING_BYTES;
	struct agent_link *link = calloc(1, sizeof(*link));
	struct stat namespace;
	int ret;

	if (!link)
		return fail_nomem(err);
	context->agent = link;
	link->context = context;
	link->stream = (struct stream){ .peek = peek, .deliver = deliver, .fd = -1 };
	ret = agent_find_library(&link->library, err);
	if (!ret) {
		ret = agent_ring_create(&link->ring, round_up_to_power_of_two(bytes));
		if (ret)
			ret = fail_errno(err, ret, "no System V shared memory for the agent");
	}
	if (!ret && announce(link))
		ret = fail_nomem(err);
	if (ret) {
		free_link(link);
		return ret;
	}
	link->config = link->ring.shared->config;
	link->config.pid_namespace = stat("/proc/self/ns/pid", &namespace) ? 0 : namespace.st_ino;
	link->config.totals_only = !!(context->opts.flags & PROF_RECORD_COUNT_ONLY);
	link->config.paused = !!(context->opts.flags & PROF_RECORD_PAUSED);
	link->config.stack_bytes = context->opts.stack_bytes;
	return 0;
}

int agent_source_open(struct source_context *context, const struct source_ops *ops,
		      enum agent_source kind, const char *what, size_t size, struct source **out,
		      struct prof_error *err)
{
	struct agent_source_head *head;
	struct agent_link *link;
	int ret = what ? agent_check_program(context, what, err) : 0;

	if (ret)
		return ret;
	head = calloc(1, size);
	if (!head)
		return fail_nomem(err);
	ret = context->agent ? 0 : create_link(context, err);
	if (ret) {
		free(head);
		return ret;
	}
	link = context->agent;
	*head = (struct agent_source_head){ .source.ops = ops,
					    .link = link,
					    .leads = !link->users };
	link->users++;
	link->config.sources |= 1U << kind;
	if (what && !link->preloaded && agent_preload(context, link->library)) {
		agent_source_close(&head->source);
		return fail_nomem(err);
	}
	link->preloaded |= what != NULL;
	*out = &head->source;
	return 0;
}

static int add_call_metrics(struct agent_link *link, const char *kind, enum agent_source source,
			    const struct agent_metric_desc *metrics)
{
	bool sampled = link->config.period[source] != 1 && !link->config.totals_only;
	struct sink *sink = link->context->sink;
	int ret = 0;

	for (; !ret && metrics->name; metrics++) {
		struct prof_metric_desc desc = {
			.name = metrics->name,
			.unit = metrics->unit,
			.description = metrics->description,
			.flags = strcmp(metrics->unit, "ns") ? 0 : PROF_METRIC_TIME,
		};

		ret = sink->add_metric(sink, kind, &desc, sampled);
		ret = ret < 0 ? ret : agent_bind_metric(link, source, metrics->id, ret);
	}
	return ret;
}

int agent_open_calls(struct source_context *context, const struct source_ops *ops,
		     enum agent_source kind, const struct event_list *events,
		     const struct agent_metric_desc *metrics, struct source **out,
		     struct prof_error *err)
{
	const struct event *asked = events->events.items;
	char what[32];
	int ret;

	array_for_each(event, &events->events) {
		if (event->frequency || event->period > UINT32_MAX)
			return fail(err, -EINVAL,
				    "'%s' takes a number of calls up to %u, as in %s@100",
				    ops->name, UINT32_MAX, ops->name);
		if (event->period != asked->period)
			return fail(err, -EINVAL, "'%s' is asked for at two rates", ops->name);
	}
	snprintf(what, sizeof(what), "-e %s", ops->name);
	ret = agent_source_open(context, ops, kind, what, sizeof(struct agent_source_head), out,
				err);
	if (ret)
		return ret;
	context->agent->config.period[kind] = asked->period;
	ret = add_call_metrics(context->agent, ops->name, kind, metrics);
	if (!ret)
		return 0;
	agent_source_close(*out);
	return fail_errno(err, ret, "cannot add the metrics of '%s'", ops->name);
}

static bool leads(struct source *source)
{
	return container_of(source, struct agent_source_head, source)->leads;
}

int agent_source_start(struct source *source, UNUSED pid_t pid, UNUSED struct prof_error *err)
{
	struct agent_link *link = agent_link_of(source);

	if (!leads(source))
		return 0;
	link->config.send_tasks = !link->context->has_sideband && !link->config.totals_only;
	link->ring.shared->config = link->config;
	if (link->config.send_tasks)
		source->next_tick = now_ns() + EXIT_CHECK_NS;
	return 0;
}

int agent_source_tick(struct source *source, uint64_t now)
{
	source->next_tick = now + EXIT_CHECK_NS;
	return agent_report_exits(agent_link_of(source), now);
}

int agent_source_stop(struct source *source)
{
	struct agent_link *link = agent_link_of(source);

	link->stopped = true;
	if (agent_link_tally(link, AGENT_ATTACHED))
		agent_ring_distrust_cursor(&link->ring);
	return 0;
}

static int report_loss(struct sink *sink, enum loss loss, uint64_t count, uint64_t *reported)
{
	uint64_t more = count - *reported;

	if (count <= *reported)
		return 0;
	*reported = count;
	return sink->loss(sink, loss, more);
}

static int note_troubles(struct agent_link *link)
{
	struct sink *sink = link->context->sink;
	int ret = 0;

	if (link->preloaded && link->stopped && !agent_link_tally(link, AGENT_ATTACHED))
		ret = sink->note(
			sink,
			"the agent never ran, so it measured nothing: the program may be static or setuid, or in another IPC namespace");
	if (!ret && agent_link_tally(link, AGENT_FOREIGN))
		ret = sink->note(
			sink,
			"the agent's samples from another PID namespace are lost: run profctl inside it");
	if (!ret && agent_link_tally(link, AGENT_NO_NAME))
		ret = sink->note(
			sink,
			"some metrics or regions are left out: there are over %d names, or one has two types",
			AGENT_MAX_NAMES);
	return ret;
}

int agent_source_flush(struct source *source)
{
	struct agent_link *link = agent_link_of(source);
	struct sink *sink = link->context->sink;
	int ret;

	if (!leads(source))
		return 0;
	if (link->stopped)
		agent_ring_count_unfinished(&link->ring);
	ret = report_loss(sink, LOSS_SAMPLES,
			  agent_link_tally(link, AGENT_LOST_SAMPLES) + link->ring.damaged,
			  &link->reported_samples);
	if (!ret)
		ret = report_loss(sink, LOSS_RECORDS, agent_link_tally(link, AGENT_LOST_NOTICES),
				  &link->reported_notices);
	if (!ret)
		ret = report_loss(sink, LOSS_THREADS, agent_link_tally(link, AGENT_NO_TIMER),
				  &link->reported_threads);
	if (!ret)
		ret = agent_flush_metrics(link);
	return ret ?: note_troubles(link);
}

void agent_source_close(struct source *source)
{
	struct agent_link *link = agent_link_of(source);

	if (!--link->users)
		free_link(link);
	free(source);
}
