// SPDX-License-Identifier: MIT
/*
 * Fits the events to this machine. What a PMU can count at once cannot be looked up: events have
 * constraints, and the watchdog or another user may hold counters. So each set is tried out.
 */
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "events/lookup.h"

#define UNPLACED (-2)
/* A set that has turned this many down is taken for full, which keeps the trials linear. */
#define MAX_REFUSALS 4
#define SLICE_US 1000
#define SLICE_US_PER_COUNTER 280

static int try_attr(const struct event *event, unsigned int pmu, struct prof_error *err)
{
	struct perf_event_attr attr;
	int fd;

	event_attr(event, pmu, 0, &attr);
	fd = event_open(event->name, &attr, 0, -1, -1, err);
	return fd < 0 ? fd : close(fd);
}

/* Such an event would read 0 without kernel mode. */
static bool happens_in_kernel(const struct event *event)
{
	const struct perf_event_attr *attr = &event->attrs[0];

	return attr->exclude_user || attr->type == PERF_TYPE_TRACEPOINT ||
	       (attr->type == PERF_TYPE_SOFTWARE &&
		(attr->config == PERF_COUNT_SW_CPU_MIGRATIONS ||
		 attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES));
}

static int try_without_kernel(struct event_list *list, struct event *event, struct prof_error *err)
{
	const char *limit = "events in the kernel are not counted";
	int ret;

	for (unsigned int i = 0; i < event->attr_count; i++)
		event->attrs[i].exclude_kernel = event->attrs[i].exclude_hv = 1;
	ret = try_attr(event, 0, err);
	if (ret || (event->class == EVENT_CLOCK && list->counts_only))
		return ret;
	if (event->class == EVENT_CLOCK)
		limit = "time in the kernel is counted, but cannot be sampled";
	ret = event_list_note(list, "%s; kernel.perf_event_paranoid=1 would allow it", limit);
	return ret ? fail_nomem(err) : 0;
}

/* Drops the attributes of those kinds of core that lack the event, unless all do. */
static int try_event(struct event_list *list, struct event *event, struct prof_error *err)
{
	int ret = try_attr(event, 0, err);
	unsigned int kept;

	if (ret == -EACCES && !event->attrs[0].exclude_kernel && !happens_in_kernel(event))
		ret = try_without_kernel(list, event, err);
	kept = !ret;
	for (unsigned int i = 1; i < event->attr_count; i++) {
		if (try_attr(event, i, NULL))
			continue;
		event->attrs[kept] = event->attrs[i];
		event->pmus[kept++] = event->pmus[i];
	}
	if (!kept)
		return ret;
	event->some_cores |= kept < event->attr_count;
	event->attr_count = kept;
	return 0;
}

/* If none works, the list stays whole for a backend that needs no perf_event. */
static int try_events(struct event_list *list, struct prof_error *err)
{
	struct prof_error first = { 0 }, cause;
	char missing[512] = "";
	bool any = false;

	array_for_each(event, &list->events) {
		int ret = try_event(list, event, &cause);

		if (ret && !event->optional)
			return fail(err, ret, "%s", cause.message);
		if (ret && !first.code)
			first = cause;
		event->set = ret ? UNPLACED : 0;
		any |= !ret;
	}
	if (first.code && !any)
		return fail(err, first.code, "%s", first.message);
	for (size_t i = 0; i < list->events.count; i++) {
		size_t used = strlen(missing);

		if (list->events.items[i].set != UNPLACED)
			continue;
		snprintf(missing + used, sizeof(missing) - used, "%s%s", used ? ", " : "",
			 list->events.items[i].name);
		event_list_remove(list, i--);
	}
	if (missing[0] && event_list_note(list, "not available here, and left out: %s", missing))
		return fail_nomem(err);
	return 0;
}

/* Samples a second, where that can be foreseen: a busy CPU does at least 1e9 cycles a second. */
static uint64_t expected_rate(const struct event *event)
{
	const struct perf_event_attr *attr = &event->attrs[0];
	uint32_t config = attr->config & PERF_HW_EVENT_MASK;

	if (!event->period)
		return event->frequency;
	if (event->class == EVENT_CLOCK ||
	    (attr->type == PERF_TYPE_HARDWARE && !attr->exclude_user &&
	     (config == PERF_COUNT_HW_CPU_CYCLES || config == PERF_COUNT_HW_INSTRUCTIONS)))
		return NS_PER_S / event->period;
	return 0;
}

/*
 * Past its limit the kernel stops an event until the next tick, which flattens the profile. It
 * also lowers the limit when samples are slow, so an excessive rate goes well below it.
 */
