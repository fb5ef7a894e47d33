// SPDX-License-Identifier: MIT
/*
 * Which calls become samples.
 *
 * Each call is drawn on its own, at odds of one in N, and then weighs N times what it did. That is
 * unbiased for any N that does not depend on the draw, and cannot lock onto a loop. So N is free
 * to fall for the calls that matter most: large ones, slow ones and rare ones.
 */
#include "agent/capture.h"

/* A call counts as one more for each of these that it moved, or that passed since the last. */
#define BYTES_PER_CALL 4096
#define NANOSECONDS_PER_CALL 4096

/* By default a call site starts out exact, and N rises by one for each of these calls. */
#define CALLS_PER_STEP 128
#define SITES 1024

static uint32_t calls_from_site[SITES];
static AGENT_TLS uint64_t last_call[AGENT_NR_SOURCES];

static uint32_t site_period(const void *site, uint32_t limit)
{
	uint32_t *calls = &calls_from_site[agent_hash(0, (uintptr_t)site) % SITES];
	uint32_t seen = relaxed_load(calls);

	/* A busy site is only read from here on, so threads do not fight over its cache line. */
	if (seen / CALLS_PER_STEP >= limit)
		return limit;
	relaxed_store(calls, seen + 1);
	return seen / CALLS_PER_STEP;
}

static uint32_t random_bits(void)
{
	struct agent_thread *thread = agent_thread();

	thread->random = thread->random * 6364136223846793005ULL + 1442695040888963407ULL;
	return agent_hash(0, thread->random ^ thread->random >> 32) >> 32;
}

bool capture_draw(struct capture *capture, enum agent_source source, uint32_t default_period,
		  const struct call *call)
{
	uint64_t counts_as = call->bytes / BYTES_PER_CALL;
	uint32_t one_in;

	if (agent.config.totals_only)
		return false;
	if (call->end) {
		uint64_t wait = (call->end - last_call[source]) / NANOSECONDS_PER_CALL;

		counts_as = wait > counts_as ? wait : counts_as;
		last_call[source] = call->end;
	}
	one_in = agent.config.period[source] ?: site_period(call->site, default_period);
	if (counts_as > 1)
		one_in /= counts_as;
	if (one_in > 1 && (uint64_t)random_bits() * one_in >> 32)
		return false;
	capture->one_in = one_in;
	capture->flags = one_in > 1 ? 0 : AGENT_SAMPLE_CERTAIN;
	capture->nr_values = 0;
	return true;
}
