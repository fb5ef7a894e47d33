// SPDX-License-Identifier: MIT
/* The value of each class of counter. */
#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "agent/sde.h"

#define MAX_GROUP_DEPTH 16 /* libsde lets a group hold itself */

union sde_bytes {
	long long long_long;
	int integer;
	double real;
	float single;
};

static size_t size_of(enum sde_type type)
{
	return type == SDE_INT || type == SDE_FLOAT ? 4 : 8;
}

union agent_number sde_decode(enum sde_type type, const void *bytes)
{
	union agent_number number;
	union sde_bytes value;

	memcpy(&value, bytes, size_of(type));
	if (type >= SDE_DOUBLE)
		number.real = type == SDE_DOUBLE ? value.real : value.single;
	else
		number.integer = type == SDE_INT ? value.integer : value.long_long;
	return number;
}

void sde_write(struct sde_counter *counter, union agent_number value)
{
	union sde_bytes bytes = { .long_long = value.integer };

	if (counter->info.type == SDE_INT)
		bytes.integer = (int)value.integer;
	else if (counter->info.type == SDE_FLOAT)
		bytes.single = (float)value.real;
	memcpy(counter->variable, &bytes, size_of(counter->info.type));
}

/* A library may be unloaded without a word, so the kernel checks the address first. */
static bool is_readable(const void *variable)
{
	char byte;
	struct iovec to = { &byte, 1 }, from = { (void *)variable, 1 };

	return syscall(SYS_process_vm_readv, getpid(), &to, 1, &from, 1, 0) > 0 || errno != EFAULT;
}

static bool read_group(struct sde_counter *group, enum sde_context context, int depth,
		       union agent_number *value);

/* Brings `last` up to date, or fails if that has to wait for another context. */
static bool refresh(struct sde_counter *counter, enum sde_context context, int depth)
{
	enum sde_type type = counter->info.type;
	union agent_number value;
	long long result;

	if (counter->info.pushed || __atomic_load_n(&counter->retired, __ATOMIC_ACQUIRE))
		return true;
	if (counter->info.class == SDE_GROUP) {
		if (!read_group(counter, context, depth, &value))
			return false;
	} else if (counter->info.class == SDE_VARIABLE) {
		if ((counter->on_stack && context == SDE_AT_EXIT) ||
		    !is_readable(counter->variable))
			return true;
		value = sde_decode(type, counter->variable);
	} else if (context == SDE_IN_HANDLER) {
		return false;
	} else if (counter->info.class == SDE_QUANTILE) {
		if (!sde_quantile(counter, &value))
			return false;
	} else {
		if (!is_readable(counter->callback) ||
		    (counter->on_stack && context == SDE_AT_EXIT))
			return true;
		result = counter->callback(counter->argument);
		value = sde_decode(type, &result); /* a real comes as its bits */
	}
	relaxed_store(&counter->last.integer, value.integer);
	relaxed_store(&counter->valid, true);
	return true;
}

static bool read_at_depth(struct sde_counter *counter, enum sde_context context, int depth,
			  union agent_number *value)
{
	if (depth > MAX_GROUP_DEPTH || !refresh(counter, context, depth) ||
	    !relaxed_load(&counter->valid))
		return false;
	value->integer = relaxed_load(&counter->last.integer);
	*value = agent_difference(counter->info.real, *value, counter->base);
	return true;
}

static bool read_group(struct sde_counter *group, enum sde_context context, int depth,
		       union agent_number *value)
{
	static const uint8_t update[] = { AGENT_ADD, AGENT_MAX, AGENT_MIN };
	struct agent_value part = { .update = AGENT_ASSIGN, .real = group->info.real };
	struct sde_member *member = __atomic_load_n(&group->members, __ATOMIC_ACQUIRE);

	*value = (union agent_number){ 0 };
	for (; member; member = member->next) {
		if (!read_at_depth(member->counter, context, depth + 1, &part.number))
			return false;
		if (part.real && !member->counter->info.real)
			part.number.real = (double)part.number.integer;
		else if (!part.real && member->counter->info.real)
			part.number.integer = (int64_t)part.number.real;
		agent_combine(&part, value);
		part.update = update[group->op];
	}
	return part.update != AGENT_ASSIGN;
}

bool sde_read(struct sde_counter *counter, enum sde_context context, union agent_number *value)
{
	int saved_errno = errno;
	bool known = read_at_depth(counter, context, 0, value);

	errno = saved_errno;
	return known;
}
