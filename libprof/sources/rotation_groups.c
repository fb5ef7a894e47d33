// SPDX-License-Identifier: MIT
#include "sources/rotation_groups.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/error.h"
#include "sources/rotation_exits.h"

#define STRANGERS_TOLERATED_NS 50000

/* Counts nothing and takes no counter, but keeps times like any other event. */
static const struct event placeholder = {
	.name = (char *)"perf_event",
	.attrs = { { .type = PERF_TYPE_SOFTWARE,
		     .config = PERF_COUNT_SW_DUMMY,
		     .exclude_kernel = 1,
		     .exclude_hv = 1 } },
};

/* Where a group is being opened. */
struct site {
	pid_t tid;
	int cpu;
	bool first_cpu;
	int first_set;
	struct prof_error *err;
};

int groups_init(struct groups *groups, const struct rotation_config *config)
{
	*groups = (struct groups){ .config = *config };
	groups->progress = calloc(config->events->events.count + 1, sizeof(*groups->progress));
	return groups->progress ? 0 : -ENOMEM;
}

static void close_groups_from(struct groups *groups, size_t first)
{
	while (groups->list.count > first) {
		struct group *group = &groups->list.items[--groups->list.count];

		/* The leader goes last, or each of the others would become a group of its own. */
		while (group->members.count) {
			struct group_member *member = &group->members.items[--group->members.count];

			exit_log_free(member->exits);
			close(member->fd);
		}
		array_free(&group->members);
	}
}

void groups_release(struct groups *groups)
{
	close_groups_from(groups, 0);
	array_free(&groups->list);
	free(groups->progress);
}

static bool reads_losses(const struct groups *groups)
{
	return groups->config.stack_bytes && !groups->cannot_count_losses;
}

static bool counts_by_thread(const struct groups *groups)
{
	const uint64_t wanted = PROF_RECORD_COUNT_ONLY | PROF_RECORD_PER_THREAD;

	return (groups->config.context->opts.flags & wanted) == wanted;
}

static bool reports_exits(const struct groups *groups, const struct group *group,
			  const struct event *event)
{
	if (!counts_by_thread(groups))
		return false;
	return event == &placeholder ? group->set == GROUP_CLOCK : !event_is_switch(event);
}

static bool starts_at_once(const struct group *group, int first_set)
{
	return group->set == GROUP_CLOCK || group->set == EVENT_SET_ALWAYS ||
	       group->set == first_set;
}

static int open_member(struct groups *groups, struct group *group, int index, unsigned int pmu,
		       const struct site *site)
{
	const struct rotation_config *config = &groups->config;
	const struct event *event = index < 0 ? &placeholder : &config->events->events.items[index];
	int leader = group->members.count ? group->members.items[0].fd : -1;
	bool starts = starts_at_once(group, site->first_set);
	uint32_t stack_bytes = index < 0 ? 0 : config->stack_bytes;
	struct group_member *member;
	struct perf_event_attr attr;
	int fd;

	if (!array_reserve(&group->members, group->members.count + 1))
		return fail_nomem(site->err);
	event_attr(event, pmu, stack_bytes, &attr);
	attr.inherit = 1;
	attr.disabled = leader < 0;
	attr.enable_on_exec = leader < 0 && starts && !config->context->attaching;
	attr.read_format = (leader < 0 ? PERF_FORMAT_GROUP : 0) | PERF_FORMAT_TOTAL_TIME_ENABLED |
			   PERF_FORMAT_TOTAL_TIME_RUNNING |
			   (reads_losses(groups) ? PERF_FORMAT_LOST : 0);
	if (reports_exits(groups, group, event))
		exit_log_prepare(&attr);
	fd = event_open(event->name, &attr, site->tid, site->cpu, leader, site->err);
	if (fd < 0)
		return fd;
	member = &group->members.items[group->members.count++];
	*member = (struct group_member){ .fd = fd, .event = index, .attr = pmu };
	if (reports_exits(groups, group, event))
		return exit_log_open(config,
				     &(struct exit_source){ fd, site->tid, index < 0 ? NULL : event,
							    site->first_cpu && !pmu, leader < 0 },
				     &member->exits, site->err);
	return stack_bytes ? config->opened(config->data, event, fd, site->cpu, site->err) : 0;
}