static int limit_rates(struct event_list *list)
{
	long limit;

	if (file_read_long("/proc/sys/kernel/perf_event_max_sample_rate", &limit) || limit < 10)
		return 0;
	array_for_each(event, &list->events) {
		uint64_t rate = expected_rate(event);
		uint64_t lowered = limit >= 10000 ? limit / 10 : limit / 2;

		if (rate < (uint64_t)limit)
			continue;
		if (event->period)
			event->period = NS_PER_S / lowered;
		else
			event->frequency = lowered;
		if (event_list_note(
			    list,
			    "warning: the kernel would throttle %s at %llu samples a second, as kernel.perf_event_max_sample_rate is %ld; taking @%s%llu instead",
			    event->name, (unsigned long long)rate, limit, event->period ? "" : "f",
			    (unsigned long long)(event->period ?: event->frequency)))
			return -ENOMEM;
	}
	return 0;
}

struct trial {
	int fds[EVENT_GROUP_MAX];
	unsigned int count;
};

static bool trial_add(struct trial *trial, const struct event *event, unsigned int pmu)
{
	struct perf_event_attr attr;
	int fd;

	if (trial->count == EVENT_GROUP_MAX)
		return false;
	event_attr(event, pmu, 0, &attr);
	attr.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
	/* Arm's driver leaves a disabled leader out of its check, unless it waits for an exec. */
	attr.disabled = attr.enable_on_exec = !trial->count;
	fd = event_open(event->name, &attr, 0, -1, trial->count ? trial->fds[0] : -1, NULL);
	if (fd >= 0)
		trial->fds[trial->count++] = fd;
	return fd >= 0;
}

static bool trial_runs(const struct trial *trial)
{
	struct {
		uint64_t count, running;
	} reading = { 0 };

	ioctl(trial->fds[0], PERF_EVENT_IOC_ENABLE, 0);
	if (read(trial->fds[0], &reading, sizeof(reading)) != sizeof(reading))
		return false;
	return reading.running > 0;
}

/* Whether the events of @set and the always-on ones get counters of @pmu all at once. */
static bool fits_pmu(const struct event_list *list, int set, uint32_t pmu)
{
	struct trial trial = { .count = 0 };
	bool fits = true;

	array_for_each(event, &list->events)
		for (unsigned int i = 0; fits && i < event->attr_count; i++)
			if (event->pmus[i] == pmu &&
			    (event->set == set || event->set == EVENT_SET_ALWAYS))
				fits = trial_add(&trial, event, i);
	if (fits && trial.count > 1 && !trial_runs(&trial)) {
		while (trial.count > 1)
			close(trial.fds[--trial.count]);
		/* If not even one runs, this is another kind of core and the trial says nothing. */
		ioctl(trial.fds[0], PERF_EVENT_IOC_DISABLE, 0);
		fits = !trial_runs(&trial);
	}
	while (trial.count)
		close(trial.fds[--trial.count]);
	return fits;
}

/* The two halves of real time, and blocked time, must see every moment. */
static bool must_run_throughout(const struct event_list *list, const struct event *event)
{
	return event_is_switch(event) ||
	       (event + 1 < list->events.items + list->events.count && event[1].shares_metric);
}

static bool moves_with(const struct event *event, const struct event *first)
{
	return event == first || (first->group && event->group == first->group);
}

/* Puts @first and those in its braces in @set, if they fit there. */
static bool try_place(struct event_list *list, struct event *first, int set,
		      unsigned int max_counters)
{
	unsigned int used = 0;
	bool fits;

	array_for_each(event, &list->events) {
		if (must_run_throughout(list, event))
			continue;
		if (moves_with(event, first))
			event->set = set;
		used += event->set == set || event->set == EVENT_SET_ALWAYS;
	}
	fits = !max_counters || used <= max_counters;
	array_for_each(event, &list->events)
		if (moves_with(event, first) && event_needs_counter(event))
			for (unsigned int i = 0; fits && i < event->attr_count; i++)
				fits = fits_pmu(list, set, event->pmus[i]);
	array_for_each(event, &list->events)
		if (!fits && moves_with(event, first) && !must_run_throughout(list, event))
			event->set = UNPLACED;
	return fits;
}

/* Software events cost no counter, so only a cap or the company they keep makes them rotate. */
static bool stays_on(const struct event_list *list, const struct event *first,
		     unsigned int max_counters)
{
	bool is_free = !max_counters;

	array_for_each(event, &list->events) {
		if (moves_with(event, first) && event->always_on)
			return true;
		if (moves_with(event, first) && event_needs_counter(event))
			is_free = false;
	}
	return is_free;
}

static int place_always_on(struct event_list *list, unsigned int max_counters,
			   struct prof_error *err)
{
	array_for_each(event, &list->events)
		event->set = must_run_throughout(list, event) ? EVENT_SET_ALWAYS : UNPLACED;
	array_for_each(event, &list->events)
		if (event->set == UNPLACED && stays_on(list, event, max_counters) &&
		    !try_place(list, event, EVENT_SET_ALWAYS, max_counters))
			return fail(err, -ENOSPC, "no counter is left to keep %s always on",
				    event->name);
	return 0;
}

