// SPDX-License-Identifier: MIT
/*
 * From counters to the recorder's metrics.
 *
 * The changes of a counter that adds up go to the metric's total as soon as we know of them, and
 * to a sample once they reach the threshold. Any other counter is a level: its total is its latest
 * value, and a context keeps the highest that was seen there.
 */
#include <stdio.h>
#include <stdlib.h>

#include "agent/sde.h"

static bool adds_up(const struct sde_counter *counter)
{
	/* A threshold asks for the changes, even of an instant variable. */
	return counter->info.pushed || !counter->info.instant ||
	       (counter->threshold && counter->info.class == SDE_VARIABLE);
}

static void publish_at_exit(void)
{
	static bool done;

	if (done)
		return;
	done = true;
	for (struct sde_counter *counter = NULL; (counter = sde_next(counter));)
		sde_publish(counter, SDE_AT_EXIT);
}

/* What the parent has not published yet is the parent's to publish. */
static void start_afresh_in_child(void)
{
	for (struct sde_counter *counter = NULL; (counter = sde_next(counter));) {
		counter->busy = false;
		if (counter->info.pushed)
			counter->sampled.integer = 0;
		else if (sde_read(counter, SDE_IN_HANDLER, &counter->published))
			counter->sampled = counter->published;
		else
			counter->metric = -1;
	}
}

static void follow_forks(void)
{
	pthread_atfork(NULL, NULL, start_afresh_in_child);
}

static const struct agent_pattern *pattern_for(const char *name)
{
	for (uint32_t i = 0; i < agent.config.nr_patterns; i++)
		if (agent_pattern_matches(agent.shared->patterns[i].glob, name))
			return &agent.shared->patterns[i];
	return NULL;
}

void sde_select(struct sde_counter *counter)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const struct agent_pattern *pattern = pattern_for(counter->info.name);
	char name[AGENT_NAME_SIZE];
	struct agent_definition definition = {
		.source = AGENT_SDE,
		.real = counter->info.real,
		.name = name,
		.unit = "events",
		.description = counter->info.description,
	};
	union agent_number base;

	counter->metric = -1;
	if (!counter->info.instant && counter->info.class <= SDE_CALLBACK && sde_is_wanted() &&
	    sde_read(counter, SDE_IN_CALL, &base))
		counter->base = base;
	if (!pattern)
		return;

	snprintf(name, sizeof(name), "sde:%s", counter->info.name);
	counter->threshold = pattern->threshold;
	if (counter->info.instant && counter->info.class == SDE_VARIABLE)
		sde_read(counter, SDE_IN_CALL, &counter->sampled); /* no context caused that */
	definition.update = adds_up(counter) ? AGENT_ADD : AGENT_MAX;
	definition.sampled = adds_up(counter) && !counter->info.real &&
			     (!counter->info.pushed || counter->threshold > 1);
	counter->metric = agent_define(&definition);
	if (counter->metric < 0)
		return;
	if (agent_name(counter->metric)->real != definition.real ||
	    agent_name(counter->metric)->update != definition.update) {
		counter->metric = -1; /* registered before, as something else */
		agent_tally(AGENT_NO_NAME);
		return;
	}
	if (adds_up(counter))
		relaxed_store(&agent_name(counter->metric)->has_total, 1);

	pthread_once(&once, follow_forks);
	if (!counter->info.pushed) {
		/* Each time, to run before the destructors of what the counter uses. */
		atexit(publish_at_exit);
		timer_set_poll_interval(SDE_SHORTEST_POLL_NS);
	}
}

static void tell_watcher(struct sde_counter *counter)
{
	void (*changed)(void *data);

	if (!relaxed_load(&counter->changed))
		return;
	/* Pairs with watch(): it sees us in flight, or we see its NULL. */
	__atomic_fetch_add(&counter->calls_in_flight, 1, __ATOMIC_SEQ_CST);
	changed = __atomic_load_n(&counter->changed, __ATOMIC_SEQ_CST);
	if (changed)
		changed(counter->changed_data);
	__atomic_fetch_sub(&counter->calls_in_flight, 1, __ATOMIC_RELEASE);
}