/* The attribute of @event that belongs in the group of @first's attribute @pmu, or -1. */
static int attr_in_group(const struct event *event, const struct event *first, unsigned int pmu)
{
	if (event != first && (!event_needs_counter(first) || event->set != first->set))
		return -1;
	for (unsigned int i = 0; i < event->attr_count; i++)
		if (event->pmus[i] == first->pmus[pmu])
			return (int)i;
	return -1;
}

/*
 * A leader cannot be masked, so a placeholder leads. Some PMUs insist on a leader of their own, as
 * Intel's does for top-down events: braces around such events keep theirs.
 */
static bool leads_itself(const struct event *event, unsigned int pmu)
{
	uint32_t type = event->attrs[pmu].type;

	return !event_needs_counter(event) ||
	       (event->group && type != PERF_TYPE_HARDWARE && type != PERF_TYPE_HW_CACHE);
}

/* Opens the group of attribute @pmu of the event at @index, unless an earlier event began it. */
static int open_group(struct groups *groups, size_t index, unsigned int pmu,
		      const struct site *site)
{
	const struct event *events = groups->config.events->events.items, *first = &events[index];
	struct group *group;
	int ret = 0;

	for (size_t i = 0; i < index; i++)
		if (attr_in_group(&events[i], first, pmu) >= 0)
			return 0;
	group = array_push(&groups->list);
	if (!group)
		return fail_nomem(site->err);
	/* Should a lone set be split, its software events stay out of the turns. */
	if (event_needs_counter(first) || groups->config.events->set_count > 1)
		group->set = first->set;
	else
		group->set = EVENT_SET_ALWAYS;
	group->first_cpu = site->first_cpu;
	if (!leads_itself(first, pmu))
		ret = open_member(groups, group, -1, 0, site);
	for (size_t i = index; !ret && i < groups->config.events->events.count; i++) {
		int attr = attr_in_group(&events[i], first, pmu);

		if (attr >= 0)
			ret = open_member(groups, group, (int)i, attr, site);
	}
	return ret;
}

static int open_groups(struct groups *groups, const struct site *site)
{
	const struct event_list *list = groups->config.events;
	int ret = 0;

	for (size_t i = 0; i < list->events.count; i++)
		for (unsigned int pmu = 0; !ret && pmu < list->events.items[i].attr_count; pmu++)
			ret = open_group(groups, i, pmu, site);
	return ret;
}

static int open_clock(struct groups *groups, const struct site *site)
{
	struct group *group = array_push(&groups->list);
	int ret;

	if (!group)
		return fail_nomem(site->err);
	group->set = GROUP_CLOCK;
	ret = open_member(groups, group, -1, 0, site);
	if (ret != -EINVAL || !reads_losses(groups))
		return ret;
	groups->cannot_count_losses = true;
	return open_member(groups, group, -1, 0, site);
}

static int start_group(struct groups *groups, struct group *group, const struct site *site)
{
	array_for_each(member, &group->members)
		if (member->exits && exit_log_start(member->exits))
			return fail_nomem(site->err);
	if (groups->config.context->attaching && starts_at_once(group, site->first_set))
		ioctl(group->members.items[0].fd, PERF_EVENT_IOC_ENABLE, 0);
	return 0;
}

