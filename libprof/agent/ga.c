// SPDX-License-Identifier: MIT
/* Counting the calls of Global Arrays, whichever way they were intercepted. */
#include "agent/ga.h"

#include <string.h>

#include "agent/capture.h"

#define DEFAULT_PERIOD 293
#define MAX_OPERATIONS 64
#define SIZE_CLASSES 65

/* The least latency so far, by operation and by the power of two of its bytes; or 0. */
static uint64_t fastest[MAX_OPERATIONS][SIZE_CLASSES];

/* GA's routines call each other, and only the outermost is the program's. */
static AGENT_TLS bool inside;

bool ga_enter(struct ga_call *call)
{
	if (!agent_has(AGENT_GA) || inside)
		return false;
	if (!relaxed_load(&agent.shared->tally[AGENT_GA_CALLS_SEEN]))
		agent_tally(AGENT_GA_CALLS_SEEN);
	inside = agent_measures(AGENT_GA);
	call->start = agent_clock(CLOCK_MONOTONIC);
	return inside;
}

static uint64_t excess_latency(const struct ga_call *call, uint64_t latency)
{
	int size_class = call->bytes ? 64 - __builtin_clzll(call->bytes) : 0;
	uint64_t *slot = &fastest[call->operation % MAX_OPERATIONS][size_class];
	uint64_t least = relaxed_load(slot);

	if (least && least <= latency)
		return latency - least;
	relaxed_store(slot, latency);
	return 0;
}

/* By name at each call, so it does not matter how or when the array got it. */
static int array_metric(const char *array)
{
	char name[AGENT_NAME_SIZE] = "ga.bytes[";
	struct agent_definition definition = {
		.source = AGENT_GA,
		.sampled = agent.config.period[AGENT_GA] != 1,
		.name = name,
		.unit = "bytes",
		.description = "Bytes moved to and from the global arrays of this name",
	};
	char *end = name + strlen(name);

	array = *array ? array : "(unnamed)";
	end = mempcpy(end, array, strnlen(array, name + sizeof(name) - end - sizeof("]")));
	*end = ']';
	return agent_define(&definition);
}

static void count(const struct ga_call *call, const struct agent_regs *regs)
{
	struct call drawn = { call->site, call->bytes, call->end };
	uint64_t latency = drawn.end - call->start;
	int array = call->array && call->bytes ? array_metric(call->array) : -1;
	struct capture capture;
	bool sampled = capture_draw(&capture, AGENT_GA, DEFAULT_PERIOD, &drawn);

	capture.nr_values = 0;
	capture_add(&capture, AGENT_GA_ONE_SIDED, call->class == GA_ONE_SIDED);
	capture_add(&capture, AGENT_GA_COLLECTIVE, call->class == GA_COLLECTIVE);
	capture_add(&capture, AGENT_GA_LATENCY, (int64_t)latency);
	capture_add(&capture, AGENT_GA_EXCESS_LATENCY, (int64_t)excess_latency(call, latency));
	capture_add(&capture, AGENT_GA_BYTES, (int64_t)call->bytes);
	if (array >= 0)
		capture_add(&capture, array, (int64_t)call->bytes);
	for (uint32_t i = 0; i < capture.nr_values; i++)
		agent_update_total(&capture.values[i]);
	if (sampled)
		capture_send(&capture, regs);
}

void ga_leave(struct ga_call *call, const struct agent_regs *regs)
{
	if (call->class != GA_HOUSEKEEPING)
		count(call, regs);
	inside = false;
}
