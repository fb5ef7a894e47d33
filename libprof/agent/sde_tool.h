/* SPDX-License-Identifier: MIT */
/* What libprof's <prof/sde.h> calls in an agent that is loaded into its own process. */
#ifndef AGENT_SDE_TOOL_H
#define AGENT_SDE_TOOL_H

#include "agent/protocol.h"

#define SDE_TOOL_SYMBOL "pmuprof_agent_sde_1"

/* In the order of enum prof_sde_class. */
enum sde_class {
	SDE_VARIABLE,
	SDE_CALLBACK,
	SDE_CREATED,
	SDE_GROUP,
	SDE_RECORDER,
	SDE_QUANTILE,
	SDE_SET,
};

/* libsde's numbers. */
enum sde_type {
	SDE_LONG_LONG,
	SDE_INT,
	SDE_DOUBLE,
	SDE_FLOAT
};

/* The head of a counter. Counters are never freed, and only the description changes. */
struct sde_info {
	struct sde_info *next; /* in order of registration; load with acquire */
	const char *name;      /* Library::event */
	const char *description;
	enum sde_class class;
	enum sde_type type;
	bool real;
	bool instant;
	bool writable;
	bool pushed; /* each change passes through the agent */
};

#define SDE_SHORTEST_POLL_NS 100000ULL
#define SDE_LONGEST_POLL_NS 100000000ULL

/* The interval at which a poll sees from a thirtieth to a tenth of the threshold. */
static inline uint64_t sde_next_poll(uint64_t interval, double thresholds_seen)
{
	if (thresholds_seen > 1.0 / 10)
		interval = (uint64_t)((double)interval / (15 * thresholds_seen));
	else if (thresholds_seen < 1.0 / 30)
		interval *= 2;
	if (interval < SDE_SHORTEST_POLL_NS)
		return SDE_SHORTEST_POLL_NS;
	return interval < SDE_LONGEST_POLL_NS ? interval : SDE_LONGEST_POLL_NS;
}

typedef int (*sde_item_visitor)(void *data, const void *item, size_t size, uint32_t type_id,
				uint64_t count);

/* Those that return an int return 0 or a negative errno. */
struct sde_tool {
	struct sde_info *(*first)(void);
	/* Calls a library's papi_sde_hook_list_events(). */
	void (*list)(void *hook);
	/* An instant counter's value, or else its change since it was registered. */
	int (*read)(struct sde_info *counter, union agent_number *value);
	int (*write)(struct sde_info *counter, union agent_number value);
	int (*items)(struct sde_info *counter, sde_item_visitor visit, void *data);
	/* Calls @changed after each change of a pushed counter. NULL waits for the last call. */
	int (*watch)(struct sde_info *counter, void (*changed)(void *data), void *data);
};

#endif
