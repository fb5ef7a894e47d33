/* SPDX-License-Identifier: MIT */
/* The values of the agent's metrics, for the agent and for the recorder. Integers wrap around. */
#ifndef AGENT_NUMBER_H
#define AGENT_NUMBER_H

#include <stdbool.h>
#include <stdint.h>

/* In the order of enum prof_op. */
enum agent_update {
	AGENT_ADD,
	AGENT_ASSIGN,
	AGENT_MIN,
	AGENT_MAX
};

union agent_number {
	int64_t integer;
	double real;
};

struct agent_value {
	uint32_t metric;
	uint8_t update; /* enum agent_update, and */
	uint8_t real;	/* the format, so that repeats can be added without a look-up */
	union agent_number number;
};

static inline void agent_combine(const struct agent_value *value, union agent_number *into)
{
	union agent_number number = value->number;
	bool less = value->real ? number.real < into->real : number.integer < into->integer;
	bool more = value->real ? number.real > into->real : number.integer > into->integer;

	if (value->update == AGENT_ADD && value->real)
		into->real += number.real;
	else if (value->update == AGENT_ADD)
		into->integer = (int64_t)((uint64_t)into->integer + (uint64_t)number.integer);
	else if (value->update == AGENT_ASSIGN || (value->update == AGENT_MIN ? less : more))
		*into = number;
}

static inline union agent_number agent_difference(bool real, union agent_number a,
						  union agent_number b)
{
	if (real)
		a.real -= b.real;
	else
		a.integer = (int64_t)((uint64_t)a.integer - (uint64_t)b.integer);
	return a;
}

static inline double agent_magnitude(bool real, union agent_number number)
{
	return __builtin_fabs(real ? number.real : (double)number.integer);
}

#endif