/* The first set with room, or else a new one. */
static bool place_rotating(struct event_list *list, struct event *event, unsigned int max_counters,
			   uint8_t *refusals)
{
	for (unsigned int set = 0; set < list->set_count; set++) {
		if (refusals[set] == MAX_REFUSALS)
			continue;
		if (try_place(list, event, (int)set, max_counters))
			return true;
		refusals[set]++;
	}
	if (!try_place(list, event, (int)list->set_count, max_counters))
		return false;
	list->set_count++;
	return true;
}

static int place_events(struct event_list *list, unsigned int max_counters, struct prof_error *err)
{
	uint8_t refusals[2 * EVENT_LIST_MAX] = { 0 };
	int ret = place_always_on(list, max_counters, err);

	if (ret)
		return ret;
	list->set_count = 0;
	array_for_each(event, &list->events) {
		if (event->set != UNPLACED || place_rotating(list, event, max_counters, refusals))
			continue;
		if (!event->group)
			return fail(err, -ENOSPC, "the always-on events leave no counter for %s",
				    event->name);
		if (!event->optional)
			return fail(err, -ENOSPC,
				    "the events in braces with %s need more counters than are free",
				    event->name);
		/* A ready set's pairs are only a preference. */
		event->group = 0;
		if (!place_rotating(list, event, max_counters, refusals))
			return fail(err, -ENOSPC, "no counter is left for %s", event->name);
	}
	if (list->set_count > 1)
		return 0;
	list->set_count = 1;
	array_for_each(event, &list->events)
		event->set = 0;
	return 0;
}

static bool fits_every_set(const struct event_list *list, const struct event *event)
{
	for (unsigned int set = 0; set < list->set_count; set++)
		for (unsigned int i = 0; i < event->attr_count; i++)
			if (!fits_pmu(list, (int)set, event->pmus[i]))
				return false;
	return true;
}

/*
 * Most PMUs have a counter that can count only instructions, or only cycles. Keeps the last event
 * of @list on it, as one or the other, if that displaces nothing.
 */
static bool place_covariate(struct event_list *list)
{
	static const uint64_t choices[] = { PERF_COUNT_HW_INSTRUCTIONS, PERF_COUNT_HW_CPU_CYCLES };
	struct event *covariate = &list->events.items[list->events.count - 1];

	array_for_each(event, &list->events)
		if (event->always_on && event->class == EVENT_COUNTER && event != covariate)
			return false;
	covariate->set = EVENT_SET_ALWAYS;
	covariate->always_on = true;
	for (size_t choice = 0; choice < ARRAY_SIZE(choices); choice++) {
		for (unsigned int i = 0; i < covariate->attr_count; i++) {
			struct perf_event_attr *attr = &covariate->attrs[i];

			attr->config =
				(attr->config & ~(uint64_t)PERF_HW_EVENT_MASK) | choices[choice];
			attr->exclude_kernel = attr->exclude_hv = 1;
		}
		if (fits_every_set(list, covariate))
			return true;
	}
	return false;
}

/* Takes it out of @list, as it must have no say in the packing. */
static void set_covariate_aside(struct event_list *list, struct event_list *aside)
{
	for (size_t i = list->events.count; i--;) {
		struct event *event = &list->events.items[i];

		if (strcmp(event->name, EVENT_COVARIATE) != 0)
			continue;
		if (!aside->events.count && array_append(&aside->events, *event))
			*event = (struct event){ 0 };
		event_list_remove(list, i);
	}
}

int event_list_pack(struct event_list *list, unsigned int max_counters, struct prof_error *err)
{
	struct event_list aside = { 0 };
	int ret;

	set_covariate_aside(list, &aside);
	ret = try_events(list, err);
	if (!ret && !list->counts_only && limit_rates(list))
		ret = fail_nomem(err);
	if (!ret)
		ret = place_events(list, max_counters, err);
	if (!ret && aside.events.count && list->set_count > 1 && !max_counters &&
	    array_append(&list->events, aside.events.items[0])) {
		aside.events.count = 0;
		if (!place_covariate(list))
			event_list_remove(list, list->events.count - 1);
	}
	event_list_free(&aside);
	return ret;
}

/* A switch costs about 14,000 instructions, and 4,000 for each counter. That is held to 1.4%. */
uint64_t event_list_slice_ns(const struct event_list *list, uint32_t wanted_us)
{
	unsigned int most = 0;

	if (wanted_us)
		return wanted_us * NS_PER_US;
	for (int set = 0; set < (int)list->set_count; set++) {
		unsigned int counters = 0;

		array_for_each(event, &list->events)
			counters += event->set == set || event->always_on;
		most = MAX(most, counters);
	}
	return (SLICE_US + most * SLICE_US_PER_COUNTER) * NS_PER_US;
}
