// SPDX-License-Identifier: MIT
#include <errno.h>
#include <prof/user.h>

#include "agent/hooks.h"
#include "agent/protocol.h"

_Static_assert((int)PROF_OP_ADD == AGENT_ADD && (int)PROF_OP_ASSIGN == AGENT_ASSIGN &&
		       (int)PROF_OP_MIN == AGENT_MIN && (int)PROF_OP_MAX == AGENT_MAX,
	       "operations pass to the agent by number");

/* A tail call, so that this library adds no frame to a path. */
#define FORWARD(hook, ...)                                         \
	do {                                                       \
		const struct agent_hooks *hooks = pmuprof_hooks(); \
                                                                   \
		if (hooks)                                         \
			hooks->hook(__VA_ARGS__);                  \
	} while (0)

void prof_user_start(void)
{
	FORWARD(measure, true);
}

void prof_user_stop(void)
{
	FORWARD(measure, false);
}

void prof_user_region_begin(const char *name)
{
	FORWARD(region_begin, name);
}

void prof_user_region_end(void)
{
	FORWARD(region_end);
}

int prof_user_metric(const char *name, const char *unit, enum prof_format format, enum prof_op op)
{
	const struct agent_hooks *hooks = pmuprof_hooks();
	int metric;

	if (!name || !*name || (format != PROF_FORMAT_INTEGER && format != PROF_FORMAT_REAL) ||
	    (unsigned int)op > PROF_OP_MAX)
		return -EINVAL;
	if (!hooks)
		return 0;
	metric = hooks->metric(name, unit, format == PROF_FORMAT_REAL, op);
	return metric < 0 ? -EEXIST : metric;
}

void prof_user_update(int metric, int64_t value)
{
	FORWARD(update, metric, value);
}

void prof_user_update_real(int metric, double value)
{
	FORWARD(update_real, metric, value);
}
