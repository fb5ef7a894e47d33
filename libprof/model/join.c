// SPDX-License-Identifier: MIT
#include "model/join.h"

#include "base/error.h"

struct joiner {
	struct prof_profile *into;
	const struct prof_profile *from;
	enum join_mode mode;
	uint64_t trace_shift_ns;
	uint32_t *metrics, *modules, *frames, *nodes; /* ids in @into, by those in @from */
};

/* Companions travel with their metric, and a metric that was never named has no values. */
static bool stands_alone(const struct prof_metric_desc *desc)
{
	return desc->name[0] && !(desc->flags & PROF_METRIC_COMPANION);
}

static bool are_alike(const struct prof_metric_desc *a, const struct prof_metric_desc *b)
{
	return a->format == b->format && a->op == b->op && stands_alone(a) == stands_alone(b) &&
	       metric_companions(a) == metric_companions(b) &&
	       !strcmp(a->unit ?: "", b->unit ?: "") && !strcmp(a->formula ?: "", b->formula ?: "");
}

static int match_metrics(struct joiner *joiner, struct prof_error *err)
{
	for (uint32_t id = 0; id < joiner->from->metrics.list.count; id++) {
		const struct prof_metric_desc *desc = profile_metric(joiner->from, id);
		uint32_t match = PROF_NONE;

		if (stands_alone(desc) && joiner->mode != JOIN_APART)
			match = metrics_counterpart(&joiner->into->metrics, &joiner->from->metrics,
						    id);
		if (match != PROF_NONE && !are_alike(desc, profile_metric(joiner->into, match)))
			return fail(err, -EXDEV,
				    "its metric '%s' has another unit, format or formula than "
				    "that of the profiles before it",
				    desc->name);
		joiner->metrics[id] = match;
	}
	return 0;
}

static int join_metrics(struct joiner *joiner)
{
	struct prof_metrics *table = &joiner->into->metrics;
	int ret = 0;

	for (uint32_t id = 0; !ret && id < joiner->from->metrics.list.count; id++) {
		const struct prof_metric_desc *desc = profile_metric(joiner->from, id);
		uint32_t *match = &joiner->metrics[id];

		if (*match == PROF_NONE && stands_alone(desc))
			ret = metrics_add_copy(table, desc, match, NULL);
		else if (*match != PROF_NONE &&
			 table->list.items[*match].desc.period != desc->period)
			table->list.items[*match].desc.period = 0;
	}
	return ret;
}

static int join_modules(struct joiner *joiner)
{
	int ret = 0;

	for (uint32_t id = 0; !ret && id < joiner->from->modules.count; id++) {
		const struct module *module = &joiner->from->modules.items[id];
		/* Two builds may share a path and lack build ids, so a made-up one parts them. */
		uint32_t serial = joiner->into->modules.count;
		bool apart = joiner->mode == JOIN_APART;

		ret = prof_profile_module(joiner->into, module->path,
					  apart ? (const void *)&serial : module->build_id,
					  apart ? sizeof(serial) : module->build_id_size,
					  &joiner->modules[id]);
		array_for_each(mapping, &module->mappings)
			if (!ret)
				ret = profile_add_mapping(joiner->into, joiner->modules[id],
							  *mapping);
	}
	return ret;
}

static int join_frame(struct joiner *joiner, const struct frame *frame, uint32_t *id)
{
	struct prof_profile *into = joiner->into;
	int ret;

	if (frame->module == PROF_NONE)
		return profile_marker_frame(into, frame->marker, id);
	ret = profile_frame(into, joiner->modules[frame->module], frame->address, id);
	if (ret || !frame->nr_symbols || into->frames.items[*id].nr_symbols)
		return ret;
	return profile_set_symbols(into, *id, &joiner->from->symbols.items[frame->first_symbol],
				   frame->nr_symbols);
}

static int join_tree(struct joiner *joiner)
{
	const struct prof_profile *from = joiner->from;
	int ret = 0;

	for (uint32_t id = 0; !ret && id < from->frames.count; id++)
		ret = join_frame(joiner, &from->frames.items[id], &joiner->frames[id]);
	for (uint32_t id = 1; !ret && id < from->nodes.count; id++)
		ret = profile_node(joiner->into, joiner->nodes[from->nodes.items[id].parent],
				   joiner->frames[from->nodes.items[id].frame], &joiner->nodes[id]);
	return ret;
}

