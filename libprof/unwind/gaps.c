// SPDX-License-Identifier: MIT
/* The parts of a stack that a path does not depend on: the insides of large frames. */
#include "sources/stack_use.h"
#include "unwind/walk.h"

/* Kept around a gap, for what other instructions of the same function push or save. */
#define SLACK 256ULL

static uint64_t size_of(const struct stack_gap *gap)
{
	return gap->end - gap->start;
}

static void add_gap(struct stack_use *use, struct stack_gap gap)
{
	size_t smallest = 0;

	if (gap.end < gap.start || size_of(&gap) < STACK_USE_MIN_GAP)
		return;
	if (use->gap_count == STACK_USE_MAX_GAPS) {
		for (size_t i = 1; i < STACK_USE_MAX_GAPS; i++)
			if (size_of(&use->gaps[i]) < size_of(&use->gaps[smallest]))
				smallest = i;
		if (size_of(&use->gaps[smallest]) >= size_of(&gap))
			return;
		memmove(&use->gaps[smallest], &use->gaps[smallest + 1],
			(--use->gap_count - smallest) * sizeof(gap));
	}
	use->gaps[use->gap_count++] = gap;
}

/* Where the frame of @step, which must have a caller, keeps its return address, or 0. */
static uint64_t return_slot(const struct rule *rules, const struct unwind_step *step)
{
	const struct rule *rule = &rules[step->rule];

	if ((rule->kind != RULE_PLAIN && rule->kind != RULE_TABLE) ||
	    rule->return_reg != ARCH_NO_REG)
		return 0;
	return (rule->from_fp ? step[1].sp : step->anchor) + rule->return_offset;
}

/* Saved registers sit together: at a frame's top on x86-64, and mostly at its bottom on arm64. */
static void add_frame(struct stack_use *use, const struct rule *rule,
		      const struct unwind_step *step, uint64_t below, uint64_t slot, uint64_t above)
{
	uint64_t low = slot ?: step->sp, high = low;

	if ((rule->kind != RULE_PLAIN && rule->kind != RULE_TABLE) ||
	    (rule->cfa_indirect && !rule->from_fp))
		return;
	for (uint32_t saved = rule->changed & ~rule->moved; saved; saved &= saved - 1) {
		low = MIN(low, step->anchor + rule->where[__builtin_ctz(saved)]);
		high = MAX(high, step->anchor + rule->where[__builtin_ctz(saved)]);
	}
	add_gap(use, (struct stack_gap){ step->sp + SLACK, low - SLACK, below, slot });
	add_gap(use, (struct stack_gap){ high + SLACK, step[1].sp - SLACK, slot, above });
}

void find_gaps(const struct rule *rules, const struct unwind_step *steps, size_t depth,
	       struct stack_use *use)
{
	for (size_t i = 0; i + 1 < depth; i++) {
		const struct unwind_step *step = &steps[i];

		if (unlikely(step[1].sp > step->sp + STACK_USE_MIN_GAP))
			add_frame(use, &rules[step->rule], step,
				  i ? return_slot(rules, step - 1) : 0, return_slot(rules, step),
				  i + 2 < depth ? return_slot(rules, step + 1) : 0);
	}
}
