// SPDX-License-Identifier: MIT
/* Which sources a recording needs, and which backend works here. */
#include <stdio.h>

#include "base/error.h"
#include "model/profile.h"
#include "record/recorder.h"
#include "record/tally.h"
#include "sources/sideband.h"

#define MAX_SOURCES 16

int recorder_choose_backend(struct prof_recorder *recorder, const char *name,
			    struct prof_error *err)
{
	if (!name || !strcasecmp(name, "auto"))
		return 0;
	for (const struct source_ops *const *backend = backend_table; *backend; backend++)
		if (!strcasecmp(name, (*backend)->name))
			recorder->backend = *backend;
	if (recorder->backend)
		return 0;
	return fail(err, -EINVAL, "unknown backend '%s': there are auto, kmod, perf and timer",
		    name);
}

static size_t count_sources(void)
{
	size_t count = 0;

	while (source_table[count])
		count++;
	return count;
}

static struct event_list *list_for(struct prof_recorder *recorder, const struct event *event)
{
	for (size_t i = 0; source_table[i]; i++)
		if (source_table[i]->match && source_table[i]->match(event->name))
			return &recorder->matched[i];
	return &recorder->counters;
}

/*
 * Moves each event to the list of its source. The first metric is the default of every report, so
 * *@first says which source to open before all others: NULL for the backend.
 */
static int route_events(struct prof_recorder *recorder, struct event_list **first,
			struct prof_error *err)
{
	const char *names[MAX_SOURCES + 1] = { NULL };
	size_t count = count_sources();

	recorder->matched = calloc(count + 1, sizeof(*recorder->matched));
	if (!recorder->matched)
		return fail_nomem(err);
	array_for_each(event, &recorder->asked.events) {
		struct event_list *list = list_for(recorder, event);
		int ret = list == &recorder->counters ? 0 : event_check_count_period(event, err);

		if (ret)
			return ret;
		if (!array_append(&list->events, *event))
			return fail_nomem(err);
		if (event == recorder->asked.events.items && list != &recorder->counters)
			*first = list;
		*event = (struct event){ 0 };
	}
	recorder->counters.stands_alone =
		recorder->counters.events.count == recorder->asked.events.count;
	for (size_t i = 0, named = 0; i < MIN(count, MAX_SOURCES); i++)
		if (source_table[i]->match)
			names[named++] = source_table[i]->name;
	return event_list_resolve(&recorder->counters, names, err);
}

static int open_source(struct prof_recorder *recorder, const struct source_ops *ops,
		       const struct event_list *events, struct prof_error *err)
{
	struct source *source;
	int ret;

	if (!array_reserve(&recorder->sources, recorder->sources.count + 1))
		return fail_nomem(err);
	ret = ops->open(&recorder->context, events, &source, err);
	if (!ret)
		recorder->sources.items[recorder->sources.count++] = source;
	return ret;
}

static void close_opened(struct prof_recorder *recorder)
{
	while (recorder->sources.count) {
		struct source *source = recorder->sources.items[--recorder->sources.count];

		source->ops->close(source);
	}
	recorder->context.streams.count = 0;
}

static int try_backend(struct prof_recorder *recorder, const struct source_ops *backend,
		       struct prof_error *err)
{
	struct event_list *events = &recorder->counters;
	int ret = 0;

	events->counts_only = recorder->context.opts.flags & PROF_RECORD_COUNT_ONLY;
	recorder->context.has_sideband = backend->uses_perf_event;
	if (!backend->uses_perf_event) {
		close_opened(recorder);
	} else if (!recorder->sources.count) {
		ret = event_list_pack(events, recorder->context.opts.max_counters, err);
		if (!ret)
			ret = open_source(recorder, &sideband_source, events, err);
	}
	return ret ?: open_source(recorder, backend, events, err);
}

static int explain_fallback(struct prof_recorder *recorder, const struct prof_error *refusal)
{
	char *note;

	if (asprintf(&note, "%s (%s)", recorder->backend_note ?: recorder->backend->name,
		     refusal->message) < 0)
		return -ENOMEM;
	free(recorder->backend_note);
	recorder->backend_note = note;
	return 0;
}

static int open_backend(struct prof_recorder *recorder, struct prof_error *err)
{
	struct prof_error refusal = { 0 }, failure;

	if (recorder->backend)
		return try_backend(recorder, recorder->backend, err);

	for (const struct source_ops *const *backend = backend_table; *backend; backend++) {
		int ret = try_backend(recorder, *backend, &failure);
		bool module_absent = backend == backend_table && ret == -ENOENT;

		if (!ret) {
			recorder->backend = *backend;
			if (refusal.code && explain_fallback(recorder, &refusal))
				return fail_nomem(err);
			return 0;
		}
		/* What keeps perf_event from working says more than what the timer cannot do. */
		if (!module_absent && ((*backend)->uses_perf_event || !refusal.code))
			refusal = failure;
	}
	return fail(err, refusal.code, "%s", refusal.message);
}

static int add_counter_metrics(struct prof_recorder *recorder, struct prof_error *err)
{
	bool sampled = !(recorder->context.opts.flags & PROF_RECORD_COUNT_ONLY);
	uint32_t id = PROF_NONE;

	array_for_each(event, &recorder->counters.events) {
		struct prof_metric_desc desc = {
			.size = sizeof(desc),
			.name = event->name,
			.description = event->description,
			.unit = event->unit,
			.period = event->period,
			.flags = (sampled ? PROF_METRIC_SAMPLED : 0) |
				 (event->class == EVENT_COUNTER ? 0 : PROF_METRIC_TIME),
		};
		int ret = 0;

		if (!event->shares_metric)
			ret = prof_metrics_add(&recorder->profile->metrics, &desc, &id, err);
		if (ret)
			return ret;
		event->metric = (int)id;
	}
	return 0;
}

static int describe_counters(struct prof_recorder *recorder, struct prof_error *err)
{
	if (tally_describe(recorder->tally, recorder->profile, &recorder->counters,
			   &recorder->context.opts))
		return fail_nomem(err);
	array_for_each(note, &recorder->counters.notes)
		if (profile_note(recorder->profile, "%s", *note))
			return fail_nomem(err);
	return 0;
}

int recorder_open_sources(struct prof_recorder *recorder, struct prof_error *err)
{
	struct event_list *first = NULL;
	int ret = route_events(recorder, &first, err) ?: open_backend(recorder, err);

	if (!ret && first)
		ret = open_source(recorder, source_table[first - recorder->matched], first, err);
	ret = ret ?: add_counter_metrics(recorder, err) ?: describe_counters(recorder, err);
	for (size_t i = 0; !ret && source_table[i]; i++) {
		const struct event_list *events = &recorder->matched[i];
		bool wanted = events->events.count ||
			      (source_table[i]->always_open && !recorder->context.attaching);

		if (wanted && events != first)
			ret = open_source(recorder, source_table[i], events, err);
	}
	if (ret)
		return ret;
	recorder->profile->run.backend = profile_intern(recorder->profile, recorder->backend->name);
	return recorder->profile->run.backend ? 0 : fail_nomem(err);
}

void recorder_close_sources(struct prof_recorder *recorder)
{
	close_opened(recorder);
	array_free(&recorder->sources);
	array_free(&recorder->context.streams);
	array_for_each(setting, &recorder->context.environment)
		free(*setting);
	array_free(&recorder->context.environment);
	for (size_t i = 0; recorder->matched && source_table[i]; i++)
		event_list_free(&recorder->matched[i]);
	free(recorder->matched);
	event_list_free(&recorder->counters);
	event_list_free(&recorder->asked);
	free(recorder->backend_note);
}
