// SPDX-License-Identifier: MIT
/* The flat model. */
#include "formats/flat.h"

#include <limits.h>

#include "base/error.h"
#include "base/search.h"
#include "base/sized.h"

int prof_flat_new(struct prof_flat **out)
{
	*out = calloc(1, sizeof(**out));
	return *out ? 0 : -ENOMEM;
}

void prof_flat_free(struct prof_flat *flat)
{
	if (!flat)
		return;
	array_for_each(module, &flat->modules) {
		array_for_each(histogram, &module->histograms)
			array_free(&histogram->entries);
		array_free(&module->histograms);
	}
	array_free(&flat->modules);
	array_free(&flat->events);
	strtab_free(&flat->strings);
	free(flat);
}

/* Points *@text at a copy that @flat owns. */
static bool keep(struct prof_flat *flat, const char **text)
{
	int id = strtab_add(&flat->strings, *text ?: "");

	if (id >= 0)
		*text = strtab_get(&flat->strings, id);
	return id >= 0;
}

int prof_flat_add_module(struct prof_flat *flat, const struct prof_flat_module *module)
{
	struct prof_flat_module desc;
	int ret = sized_copy_in(&desc, sizeof(desc), module, NULL);

	if (ret)
		return ret;
	if (!desc.path)
		return -EINVAL;
	if (flat->modules.count == INT_MAX)
		return -E2BIG;
	if (!keep(flat, &desc.path) ||
	    !array_append(&flat->modules, (struct flat_module){ .desc = desc }))
		return -ENOMEM;
	return (int)flat->modules.count - 1;
}

int prof_flat_add_event(struct prof_flat *flat, const struct prof_flat_event *event)
{
	struct prof_flat_event desc;
	int ret = sized_copy_in(&desc, sizeof(desc), event, NULL);

	if (ret)
		return ret;
	if (!desc.name || !*desc.name || !desc.period)
		return -EINVAL;
	if (flat->events.count == INT_MAX)
		return -E2BIG;
	if (!keep(flat, &desc.name) || !keep(flat, &desc.description) ||
	    !array_append(&flat->events, desc))
		return -ENOMEM;
	return (int)flat->events.count - 1;
}

const struct flat_histogram *flat_histogram(const struct flat_module *module, uint32_t event)
{
	static const struct flat_histogram empty;

	return event < module->histograms.count ? &module->histograms.items[event] : &empty;
}

static struct prof_flat_entry *find_or_insert(struct flat_histogram *histogram, uint64_t offset)
{
	size_t count = histogram->entries.count;
	size_t low = count_leading(at, count, histogram->entries.items[at].offset < offset);
	struct prof_flat_entry *entry;

	if (low < count && histogram->entries.items[low].offset == offset)
		return &histogram->entries.items[low];
	if (!array_extend(&histogram->entries, count + 1))
		return NULL;
	entry = &histogram->entries.items[low];
	memmove(entry + 1, entry, (count - low) * sizeof(*entry));
	*entry = (struct prof_flat_entry){ .offset = offset };
	return entry;
}

int flat_add_samples(struct flat_module *module, uint32_t event, uint64_t offset, uint64_t samples)
{
	struct flat_histogram *histogram;
	struct prof_flat_entry *entry;
	uint64_t fitting;

	if (!samples)
		return 0;
	if (!array_extend(&module->histograms, (size_t)event + 1))
		return -ENOMEM;
	histogram = &module->histograms.items[event];
	entry = find_or_insert(histogram, offset);
	if (!entry)
		return -ENOMEM;
	fitting = MIN(samples, UINT32_MAX - entry->samples);
	entry->samples += fitting;
	histogram->samples += fitting;
	histogram->overflows += samples - fitting;
	return 0;
}

int prof_flat_count(struct prof_flat *flat, uint32_t module, uint32_t event, uint64_t address,
		    uint64_t samples)
{
	struct flat_module *in;
	uint64_t offset;

	if (module >= flat->modules.count || event >= flat->events.count)
		return -EINVAL;
	in = &flat->modules.items[module];
	offset = address - in->desc.load_address;
	if (address >= in->desc.load_address && (!in->desc.length || offset < in->desc.length))
		return flat_add_samples(in, event, offset - offset % PROF_FLAT_BUCKET, samples);
	if (!array_extend(&in->histograms, (size_t)event + 1))
		return -ENOMEM;
	in->histograms.items[event].out_of_range += samples;
	return 0;
}

uint32_t prof_flat_nr_modules(const struct prof_flat *flat)
{
	return flat->modules.count;
}

uint32_t prof_flat_nr_events(const struct prof_flat *flat)
{
	return flat->events.count;
}

int prof_flat_get_module(const struct prof_flat *flat, uint32_t id, struct prof_flat_module *module)
{
	if (id >= flat->modules.count)
		return -EINVAL;
	return sized_copy_out(module, &flat->modules.items[id].desc, sizeof(*module));
}

int prof_flat_get_event(const struct prof_flat *flat, uint32_t id, struct prof_flat_event *event)
{
	if (id >= flat->events.count)
		return -EINVAL;
	return sized_copy_out(event, &flat->events.items[id], sizeof(*event));
}

int prof_flat_get_histogram(const struct prof_flat *flat, uint32_t module, uint32_t event,
			    struct prof_flat_histogram *histogram)
{
	const struct flat_histogram *kept;
	struct prof_flat_histogram ours;

	if (module >= flat->modules.count || event >= flat->events.count)
		return -EINVAL;
	kept = flat_histogram(&flat->modules.items[module], event);
	ours = (struct prof_flat_histogram){
		.entries = kept->entries.items,
		.nr_entries = kept->entries.count,
		.samples = kept->samples,
		.out_of_range = kept->out_of_range,
		.overflows = kept->overflows,
	};
	return sized_copy_out(histogram, &ours, sizeof(ours));
}