int groups_add_thread(struct groups *groups, pid_t tid, const int *cpus, size_t cpu_count,
		      int first_set, struct prof_error *err)
{
	struct site site = { .tid = tid, .cpu = -1, .first_set = first_set, .err = err };
	size_t first = groups->list.count;
	bool by_thread = counts_by_thread(groups);
	int ret = by_thread ? 0 : open_clock(groups, &site);

	/* An inherited event can have a ring only if it is bound to a CPU. */
	if (!groups->config.stack_bytes)
		cpu_count = by_thread ? sysconf(_SC_NPROCESSORS_CONF) : 1;
	for (size_t i = 0; !ret && i < cpu_count; i++) {
		if (groups->config.stack_bytes)
			site.cpu = cpus[i];
		else if (by_thread)
			site.cpu = (int)i;
		site.first_cpu = i == 0;
		if (by_thread)
			ret = open_clock(groups, &site);
		if (!ret)
			ret = open_groups(groups, &site);
	}
	if (ret)
		close_groups_from(groups, first);
	for (size_t i = first; !ret && i < groups->list.count; i++)
		ret = start_group(groups, &groups->list.items[i], &site);
	return ret;
}

void groups_switch(struct groups *groups, int set, bool on)
{
	array_for_each(group, &groups->list)
		if (group->set == set)
			ioctl(group->members.items[0].fd,
			      on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void groups_stop(struct groups *groups)
{
	array_for_each(group, &groups->list)
		ioctl(group->members.items[0].fd, PERF_EVENT_IOC_DISABLE, 0);
}

void groups_mask(struct groups *groups, size_t event, bool masked)
{
	array_for_each(group, &groups->list) {
		array_for_each(member, &group->members) {
			if (member->event != (int)event || member->masked == masked)
				continue;
			member->masked = masked;
			if (member != group->members.items)
				ioctl(member->fd,
				      masked ? PERF_EVENT_IOC_DISABLE : PERF_EVENT_IOC_ENABLE, 0);
		}
	}
}

/* A sum that races with the exit of a child can fall short of the one before it. */
static uint64_t advance(uint64_t *last, uint64_t now)
{
	uint64_t step = now > *last ? now - *last : 0;

	*last += step;
	return step;
}

void group_read(struct groups *groups, struct group *group)
{
	uint64_t words[3 + 2 * (EVENT_GROUP_MAX + 1)], enabled, running;
	size_t stride = reads_losses(groups) ? 2 : 1;
	size_t bytes = (3 + stride * group->members.count) * sizeof(words[0]);
	const uint64_t *values = &words[3];

	/* ECHILD, while a child's copy of the group is being taken apart, passes. */
	for (int tries = 0;
	     read(group->members.items[0].fd, words, sizeof(words)) != (ssize_t)bytes;)
		if (errno != ECHILD || ++tries == 100)
			return;
	enabled = advance(&group->enabled_ns, words[1]);
	running = advance(&group->running_ns, words[2]);
	for (size_t i = 0; i < group->members.count; i++, values += stride) {
		struct group_member *member = &group->members.items[i];
		uint64_t count = advance(&member->count, values[0]);
		struct progress *progress;

		if (stride == 2)
			groups->lost += advance(&member->lost, values[1]);
		if (member->event < 0 || member->masked)
			continue;
		progress = &groups->progress[member->event];
		progress->count += count;
		progress->running_ns += running;
		if (group->first_cpu && member->attr == 0)
			progress->enabled_ns += enabled;
	}
}

uint64_t groups_clock(struct groups *groups)
{
	uint64_t sum = 0;

	array_for_each(group, &groups->list) {
		if (group->set != GROUP_CLOCK)
			continue;
		group_read(groups, group);
		sum += group->running_ns;
	}
	return sum;
}

int groups_finish_threads(struct groups *groups)
{
	struct sink *sink = groups->config.context->sink;
	int64_t strangers_ns = 0;
	int ret = 0;

	array_for_each(group, &groups->list)
		if (group->members.items[0].exits)
			strangers_ns += exit_log_strangers_ns(group->members.items[0].exits,
							      group->running_ns);
	if (strangers_ns > STRANGERS_TOLERATED_NS)
		return sink->note(
			sink,
			"some threads are in the totals only: perf_event reports a thread when it exits, and on many kernels never; the module counts each");

	array_for_each(group, &groups->list) {
		array_for_each(member, &group->members) {
			struct progress total = { member->count, group->running_ns,
						  group->enabled_ns };

			if (!ret && member->exits)
				ret = exit_log_finish(member->exits, total);
		}
	}
	return ret;
}
