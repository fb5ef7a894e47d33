// SPDX-License-Identifier: MIT
/* The parts of a stack that a path depends on. The rest is the inside of large frames. */
#include "sources/stack_use.h"
#include "unwind/walk.h"

/* What other instructions of a function may have on the stack beside its saved registers. */
#define SLACK 64

static void add_range(struct stack_use *use, uint64_t start, uint64_t end, uint64_t slot)
{
	struct stack_range *last = use->range_count ? &use->ranges[use->range_count - 1] : NULL;

	if (last && (use->range_count == use->max_ranges ||
		     (start <= last->end + use->gap && end >= last->start))) {
		last->start = MIN(last->start, start);
		last->end = MAX(last->end, end);
		last->first_return_slot = last->first_return_slot ?: slot;
		last->last_return_slot = slot ?: last->last_return_slot;
	} else {
		use->ranges[use->range_count++] = (struct stack_range){ start, end, slot, slot };
	}
}

/* Saved registers sit together: at a frame's top on x86-64, and mostly at its bottom on arm64. */
static void add_large_frame(struct stack_use *use, const struct rule *rule,
			    const struct unwind_step *step, uint64_t slot)
{
	uint64_t low = slot ?: step->sp, high = low;

	add_range(use, step->sp, step->sp + SLACK, 0);
	if (rule->cfa_indirect && !rule->from_fp)
		low = step->sp;
	for (uint32_t saved = rule->changed & ~rule->moved; saved; saved &= saved - 1) {
		low = MIN(low, step->anchor + rule->where[__builtin_ctz(saved)]);
		high = MAX(high, step->anchor + rule->where[__builtin_ctz(saved)]);
	}
	add_range(use, MAX(step->sp, low - SLACK), high + sizeof(uint64_t), slot);
}

void list_needed_ranges(const struct rule *rules, const struct unwind_step *steps, size_t depth,
			struct stack_use *use)
{
	for (const struct unwind_step *step = steps; step + 1 < steps + depth; step++) {
		const struct rule *rule = &rules[step->rule];
		bool by_table = rule->kind == RULE_PLAIN || rule->kind == RULE_TABLE;
		uint64_t top = step[1].sp, slot = 0;

		if (by_table && rule->return_reg == ARCH_NO_REG)
			slot = (rule->from_fp ? top : step->anchor) + rule->return_offset;
		if (rule->kind == RULE_SIGNAL)
			add_range(use, step->sp, step->sp + arch_signal_slot(REGS_PC) + SLACK, 0);
		else if (by_table && top - step->sp > use->gap)
			add_large_frame(use, rule, step, slot);
		else
			add_range(use, step->sp, MAX(top, step->sp), slot);
	}
	if (depth)
		add_range(use, steps[depth - 1].sp, steps[depth - 1].sp + SLACK, 0);
}
