// SPDX-License-Identifier: MIT
/*
 * Two things are learnt. Where a stack ends whose top the module does not know, as for an attached
 * thread or a fibre. And which large arrays lie between the frames: a skip holds only while the
 * return addresses on both sides of the array are unchanged, so a stack of another shape is copied
 * whole. Wrong advice can cut a path, but never puts wrong bytes in it.
 */
#include "sources/kmod_advice.h"

#include <errno.h>

#define SKIP_MARGIN 256 /* kept at each end, for the other instructions of those frames */
#define SKIP_GRAIN 16
#define WINDOW_GROWTH 16
#define FIRST_PAUSE_NS NS_PER_S /* without skips after a mistake; it doubles with each */

struct stack_use *kmod_adviser_question(struct kmod_adviser *adviser,
					const struct kmod_sample *decoded)
{
	const struct pmuprof_sample *raw = decoded->raw;

	if (!decoded->sample.chunk_count)
		return NULL;
	if (raw->record.size < STACK_USE_MIN_GAP && decoded->sample.chunk_count == 1 &&
	    map_get(&adviser->thread_by_id, raw->record.thread) == MAP_ABSENT)
		return NULL;
	adviser->use = (struct stack_use){ 0 };
	return &adviser->use;
}

/* The last chunk that starts at or below @address, or NULL. */
static const struct stack_chunk *chunk_below(const struct sample *sample, uint64_t address)
{
	size_t count = sample->chunk_count;

	while (count && sample->chunks[count - 1].address > address)
		count--;
	return count ? &sample->chunks[count - 1] : NULL;
}

static bool read_word(const struct sample *sample, uint64_t address, __u64 *value)
{
	const struct stack_chunk *chunk = chunk_below(sample, address);

	if (!chunk || chunk->size < sizeof(*value) ||
	    address - chunk->address > chunk->size - sizeof(*value))
		return false;
	memcpy(value, (const char *)chunk->bytes + (address - chunk->address), sizeof(*value));
	return true;
}

static void learn_from_failure(struct kmod_advised_thread *thread,
			       const struct kmod_sample *decoded, uint64_t missing)
{
	const struct sample *sample = &decoded->sample;
	const struct stack_chunk *last = chunk_below(sample, missing);
	struct pmuprof_advice *advice = &thread->advice;
	uint64_t sp = sample->regs.value[REGS_SP];

	if (!last || last->end_reason == PROF_PARTIAL_UNREADABLE ||
	    (decoded->raw->flags & PMUPROF_SAMPLE_STACK_CUT))
		return;
	if (last->end_reason == PROF_PARTIAL_OVER_BUDGET) {
		if (!advice->nr_skips)
			return;
		advice->nr_skips = 0;
		thread->no_skips_until = sample->time + (FIRST_PAUSE_NS << thread->mistakes);
		thread->mistakes += thread->mistakes < 20;
	} else if (!(decoded->raw->flags & PMUPROF_SAMPLE_TOP_UNKNOWN)) {
		/* Another stack has taken the place of one that we knew. */
		memset(advice->stacks, 0, sizeof(advice->stacks));
	} else if (missing > sp && missing - sp < UINT32_MAX / WINDOW_GROWTH) {
		advice->window_bytes = MAX(advice->window_bytes, (missing - sp) * WINDOW_GROWTH);
	}
}

static void learn_top(struct kmod_advised_thread *thread, uint64_t sp, uint64_t top)
{
	struct pmuprof_advice *advice = &thread->advice;
	struct pmuprof_stack *stack = advice->stacks, *end = stack + PMUPROF_MAX_STACKS;
	uint64_t deepest = 0;

	while (stack < end && stack->top != top)
		stack++;
	if (stack == end) {
		stack = &advice->stacks[thread->next_stack++ % PMUPROF_MAX_STACKS];
		*stack = (struct pmuprof_stack){ .bottom = sp, .top = top };
	}
	stack->bottom = MIN(stack->bottom, sp);

	/* The window now serves only stacks that are new or deeper than ever. */
	for (stack = advice->stacks; stack < end; stack++)
		deepest = MAX(deepest, stack->top - stack->bottom);
	advice->window_bytes = MIN(2 * deepest + PMUPROF_SHALLOW_STACK_BYTES, UINT32_MAX);
}

