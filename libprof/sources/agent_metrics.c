// SPDX-License-Identifier: MIT
/* The agent's metrics in the profile: their definitions, their totals, and what no sample has. */
#include <errno.h>
#include <math.h>

#include "sources/agent.h"

static const char *const kind_names[AGENT_NR_SOURCES] = {
	[AGENT_GA] = NULL, /* a kind each, since a context touches few of the arrays */
	[AGENT_SDE] = "sde",
	[AGENT_USER] = "user",
};

int agent_bind_metric(struct agent_link *link, enum agent_source source, enum agent_metric id,
		      int metric)
{
	if (!array_extend(&link->slots, AGENT_FIXED_METRICS))
		return -ENOMEM;
	link->slots.items[id] =
		(struct agent_slot){ .kind = SLOT_METRIC, .source = source, .metric = metric };
	return 0;
}

static int add_metric(struct agent_link *link, const struct agent_name *name)
{
	struct sink *sink = link->context->sink;
	struct prof_metric_desc desc = {
		.name = name->name,
		.unit = *name->unit ? name->unit : NULL,
		.description = *name->description ? name->description : NULL,
		.format = name->real ? PROF_FORMAT_REAL : PROF_FORMAT_INTEGER,
		.op = name->update,
		.flags = (strcmp(name->unit, "ns") ? 0 : PROF_METRIC_TIME) |
			 (name->update == AGENT_ADD ? 0 : PROF_METRIC_NO_PERCENT),
	};
	bool sampled = name->sampled && name->update == AGENT_ADD && !link->config.totals_only;
	int metric = sink->add_metric(sink, kind_names[name->source], &desc, sampled);

	return metric < 0 && metric != -ENOMEM ? -EBADMSG : metric;
}

static int define_slot(struct agent_link *link, uint32_t id)
{
	const struct agent_name *shared = &link->ring.shared->names[id - AGENT_FIXED_METRICS];
	struct agent_slot slot = { .kind = SLOT_REGION };
	struct agent_name name;

	if (!__atomic_load_n(&shared->defined, __ATOMIC_ACQUIRE))
		return -EBADMSG;
	memcpy(&name, shared, sizeof(name));
	name.name[sizeof(name.name) - 1] = name.unit[sizeof(name.unit) - 1] = '\0';
	name.description[sizeof(name.description) - 1] = '\0';
	if (!*name.name || name.source > AGENT_REGION || name.update > AGENT_MAX ||
	    (name.source != AGENT_REGION && !(link->config.sources & 1U << name.source)))
		return -EBADMSG;
	if (!array_extend(&link->slots, id + 1))
		return -ENOMEM;

	if (name.source != AGENT_REGION) {
		slot = (struct agent_slot){ .kind = SLOT_METRIC,
					    .source = name.source,
					    .update = name.update,
					    .real = name.real,
					    .metric = add_metric(link, &name) };
		if (slot.metric < 0)
			return slot.metric;
	}
	slot.name = strdup(name.name);
	if (!slot.name)
		return -ENOMEM;
	link->slots.items[id] = slot;
	return 0;
}

int agent_find_slot(struct agent_link *link, uint32_t id, struct agent_slot **slot)
{
	int ret = 0;

	if (id >= link->slots.count || link->slots.items[id].kind == SLOT_UNSEEN) {
		bool named =
			id >= AGENT_FIXED_METRICS && id - AGENT_FIXED_METRICS < AGENT_MAX_NAMES;

		ret = named ? define_slot(link, id) : -EBADMSG;
	}
	if (!ret)
		*slot = &link->slots.items[id];
	return ret;
}

void agent_slot_add(struct agent_slot *slot, union agent_number number)
{
	struct agent_value value = { .update = slot->update, .real = slot->real, .number = number };

	if (!slot->delivered)
		value.update = AGENT_ASSIGN;
	agent_combine(&value, &slot->sum);
	slot->delivered = true;
}

static int add_unsampled(struct agent_link *link, struct agent_slot *slot,
			 union agent_number number)
{
	struct increment increment = { .metric = slot->metric, .integer = number.integer };
	struct sample sample = {
		.flags = SAMPLE_UNSAMPLED,
		.increments = &increment,
		.increment_count = 1,
	};

