// SPDX-License-Identifier: MIT
/* One step up the stack, by a compiled rule, a signal frame or libunwind. */
#include "unwind/remote.h"
#include "unwind/walk.h"

/* Steps to another stack, or that stay in place. Bounding them bounds a walk over garbage. */
#define MAX_JUMPS 64

static enum prof_partial read_word(struct walk *walk, uint64_t address, uint64_t *word)
{
	if (likely(stack_read(&walk->stack, address, word)))
		return PROF_PATH_COMPLETE;
	return stack_missing_reason(&walk->stack);
}

/* Register @reg as it was in frame @frame, which may be the one after the current. */
static enum prof_partial register_in(struct walk *walk, size_t frame, unsigned int reg,
				     uint64_t *value)
{
	while (frame-- > walk->known_at) {
		const struct unwind_step *step = &walk->steps.items[frame];
		const struct rule *rule = &walk->cache->rules.items[step->rule];
		uint64_t slot = step->anchor + rule->where[reg];

		if (!(rule->changed >> reg & 1))
			continue;
		if (rule->moved >> reg & 1) {
			reg = rule->where[reg];
			continue;
		}
		/* An epilogue has popped it. x86-64 tables call it saved until the return. */
		if (frame == walk->known_at && step->sp - slot - 1 < RED_ZONE)
			break;
		return read_word(walk, slot, value);
	}
	*value = walk->known.value[reg];
	return walk->known.valid >> reg & 1 ? PROF_PATH_COMPLETE : PROF_PARTIAL_BAD_FRAME;
}

enum prof_partial walk_register(struct walk *walk, unsigned int reg, uint64_t *value)
{
	if (reg != REGS_SP)
		return register_in(walk, walk->steps.count - 1, reg, value);
	*value = walk_current(walk)->sp;
	return PROF_PATH_COMPLETE;
}

static enum prof_partial move_to(struct walk *walk, struct cursor *at, struct cursor caller)
{
	if (caller.sp <= at->sp && ++walk->jumps > MAX_JUMPS)
		return PROF_PARTIAL_BAD_FRAME;
	caller.pc = arch_strip_signature(caller.pc);
	*at = caller;
	return PROF_PATH_COMPLETE;
}

static enum prof_partial find_cfa(struct walk *walk, const struct rule *rule, uint64_t *cfa)
{
	enum prof_partial why = walk_register(walk, rule->cfa_reg, cfa);

	if (why)
		return why;
	*cfa += rule->cfa_offset;
	if (!rule->cfa_indirect)
		return PROF_PATH_COMPLETE;
	why = read_word(walk, *cfa, cfa);
	*cfa += rule->cfa_addend;
	return why;
}

enum prof_partial walk_apply(struct walk *walk, uint32_t id, struct cursor *at)
{
	const struct rule *rule = &walk->cache->rules.items[id];
	struct cursor caller = { .interrupted = rule->interrupts };
	bool sets_sp = rule->changed >> REGS_SP & 1;
	struct unwind_step *step = walk_current(walk);
	enum prof_partial why = find_cfa(walk, rule, &caller.sp);

	if (why)
		return why;
	step->rule = id;
	step->anchor = caller.sp;
	/* Only an indirection or an explicit rule leads to another stack, which may lie lower. */
	if (!sets_sp && !rule->cfa_indirect &&
	    (caller.sp < at->sp || (caller.sp == at->sp && rule->return_reg == ARCH_NO_REG)))
		return PROF_PARTIAL_BAD_FRAME;
	if (rule->return_reg == ARCH_NO_REG)
		why = read_word(walk, caller.sp + rule->return_offset, &caller.pc);
	else if (rule->return_reg == ARCH_LINK && !at->interrupted)
		why = PROF_PARTIAL_BAD_FRAME; /* its own call has overwritten that */
	else
		why = walk_register(walk, rule->return_reg, &caller.pc);
	if (!why && rule->from_fp)
		why = walk_register(walk, REGS_FP, &step->anchor);
	if (!why && sets_sp)
		why = register_in(walk, walk->steps.count, REGS_SP, &caller.sp);
	return why ?: move_to(walk, at, caller);
}

static enum prof_partial resume_from(struct walk *walk, struct cursor *at, const struct regs *regs,
				     bool interrupted)
{
	walk->known = *regs;
	walk->known_at = walk->steps.count;
	return move_to(walk, at,
		       (struct cursor){ regs->value[REGS_PC], regs->value[REGS_SP], interrupted });
}

enum prof_partial walk_out_of_signal(struct walk *walk, struct cursor *at)
{
	struct regs regs = { .valid = REGS_ALL };

	for (unsigned int reg = 0; reg < REGS_COUNT; reg++) {
		enum prof_partial why =
			read_word(walk, at->sp + arch_signal_slot(reg), &regs.value[reg]);

		if (why)
			return why;
	}
	return resume_from(walk, at, &regs, true);
}

enum prof_partial walk_by_libunwind(struct walk *walk, bool interrupts, struct cursor *at)
{
	struct remote_target target = { walk->space, walk->time, &walk->stack,
					.regs.valid = 1ULL << REGS_PC };

	/* Looking each register up walks back over the frames since they were last all known. */
	for (unsigned int reg = 0; reg < REGS_PC; reg++)
		if (!walk_register(walk, reg, &target.regs.value[reg]))
			target.regs.valid |= 1ULL << reg;
	target.regs.value[REGS_PC] = at->pc - !at->interrupted;
	walk->stack.missing = 0;
	if (remote_step(walk->remote, &target))
		return resume_from(walk, at, &target.regs, interrupts);
	if (walk->stack.missing - at->sp < MAX_FRAME_SIZE)
		return stack_missing_reason(&walk->stack);
	return PROF_PARTIAL_BAD_FRAME;
}
