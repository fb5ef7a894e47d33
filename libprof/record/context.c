// SPDX-License-Identifier: MIT
/* A context is the root, [partial] and its reason, regions, user frames, and kernel frames. */
#include "record/context.h"

#include <errno.h>

#include "model/profile.h"
#include "space/space.h"
#include "symbols/symbols.h"

/* PROF_NONE if the site is not yet a frame of the profile. */
static uint32_t known_frame(const struct prof_recorder *recorder, uint32_t site)
{
	if (unlikely(site >= recorder->frame_of_site.count))
		return PROF_NONE;
	return recorder->frame_of_site.items[site] - 1;
}

static __attribute__((noinline)) int add_frame(struct prof_recorder *recorder, uint32_t id,
					       uint32_t *frame)
{
	const struct site *site = &unwinder_sites(recorder->unwinder)[id];
	uint32_t module;
	int ret;

	if (!array_extend(&recorder->frame_of_site, (size_t)id + 1))
		return -ENOMEM;
	ret = symbolizer_module(recorder->symbolizer, site->image, &module);
	if (!ret)
		ret = profile_frame(recorder->profile, module, site->address, frame);
	if (!ret)
		recorder->frame_of_site.items[id] = *frame + 1;
	return ret;
}

static inline int descend(struct prof_recorder *recorder, uint32_t site, uint32_t *node)
{
	uint32_t frame = known_frame(recorder, site);
	int ret = likely(frame != PROF_NONE) ? 0 : add_frame(recorder, site, &frame);

	return ret ?: profile_node(recorder->profile, *node, frame, node);
}

/* Cuts @last to what it shares with @path, and returns the node where the two part. */
static uint32_t keep_shared(struct last_path *last, const struct call_path *path)
{
	last->nodes.count = MIN(path->unchanged, last->nodes.count);
	return last->nodes.count ? last->nodes.items[last->nodes.count - 1] : last->base;
}

static int add_user_frames(struct prof_recorder *recorder, struct last_path *last,
			   const struct call_path *path, uint32_t *node)
{
	if (*node != last->base)
		last->nodes.count = 0;
	last->base = *node;
	*node = keep_shared(last, path);
	if (!array_reserve(&last->nodes, path->depth))
		return -ENOMEM;
	for (size_t level = last->nodes.count; level < path->depth; level++) {
		int ret = descend(recorder, path->frames[path->depth - 1 - level], node);

		if (ret)
			return ret;
		last->nodes.items[last->nodes.count++] = *node;
	}
	return 0;
}

static int add_kernel_frames(struct prof_recorder *recorder, const struct sample *sample,
			     uint32_t *node)
{
	uint32_t kernel;
	int ret;

	if (!sample->kernel_pc_count)
		return prof_profile_marker(recorder->profile, *node, MARKER_KERNEL, node);
	ret = symbolizer_module(recorder->symbolizer, IMAGE_INDEX_KERNEL, &kernel);
	/* All but the first are return addresses. */
	for (size_t i = sample->kernel_pc_count; !ret && i--;)
		ret = prof_profile_child(recorder->profile, *node, kernel,
					 sample->kernel_pcs[i] - (i > 0), node);
	return ret;
}

/* Every wait ends in the scheduler's same few frames, which [blocked] says better. */
static bool shows_kernel_frames(const struct sample *sample)
{
	return (sample->flags & (SAMPLE_IN_KERNEL | SAMPLE_SWITCH_OUT)) == SAMPLE_IN_KERNEL;
}

/* @site is where the path stopped, or PROF_NONE if it has no frame. */
static int count_partial(struct prof_recorder *recorder, enum prof_partial ending, uint32_t site)
{
	uint32_t module = PROF_NONE;
	int ret = 0;

	if (site != PROF_NONE)
		ret = symbolizer_module(recorder->symbolizer,
					unwinder_sites(recorder->unwinder)[site].image, &module);
	return ret ?: profile_count_partial(recorder->profile, ending, module, 1);
}

/* The node that the user frames hang under. */
static int find_base(struct prof_recorder *recorder, const struct task *task,
		     enum prof_partial ending, uint32_t *node)
{
	int ret = 0;

