// SPDX-License-Identifier: MIT
/*
 * Frames without unwind data. The return address is where the call left it, or in a frame record;
 * but the frame pointer may still be the caller's, which would skip a frame, or be no pointer at
 * all, and the stack is full of old return addresses. So each candidate is weighed by the call
 * instruction before it and by the function's prologue, and a tie ends the path.
 */
#include "space/binary.h"
#include "unwind/walk.h"

/* How far up a frame we look for the return address of a caller that would be skipped. */
#define SCAN_BYTES 512

/* How well a word is borne out as the current frame's return address. */
enum weight {
	NO_CALL,
	CALLS_OTHER, /* right only if that function made a tail call */
	MAY_CALL_US, /* through a pointer or the PLT, or from code that we cannot read */
	CALLS_US,
};

struct candidate {
	uint32_t rule;
	enum weight weight;
	uint64_t pc;
	uint64_t target; /* of a direct call within our binary, else 0 */
};

struct candidates {
	struct candidate frameless; /* where the call left it */
	struct candidate pushed;    /* in a record at the stack pointer */
	struct candidate framed;    /* in the record at the frame pointer */
};

/* The function that the current frame is in. */
struct subject {
	struct binary *binary; /* NULL if its code cannot be read */
	uint64_t address;
	const struct symbol *symbol; /* NULL if we cannot tell where it begins */
};

static const struct code_mapping *mapping_at(const struct walk *walk, uint64_t address)
{
	return address_space_find(walk->space, address, walk->time);
}

static struct binary *readable(const struct code_mapping *mapping)
{
	struct binary *binary = mapping->image->binary;

	return binary && binary_intact(binary) ? binary : NULL;
}

static const struct rule *rule_of_caller(struct walk *walk, uint64_t return_address)
{
	const struct code_mapping *mapping = mapping_at(walk, return_address - 1);
	uint32_t site = MAP_ABSENT;

	if (mapping)
		site = site_cache_get(walk->cache, mapping->image,
				      return_address - 1 - mapping->bias, false);
	site = site == MAP_ABSENT ? SITE_UNMAPPED : site;
	return &walk->cache->rules.items[walk->cache->sites.items[site].rule];
}

bool walk_may_follow_call(const struct walk *walk, uint64_t return_address)
{
	const struct code_mapping *mapping = mapping_at(walk, return_address - 1);
	uint64_t target;

	return !mapping || !readable(mapping) ||
	       arch_call_before(mapping->image->binary, return_address - mapping->bias, &target);
}

static enum weight weigh_direct_call(const struct subject *subject, struct binary *binary,
				     uint64_t target)
{
	GElf_Shdr plt;

	if (binary == subject->binary && subject->symbol && target == subject->symbol->start)
		return CALLS_US;
	if (binary_plt_at(binary, target, &plt))
		return subject->binary ? MAY_CALL_US : CALLS_OTHER;
	/* With no symbol, any start will do that no other function's unwind data comes after. */
	if (binary == subject->binary && !subject->symbol && target <= subject->address &&
	    fde_start_before(binary, subject->address) < target)
		return MAY_CALL_US;
	return CALLS_OTHER;
}

static struct candidate weigh(struct walk *walk, const struct subject *subject, uint32_t rule,
			      uint64_t word)
{
	struct candidate candidate = { .rule = rule, .pc = arch_strip_signature(word) };
	const struct code_mapping *mapping = mapping_at(walk, candidate.pc - 1);
	struct binary *binary = mapping ? readable(mapping) : NULL;
	uint64_t target, address;

	if (!binary) {
		candidate.weight = mapping ? MAY_CALL_US : NO_CALL;
		return candidate;
	}
	address = candidate.pc - mapping->bias;
	switch (arch_call_before(binary, address, &target)) {
	case CALL_DIRECT:
		candidate.weight = weigh_direct_call(subject, binary, target);
		if (binary == subject->binary && candidate.weight == MAY_CALL_US)
			candidate.target = target;
		break;
	case CALL_INDIRECT:
		candidate.weight = MAY_CALL_US;
		break;
	case CALL_NONE:
		if (arch_in_sigreturn(binary, address) || arch_is_fibre_exit(binary, address))
			candidate.weight = MAY_CALL_US;
		break;
	}
	return candidate;
}

static struct candidate weigh_slot(struct walk *walk, const struct subject *subject, uint32_t rule,
				   uint64_t slot)
{
	uint64_t word;

	if (!stack_read(&walk->stack, slot, &word))
		return (struct candidate){ .rule = rule };
	return weigh(walk, subject, rule, word);
}

