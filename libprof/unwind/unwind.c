// SPDX-License-Identifier: MIT
#include "unwind/unwind.h"

#include <errno.h>

#include "sources/stack_use.h"
#include "unwind/remote.h"
#include "unwind/walk.h"

/* More than fit in a stack of 16 MiB. */
#define MAX_DEPTH (1U << 20)
#define NO_KEY UINT64_MAX

struct unwinder {
	struct space *space;
	struct site_cache cache;
	struct walk walk;
	ARRAY(uint32_t) frames;
	const struct unwind_step *steps; /* of the last path, wherever they are kept now */
	enum prof_partial ending;
};

/* What one walk uses to find sites, best first. */
struct finder {
	const struct unwind_step *next, *end; /* in the thread's last path */
	const struct code_mapping *mapping;   /* the last one used */
};

struct unwinder *unwinder_create(struct space *space)
{
	struct unwinder *unwinder = calloc(1, sizeof(*unwinder));

	if (!unwinder)
		return NULL;
	unwinder->space = space;
	unwinder->walk.cache = &unwinder->cache;
	unwinder->walk.remote = remote_create();
	if (unwinder->walk.remote && !site_cache_init(&unwinder->cache))
		return unwinder;
	unwinder_destroy(unwinder);
	return NULL;
}

struct unwinder *unwinder_borrow(struct unwinder *lender)
{
	struct unwinder *unwinder = calloc(1, sizeof(*unwinder));

	if (unwinder) {
		unwinder->space = lender->space;
		unwinder->walk = (struct walk){ .cache = &lender->cache, .borrowing = true };
	}
	return unwinder;
}

void unwinder_destroy(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	remote_destroy(unwinder->walk.remote);
	site_cache_release(&unwinder->cache);
	array_free(&unwinder->walk.steps);
	array_free(&unwinder->frames);
	free(unwinder);
}

const struct site *unwinder_sites(const struct unwinder *unwinder)
{
	return unwinder->walk.cache->sites.items;
}

void unwind_history_release(struct unwind_history *history)
{
	array_free(&history->steps);
}

/*
 * The outer part of a path seldom changes, so the last path predicts this one's sites and saves
 * the look-ups. It predicts nothing else: each return address is still read from this sample.
 */
static inline uint32_t find_site(struct walk *walk, struct finder *finder, const struct cursor *at,
				 uint64_t key)
{
	const struct code_mapping *mapping = finder->mapping;
	uint64_t address = at->pc - !at->interrupted;

	while (finder->next < finder->end && finder->next->sp < at->sp)
		finder->next++;
	if (finder->next < finder->end && finder->next->key == key)
		return finder->next++->site;
	if (!mapping || address - mapping->start >= mapping->end - mapping->start) {
		mapping = walk->space ? address_space_find(walk->space, address, walk->time) : NULL;
		if (!mapping)
			return SITE_UNMAPPED;
		finder->mapping = mapping;
	}
	address -= mapping->bias;
	if (walk->borrowing)
		return site_cache_find(walk->cache, mapping->image, address, at->interrupted);
	return site_cache_get(walk->cache, mapping->image, address, at->interrupted);
}

/* Returns false at an entry point, and with *@why set where the walk cannot go on. */
static bool step_slowly(struct walk *walk, struct cursor *at, enum prof_partial *why)
{
	uint32_t id = walk_current(walk)->rule;
	const struct rule *rule = &walk->cache->rules.items[id];
	uint64_t result;

	if (walk->borrowing && (rule->kind == RULE_LIBUNWIND || rule->kind == RULE_NONE)) {
		*why = PROF_PARTIAL_NO_UNWIND_DATA;
		return false;
	}
	switch (rule->kind) {
	case RULE_ENTRY:
		return false;
	case RULE_CLONE:
		if (!walk_register(walk, ARCH_RESULT, &result) && !result)
			return false;
		*why = walk_apply(walk, id, at);
		break;
	case RULE_SIGNAL:
		*why = walk_out_of_signal(walk, at);
		break;
	case RULE_LIBUNWIND:
		*why = walk_by_libunwind(walk, rule->interrupts, at);
		break;
	case RULE_NONE:
		*why = walk_by_evidence(walk, at);
		break;
	case RULE_NO_CALL:
		*why = PROF_PARTIAL_BAD_FRAME;
		break;
	case RULE_UNMAPPED:
		*why = PROF_PARTIAL_UNKNOWN_MAPPING;
		break;
	default:
		*why = walk_apply(walk, id, at);
	}
	return !*why;
}

