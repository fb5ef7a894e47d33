// SPDX-License-Identifier: MIT
/*
 * The counters go to each turn once a round, in an order that is shuffled anew for every round, so
 * that no rhythm of the program can fall in step with it. A turn is a set of events, or a part of
 * one that no longer fits since somebody else has pinned a counter.
 */
#include <errno.h>

#include "sources/rotation_groups.h"

/* Unless the user chose the length, a slice lasts at least this many times the cost of a switch. */
#define SLICE_PER_SWITCH 50
#define LONGEST_SLICE_NS (20 * NS_PER_MS)
/* How often a set that has the counters to itself is checked for starvation. */
#define WATCH_NS (10 * NS_PER_MS)
#define VISITS_TO_JUDGE 4
#define NO_TURN (-1)

struct turn {
	int set;
	bool is_part;
	unsigned int visits;
	uint64_t enabled_ns, running_ns; /* over those visits */
};

struct event_state {
	int turn;
	uint64_t reported_ns; /* how far along the clock its slices reach */
};

struct rotation {
	struct groups groups;
	const struct event_list *events;
	struct sink *sink;
	struct event_state *states;
	ARRAY(struct turn) turns;
	ARRAY(int) round; /* the turns yet to come in this round */
	int current;
	bool watching; /* there are counters that could starve */
	bool stopped;
	uint64_t random;
	uint64_t losses;
	uint64_t clock_ns;   /* CPU time at the last switch */
	uint64_t covered_ns; /* the part of that in which it was some set's turn */
	uint64_t shortest_slice_ns, slice_ns, slice_end;
	uint64_t cheapest_switch_ns; /* of this round; the others may have been interrupted */
};

static struct turn *current_turn(const struct rotation *rotation)
{
	return &rotation->turns.items[rotation->current];
}

static int draw_turn(struct rotation *rotation)
{
	int *drawn, turn;

	if (!rotation->round.count) {
		if (!array_extend(&rotation->round, rotation->turns.count))
			return -ENOMEM;
		for (size_t i = 0; i < rotation->round.count; i++)
			rotation->round.items[i] = (int)i;
	}
	drawn = &rotation->round.items[random_below(&rotation->random, rotation->round.count)];
	turn = *drawn;
	*drawn = rotation->round.items[--rotation->round.count];
	return turn;
}

int rotation_new(const struct rotation_config *config, struct rotation **out)
{
	const struct event_list *events = config->events;
	struct rotation *rotation = calloc(1, sizeof(*rotation));

	if (!rotation)
		return -ENOMEM;
	rotation->events = events;
	rotation->sink = config->context->sink;
	rotation->random = now_ns();
	rotation->shortest_slice_ns = event_list_slice_ns(events, config->context->opts.slice_us);
	rotation->slice_ns = rotation->shortest_slice_ns;
	rotation->states = calloc(events->events.count + 1, sizeof(*rotation->states));
	if (groups_init(&rotation->groups, config) || !rotation->states ||
	    !array_extend(&rotation->turns, MAX(events->set_count, 1)) ||
	    (rotation->current = draw_turn(rotation)) < 0) {
		rotation_free(rotation);
		return -ENOMEM;
	}
	for (size_t i = 0; i < rotation->turns.count; i++)
		rotation->turns.items[i].set = (int)i;
	for (size_t i = 0, counters = 0; i < events->events.count; i++) {
		const struct event *event = &events->events.items[i];
		bool rotates = events->set_count > 1 || event_needs_counter(event);

		rotation->states[i].turn = rotates ? event->set : NO_TURN;
		counters += event_needs_counter(event);
		rotation->watching = counters > 1;
	}
	*out = rotation;
	return 0;
}

void rotation_free(struct rotation *rotation)
{
	groups_release(&rotation->groups);
	array_free(&rotation->turns);
	array_free(&rotation->round);
	free(rotation->states);
	free(rotation);
}

int rotation_add_thread(struct rotation *rotation, pid_t tid, const int *cpus, size_t cpu_count,
			struct prof_error *err)
{
	return groups_add_thread(&rotation->groups, tid, cpus, cpu_count,
				 current_turn(rotation)->set, err);
}

bool rotation_counts_losses(const struct rotation *rotation)
{
	return !rotation->groups.cannot_count_losses;
}

bool rotation_ended_with_losses(const struct rotation *rotation)
{
	return rotation->stopped && rotation->losses;
}

