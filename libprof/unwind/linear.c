// SPDX-License-Identifier: MIT
#include "unwind/linear.h"

#include <dwarf.h>

#include "unwind/arch.h"

#define MAX_OFFSET (1ULL << 30)
#define MAX_OPS 16

static bool load_register(uint64_t reg, uint64_t offset, struct linear *value)
{
	uint64_t constant = arch_constant_register(reg);

	*value = (struct linear){ .base = constant ? LINEAR_CONSTANT : reg,
				  .offset = constant + offset };
	return constant || reg < REGS_PC;
}

/* False unless @op only pushes a value that we can hold. */
static bool load(const Dwarf_Op *op, struct linear *value)
{
	*value = (struct linear){ .base = LINEAR_CONSTANT, .offset = op->number };
	switch (op->atom) {
	case DW_OP_const1u ... DW_OP_consts:
		return true;
	case DW_OP_lit0 ... DW_OP_lit31:
		value->offset = op->atom - DW_OP_lit0;
		return true;
	case DW_OP_breg0 ... DW_OP_breg31:
		return load_register(op->atom - DW_OP_breg0, op->number, value);
	case DW_OP_bregx:
		return load_register(op->number, op->number2, value);
	case DW_OP_call_frame_cfa:
		*value = (struct linear){ .base = LINEAR_CFA };
		return true;
	default:
		return false;
	}
}

static bool combine(uint8_t atom, struct linear *left, struct linear right)
{
	if (atom == DW_OP_plus && left->base == LINEAR_CONSTANT) {
		right.offset += left->offset;
		*left = right;
		return true;
	}
	if (right.base != LINEAR_CONSTANT)
		return false;
	if (atom == DW_OP_plus)
		left->offset += right.offset;
	else if (atom == DW_OP_minus)
		left->offset -= right.offset;
	else if (atom == DW_OP_mul && left->base == LINEAR_CONSTANT)
		left->offset *= right.offset;
	else
		return false;
	return true;
}

static bool is_small(uint64_t offset)
{
	return offset + MAX_OFFSET < 2 * MAX_OFFSET;
}

bool linear_fold(const Dwarf_Op *ops, size_t count, struct linear *result)
{
	struct linear stack[MAX_OPS];
	size_t depth = 0;

	if (!count || count > MAX_OPS)
		return false;
	for (const Dwarf_Op *op = ops; op < ops + count; op++) {
		struct linear *top = &stack[depth ? depth - 1 : 0];

		if (load(op, &stack[depth]))
			depth++;
		else if (depth && op->atom == DW_OP_plus_uconst)
			top->offset += op->number;
		else if (depth && op->atom == DW_OP_deref && !top->indirect && top->base < REGS_PC)
			*top = (struct linear){ top->base, true, top->offset, 0 };
		else if (depth > 1 && combine(op->atom, top - 1, *top))
			depth--;
		else
			return false;
	}
	*result = stack[depth - 1];
	return is_small(result->inner_offset) && is_small(result->offset);
}
