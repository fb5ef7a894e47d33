// SPDX-License-Identifier: MIT
/* From the names in a list to attributes: modifiers, look-up, kinds of core, default rates. */
#include <ctype.h>
#include <stdio.h>
#include <strings.h>

#include "base/error.h"
#include "events/lookup.h"

/* Not quite 1 kHz, so as not to fall in step with the tick or with the program's own timers. */
#define DEFAULT_FREQUENCY 997

struct modifiers {
	bool user, kernel;
	unsigned int precise;
	char text[8]; /* in a standard form, such as ":uk" */
};

/* Cuts perf's modifiers from the end of @name. Others, such as libpfm4's ":c=1", stay. */
static struct modifiers take_modifiers(char *name)
{
	struct modifiers found = { 0 };

	for (;;) {
		char *start = name + strlen(name);

		while (start > name && strchr("ukpUKP", start[-1]))
			start--;
		if (!*start || start == name || (start[-1] != ':' && start[-1] != '/'))
			break;
		for (const char *c = start; *c; c++) {
			found.user |= tolower(*c) == 'u';
			found.kernel |= tolower(*c) == 'k';
			found.precise += tolower(*c) == 'p' && found.precise < 3;
		}
		start[start[-1] == ':' ? -1 : 0] = '\0';
	}
	if (found.user || found.kernel || found.precise)
		snprintf(found.text, sizeof(found.text), ":%s%s%.*s", found.user ? "u" : "",
			 found.kernel ? "k" : "", (int)found.precise, "ppp");
	return found;
}

static int unknown_event(const struct event_list *list, const char *name,
			 const char *const *other_names, struct prof_error *err)
{
	size_t length = strcspn(name, ":");
	bool spaced = strchr(name, ' ');
	char *nearest;
	int ret;

	/* Another source would have taken its own name, had nothing followed it. */
	for (const char *const *other = other_names; !spaced && other && *other; other++)
		if (strlen(*other) == length && !strncasecmp(name, *other, length))
			return fail(err, -EINVAL, "%s takes no modifier", *other);
	nearest = catalog_nearest(list->pmu_directory, name, other_names);
	if (nearest)
		ret = fail(err, -ENOENT, "unknown event '%s'; did you mean '%s'?", name, nearest);
	else if (spaced)
		ret = fail(err, -ENOENT, "unknown event '%s'; is a comma missing?", name);
	else
		ret = fail(err, -ENOENT, "unknown event '%s'; `profctl list` shows them all", name);
	free(nearest);
	return ret;
}

static bool is_generic_hardware(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
}

/* Gives an event that names no PMU one attribute for each kind of core. */
static void spread_over_cores(struct event *event, const struct core_pmus *cores)
{
	struct perf_event_attr attr = event->attrs[0];

	event->attr_count = cores->count;
	for (unsigned int i = 0; i < cores->count; i++) {
		event->attrs[i] = attr;
		if (attr.type == PERF_TYPE_RAW)
			event->attrs[i].type = cores->items[i].type;
		else
			event->attrs[i].config |= (uint64_t)cores->items[i].type
						  << PERF_PMU_TYPE_SHIFT;
	}
}

static void assign_pmus(const struct event_list *list, struct event *event, bool names_pmu)
{
	uint32_t type = event->attrs[0].type;
	struct core_pmus cores;

	if (type == PERF_TYPE_SOFTWARE || type == PERF_TYPE_TRACEPOINT) {
		event->pmus[0] = PERF_TYPE_SOFTWARE;
		return;
	}
	sysfs_core_pmus(list->pmu_directory, &cores);
	if (cores.count > 1 && !names_pmu &&
	    (type == PERF_TYPE_RAW || is_generic_hardware(&event->attrs[0])))
		spread_over_cores(event, &cores);
	for (unsigned int i = 0; i < event->attr_count; i++) {
		const struct perf_event_attr *attr = &event->attrs[i];
		bool generic = is_generic_hardware(attr);

		if (cores.count <= 1 && (generic || attr->type == PERF_TYPE_RAW))
			event->pmus[i] = cores.count ? cores.items[0].type : PERF_TYPE_RAW;
		else
			event->pmus[i] = generic ? attr->config >> PERF_PMU_TYPE_SHIFT : attr->type;
	}
	for (unsigned int i = 0; i < cores.count; i++)
		if (event->pmus[0] == cores.items[i].type)
			event->some_cores = event->attr_count < cores.count;
}

