// SPDX-License-Identifier: MIT
/* The agent's side of <prof/user.h>, and the table by which linked code finds it. */
#include <math.h>
#include <sys/param.h>

#include "agent/capture.h"
#include "agent/ga.h"
#include "agent/hooks.h"
#include "agent/sde.h"

static AGENT_TLS struct {
	uint32_t depth;			 /* may pass what is kept */
	uint32_t ids[AGENT_MAX_REGIONS]; /* 0 for one without a name */
} regions;

static void measure(bool on)
{
	struct agent_pause *pause;

	if (agent_has(AGENT_SDE))
		sde_publish_all();
	if (on)
		agent_tally(AGENT_STARTS);
	agent_set_paused(!on);
	pause = ring_reserve_notice(AGENT_RECORD_PAUSE, sizeof(*pause));
	if (!pause)
		return;
	pause->paused = !on;
	ring_commit(pause);
}

void user_send_regions(void)
{
	struct agent_regions *record;
	uint64_t hash = 0;

	if (agent.config.totals_only)
		return;
	record = ring_reserve_notice(AGENT_RECORD_REGIONS, sizeof(*record));
	if (record)
		record->depth = 0;
	for (uint32_t i = 0; i < MIN(regions.depth, AGENT_MAX_REGIONS); i++) {
		hash = agent_hash(hash, regions.ids[i]);
		if (record && regions.ids[i])
			record->ids[record->depth++] = regions.ids[i];
	}
	agent_self.regions_hash = hash;
	if (record)
		ring_commit(record);
}

static void region_begin(const char *name)
{
	struct agent_definition region = { .source = AGENT_REGION, .name = name };
	int id;

	if (regions.depth++ >= AGENT_MAX_REGIONS)
		return;
	id = name && *name ? agent_define(&region) : -1;
	regions.ids[regions.depth - 1] = id < 0 ? 0 : id;
	user_send_regions();
}

static void region_end(void)
{
	if (regions.depth && --regions.depth < AGENT_MAX_REGIONS)
		user_send_regions();
}

static int define_metric(const char *name, const char *unit, bool real, unsigned int op)
{
	struct agent_definition definition = {
		.source = AGENT_USER,
		.update = op,
		.real = real,
		.name = name,
		.unit = unit,
	};
	int id = agent_define(&definition);

	if (id < 0 || agent_name(id)->update != op || agent_name(id)->real != real)
		return -1;
	return id;
}

static bool prepare(struct capture *capture, int metric, int64_t integer, double real)
{
	struct agent_value *value = capture->values;
	const struct agent_name *name;

	if (metric < AGENT_FIXED_METRICS || metric >= AGENT_FIXED_METRICS + AGENT_MAX_NAMES ||
	    relaxed_load(&agent.paused))
		return false;
	name = agent_name(metric);
	if (name->source != AGENT_USER)
		return false;
	*capture = (struct capture){ .flags = AGENT_SAMPLE_CERTAIN, .nr_values = 1 };
	*value = (struct agent_value){ .metric = metric,
				       .update = name->update,
				       .real = name->real };
	if (name->real)
		value->number.real = real;
	else
		value->number.integer = integer;
	agent_update_total(value);
	thread_find_stack();
	return true;
}

/* These two end every path of a program's metric, so they bear the names that it called. */
static void prof_user_update(int metric, int64_t value)
{
	struct capture capture;

	if (prepare(&capture, metric, value, (double)value))
		capture_here(&capture);
}

static void prof_user_update_real(int metric, double value)
{
	struct capture capture;

	if (isfinite(value) &&
	    prepare(&capture, metric, fabs(value) < 0x1p63 ? (int64_t)value : 0, value))
		capture_here(&capture);
}

const struct agent_hooks *pmuprof_hooks(void)
{
	static const struct agent_hooks hooks = {
		.measure = measure,
		.region_begin = region_begin,
		.region_end = region_end,
		.metric = define_metric,
		.update = prof_user_update,
		.update_real = prof_user_update_real,
		.ga_enter = ga_enter,
		.ga_leave = ga_leave,
	};

	return agent.shared ? &hooks : NULL;
}

AGENT_EXPORT const struct agent_hooks *find_hooks(void) __asm__(AGENT_HOOKS_SYMBOL);
const struct agent_hooks *find_hooks(void)
{
	agent_start();
	return pmuprof_hooks();
}