static int join_counters(struct joiner *joiner, uint32_t thread, const struct counter_list *list)
{
	int ret = 0;

	array_for_each(entry, &list->entries)
		if (!ret && joiner->metrics[entry->metric] != PROF_NONE)
			ret = profile_join_counter(joiner->into, thread,
						   joiner->metrics[entry->metric], &entry->record);
	return ret;
}

/* Finds or adds the thread that takes the values of @source. */
static int place_thread(struct joiner *joiner, const struct thread *source, uint32_t *id)
{
	struct prof_thread_desc desc = { sizeof(desc), source->name, source->host, source->pid,
					 source->tid };
	struct prof_profile *into = joiner->into;
	bool summary = joiner->mode == JOIN_SUMMARY;
	int ret;

	*id = 0;
	if (summary)
		desc = (struct prof_thread_desc){ sizeof(desc), SUMMARY_THREAD, "", 0, 0 };
	if (!summary || !into->threads.count) {
		ret = prof_profile_add_thread(into, &desc, id);
		if (ret)
			return ret;
		into->threads.items[*id].rank = summary ? PROF_NONE : source->rank;
		into->threads.items[*id].members = 0;
	}
	into->threads.items[*id].members += source->members;
	return 0;
}

static int join_thread(struct joiner *joiner, uint32_t source_id)
{
	const struct thread *source = &joiner->from->threads.items[source_id];
	uint32_t id;
	int ret = place_thread(joiner, source, &id);

	for (uint32_t metric = 0; !ret && metric < joiner->from->metrics.list.count; metric++)
		if (joiner->metrics[metric] != PROF_NONE)
			ret = profile_join_sets(joiner->into, id, joiner->metrics[metric],
						profile_sets(joiner->from, source_id, metric),
						joiner->nodes);
	array_for_each(point, &source->trace)
		if (!ret && joiner->mode == JOIN_THREADS)
			ret = profile_add_trace(joiner->into, id,
						point->time_ns + joiner->trace_shift_ns,
						joiner->nodes[point->node]);
	return ret ?: join_counters(joiner, id, &source->counters);
}

static int join_quality(struct joiner *joiner)
{
	const struct quality *from = &joiner->from->quality;
	struct quality *into = &joiner->into->quality;
	int ret = 0;

	into->samples += from->samples;
	into->lost += from->lost;
	into->thinned += from->thinned;
	into->throttled += from->throttled;
	array_for_each(partial, &joiner->from->partials) {
		uint32_t module = partial->module;

		if (module != PROF_NONE)
			module = joiner->modules[module];
		if (!ret)
			ret = profile_count_partial(joiner->into, partial->reason, module,
						    partial->samples);
	}
	return ret;
}

int profile_join(struct prof_profile *into, const struct prof_profile *from, enum join_mode mode,
		 uint64_t trace_shift_ns, uint32_t *metric_map, struct prof_error *err)
{
	struct joiner joiner = { .into = into, .from = from, .mode = mode };
	uint32_t *ids;
	int ret;

	joiner.trace_shift_ns = trace_shift_ns;
	joiner.metrics = metric_map;
	ret = match_metrics(&joiner, err);
	if (ret)
		return ret;
	ids = calloc(from->nodes.count + from->frames.count + from->modules.count, sizeof(*ids));
	if (!ids)
		return fail_nomem(err);
	joiner.nodes = ids;
	joiner.frames = joiner.nodes + from->nodes.count;
	joiner.modules = joiner.frames + from->frames.count;

	ret = join_metrics(&joiner);
	if (!ret)
		ret = join_modules(&joiner);
	if (!ret)
		ret = join_tree(&joiner);
	for (uint32_t thread = 0; !ret && thread < from->threads.count; thread++)
		if (profile_has_thread(from, thread))
			ret = join_thread(&joiner, thread);
	if (!ret)
		ret = join_counters(&joiner, ALL_THREADS, &from->counters);
	if (!ret)
		ret = join_quality(&joiner);
	free(ids);
	if (ret == -E2BIG)
		return fail(err, ret, "together the profiles are past a limit of the file format");
	return ret ? fail_errno(err, ret, "cannot join the profiles") : 0;
}