/* For a pushed counter, `sampled` holds what has not been. */
bool sde_push(struct sde_counter *counter, int64_t change, struct capture *capture)
{
	struct agent_value value = { .metric = counter->metric, .number.integer = change };

	relaxed_add(&counter->last.integer, change);
	tell_watcher(counter);
	if (counter->metric < 0 || !agent_measures(AGENT_SDE))
		return false;
	agent_update_total(&value);
	if (counter->threshold > 1) {
		if ((uint64_t)llabs(relaxed_add(&counter->sampled.integer, change) + change) <
		    counter->threshold)
			return false;
		change = __atomic_exchange_n(&counter->sampled.integer, 0, __ATOMIC_RELAXED);
	}
	*capture = (struct capture){ .flags = counter->threshold > 1 ? 0 : AGENT_SAMPLE_CERTAIN };
	capture_add(capture, counter->metric, change);
	return true;
}

/* Sends a sample if @regs is given. Returns the size of the change since the last look. */
static double publish(struct sde_counter *counter, enum sde_context context,
		      const struct agent_regs *regs)
{
	struct capture capture = { .flags = AGENT_SAMPLE_INTERRUPTED, .nr_values = 1 };
	struct agent_value *value = capture.values;
	bool real = counter->info.real, measuring = agent_measures(AGENT_SDE);
	union agent_number now, change, due;

	if (!sde_read(counter, context, &now))
		return 0;
	change = agent_difference(real, now, counter->published);
	due = agent_difference(real, now, counter->sampled);
	counter->published = now;

	*value = (struct agent_value){
		.metric = counter->metric,
		.update = adds_up(counter) ? AGENT_ADD : AGENT_ASSIGN,
		.real = real,
		.number = adds_up(counter) ? change : now,
	};
	if (measuring)
		agent_update_total(value);
	if (measuring &&
	    (!regs || !due.integer || agent_magnitude(real, due) < (double)counter->threshold))
		return agent_magnitude(real, change);
	counter->sampled = now;
	if (adds_up(counter))
		value->number = due;
	if (measuring)
		capture_send(&capture, regs);
	return agent_magnitude(real, change);
}

static double publish_alone(struct sde_counter *counter, enum sde_context context,
			    const struct agent_regs *regs)
{
	double change;

	if (counter->metric < 0 || counter->info.pushed)
		return 0;
	/* A poll skips its turn. A call waits, but not for ever: it may be waiting for itself. */
	for (int tries = 0; __atomic_exchange_n(&counter->busy, true, __ATOMIC_ACQUIRE); tries++) {
		if (context == SDE_IN_HANDLER || tries == 1000)
			return 0;
		sched_yield();
	}
	change = publish(counter, context, regs);
	__atomic_store_n(&counter->busy, false, __ATOMIC_RELEASE);
	return change;
}

void sde_publish(struct sde_counter *counter, enum sde_context context)
{
	publish_alone(counter, context, NULL);
}

void sde_publish_all(void)
{
	for (struct sde_counter *counter = NULL; (counter = sde_next(counter));)
		sde_publish(counter, SDE_IN_CALL);
}

uint64_t sde_poll(const struct agent_regs *regs, uint64_t interval)
{
	double fastest = 0; /* in thresholds per tick */

	for (struct sde_counter *counter = NULL; (counter = sde_next(counter));) {
		double change;

		if (relaxed_load(&counter->retired))
			continue;
		change = publish_alone(counter, SDE_IN_HANDLER, regs);
		/* Without a threshold every change is wanted, and the next may come at any time. */
		if (counter->metric >= 0 && !counter->info.pushed && !counter->threshold)
			fastest = 1;
		else if (counter->threshold && change / (double)counter->threshold > fastest)
			fastest = change / (double)counter->threshold;
	}
	if (agent.config.totals_only)
		return SDE_LONGEST_POLL_NS;
	return sde_next_poll(interval, fastest);
}
