// SPDX-License-Identifier: GPL-2.0
/* hpcrun-flat files. What reads must also write, read again, and turn into a profile. */
#include "formats/flat.h"
#include "fuzz.h"

static struct prof_flat *decode(const void *bytes, size_t size, uint32_t flags)
{
	FILE *stream = fmemopen((void *)bytes, size, "r");
	struct prof_error err = { 0 };
	struct prof_flat *flat;

	assert(stream);
	check_error(flat_read(stream, "input", flags, &flat, &err), &err);
	fclose(stream);
	return flat;
}

static char *encode(const struct prof_flat *flat, size_t *size)
{
	char *bytes;
	FILE *stream = open_memstream(&bytes, size);

	if (!stream || flat_write(flat, stream, NULL) || fclose(stream))
		abort();
	return bytes;
}

static void check_round_trip(const struct prof_flat *flat)
{
	size_t size, size_again;
	char *bytes = encode(flat, &size), *bytes_again;
	struct prof_flat *again = decode(bytes, size, 0);

	assert(again);
	bytes_again = encode(again, &size_again);
	assert(size == size_again && !memcmp(bytes, bytes_again, size));
	prof_flat_free(again);
	free(bytes);
	free(bytes_again);
}

static void check_import(const struct prof_flat *flat)
{
	struct prof_error err = { 0 };
	struct prof_profile *profile;

	array_for_each(module, &flat->modules)
		if (strchr(module->desc.path, '/'))
			return;
	check_error(flat_to_profile(flat, &profile, &err), &err);
	if (profile)
		use_profile(profile);
	prof_profile_free(profile);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct prof_flat *flat = decode(data, size, 0);
	struct prof_flat *events = decode(data, size, PROF_FLAT_EVENTS_ONLY);

	if (flat) {
		assert(events && prof_flat_nr_events(events) == prof_flat_nr_events(flat));
		check_round_trip(flat);
		check_import(flat);
	}
	prof_flat_free(flat);
	prof_flat_free(events);
	return 0;
}

void make_seeds(void)
{
	struct prof_flat *flat;
	size_t size;
	char *bytes;

	if (prof_flat_open("solver.prof", 0, &flat, NULL))
		abort();
	flat->modules.items[0].desc.path = "specimen.so";
	flat->modules.items[1].desc.path = "absent";
	bytes = encode(flat, &size);
	add_seed(bytes, size);
	free(bytes);
	prof_flat_free(flat);
}