/* A word that is in no mapping is a lost mapping's code only if it could be code at all. */
static enum prof_partial why_unmapped(const struct cursor *at)
{
	const uint64_t lowest_code = 1 << 16, stack_reach = 1 << 23;

	if (at->pc < lowest_code || at->pc >> 47 > 1 ||
	    at->pc - at->sp + stack_reach < 2 * stack_reach)
		return PROF_PARTIAL_BAD_FRAME;
	return PROF_PARTIAL_UNKNOWN_MAPPING;
}

/* Returns an enum prof_partial, or a negative errno. */
static int walk_stack(struct walk *walk, struct finder finder, struct cursor at)
{
	enum prof_partial why = PROF_PATH_COMPLETE;

	for (;;) {
		uint64_t key = site_key(at.pc - !at.interrupted, at.interrupted);
		uint32_t site = at.pc >> 63 ? SITE_UNMAPPED : find_site(walk, &finder, &at, key);
		size_t depth = walk->steps.count;
		const struct rule *rule;
		struct unwind_step *step;
		struct cursor moved;

		if (unlikely(site == SITE_UNMAPPED)) {
			if (depth)
				return why_unmapped(&at);
			key = NO_KEY; /* its mapping may yet come */
		}
		if (unlikely(depth == MAX_DEPTH))
			return PROF_PARTIAL_OVER_BUDGET;
		if (unlikely(site == MAP_ABSENT || !array_reserve(&walk->steps, depth + 1)))
			return walk->borrowing ? -EAGAIN : -ENOMEM;
		step = &walk->steps.items[depth];
		walk->steps.count = depth + 1;
		*step = (struct unwind_step){ key, at.sp, at.sp, site,
					      walk->cache->sites.items[site].rule };
		rule = &walk->cache->rules.items[step->rule];
		if (likely(rule->kind == RULE_PLAIN)) {
			uint64_t cfa = at.sp + rule->cfa_offset, pc;

			step->anchor = cfa;
			if (unlikely(!stack_read(&walk->stack, cfa + rule->return_offset, &pc)))
				return stack_missing_reason(&walk->stack);
			at = (struct cursor){ arch_strip_signature(pc), cfa, false };
			continue;
		}
		/* Through a copy, so that the cursor itself can stay in registers. */
		moved = at;
		if (!step_slowly(walk, &moved, &why))
			return why;
		at = moved;
	}
}

/*
 * Reaching an entry point confirms every step on the way. A walk that went astray confirms none,
 * so its outer frames are kept only as far as the code bears them out.
 */
static int drop_doubtful(struct walk *walk, enum prof_partial why)
{
	if (why != PROF_PARTIAL_BAD_FRAME && why != PROF_PARTIAL_UNKNOWN_MAPPING &&
	    why != PROF_PARTIAL_NO_UNWIND_DATA)
		return why;
	if (walk->borrowing)
		return -EAGAIN;
	walk->stack.missing = 0;
	if (walk->doubtful_from) {
		walk->steps.count = MIN(walk->steps.count, walk->doubtful_from);
		why = PROF_PARTIAL_NO_UNWIND_DATA;
	}
	for (size_t i = 1; i < walk->steps.count; i++) {
		const struct unwind_step *step = &walk->steps.items[i];

		if (!(step->key & 1) && !walk->cache->rules.items[step->rule].trampoline &&
		    !walk_may_follow_call(walk, (step->key >> 1) + 1)) {
			walk->steps.count = i;
			return PROF_PARTIAL_BAD_FRAME;
		}
	}
	return why;
}