/* Hands the sink what the event has done since its last slice, and the CPU time gone by. */
static int report(struct rotation *rotation, size_t index)
{
	const struct event *event = &rotation->events->events.items[index];
	struct progress *progress = &rotation->groups.progress[index];
	struct event_state *state = &rotation->states[index];
	struct slice_record slice = {
		.metric = event->metric,
		.flags = SLICE_SUM,
		.count = progress->count,
		.running_ns = event_measured_ns(event, progress->running_ns, progress->enabled_ns),
		.elapsed_ns = rotation->clock_ns - MIN(state->reported_ns, rotation->clock_ns),
	};
	bool stays_on = state->turn == NO_TURN || rotation->turns.count == 1;

	*progress = (struct progress){ 0 };
	if (event_is_switch(event))
		return 0;
	/* The clock and the counters are read moments apart, which must not pass for a gap. */
	if (slice.running_ns > slice.elapsed_ns ||
	    (stays_on && (!event_needs_counter(event) ||
			  slice.running_ns >= slice.elapsed_ns - slice.elapsed_ns / 50)))
		slice.elapsed_ns = slice.running_ns;
	state->reported_ns += slice.elapsed_ns;
	return rotation->sink->slice(rotation->sink, &slice);
}

/* Always-on events go first: the estimates of the others lean on them. */
static int report_slice(struct rotation *rotation, int turn, bool everything)
{
	const struct event *events = rotation->events->events.items;
	size_t count = rotation->events->events.count;
	uint64_t turn_ns = 0;
	int ret = 0;

	for (size_t i = 0; i < count; i++)
		if (rotation->states[i].turn == turn)
			turn_ns = MAX(turn_ns, rotation->groups.progress[i].enabled_ns);
	rotation->covered_ns += turn_ns;
	for (size_t i = 0; !ret && i < count; i++)
		if (rotation->states[i].turn == NO_TURN && (everything || events[i].always_on))
			ret = report(rotation, i);
	for (size_t i = 0; !ret && i < count; i++)
		if (rotation->states[i].turn != NO_TURN &&
		    (everything || rotation->states[i].turn == turn))
			ret = report(rotation, i);
	return ret;
}

static void read_slice(struct rotation *rotation, int turn)
{
	const struct event *events = rotation->events->events.items;

	array_for_each(group, &rotation->groups.list) {
		int last = group->members.items[group->members.count - 1].event;
		bool due;

		if (group->set == GROUP_CLOCK)
			continue;
		if (rotation->states[last].turn == NO_TURN)
			due = events[last].always_on;
		else
			due = group->set == rotation->turns.items[turn].set;
		if (due)
			group_read(&rotation->groups, group);
	}
}

/* Moves about half of the counters of turn @from to a new one. Braces stay together. */
static int split_turn(struct rotation *rotation, int from)
{
	const struct event *events = rotation->events->events.items;
	size_t count = rotation->events->events.count, counters = 0, kept = 0, cut = 0;
	unsigned int braces = 0;
	struct turn *part;

	for (size_t i = 0; i < count; i++)
		counters += rotation->states[i].turn == from && event_needs_counter(&events[i]);
	for (size_t i = 0; i < count && (!cut || kept <= counters / 2); i++) {
		if (rotation->states[i].turn != from || !event_needs_counter(&events[i]))
			continue;
		if (kept++ && (!braces || events[i].group != braces))
			cut = i;
		braces = events[i].group;
	}
	if (!cut)
		return 0;

	part = array_push(&rotation->turns);
	if (!part)
		return -ENOMEM;
	rotation->turns.items[from].is_part = true;
	*part = rotation->turns.items[from];
	for (size_t i = cut; i < count; i++)
		if (rotation->states[i].turn == from)
			rotation->states[i].turn = (int)rotation->turns.count - 1;
	return rotation->sink->note(
		rotation->sink,
		"another user took counters during the run, so the events were split into smaller sets");
}

/* Whether the turn that has just been read has lately been kept off the counters. */
static bool is_starved(struct rotation *rotation, int index)
{
	struct turn *turn = &rotation->turns.items[index];
	bool starved;

	for (size_t i = 0; i < rotation->events->events.count; i++) {
		const struct event *event = &rotation->events->events.items[i];

		if (rotation->states[i].turn == index && event_needs_counter(event) &&
		    !event->some_cores) {
			turn->enabled_ns += rotation->groups.progress[i].enabled_ns;
			turn->running_ns += rotation->groups.progress[i].running_ns;
		}
	}
	if (++turn->visits < VISITS_TO_JUDGE)
		return false;
	starved = turn->running_ns < turn->enabled_ns / 4 * 3;
	turn->visits = turn->enabled_ns = turn->running_ns = 0;
	return starved;
}

