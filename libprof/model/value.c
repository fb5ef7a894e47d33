// SPDX-License-Identifier: MIT
#include <math.h>

#include "model/metrics.h"

static bool is_less(enum prof_format format, union prof_value a, union prof_value b)
{
	if (format == PROF_FORMAT_REAL)
		return a.real < b.real;
	return format == PROF_FORMAT_INTEGER ? a.integer < b.integer : a.address < b.address;
}

union prof_value value_apply(enum prof_format format, enum prof_op op, union prof_value old,
			     union prof_value operand)
{
	switch (op) {
	case PROF_OP_ADD:
		if (format == PROF_FORMAT_REAL)
			old.real += operand.real;
		else
			old.address += operand.address; /* unsigned, so that overflow is defined */
		return old;
	case PROF_OP_MIN:
		return is_less(format, operand, old) ? operand : old;
	case PROF_OP_MAX:
		return is_less(format, old, operand) ? operand : old;
	default:
		return operand;
	}
}

double value_to_double(enum prof_format format, union prof_value value)
{
	if (format == PROF_FORMAT_REAL)
		return value.real;
	return format == PROF_FORMAT_INTEGER ? (double)value.integer : (double)value.address;
}

union prof_value value_from_double(enum prof_format format, double number)
{
	if (format == PROF_FORMAT_REAL)
		return (union prof_value){ .real = number };
	if (fabs(number) < 0x1p63)
		return (union prof_value){ .integer = llround(number) };
	if (isnan(number))
		return (union prof_value){ .integer = 0 };
	return (union prof_value){ .integer = number < 0 ? INT64_MIN : INT64_MAX };
}