	agent_slot_add(slot, number);
	return link->context->sink->sample(link->context->sink, &sample, NULL);
}

/* Whether @rest is more than reals lose by being added in another order. */
static bool is_significant(const struct agent_slot *slot, union agent_number rest,
			   union agent_number total)
{
	return slot->real ? fabs(rest.real) > 1e-9 * fabs(total.real) : rest.integer != 0;
}

/* For metrics whose samples carry true amounts: the profile ends up with the true total. */
static int add_remainder(struct agent_link *link, struct agent_slot *slot, union agent_number total)
{
	struct agent_slot joined = *slot;
	union agent_number rest = agent_difference(slot->real, total, slot->sum);

	if (slot->update == AGENT_ADD)
		return is_significant(slot, rest, total) ? add_unsampled(link, slot, rest) : 0;
	agent_slot_add(&joined, total);
	if (slot->delivered &&
	    (slot->update == AGENT_ASSIGN || joined.sum.integer == slot->sum.integer))
		return 0;
	return add_unsampled(link, slot, total);
}

/* For those whose samples were drawn: lost weight must not swell the others as they are scaled. */
static int add_lost(struct agent_link *link, struct agent_slot *slot, union agent_number lost)
{
	union agent_number more = agent_difference(false, lost, slot->lost);

	slot->lost = lost;
	return more.integer > 0 ? add_unsampled(link, slot, more) : 0;
}

static int flush_slot(struct agent_link *link, struct agent_slot *slot, union agent_number total,
		      union agent_number lost)
{
	struct increment exact = { .metric = slot->metric, .integer = total.integer };
	bool drawn = slot->source <= AGENT_GA && link->config.period[slot->source] != 1;
	int ret = 0;

	if (slot->real && !isfinite(total.real))
		return 0;
	if (!link->config.totals_only && drawn)
		ret = add_lost(link, slot, lost);
	else if (!link->config.totals_only && link->stopped)
		ret = add_remainder(link, slot, total);
	return ret ?: link->context->sink->total(link->context->sink, &exact);
}

static union agent_number load_number(const int64_t *shared)
{
	return (union agent_number){ .integer = __atomic_load_n(shared, __ATOMIC_RELAXED) };
}

static int flush_fixed(struct agent_link *link, enum agent_metric id)
{
	const struct agent_shared *shared = link->ring.shared;
	struct agent_slot *slot = &link->slots.items[id];
	union agent_number total = { 0 };

	/* Only the kernel knows the whole of the CPU time. */
	if (slot->kind != SLOT_METRIC || slot->source == AGENT_TIMER)
		return 0;
	for (int i = 0; i < AGENT_SHARDS; i++) {
		struct agent_value part = { .number = load_number(&shared->shards[i].total[id]) };

		agent_combine(&part, &total);
	}
	return flush_slot(link, slot, total, load_number(&shared->lost[id]));
}

static int flush_named(struct agent_link *link, uint32_t position)
{
	const struct agent_name *name = &link->ring.shared->names[position];
	struct agent_slot *slot;
	int ret;

	if (!__atomic_load_n(&name->has_total, __ATOMIC_RELAXED))
		return 0;
	ret = agent_find_slot(link, AGENT_FIXED_METRICS + position, &slot);
	if (ret || slot->kind != SLOT_METRIC)
		return ret == -EBADMSG ? 0 : ret;
	return flush_slot(link, slot, load_number(&name->total.integer),
			  load_number(&name->lost.integer));
}

int agent_flush_metrics(struct agent_link *link)
{
	uint32_t names = __atomic_load_n(&link->ring.shared->nr_names, __ATOMIC_RELAXED);
	int ret = 0;

	for (uint32_t id = 0; !ret && id < MIN(link->slots.count, AGENT_FIXED_METRICS); id++)
		ret = flush_fixed(link, id);
	for (uint32_t position = 0; !ret && position < MIN(names, AGENT_MAX_NAMES); position++)
		ret = flush_named(link, position);
	return ret;
}