static void add_skip(struct pmuprof_advice *advice, const struct pmuprof_skip *skip)
{
	struct pmuprof_skip *skips = advice->skips;
	size_t at = 0, smallest = 0;

	for (size_t i = 0; i < advice->nr_skips; i++) {
		if (!memcmp(&skips[i], skip, sizeof(*skip)))
			return;
		if (skips[i].end - skips[i].start < skips[smallest].end - skips[smallest].start)
			smallest = i;
	}
	if (advice->nr_skips == PMUPROF_MAX_SKIPS) {
		advice->nr_skips--;
		memmove(skips + smallest, skips + smallest + 1,
			(advice->nr_skips - smallest) * sizeof(*skip));
	}
	while (at < advice->nr_skips && skips[at].start < skip->start)
		at++;
	memmove(skips + at + 1, skips + at, (advice->nr_skips++ - at) * sizeof(*skip));
	skips[at] = *skip;
}

/* Whether the module has left most of this range out already. */
static bool was_skipped(const struct sample *sample, const struct pmuprof_skip *skip)
{
	const struct stack_chunk *chunk = chunk_below(sample, skip->start);

	return chunk && chunk->end_reason == PROF_PARTIAL_OVER_BUDGET &&
	       chunk->address + chunk->size < skip->start + STACK_USE_MIN_GAP / 2;
}

static void learn_skips(struct pmuprof_advice *advice, const struct sample *sample,
			const struct stack_use *use)
{
	for (size_t i = 0; i < use->gap_count; i++) {
		const struct stack_gap *gap = &use->gaps[i];
		struct pmuprof_skip skip = {
			.start = roundup(gap->start + SKIP_MARGIN, SKIP_GRAIN),
			.end = (gap->end - SKIP_MARGIN) / SKIP_GRAIN * SKIP_GRAIN,
			.guards = { { .address = gap->return_slot_below },
				    { .address = gap->return_slot_above } },
		};

		/* Below the array there is no return address if its own function is running. */
		if (was_skipped(sample, &skip) ||
		    !read_word(sample, skip.guards[1].address, &skip.guards[1].value) ||
		    (skip.guards[0].address &&
		     !read_word(sample, skip.guards[0].address, &skip.guards[0].value)))
			continue;
		add_skip(advice, &skip);
	}
}

int kmod_adviser_learn(struct kmod_adviser *adviser, const struct kmod_sample *decoded)
{
	const struct sample *sample = &decoded->sample;
	const struct stack_use *use = &adviser->use;
	uint64_t id = decoded->raw->record.thread, sp = sample->regs.value[REGS_SP];
	uint32_t index = map_get(&adviser->thread_by_id, id);
	struct kmod_advised_thread before = { .advice.thread = id }, after;

	if (index != MAP_ABSENT)
		before = adviser->threads.items[index];
	after = before;
	if (use->complete) {
		if ((decoded->raw->flags & PMUPROF_SAMPLE_TOP_UNKNOWN) && use->top > sp)
			learn_top(&after, sp, use->top);
		if (sample->time >= after.no_skips_until)
			learn_skips(&after.advice, sample, use);
	} else if (use->missing) {
		learn_from_failure(&after, decoded, use->missing);
	}
	if (!memcmp(&before.advice, &after.advice, sizeof(after.advice)) ||
	    adviser->send(adviser, &after.advice))
		return 0;

	if (index == MAP_ABSENT) {
		index = adviser->threads.count;
		if (!array_extend(&adviser->threads, index + 1) ||
		    map_put(&adviser->thread_by_id, id, index))
			return -ENOMEM;
	}
	adviser->threads.items[index] = after;
	return 0;
}

void kmod_adviser_forget(struct kmod_adviser *adviser, uint64_t thread)
{
	uint32_t index = map_get(&adviser->thread_by_id, thread);
	struct kmod_advised_thread *last;

	if (index == MAP_ABSENT)
		return;
	last = &adviser->threads.items[--adviser->threads.count];
	map_probe(&adviser->thread_by_id, last->advice.thread)->value = index;
	adviser->threads.items[index] = *last;
	map_remove(&adviser->thread_by_id, thread);
}

void kmod_adviser_free(struct kmod_adviser *adviser)
{
	array_free(&adviser->threads);
	map_free(&adviser->thread_by_id);
}