	*node = PROF_ROOT;
	if (ending)
		ret = profile_partial_root(recorder->profile, ending, node);
	for (size_t i = 0; !ret && i < task->regions.count; i++)
		ret = prof_profile_marker(recorder->profile, *node, task->regions.items[i], node);
	return ret;
}

/*
 * A kernel worker has no user context, nor has a thread between dropping its old program and
 * entering the new one, nor one that has given up its memory to exit. No caller is missing there.
 */
static bool lacks_user_context(struct task *task, const struct sample *sample,
			       const struct call_path *path)
{
	if (!(sample->flags & SAMPLE_IN_KERNEL) || (path->depth && !path->ending)) {
		task->in_exec = false;
		return false;
	}
	return !sample->regs.valid || task->exited || (task->in_exec && path->depth <= 1);
}

static uint32_t outermost_site(const struct call_path *path)
{
	return path->depth ? path->frames[path->depth - 1] : PROF_NONE;
}

int context_find(struct prof_recorder *recorder, struct task *task, const struct sample *sample,
		 struct stack_use *use, uint32_t *node)
{
	struct call_path path = { .ending = sample->no_stack_reason ?: PROF_PARTIAL_NOT_RECORDED };
	int ret = 0;

	if (sample->regs.valid) {
		ret = unwind_sample(recorder->unwinder, sample, &task->last_path.history, &path);
		if (ret)
			return ret;
		if (use)
			unwind_stack_use(recorder->unwinder, use);
	}
	if (lacks_user_context(task, sample, &path)) {
		task->last_path.nodes.count = 0;
		*node = PROF_ROOT;
		return add_kernel_frames(recorder, sample, node);
	}
	if (path.ending)
		ret = count_partial(recorder, path.ending, outermost_site(&path));
	if (!ret)
		ret = find_base(recorder, task, path.ending, node);
	if (!ret)
		ret = add_user_frames(recorder, &task->last_path, &path, node);
	if (!ret && shows_kernel_frames(sample))
		ret = add_kernel_frames(recorder, sample, node);
	return ret;
}

void context_sketch(const struct prof_recorder *recorder, struct unwinder *borrower,
		    struct task *task, const struct sample *sample, struct context_sketch *sketch)
{
	struct last_path *last = &task->last_path;
	struct call_path path;
	uint32_t node, left;

	sketch->depth = 0;
	if (!sample->regs.valid || task->in_exec || task->exited ||
	    unwind_sample(borrower, sample, &last->history, &path))
		return;
	node = keep_shared(last, &path);
	if (!array_reserve(&last->nodes, path.depth))
		return;
	for (left = path.depth - last->nodes.count; left; left--) {
		uint32_t frame = known_frame(recorder, path.frames[left - 1]);
		uint32_t child = profile_find_node(recorder->profile, node, frame);

		if (child == PROF_NONE)
			break;
		last->nodes.items[last->nodes.count++] = node = child;
	}
	if (left > SKETCH_NEW_SITES)
		return;
	*sketch = (struct context_sketch){ .depth = path.depth,
					   .ending = path.ending,
					   .outermost_site = outermost_site(&path),
					   .base = last->base,
					   .node = node,
					   .new_count = left };
	memcpy(sketch->new_sites, path.frames, left * sizeof(*path.frames));
}

int context_finish(struct prof_recorder *recorder, struct task *task, const struct sample *sample,
		   const struct context_sketch *sketch, uint32_t *node)
{
	int ret = sketch->depth ? find_base(recorder, task, sketch->ending, node) : 0;

	if (ret || !sketch->depth || *node != sketch->base)
		return ret ?: context_find(recorder, task, sample, NULL, node);
	if (sketch->ending)
		ret = count_partial(recorder, sketch->ending, sketch->outermost_site);
	*node = sketch->node;
	for (size_t left = sketch->new_count; !ret && left--;)
		ret = descend(recorder, sketch->new_sites[left], node);
	if (!ret && shows_kernel_frames(sample))
		ret = add_kernel_frames(recorder, sample, node);
	return ret;
}