static void begin_turn(struct rotation *rotation)
{
	const struct turn *turn = current_turn(rotation);

	for (size_t i = 0; turn->is_part && i < rotation->events->events.count; i++)
		if (rotation->events->events.items[i].set == turn->set &&
		    rotation->states[i].turn != NO_TURN)
			groups_mask(&rotation->groups, i,
				    rotation->states[i].turn != rotation->current);
	groups_switch(&rotation->groups, turn->set, true);
}

static int end_slice(struct rotation *rotation)
{
	int ended = rotation->current, next = draw_turn(rotation), ret;
	bool is_part = current_turn(rotation)->is_part, starved;

	if (next < 0)
		return next;
	if (next != ended || is_part)
		groups_switch(&rotation->groups, current_turn(rotation)->set, false);
	rotation->current = next;
	/* Reading waits until the next set counts, unless new masks would spoil it. */
	if (next != ended && !is_part)
		begin_turn(rotation);
	read_slice(rotation, ended);
	if (is_part)
		begin_turn(rotation);

	starved = is_starved(rotation, ended);
	ret = report_slice(rotation, ended, false);
	return !ret && starved ? split_turn(rotation, ended) : ret;
}

/* A switch costs more with every thread and CPU. The length changes between rounds only. */
static void adapt_slice(struct rotation *rotation, uint64_t cost)
{
	cost = MIN(cost, rotation->cheapest_switch_ns ?: UINT64_MAX);
	rotation->cheapest_switch_ns = cost;
	if (rotation->groups.config.context->opts.slice_us || rotation->round.count)
		return;

	rotation->slice_ns =
		MIN(MAX(cost * SLICE_PER_SWITCH, rotation->shortest_slice_ns), LONGEST_SLICE_NS);
	rotation->cheapest_switch_ns = 0;
}

int rotation_tick(struct rotation *rotation, uint64_t now, uint64_t *next_tick)
{
	uint64_t clock;
	int ret = 0;

	*next_tick = 0;
	if (rotation->stopped || (rotation->turns.count == 1 && !rotation->watching))
		return 0;
	if (!rotation->slice_end)
		rotation->slice_end = now + rotation->slice_ns;
	if (now >= rotation->slice_end) {
		/* A program that has not run, or not yet been executed, has not used its slice. */
		clock = groups_clock(&rotation->groups);
		if (clock > rotation->clock_ns) {
			rotation->clock_ns = clock;
			ret = end_slice(rotation);
			adapt_slice(rotation, now_ns() - now);
		}
		rotation->slice_end =
			now_ns() + (rotation->turns.count > 1 ? rotation->slice_ns : WATCH_NS);
	}
	*next_tick = rotation->slice_end;
	return ret;
}

void rotation_stop(struct rotation *rotation)
{
	groups_stop(&rotation->groups);
	rotation->stopped = true;
}

/* When a switch is held up may depend on what the program does, so such gaps are not random. */
static int warn_of_slow_switches(const struct rotation *rotation)
{
	uint64_t missed_ns = rotation->clock_ns - MIN(rotation->covered_ns, rotation->clock_ns);

	if (rotation->turns.count == 1 || missed_ns <= rotation->clock_ns / 20)
		return 0;
	return rotation->sink->note(
		rotation->sink,
		"warning: %.0f%% of the CPU time passed while sets were being switched; the estimates may be off by more than their intervals",
		100 * (double)missed_ns / (double)rotation->clock_ns);
}

int rotation_flush(struct rotation *rotation)
{
	struct groups *groups = &rotation->groups;
	int ret;

	rotation->clock_ns = groups_clock(groups);
	array_for_each(group, &groups->list)
		if (group->set != GROUP_CLOCK)
			group_read(groups, group);
	ret = report_slice(rotation, rotation->current, true);
	if (!ret && groups->lost)
		ret = rotation->sink->loss(rotation->sink, LOSS_SAMPLES, groups->lost);
	rotation->losses += groups->lost;
	groups->lost = 0;
	if (ret || !rotation->stopped)
		return ret;
	return warn_of_slow_switches(rotation) ?: groups_finish_threads(groups);
}
