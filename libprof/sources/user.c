// SPDX-License-Identifier: MIT
/*
 * The regions, metrics and pauses of <prof/user.h>. Nothing is preloaded for them: a program that
 * has them loads the agent itself, so others run as they would without this source.
 */
#include "base/error.h"
#include "sources/agent.h"

extern const struct source_ops user_source;

static void close_idle(struct source *source)
{
	free(source);
}

static const struct source_ops idle_source = { .name = "user", .close = close_idle };

static int user_open(struct source_context *context, UNUSED const struct event_list *events,
		     struct source **out, struct prof_error *err)
{
	int ret = agent_source_open(context, &user_source, AGENT_USER, NULL,
				    sizeof(struct agent_source_head), out, err);

	/* Most programs have no use for the agent, but a paused one would never be measured. */
	if (!ret || context->opts.flags & PROF_RECORD_PAUSED)
		return ret;
	*out = calloc(1, sizeof(**out));
	if (!*out)
		return fail_nomem(err);
	(*out)->ops = &idle_source;
	return 0;
}

static int user_flush(struct source *source)
{
	struct agent_link *link = agent_link_of(source);
	struct sink *sink = link->context->sink;
	int ret = agent_source_flush(source);

	if (ret || !link->stopped || !link->config.paused || agent_link_tally(link, AGENT_STARTS))
		return ret;
	return sink->note(sink, "nothing was measured: the program never called prof_user_start()");
}

const struct source_ops user_source = {
	.name = "user",
	.always_open = true,
	.open = user_open,
	.flush = user_flush,
	AGENT_SOURCE_OPS,
};