static uint32_t count_unchanged(const struct unwind_history *history, const struct call_path *path)
{
	size_t most = history->ending == path->ending ? MIN(history->steps.count, path->depth) : 0;
	uint32_t same = 0;

	while (same < most && history->steps.items[history->steps.count - 1 - same].site ==
				      path->frames[path->depth - 1 - same])
		same++;
	return same;
}

/* Trades buffers with the history, so that nothing is copied. */
static void remember(struct unwind_history *history, struct walk *walk, enum prof_partial ending)
{
	struct unwind_history old = *history;

	history->steps.items = walk->steps.items;
	history->steps.count = walk->steps.count;
	history->steps.capacity = walk->steps.capacity;
	history->version = address_space_version(walk->space, walk->time);
	history->ending = ending;
	walk->steps.items = old.steps.items;
	walk->steps.capacity = old.steps.capacity;
}

static int walk_sample(struct walk *walk, const struct sample *sample,
		       const struct unwind_history *history)
{
	struct cursor at = { sample->regs.value[REGS_PC], sample->regs.value[REGS_SP], true };
	uint64_t version = address_space_version(walk->space, walk->time);
	struct finder finder = {};
	int ret;

	if (!(sample->regs.valid >> REGS_PC & 1))
		return sample->no_stack_reason ?: PROF_PARTIAL_UNREADABLE;
	if (history && history->steps.count && version && version == history->version) {
		finder.next = history->steps.items;
		finder.end = finder.next + history->steps.count;
	}
	at.pc = arch_strip_signature(at.pc);
	stack_prefetch(sample);
	ret = walk_stack(walk, finder, at);
	if (ret > 0)
		ret = drop_doubtful(walk, ret);
	if (ret >= 0 && (sample->flags & SAMPLE_COMPAT)) {
		walk->steps.count = 1;
		return PROF_PARTIAL_NO_UNWIND_DATA;
	}
	return ret;
}

int unwind_sample(struct unwinder *unwinder, const struct sample *sample,
		  struct unwind_history *history, struct call_path *path)
{
	struct walk *walk = &unwinder->walk;
	size_t depth;
	int ret;

	walk->space = space_of(unwinder->space, sample->pid, sample->time);
	walk->time = sample->time;
	walk->stack = (struct stack_reader){ .sample = sample };
	walk->known = sample->regs;
	walk->steps.count = walk->known_at = walk->doubtful_from = walk->jumps = 0;
	unwinder->frames.count = 0;
	ret = walk_sample(walk, sample, history);
	depth = walk->steps.count;
	if (ret < 0)
		return ret;
	if (!array_reserve(&unwinder->frames, depth + 1))
		return -ENOMEM;
	for (size_t i = 0; i < depth; i++)
		unwinder->frames.items[i] = walk->steps.items[i].site;
	unwinder->frames.count = depth;
	unwinder->steps = walk->steps.items;
	unwinder->ending = ret;
	*path = (struct call_path){ .frames = unwinder->frames.items,
				    .sites = unwinder_sites(unwinder),
				    .depth = depth,
				    .ending = ret };
	if (history) {
		path->unchanged = count_unchanged(history, path);
		remember(history, walk, ret);
	}
	return 0;
}

void unwind_stack_use(const struct unwinder *unwinder, struct stack_use *use)
{
	size_t depth = unwinder->frames.count;

	use->complete = !unwinder->ending;
	use->top = use->complete ? unwinder->steps[depth - 1].sp : 0;
	use->missing = use->complete ? 0 : unwinder->walk.stack.missing;
	use->gap_count = 0;
	find_gaps(unwinder->walk.cache->rules.items, unwinder->steps, depth, use);
}
