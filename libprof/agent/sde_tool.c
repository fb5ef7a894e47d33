// SPDX-License-Identifier: MIT
/* The calls that libprof makes for a tool in this process. */
#include <errno.h>

#include "agent/sde.h"

static int read_for_tool(struct sde_info *info, union agent_number *value)
{
	return sde_read(sde_counter_of(info), SDE_IN_CALL, value) ? 0 : -ENODATA;
}

static int write_for_tool(struct sde_info *info, union agent_number value)
{
	struct sde_counter *counter = sde_counter_of(info);

	if (!info->writable)
		return -EPERM;
	if (relaxed_load(&counter->retired))
		return -ESTALE;
	if (info->class == SDE_VARIABLE)
		sde_write(counter, value);
	else
		sde_increment(counter->handle,
			      value.integer - relaxed_load(&counter->last.integer));
	return 0;
}

static int visit_for_tool(struct sde_info *info, sde_item_visitor visit, void *data)
{
	struct sde_items *items = sde_counter_of(info)->items;

	return items ? sde_items_visit(items, visit, data) : -EINVAL;
}

static int watch(struct sde_info *info, void (*changed)(void *data), void *data)
{
	struct sde_counter *counter = sde_counter_of(info);

	if (changed && relaxed_load(&counter->changed))
		return -EBUSY;
	if (changed)
		counter->changed_data = data;
	__atomic_store_n(&counter->changed, changed, __ATOMIC_SEQ_CST);
	while (!changed && __atomic_load_n(&counter->calls_in_flight, __ATOMIC_SEQ_CST))
		sched_yield();
	return 0;
}

AGENT_EXPORT const struct sde_tool *find_tool(void) __asm__(SDE_TOOL_SYMBOL);
const struct sde_tool *find_tool(void)
{
	static const struct sde_tool tool = {
		.first = sde_first,
		.list = sde_list_events,
		.read = read_for_tool,
		.write = write_for_tool,
		.items = visit_for_tool,
		.watch = watch,
	};

	relaxed_store(&sde_tool_present, true);
	return &tool;
}
