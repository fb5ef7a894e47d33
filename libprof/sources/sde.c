// SPDX-License-Identifier: MIT
/* -e sde:Library::name: PAPI's software-defined events. The agent adds a metric for each. */
#include "sources/sde.h"

#include <prof/sde.h>
#include <stdio.h>

#include "base/error.h"
#include "sources/agent.h"

#define PREFIX "sde:"

extern const struct source_ops sde_source;

struct sde {
	struct agent_source_head head;
	const struct event_list *events;
};

static bool sde_match(const char *name)
{
	return !strcasecmp(name, "sde") || !strncasecmp(name, PREFIX, strlen(PREFIX));
}

static int sde_list(event_visitor visit, void *data)
{
	return visit(data, PREFIX "LIBRARY::NAME",
		     "A library's own counter, with wildcards; list --sde FILE names them");
}

/* "sde" stands for all counters and "sde:Library" for those of one. PAPI writes "sde:::". */
static bool make_glob(const struct event *event, char glob[AGENT_NAME_SIZE])
{
	const char *name = event->name + strlen("sde");

	name += strspn(name, ":");
	return snprintf(glob, AGENT_NAME_SIZE, "%s%s", *name ? name : "*",
			strstr(name, "::") || strchr(name, '*') ? "" : "::*") <
	       (int)(AGENT_NAME_SIZE - strlen(PREFIX));
}

static int sde_open(struct source_context *context, const struct event_list *events,
		    struct source **out, struct prof_error *err)
{
	char glob[AGENT_NAME_SIZE];
	struct agent_link *link;
	int ret;

	if (events->events.count > AGENT_MAX_PATTERNS)
		return fail(err, -E2BIG, "more than %d sde events: use wildcards",
			    AGENT_MAX_PATTERNS);
	array_for_each(event, &events->events) {
		if (event->frequency)
			return fail(err, -EINVAL, "'%s' takes a threshold, not a frequency",
				    event->name);
		if (!make_glob(event, glob))
			return fail(err, -ENAMETOOLONG, "the name '%s' is too long", event->name);
	}
	ret = agent_source_open(context, &sde_source, AGENT_SDE, "-e sde", sizeof(struct sde), out,
				err);
	if (ret)
		return ret;
	container_of(*out, struct sde, head.source)->events = events;
	link = context->agent;
	array_for_each(event, &events->events) {
		struct agent_pattern *pattern =
			&link->ring.shared->patterns[link->config.nr_patterns++];

		make_glob(event, pattern->glob);
		pattern->threshold = event->period;
	}
	return 0;
}

static bool was_seen(const struct agent_link *link, const struct event *event)
{
	char glob[AGENT_NAME_SIZE];

	make_glob(event, glob);
	array_for_each(slot, &link->slots)
		if (slot->kind == SLOT_METRIC && slot->source == AGENT_SDE &&
		    !strncmp(slot->name, PREFIX, strlen(PREFIX)) &&
		    agent_pattern_matches(glob, slot->name + strlen(PREFIX)))
			return true;
	return false;
}

static int sde_flush(struct source *source)
{
	const struct sde *sde = container_of(source, struct sde, head.source);
	struct agent_link *link = sde->head.link;
	struct sink *sink = link->context->sink;
	int ret = agent_source_flush(source);

	if (ret || !link->stopped)
		return ret;
	if (!agent_link_tally(link, AGENT_SDE_LIBRARIES))
		return sink->note(
			sink,
			"-e sde saw no library call papi_sde_init(); a static libsde cannot be seen");
	array_for_each(event, &sde->events->events)
		if (!ret && !was_seen(link, event))
			ret = sink->note(
				sink,
				"no counter with a value matched '%s'; profctl list --sde FILE names a library's",
				event->name);
	return ret;
}

const struct source_ops sde_source = {
	.name = "sde",
	.match = sde_match,
	.list = sde_list,
	.open = sde_open,
	.flush = sde_flush,
	AGENT_SOURCE_OPS,
};

int sde_list_library(const char *path, event_visitor visit, void *data, struct prof_error *err)
{
	struct prof_sde *sde;
	int ret = prof_sde_open(&sde, err);
	int count;

	if (ret)
		return ret;
	ret = prof_sde_load(sde, path, err);
	count = ret ? 0 : prof_sde_count(sde);
	if (count < 0)
		ret = fail_nomem(err);
	else if (!ret && !count)
		ret = fail(
			err, -ENODATA,
			"'%s' lists no events, with papi_sde_hook_list_events() or as it loads; try: profctl stat -e sde -- PROGRAM",
			path);
	for (int i = 0; !ret && i < count; i++) {
		struct prof_sde_info info = { .size = sizeof(info) };
		char name[AGENT_NAME_SIZE];

		prof_sde_describe(sde, i, &info);
		snprintf(name, sizeof(name), PREFIX "%s", info.name);
		ret = visit(data, name, info.description);
	}
	prof_sde_close(sde);
	return ret;
}
