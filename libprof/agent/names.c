// SPDX-License-Identifier: MIT
/* Metrics and regions that are named at run time, and the exact totals of all metrics. */
#include <math.h>
#include <string.h>

#include "agent/agent.h"

struct agent_name *agent_name(uint32_t id)
{
	return &agent.shared->names[id - AGENT_FIXED_METRICS];
}

static void copy_text(char *to, size_t size, const char *text)
{
	if (text)
		memcpy(to, text, strnlen(text, size - 1));
}

/* The value that the first update replaces. */
static union agent_number identity(enum agent_update update, bool real)
{
	union agent_number number = { 0 };

	if (update != AGENT_MIN && update != AGENT_MAX)
		return number;
	if (real)
		number.real = update == AGENT_MIN ? INFINITY : -INFINITY;
	else
		number.integer = update == AGENT_MIN ? INT64_MAX : INT64_MIN;
	return number;
}

/* Returns 1 + the position of a new entry, or 0. */
static uint32_t append(const struct agent_definition *definition)
{
	uint32_t position = AGENT_MAX_NAMES;
	struct agent_name *entry;

	if (relaxed_load(&agent.shared->nr_names) < AGENT_MAX_NAMES)
		position = relaxed_add(&agent.shared->nr_names, 1);
	if (position >= AGENT_MAX_NAMES)
		return 0;

	entry = &agent.shared->names[position];
	entry->source = definition->source;
	entry->update = definition->update;
	entry->real = definition->real;
	entry->sampled = definition->sampled;
	entry->total = identity(definition->update, definition->real);
	copy_text(entry->name, sizeof(entry->name), definition->name);
	copy_text(entry->unit, sizeof(entry->unit), definition->unit);
	copy_text(entry->description, sizeof(entry->description), definition->description);
	__atomic_store_n(&entry->defined, 1, __ATOMIC_RELEASE);
	return position + 1;
}

int agent_define(const struct agent_definition *definition)
{
	size_t length = strnlen(definition->name, AGENT_NAME_SIZE - 1);
	uint64_t hash = definition->source;
	uint32_t ours = 0;

	for (size_t i = 0; i < length; i++)
		hash = agent_hash(hash, definition->name[i]);

	for (uint32_t probe = 0; probe < AGENT_NAME_SLOTS; probe++) {
		uint32_t *slot = &agent.shared->name_slots[(hash + probe) % AGENT_NAME_SLOTS];
		uint32_t found = __atomic_load_n(slot, __ATOMIC_ACQUIRE);
		const struct agent_name *entry;

		if (!found) {
			/* If another thread wins the slot, ours is a twin that nobody uses. */
			ours = ours ?: append(definition);
			if (!ours)
				break;
			if (__atomic_compare_exchange_n(slot, &found, ours, false, __ATOMIC_ACQ_REL,
							__ATOMIC_ACQUIRE))
				found = ours;
		}
		if (found > AGENT_MAX_NAMES)
			continue;
		entry = &agent.shared->names[found - 1];
		if (entry->source == definition->source &&
		    !strncmp(entry->name, definition->name, AGENT_NAME_SIZE - 1))
			return (int)(AGENT_FIXED_METRICS + found - 1);
	}
	agent_tally(AGENT_NO_NAME);
	return -1;
}

static void combine_atomically(const struct agent_value *value, union agent_number *into)
{
	union agent_number old = { .integer = relaxed_load(&into->integer) }, new;

	do {
		new = old;
		agent_combine(value, &new);
	} while (!__atomic_compare_exchange_n(&into->integer, &old.integer, new.integer, true,
					      __ATOMIC_RELAXED, __ATOMIC_RELAXED));
}

void agent_update_total(const struct agent_value *value)
{
	if (value->metric < AGENT_FIXED_METRICS) {
		agent_add_total(value->metric, value->number.integer);
		return;
	}
	combine_atomically(value, &agent_name(value->metric)->total);
	relaxed_store(&agent_name(value->metric)->has_total, 1);
}

void agent_count_lost(const struct agent_value *value)
{
	if (value->metric < AGENT_FIXED_METRICS)
		relaxed_add(&agent.shared->lost[value->metric], value->number.integer);
	else if (value->update == AGENT_ADD)
		combine_atomically(value, &agent_name(value->metric)->lost);
}