static struct candidate as_called(struct walk *walk, const struct subject *subject,
				  const struct cursor *at)
{
	uint64_t link = 0;

	if (!at->interrupted)
		return (struct candidate){};
	if (ARCH_LINK == ARCH_NO_REG)
		return weigh_slot(walk, subject, RULE_ID_FRAMELESS, at->sp);
	walk_register(walk, ARCH_LINK, &link);
	return weigh(walk, subject, RULE_ID_FRAMELESS, link);
}

/* An old return address seldom has a live frame above it. */
static bool has_a_caller(struct walk *walk, const struct candidate *frameless, uint64_t sp)
{
	const struct rule *rule = rule_of_caller(walk, frameless->pc);
	uint64_t word;

	if (rule->kind != RULE_PLAIN ||
	    !stack_read(&walk->stack, sp + ARCH_CALL_PUSH + rule->cfa_offset + rule->return_offset,
			&word))
		return true;
	return weigh(walk, &(struct subject){}, 0, word).weight != NO_CALL;
}

/* Whether the tables lead from a caller at @pc and @sp to one that may own the record at @fp. */
static bool leads_to_record(struct walk *walk, uint64_t pc, uint64_t sp, uint64_t fp)
{
	while (sp <= fp) {
		const struct rule *rule = rule_of_caller(walk, pc);

		if (rule->kind != RULE_PLAIN)
			return rule->kind == RULE_TABLE && rule->cfa_reg == REGS_FP;
		sp += rule->cfa_offset;
		if (ARCH_LINK != ARCH_NO_REG && sp + rule->where[REGS_FP] == fp)
			return true;
		if (sp > fp || !stack_read(&walk->stack, sp + rule->return_offset, &pc))
			break;
	}
	return false;
}

/* Whether the frame record at @fp could belong to a caller that lies between us and it. */
static bool may_skip_a_caller(struct walk *walk, const struct subject *subject,
			      const struct cursor *at, uint64_t fp, const struct candidate *framed)
{
	for (uint64_t slot = at->sp; slot < MIN(fp, at->sp + SCAN_BYTES); slot += sizeof(slot)) {
		struct candidate between = weigh_slot(walk, subject, 0, slot);

		/* A tail call leaves another function's return address, but only at the top. */
		if (between.weight <
			    (at->interrupted && slot <= at->sp + 8 ? CALLS_OTHER : MAY_CALL_US) ||
		    between.target < framed->target)
			continue;
		if ((at->interrupted && between.target > framed->target) ||
		    leads_to_record(walk, between.pc, slot + sizeof(slot), fp))
			return true;
	}
	return false;
}

/* Past its prologue a function has its record, except after its epilogue or on an early exit. */
static struct candidate framed_unless_left(struct candidate frameless, struct candidate framed)
{
	if (frameless.pc == framed.pc || framed.weight > frameless.weight)
		return framed;
	if (frameless.weight == CALLS_US ? framed.weight < CALLS_US :
					   frameless.weight == MAY_CALL_US && !framed.weight)
		return frameless;
	return (struct candidate){};
}

/* For a function that has a symbol. Sets @above as arch_frame_state() does. */
static struct candidate choose_by_prologue(struct walk *walk, const struct subject *subject,
					   const struct cursor *at, struct candidates all,
					   uint64_t *above)
{
	uint64_t start = subject->symbol->start;
	uint64_t size = subject->symbol->size ?: subject->address + 1 - start;
	enum frame_state state =
		arch_frame_state(subject->binary, start, start + size, subject->address, above);

	if (!at->interrupted && state != FRAME_NEVER)
		return all.framed;
	if (at->interrupted && (subject->address == start || state == FRAME_ABSENT))
		return all.frameless;
	if (state == FRAME_PUSHED)
		return all.pushed;
	/* The link register may be left from one of the function's own calls. */
	if (ARCH_LINK != ARCH_NO_REG &&
	    all.frameless.pc - at->pc + subject->address - start <= size &&
	    (state == FRAME_NEVER || all.frameless.weight < CALLS_US))
		all.frameless.weight = NO_CALL;
	if (state == FRAME_LIKELY)
		return framed_unless_left(all.frameless, all.framed);
	/* Its frame pointer means nothing, so the copy need not have what it points to. */
	if (all.frameless.pc || !at->interrupted)
		walk->stack.missing = 0;
	return all.frameless.weight >= MAY_CALL_US ? all.frameless : (struct candidate){};
}

