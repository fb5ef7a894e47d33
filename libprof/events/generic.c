// SPDX-License-Identifier: MIT
/* The events that have the same name on every machine. */
#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <strings.h>

#include "events/lookup.h"

#define TIME(class, config) "time", class, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##config
#define SOFTWARE(config) "software", EVENT_COUNTER, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##config
#define HARDWARE(config) "hardware", EVENT_COUNTER, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##config

static const struct generic {
	const char *name, *alias;
	const char *heading;
	enum event_class class;
	uint32_t type;
	uint64_t config;
	const char *description;
} generics[] = {
	{ "cputime", NULL, TIME(EVENT_CLOCK, TASK_CLOCK), "Time on a CPU" },
	{ "realtime", NULL, TIME(EVENT_OFF_CPU, CONTEXT_SWITCHES), "Time on and off a CPU" },
	{ "blocktime", NULL, TIME(EVENT_BLOCKED, CONTEXT_SWITCHES),
	  "Time asleep or waiting, but not for a CPU" },
	{ "task-clock", NULL, TIME(EVENT_CLOCK, TASK_CLOCK), "Time on a CPU" },
	{ "cpu-clock", NULL, TIME(EVENT_CLOCK, CPU_CLOCK), "Time on a CPU, by the CPU's clock" },
	{ "page-faults", "faults", SOFTWARE(PAGE_FAULTS), "Page faults" },
	{ "minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN), "Page faults served from memory" },
	{ "major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ), "Page faults that waited for storage" },
	{ "context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), "Times a thread left its CPU" },
	{ "cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), "Moves to another CPU" },
	{ "alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS),
	  "Unaligned accesses that the kernel repaired" },
	{ "emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS),
	  "Instructions that the kernel emulated" },
	{ "cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), "CPU cycles" },
	{ "instructions", NULL, HARDWARE(INSTRUCTIONS), "Instructions retired" },
	{ "cache-references", NULL, HARDWARE(CACHE_REFERENCES),
	  "Cache accesses, usually to the last level" },
	{ "cache-misses", NULL, HARDWARE(CACHE_MISSES), "Cache misses, usually of the last level" },
	{ "branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), "Branches retired" },
	{ "branch-misses", NULL, HARDWARE(BRANCH_MISSES), "Mispredicted branches" },
	{ "bus-cycles", NULL, HARDWARE(BUS_CYCLES), "Bus cycles" },
	{ "stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
	  "Cycles in which no instruction was issued" },
	{ "stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
	  "Cycles in which no instruction retired" },
	{ "ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES), "Cycles at the CPU's nominal frequency" },
	{ EVENT_COVARIATE, NULL, HARDWARE(INSTRUCTIONS),
	  "User-mode instructions or cycles on a spare counter, to narrow the intervals" },
};

/* In the order of enum perf_hw_cache_id. */
static const struct {
	const char *name, *description;
} caches[] = {
	{ "L1-dcache", "Level 1 data cache" },
	{ "L1-icache", "Level 1 instruction cache" },
	{ "LLC", "Last-level cache" },
	{ "dTLB", "Data TLB" },
	{ "iTLB", "Instruction TLB" },
	{ "branch", "Branch predictor" },
	{ "node", "Local memory" },
};

/* By enum perf_hw_cache_op_id and enum perf_hw_cache_op_result_id. */
static const char *const cache_outcomes[][2] = {
	{ "loads", "load-misses" },
	{ "stores", "store-misses" },
	{ "prefetches", "prefetch-misses" },
};

#define OUTCOMES (2 * ARRAY_SIZE(cache_outcomes))
#define GENERIC_COUNT (ARRAY_SIZE(generics) + ARRAY_SIZE(caches) * OUTCOMES)

struct generic_text {
	char name[32], description[64];
};

/* The table, and after it every combination of a cache and an outcome. */
static struct generic generic_at(size_t index, struct generic_text *text)
{
	size_t cache, operation, result;

	if (index < ARRAY_SIZE(generics))
		return generics[index];
	index -= ARRAY_SIZE(generics);
	cache = index / OUTCOMES;
	operation = index % OUTCOMES / 2;
	result = index % 2;
	snprintf(text->name, sizeof(text->name), "%s-%s", caches[cache].name,
		 cache_outcomes[operation][result]);
	snprintf(text->description, sizeof(text->description), "%s: %s", caches[cache].description,
		 cache_outcomes[operation][result]);
	return (struct generic){
		.name = text->name,
		.heading = "hardware",
		.type = PERF_TYPE_HW_CACHE,
		.config = cache | operation << 8 | result << 16,
		.description = text->description,
	};
}

/* @spelling replaces the name as typed, from which it differs only in letter case. */
static int adopt(struct event *event, const struct generic *generic, const char *spelling)
{
	for (size_t i = 0; spelling[i]; i++)
		event->name[i] = spelling[i];
	event->class = generic->class;
	event->attrs[0].type = generic->type;
	event->attrs[0].config = generic->config;
	event->attr_count = 1;
	event->description = strdup(generic->description);
	return event->description ? 0 : -ENOMEM;
}

static int raw_lookup(const char *name, struct event *event)
{
	struct generic raw = { .type = PERF_TYPE_RAW, .description = "Raw event code" };
	char *end;

	if (tolower((unsigned char)name[0]) != 'r' || !isxdigit((unsigned char)name[1]))
		return -ENOENT;
	errno = 0;
	raw.config = strtoull(name + 1, &end, 16);
	return *end || errno ? -ENOENT : adopt(event, &raw, "r");
}

int generic_lookup(const char *name, struct event *event)
{
	struct generic_text text;

	for (size_t i = 0; i < GENERIC_COUNT; i++) {
		struct generic generic = generic_at(i, &text);

		if (!strcasecmp(name, generic.name))
			return adopt(event, &generic, generic.name);
		if (generic.alias && !strcasecmp(name, generic.alias))
			return adopt(event, &generic, generic.alias);
	}
	return raw_lookup(name, event);
}

int generic_list(catalog_visitor visit, void *data)
{
	struct generic_text text;
	int ret = 0;

	for (size_t i = 0; !ret && i < GENERIC_COUNT; i++) {
		struct generic generic = generic_at(i, &text);
		struct catalog_entry entry = {
			.heading = generic.heading,
			.name = generic.name,
			.description = generic.description,
			.is_rare = generic.type == PERF_TYPE_HW_CACHE,
		};

		if (!strcmp(generic.name, EVENT_COVARIATE))
			entry.stands_for = "cycles:u";
		ret = visit(data, &entry);
	}
	return ret;
}
