// SPDX-License-Identifier: MIT
/* From a sample to its node: root, [partial] and its reason, regions, user frames, kernel frames.
 */
#include <errno.h>

#include "model/profile.h"
#include "record/recorder.h"
#include "space/space.h"
#include "symbols/symbols.h"

static int find_frame(struct prof_recorder *recorder, const struct call_path *path, uint32_t site,
		      uint32_t *frame)
{
	uint32_t module;
	int ret;

	if (likely(site < recorder->frame_of_site.count && recorder->frame_of_site.items[site])) {
		*frame = recorder->frame_of_site.items[site] - 1;
		return 0;
	}
	if (!array_extend(&recorder->frame_of_site, (size_t)site + 1))
		return -ENOMEM;
	ret = symbolizer_module(recorder->symbolizer, path->sites[site].image, &module) ?:
		      profile_frame(recorder->profile, module, path->sites[site].address, frame);
	if (!ret)
		recorder->frame_of_site.items[site] = *frame + 1;
	return ret;
}

static int add_user_frames(struct prof_recorder *recorder, struct last_path *last,
			   const struct call_path *path, uint32_t *node)
{
	size_t level = *node == last->base ? MIN(path->unchanged, last->nodes.count) : 0;

	if (!array_reserve(&last->nodes, path->depth))
		return -ENOMEM;
	last->base = *node;
	if (level)
		*node = last->nodes.items[level - 1];
	for (last->nodes.count = level; level < path->depth; level++) {
		uint32_t frame;
		int ret =
			find_frame(recorder, path, path->frames[path->depth - 1 - level], &frame) ?:
				profile_node(recorder->profile, *node, frame, node);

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

static int add_partial_markers(struct prof_recorder *recorder, const struct call_path *path,
			       uint32_t *node)
{
	struct prof_profile *profile = recorder->profile;
	uint32_t module = PROF_NONE;
	int ret = 0;

	if (path->depth)
		ret = symbolizer_module(recorder->symbolizer,
					path->sites[path->frames[path->depth - 1]].image, &module);
	if (!ret)
		ret = profile_count_partial(profile, path->ending, module, 1);
	if (!ret)
		ret = profile_partial_root(profile, path->ending, node);
	return ret;
}

static int add_regions(struct prof_recorder *recorder, const struct task *task, uint32_t *node)
{
	array_for_each(name, &task->regions) {
		int ret = prof_profile_marker(recorder->profile, *node, *name, node);

		if (ret)
			return ret;
	}
	return 0;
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

int recorder_find_context(struct prof_recorder *recorder, struct task *task,
			  const struct sample *sample, struct stack_use *use, uint32_t *node)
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
	*node = PROF_ROOT;
	if (lacks_user_context(task, sample, &path)) {
		task->last_path.nodes.count = 0;
		return add_kernel_frames(recorder, sample, node);
	}
	if (path.ending)
		ret = add_partial_markers(recorder, &path, node);
	if (!ret)
		ret = add_regions(recorder, task, node);
	if (!ret)
		ret = add_user_frames(recorder, &task->last_path, &path, node);
	/* Every wait ends in the scheduler's same few frames, which [blocked] says better. */
	if (!ret && (sample->flags & (SAMPLE_IN_KERNEL | SAMPLE_SWITCH_OUT)) == SAMPLE_IN_KERNEL)
		ret = add_kernel_frames(recorder, sample, node);
	return ret;
}
