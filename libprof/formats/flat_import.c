// SPDX-License-Identifier: MIT
/* Turns a flat profile into a profile. With no callers known, every address is a partial path. */
#include <fnmatch.h>
#include <unistd.h>

#include "base/error.h"
#include "formats/flat.h"
#include "model/profile.h"
#include "space/binary.h"
#include "symbols/symbols.h"

struct importer {
	struct prof_profile *profile;
	ARRAY(uint32_t) metrics; /* by event */
	uint32_t thread;
	uint32_t top; /* the node above every address */
};

static bool counts_nanoseconds(const char *event)
{
	static const char *const clocks[] = {
		"*task-clock*", "*cpu-clock*", "cputime*", "realtime*", "blocktime*",
	};

	for (size_t i = 0; i < ARRAY_SIZE(clocks); i++)
		if (!fnmatch(clocks[i], event, FNM_CASEFOLD))
			return true;
	return false;
}

static int add_metric(struct importer *state, const struct prof_flat_event *event,
		      struct prof_error *err)
{
	bool in_milliseconds = !strcmp(event->name, FLAT_WALLCLOCK) && event->period == 1;
	bool is_time = in_milliseconds || counts_nanoseconds(event->name);
	struct prof_metric_desc desc = {
		.size = sizeof(desc),
		.name = event->name,
		.description = event->description,
		.unit = is_time ? "ns" : "events",
		.period = in_milliseconds ? NS_PER_MS : event->period,
		.flags = PROF_METRIC_SAMPLED | (is_time ? PROF_METRIC_TIME : 0),
	};
	uint32_t *id = array_push(&state->metrics);

	return id ? prof_metrics_add(&state->profile->metrics, &desc, id, err) : fail_nomem(err);
}

/* The ELF address at which a mapping began. Without the file, offsets have to serve. */
static uint64_t elf_address_of(const struct prof_flat_module *module)
{
	struct binary *binary =
		module->load_address ? binary_open(module->path, module->path) : NULL;
	uint64_t address = 0;

	if (!binary)
		return 0;
	for (size_t i = binary->segment_count; i--;) {
		const GElf_Phdr *segment = &binary->segments[i];
		/* A mapping starts on a page, whose size the file does not record. */
		uint64_t page = MIN(MAX(segment->p_align, 1), (uint64_t)getpagesize());

		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
			address = segment->p_vaddr - segment->p_vaddr % page;
	}
	if (binary->header.e_type == ET_EXEC)
		address = module->load_address;
	binary_close(binary);
	return address;
}

/* How flat_export.c keeps a marker. */
static bool is_marker(const struct flat_module *module)
{
	if (module->desc.load_address || module->desc.path[0] != '[')
		return false;
	array_for_each(histogram, &module->histograms)
		array_for_each(entry, &histogram->entries)
			if (entry->offset)
				return false;
	return true;
}

/* @module is PROF_NONE for a marker. */
static int add_entry(struct importer *state, uint32_t node, uint32_t module, uint32_t event,
		     uint64_t samples)
{
	struct prof_profile *profile = state->profile;
	uint32_t metric = state->metrics.items[event];
	double period = (double)profile_metric(profile, metric)->period;
	struct weight weight = {
		.value = (double)samples * period,
		.variance = (double)samples * period * period,
		.samples = samples,
	};
	int ret;

	profile->quality.samples += samples;
	ret = profile_count_partial(profile, PROF_PARTIAL_NOT_RECORDED, module, samples);
	if (ret)
		return ret;
	return profile_add_weight(profile, state->thread, node, metric, weight);
}

static int add_module(struct importer *state, const struct flat_module *from)
{
	struct prof_profile *profile = state->profile;
	struct module_mapping mapping = { from->desc.load_address, elf_address_of(&from->desc), 0 };
	uint32_t module = PROF_NONE, node = PROF_NONE;
	int ret;

	if (is_marker(from))
		ret = prof_profile_marker(profile, state->top, from->desc.path, &node);
	else
		ret = prof_profile_module(profile, from->desc.path, NULL, 0, &module);
	if (!ret && mapping.load_address)
		ret = profile_add_mapping(profile, module, mapping);
	for (uint32_t event = 0; event < from->histograms.count; event++) {
		array_for_each(entry, &from->histograms.items[event].entries) {
			if (!ret && module != PROF_NONE)
				ret = prof_profile_child(profile, state->top, module,
							 mapping.elf_address + entry->offset,
							 &node);
			ret = ret ?: add_entry(state, node, module, event, entry->samples);
		}
	}
	return ret;
}

static int add_samples(struct importer *state, const struct prof_flat *flat)
{
	const struct prof_thread_desc thread = { .size = sizeof(thread), .name = "all threads" };
	struct prof_profile *profile = state->profile;
	int ret;

	profile->run.backend = profile_intern(profile, "hpcrun-flat");
	if (!profile->run.backend)
		return -ENOMEM;
	ret = prof_profile_add_thread(profile, &thread, &state->thread);
	ret = ret ?: profile_partial_root(profile, PROF_PARTIAL_NOT_RECORDED, &state->top);
	array_for_each(module, &flat->modules)
		ret = ret ?: add_module(state, module);
	ret = ret ?: symbolize_from_files(profile);
	if (!ret)
		ret = profile_note(profile, "A flat profile has no build ids: names are right only "
					    "if the files at its paths have not changed since.");
	return ret;
}

int flat_to_profile(const struct prof_flat *flat, struct prof_profile **out, struct prof_error *err)
{
	struct importer state = { 0 };
	int ret = 0;

	if (prof_profile_new(&state.profile))
		return fail_nomem(err);
	array_for_each(event, &flat->events)
		ret = ret ?: add_metric(&state, event, err);
	if (!ret) {
		ret = add_samples(&state, flat);
		if (ret)
			ret = fail_errno(err, ret, "cannot import the flat profile");
	}
	array_free(&state.metrics);
	if (ret)
		prof_profile_free(state.profile);
	*out = ret ? NULL : state.profile;
	return ret;
}
