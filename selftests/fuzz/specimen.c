// SPDX-License-Identifier: GPL-2.0
/* Code whose unwind tables and debugging data the fuzzer damages. It is never run. */
#include <stddef.h>

typedef long (*callback)(void *);

long leaf(long value);
long saves_registers(callback call, long value);
long variable_frame(callback call, size_t size);
long realigned_frame(callback call, size_t size);

static inline long inlined(callback call, long value)
{
	return call(&value) * value;
}

long leaf(long value)
{
	return value + 1;
}

long saves_registers(callback call, long value)
{
	return value ? inlined(call, value) + inlined(call, leaf(value)) + value : 0;
}

long variable_frame(callback call, size_t size)
{
	char array[size];

	return call(array) + 1;
}

/* Its rules are DWARF expressions. */
long realigned_frame(callback call, size_t size)
{
	_Alignas(64) char aligned[64];
	char array[size];

	return call(array) + call(aligned);
}