/* For generated code, and for stripped files. */
static struct candidate choose_blind(const struct subject *subject, struct candidate frameless,
				     struct candidate pushed, struct candidate framed)
{
	struct candidate inner = pushed.weight >= MAY_CALL_US ? pushed : frameless;
	uint64_t above;

	if (inner.weight < MAY_CALL_US)
		return framed.weight >= MAY_CALL_US ? framed : (struct candidate){};
	if (framed.weight < MAY_CALL_US || inner.rule == RULE_ID_RECORD_AT_SP)
		return inner;
	/* A link register that has been saved and not used since; or else this is recursion. */
	if (ARCH_LINK != ARCH_NO_REG && inner.pc == framed.pc) {
		if (inner.target && arch_frame_state(subject->binary, inner.target, UINT64_MAX,
						     subject->address, &above) == FRAME_ABSENT)
			return inner;
		return framed;
	}
	/* Two direct calls: we are in the function that starts later. */
	if (inner.target && framed.target && inner.target != framed.target)
		return inner.target > framed.target ? inner : framed;
	return (struct candidate){};
}

/* On arm64 a frame record is at the bottom of its frame, so it does not give the caller's sp. */
static void place_caller(struct walk *walk, struct cursor *at)
{
	const struct rule *rule = rule_of_caller(walk, at->pc);
	uint64_t fp, sp;

	if (rule->kind != RULE_PLAIN || rule->return_offset != rule->where[REGS_FP] + 8 ||
	    !stack_read(&walk->stack, walk_current(walk)->anchor - FRAME_RECORD_SIZE, &fp))
		return;
	/* If the caller has a record too, that says where its frame ends, and its rule the size. */
	sp = fp - rule->where[REGS_FP] - rule->cfa_offset;
	if (sp - at->sp < MAX_FRAME_SIZE)
		at->sp = sp;
}

static struct candidate choose(struct walk *walk, const struct subject *subject,
			       const struct cursor *at, uint64_t *above)
{
	struct candidate frameless = as_called(walk, subject, at), pushed = {}, framed = {}, best;
	uint64_t fp = 0, top_word;

	if (frameless.weight && frameless.weight < CALLS_US &&
	    !has_a_caller(walk, &frameless, at->sp))
		frameless.weight = NO_CALL;
	walk_register(walk, REGS_FP, &fp);
	if (at->interrupted && stack_read(&walk->stack, at->sp, &top_word) && top_word == fp)
		pushed = weigh_slot(walk, subject, RULE_ID_RECORD_AT_SP, at->sp + 8);
	if (fp - at->sp < MAX_FRAME_SIZE && !(fp & 7))
		framed = weigh_slot(walk, subject, RULE_ID_RECORD_AT_FP, fp + 8);
	if (subject->symbol)
		return choose_by_prologue(walk, subject, at,
					  (struct candidates){ frameless, pushed, framed }, above);
	best = choose_blind(subject, frameless, pushed, framed);
	if (best.rule == RULE_ID_RECORD_AT_FP &&
	    (may_skip_a_caller(walk, subject, at, fp, &best) ||
	     (frameless.weight &&
	      leads_to_record(walk, frameless.pc, at->sp + ARCH_CALL_PUSH, fp))))
		best.weight = NO_CALL;
	return best;
}

enum prof_partial walk_by_evidence(struct walk *walk, struct cursor *at)
{
	const struct code_mapping *mapping = mapping_at(walk, at->pc - !at->interrupted);
	struct subject subject = { .binary = readable(mapping),
				   .address = at->pc - !at->interrupted - mapping->bias };
	uint64_t above = 0;
	struct candidate best;
	enum prof_partial why;

	if (subject.binary)
		subject.symbol = binary_symbol(subject.binary, subject.address);
	walk->stack.missing = 0;
	best = choose(walk, &subject, at, &above);
	if (!best.weight)
		return walk->stack.missing ? stack_missing_reason(&walk->stack) :
					     PROF_PARTIAL_NO_UNWIND_DATA;
	why = walk_apply(walk, best.rule, at);
	if (why)
		return why;
	if (best.rule != RULE_ID_FRAMELESS && above)
		at->sp += above - FRAME_RECORD_SIZE;
	else if (best.rule != RULE_ID_FRAMELESS && ARCH_LINK != ARCH_NO_REG)
		place_caller(walk, at);
	if (best.weight < CALLS_US && (!subject.symbol || best.rule == RULE_ID_FRAMELESS) &&
	    !walk->doubtful_from)
		walk->doubtful_from = walk->steps.count;
	return PROF_PATH_COMPLETE;
}
