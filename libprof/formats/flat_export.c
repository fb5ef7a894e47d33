// SPDX-License-Identifier: MIT
/*
 * Flattens a profile. An offset counts from the lowest mapping of its file, which is what a reader
 * assumes. What has no mapping goes to a module loaded at 0, where the offset is the ELF address;
 * so does a marker, under its own name, so that the totals hold.
 */
#include <math.h>

#include "base/error.h"
#include "formats/export.h"
#include "formats/flat.h"

struct cost {
	uint32_t module; /* of the flat profile */
	uint64_t address;
	double value;
};

struct flattener {
	struct export_job *job;
	struct prof_flat *flat;
	struct map modules; /* by enum place and the id of a module or frame */
	ARRAY(struct cost) costs;
};

enum place {
	MAPPED,
	UNMAPPED,
	MARKER,
};

static const struct module_mapping *lowest_mapping(const struct module *module)
{
	const struct module_mapping *lowest = NULL;

	array_for_each(mapping, &module->mappings)
		if (!lowest || mapping->elf_address < lowest->elf_address)
			lowest = mapping;
	return lowest;
}

/* Finds or adds a module of the flat profile, and returns its id. */
static int module_at(struct flattener *state, enum place place, uint32_t id, const char *path,
		     uint64_t load_address)
{
	struct prof_flat_module desc = { sizeof(desc), path, load_address, 0 };
	uint64_t key = map_key_of_pair(place, id);
	uint32_t known = map_get(&state->modules, key);
	int module;

	if (known != MAP_ABSENT)
		return (int)known;
	module = prof_flat_add_module(state->flat, &desc);
	if (module >= 0 && map_put(&state->modules, key, module))
		return -ENOMEM;
	return module;
}

static int add_mapped_modules(struct flattener *state)
{
	const struct prof_profile *profile = state->job->profile;

	for (uint32_t id = 0; id < profile->modules.count; id++) {
		const struct module *module = &profile->modules.items[id];
		const struct module_mapping *mapping = lowest_mapping(module);

		if (mapping &&
		    module_at(state, MAPPED, id, module->path, mapping->load_address) < 0)
			return -ENOMEM;
	}
	return 0;
}

/* Returns the flat module that takes a node's cost, and the address there. */
static int locate(struct flattener *state, uint32_t node, uint64_t *address)
{
	const struct prof_profile *profile = state->job->profile;
	uint32_t id = profile->nodes.items[node].frame;
	const struct module_mapping *mapping;
	const struct module *module;
	const struct frame *frame;

	*address = 0;
	if (node == PROF_ROOT)
		return module_at(state, MARKER, id, view_function(state->job->view, 0)->name, 0);
	frame = &profile->frames.items[id];
	if (frame->module == PROF_NONE)
		return module_at(state, MARKER, id, frame->marker, 0);
	module = &profile->modules.items[frame->module];
	mapping = lowest_mapping(module);
	if (mapping && frame->address >= mapping->elf_address &&
	    !__builtin_add_overflow(frame->address - mapping->elf_address, mapping->load_address,
				    address))
		return module_at(state, MAPPED, frame->module, module->path, mapping->load_address);
	*address = frame->address;
	return module_at(state, UNMAPPED, frame->module, module->path, 0);
}

static int gather_costs(struct flattener *state, uint32_t metric)
{
	state->costs.count = 0;
	for (uint32_t thread = 0; thread < state->job->profile->threads.count; thread++) {
		struct export_cursor at = export_values(state->job, thread, metric);

		while (export_next(&at)) {
			struct cost cost = { .value = at.value };
			int module = locate(state, at.node, &cost.address);

			if (module < 0)
				return module;
			cost.module = module;
			if (!array_append(&state->costs, cost))
				return -ENOMEM;
		}
	}
	return 0;
}

static int compare_costs(const void *left, const void *right)
{
	const struct cost *a = left, *b = right;

	if (a->module != b->module)
		return a->module < b->module ? -1 : 1;
	return (a->address > b->address) - (a->address < b->address);
}

static uint64_t whole_number(double number)
{
	return MAX(value_from_double(PROF_FORMAT_INTEGER, number).integer, 0);
}

/* The nominal period, else a sample's mean weight; and long enough that no entry overflows. */
static uint64_t choose_period(const struct export_job *job, const struct export_metric *metric)
{
	struct view_value total = view_value(job->view, 0, metric->id, VIEW_INCLUSIVE);
	uint64_t period = metric->desc->period;

	if (!period && total.samples)
		period = whole_number(total.value / (double)total.samples);
	return MAX(period, whole_number(floor(total.value / UINT32_MAX)) + 1);
}

static int count_samples(struct flattener *state, uint32_t event, uint64_t period)
{
	double due = 0; /* rounding is carried on, so that the total is within half a period */
	int ret = 0;

	if (state->costs.count)
		qsort(state->costs.items, state->costs.count, sizeof(struct cost), compare_costs);
	array_for_each(cost, &state->costs) {
		uint64_t samples;

		due += cost->value / (double)period;
		samples = whole_number(due);
		due -= (double)samples;
		if (!ret)
			ret = prof_flat_count(state->flat, cost->module, event, cost->address,
					      samples);
	}
	return ret;
}

static int add_event(struct flattener *state, const struct export_metric *metric, bool with_samples)
{
	uint64_t period = choose_period(state->job, metric);
	bool in_milliseconds = !strcmp(metric->name, FLAT_WALLCLOCK) && period == NS_PER_MS;
	struct prof_flat_event desc = {
		.size = sizeof(desc),
		.name = metric->name,
		.description = metric->description,
		.period = in_milliseconds ? 1 : period,
	};
	int event = prof_flat_add_event(state->flat, &desc);

	if (event < 0 || !with_samples)
		return MIN(event, 0);
	return gather_costs(state, metric->id) ?: count_samples(state, event, period);
}

static int flatten(struct export_job *job, uint32_t flags, struct prof_flat **out,
		   struct prof_error *err)
{
	bool with_samples = !(flags & PROF_FLAT_EVENTS_ONLY);
	struct flattener state = { .job = job };
	int ret = prof_flat_new(&state.flat);

	if (!ret && with_samples)
		ret = add_mapped_modules(&state);
	array_for_each(metric, &job->metrics)
		ret = ret ?: add_event(&state, metric, with_samples);
	map_free(&state.modules);
	array_free(&state.costs);
	if (!ret) {
		*out = state.flat;
		return 0;
	}
	prof_flat_free(state.flat);
	return fail_errno(err, ret, "cannot flatten the profile");
}

int flat_from_profile(const struct prof_profile *profile, uint32_t flags, struct prof_flat **out,
		      struct prof_error *err)
{
	const struct prof_export_opts everything = { .size = sizeof(everything) };
	struct export_job job;
	int ret = export_job_init(&job, profile, &flat_format, &everything, err);

	if (!ret && job.out_of_memory)
		ret = fail_nomem(err);
	if (!ret)
		ret = flatten(&job, flags, out, err);
	export_job_release(&job);
	return ret;
}

static int write_flat(struct export_job *job, FILE *out, struct prof_error *err)
{
	struct prof_flat *flat = NULL;
	int ret = flatten(job, 0, &flat, err) ?: flat_write(flat, out, err);

	prof_flat_free(flat);
	return ret;
}

const struct export_format flat_format = {
	.name = "flat",
	.sums_only = true,
	.binary = true,
	.write = write_flat,
};
