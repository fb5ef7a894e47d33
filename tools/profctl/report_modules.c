// SPDX-License-Identifier: MIT
/* The dump of a flat profile: every load module's histograms. */
#include <inttypes.h>
#include <prof/flat.h>

#include "report.h"
#include "views/text.h"

static void print_histogram(const struct prof_flat *flat, uint32_t module, uint32_t id,
			    uint64_t load_address)
{
	struct prof_flat_histogram histogram = { .size = sizeof(histogram) };
	struct prof_flat_event event = { .size = sizeof(event) };

	if (prof_flat_get_event(flat, id, &event) ||
	    prof_flat_get_histogram(flat, module, id, &histogram))
		return;
	fputs("  ", stdout);
	text_write(stdout, event.name);
	printf(": %zu %s, %" PRIu64 " sample%s, %" PRIu64 " out of range, %" PRIu64 " overflow%s\n",
	       histogram.nr_entries, histogram.nr_entries == 1 ? "entry" : "entries",
	       histogram.samples, text_plural(histogram.samples), histogram.out_of_range,
	       histogram.overflows, text_plural(histogram.overflows));
	for (size_t i = 0; i < histogram.nr_entries; i++)
		printf("    %#18" PRIx64 " %10" PRIu64 "\n",
		       load_address + histogram.entries[i].offset, histogram.entries[i].samples);
}

int report_modules(struct terminal *terminal, const char *path, struct prof_error *err)
{
	struct prof_flat_module module = { .size = sizeof(module) };
	struct prof_flat_event event = { .size = sizeof(event) };
	struct prof_flat *flat;
	int ret = prof_flat_open(path, 0, &flat, err);

	if (ret)
		return ret;
	terminal_open(terminal);
	for (uint32_t id = 0; !prof_flat_get_event(flat, id, &event); id++) {
		fputs("event ", stdout);
		text_write(stdout, event.name);
		printf(", period %" PRIu64 ": ", event.period);
		text_write(stdout, event.description ?: "");
		putchar('\n');
	}
	for (uint32_t id = 0; !prof_flat_get_module(flat, id, &module); id++) {
		fputs("\nmodule ", stdout);
		text_write(stdout, module.path);
		printf(", loaded at %#" PRIx64 "\n", module.load_address);
		for (uint32_t i = 0; i < prof_flat_nr_events(flat); i++)
			print_histogram(flat, id, i, module.load_address);
	}
	terminal_close(terminal);
	prof_flat_free(flat);
	return 0;
}