static int look_up(const struct event_list *list, struct event *event, struct prof_error *err)
{
	int ret = generic_lookup(event->name, event);
	bool names_pmu = false;

	if (ret == -ENOENT && !strpbrk(event->name, "/ "))
		ret = libpfm_lookup(event->name, event, err);
	if (ret == -ENOENT) {
		ret = sysfs_lookup(list->pmu_directory, event->name, event, err);
		names_pmu = true;
	}
	if (ret)
		return ret == -ENOMEM ? fail_nomem(err) : ret;
	if (event->attrs[0].type == PERF_TYPE_SOFTWARE &&
	    (event->attrs[0].config == PERF_COUNT_SW_CPU_CLOCK ||
	     event->attrs[0].config == PERF_COUNT_SW_TASK_CLOCK))
		event->class = EVENT_CLOCK;
	assign_pmus(list, event, names_pmu);
	return 0;
}

static int apply_modifiers(struct event *event, const struct modifiers *modifiers)
{
	char *name;

	for (unsigned int i = 0; i < event->attr_count; i++) {
		event->attrs[i].precise_ip = modifiers->precise;
		if (modifiers->user != modifiers->kernel) {
			event->attrs[i].exclude_user = modifiers->kernel;
			event->attrs[i].exclude_kernel = modifiers->user;
			event->attrs[i].exclude_hv = 1;
		}
	}
	if (asprintf(&name, "%s%s", event->name, modifiers->text) < 0)
		return -ENOMEM;
	free(event->name);
	event->name = name;
	return 0;
}

static void settle_rate(struct event *event)
{
	if (!event->period && !event->frequency)
		event->frequency = DEFAULT_FREQUENCY;
	event->unit = event->class == EVENT_COUNTER ? "events" : "ns";
	if (event->class != EVENT_COUNTER && event->frequency) {
		event->period = MAX(NS_PER_S / event->frequency, 1);
		event->frequency = 0;
	}
}

/* Real time is a clock for the time on a CPU, and then the switches for the rest. */
static int split_real_time(struct event_list *list)
{
	struct event *switches = array_push(&list->events), *clock;

	if (!switches)
		return -ENOMEM;
	clock = switches - 1;
	*switches = *clock;
	switches->shares_metric = true;
	switches->name = strdup(clock->name);
	switches->description = strdup(clock->description);
	switches->period = 1;
	clock->class = EVENT_CLOCK;
	clock->attrs[0].config = PERF_COUNT_SW_TASK_CLOCK;
	return switches->name && switches->description ? 0 : -ENOMEM;
}

/* Resolves the last event of @list, whose name has lost its @modifiers. */
static int resolve_last(struct event_list *list, const struct modifiers *modifiers,
			const char *const *other_names, struct prof_error *err)
{
	struct event *event = &list->events.items[list->events.count - 1];
	int ret = look_up(list, event, err);

	if (ret)
		return ret == -ENOENT ? unknown_event(list, event->name, other_names, err) : ret;
	if (event_is_switch(event) && modifiers->text[0])
		return fail(err, -EINVAL, "%s takes no '%s'", event->name, modifiers->text);
	ret = event->class == EVENT_COUNTER ? event_check_count_period(event, err) : 0;
	if (ret)
		return ret;
	if (apply_modifiers(event, modifiers))
		return fail_nomem(err);
	settle_rate(event);
	event->optional |= !strcmp(event->name, EVENT_COVARIATE);
	if (event->class == EVENT_BLOCKED)
		event->period = 1;
	if (event->class == EVENT_OFF_CPU && split_real_time(list))
		return fail_nomem(err);
	return 0;
}

/* Puts the members of ready sets in place of their names. */
static int expand_ready_sets(struct event_list *list, const struct event_list *requests)
{
	array_for_each(request, &requests->events) {
		char *name = strdup(request->name);
		struct modifiers modifiers;
		int ret;

		if (!name)
			return -ENOMEM;
		modifiers = take_modifiers(name);
		ret = ready_set_expand(name, modifiers.text, request, list);
		free(name);
		if (ret == -ENOENT)
			ret = event_list_add(list, request->name, request) ? 0 : -ENOMEM;
		if (ret)
			return ret;
	}
	return 0;
}

/* Takes the events out of @list, and leaves it the rest. */
static struct event_list take_events(struct event_list *list)
{
	struct event_list taken = { .events = list->events };

	memset(&list->events, 0, sizeof(list->events));
	return taken;
}

int event_list_resolve(struct event_list *list, const char *const *other_names,
		       struct prof_error *err)
{
	struct event_list requests = take_events(list);
	int ret = expand_ready_sets(list, &requests) ? fail_nomem(err) : 0;

	event_list_free(&requests);
	requests = take_events(list);
	for (size_t i = 0; !ret && i < requests.events.count; i++) {
		struct event *request = &requests.events.items[i];
		struct modifiers modifiers = take_modifiers(request->name);

		if (event_list_add(list, request->name, request))
			ret = resolve_last(list, &modifiers, other_names, err);
		else
			ret = fail_nomem(err);
	}
	event_list_free(&requests);
	list->set_count = 1;
	return ret;
}
