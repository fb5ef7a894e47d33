// SPDX-License-Identifier: MIT
#include "symbols/symbols.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "model/profile.h"
#include "space/binary.h"
#include "space/debugfile.h"
#include "space/space.h"
#include "symbols/query.h"

#define ANONYMOUS_CODE "[anon]"

struct symbolizer {
	struct space *space;
	struct prof_profile *profile;
	unsigned int flags;
	struct map module_of_image, image_of_module;
	size_t frames_seen;
	/* Between runs, generated code that has no name yet: its runtime may list it later. */
	ARRAY(struct query) queries;
};

struct symbolizer *symbolizer_create(struct space *space, struct prof_profile *profile,
				     unsigned int flags)
{
	struct symbolizer *symbolizer = calloc(1, sizeof(*symbolizer));

	if (symbolizer)
		*symbolizer =
			(struct symbolizer){ .space = space, .profile = profile, .flags = flags };
	return symbolizer;
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	map_free(&symbolizer->module_of_image);
	map_free(&symbolizer->image_of_module);
	array_free(&symbolizer->queries);
	free(symbolizer);
}

static int add_module(struct symbolizer *symbolizer, const struct image *image, uint32_t *module)
{
	/* Without its file, an image's addresses are offsets, and not those of its build id. */
	size_t id_size = image->binary ? image->build_id_size : 0;
	struct prof_profile *profile = symbolizer->profile;
	char path[PATH_MAX + 16];
	int ret = prof_profile_module(profile, image->path, image->build_id, id_size, module);

	if (ret || id_size || map_get(&symbolizer->image_of_module, *module) == MAP_ABSENT)
		return ret;
	/* Another file had this path, and the model has nothing else to tell them apart by. */
	snprintf(path, sizeof(path), "%s#%u", image->path, image->index);
	return prof_profile_module(profile, path, NULL, 0, module);
}

int symbolizer_module(struct symbolizer *symbolizer, uint32_t index, uint32_t *module)
{
	const struct image *image = space_image(symbolizer->space, index);
	int ret;

	*module = map_get(&symbolizer->module_of_image, index);
	if (*module != MAP_ABSENT)
		return 0;
	ret = add_module(symbolizer, image, module);
	if (!ret && image->mapped_size)
		ret = profile_add_mapping(symbolizer->profile, *module,
					  (struct module_mapping){ image->load_address,
								   image->own_address,
								   image->mapped_size });
	if (!ret)
		ret = map_put(&symbolizer->image_of_module, *module, index);
	if (!ret)
		ret = map_put(&symbolizer->module_of_image, index, *module);
	return ret;
}

static int name_from_binary(struct batch *batch, struct binary *binary, bool is_vdso,
			    unsigned int flags)
{
	struct binary *described = binary;
	GElf_Shdr header;
	int ret;

	if (!binary_section(binary, ".debug_info", &header) &&
	    !binary_section(binary, ".zdebug_info", &header))
		described = debugfile_fetch(binary);
	ret = name_by_symbols(batch, binary, is_vdso);
	if (ret || !described || (flags & SYMBOLIZE_FUNCTIONS_ONLY))
		return ret;
	return name_by_dwarf(batch, described);
}

/* Names the frames that debugging data has not: by function, or else by file and offset. */
static int name_the_rest(struct batch *batch, const char *path, struct binary *binary,
			 const char *otherwise)
{
	const char *slash = strrchr(path, '/');
	int ret = 0;

	for (size_t i = 0; !ret && i < batch->count; i++) {
		const struct query *query = &batch->queries[i];
		struct prof_symbol symbol = { .function = query->function ?: otherwise };
		char name[NAME_MAX + 32];

		if (!otherwise && batch->profile->frames.items[query->frame].nr_symbols)
			continue;
		if (!symbol.function) {
			uint64_t start = binary ? fde_start_covering(binary, query->address) : 0;

			snprintf(name, sizeof(name), "%s+0x%" PRIx64, slash ? slash + 1 : path,
				 start ?: query->address);
			symbol.function = name;
		}
		ret = profile_set_symbols(batch->profile, query->frame, &symbol, 1);
	}
	return ret;
}

static int name_batch(struct batch *batch, const struct image *image, unsigned int flags)
{
	struct binary *binary =
		image->binary && binary_intact(image->binary) ? image->binary : NULL;
	const char *otherwise = NULL;
	int ret = 0;

	if (binary) {
		ret = name_from_binary(batch, binary, image->kind == IMAGE_VDSO, flags);
	} else if (image->kind == IMAGE_KERNEL) {
		ret = name_by_kallsyms(batch, "/proc/kallsyms");
		otherwise = image->path;
	} else if (image->kind == IMAGE_ANONYMOUS) {
		ret = name_by_perf_map(batch, image);
		otherwise = ANONYMOUS_CODE;
	} else if (image->kind == IMAGE_UNKNOWN) {
		otherwise = image->path;
	}
	return ret ?: name_the_rest(batch, image->path, binary, otherwise);
}

static int compare_queries(const void *left, const void *right)
{
	const struct query *a = left, *b = right;

	if (a->module != b->module)
		return a->module < b->module ? -1 : 1;
	return (a->address > b->address) - (a->address < b->address);
}

static int collect(struct symbolizer *symbolizer)
{
	const struct prof_profile *profile = symbolizer->profile;

	for (; symbolizer->frames_seen < profile->frames.count; symbolizer->frames_seen++) {
		const struct frame *frame = &profile->frames.items[symbolizer->frames_seen];
		struct query query = { frame->address, frame->module, symbolizer->frames_seen,
				       NULL };

		if (frame->module == PROF_NONE || frame->nr_symbols)
			continue;
		if (!array_append(&symbolizer->queries, query))
			return -ENOMEM;
	}
	if (symbolizer->queries.count)
		qsort(symbolizer->queries.items, symbolizer->queries.count, sizeof(struct query),
		      compare_queries);
	return 0;
}

/* Moves @batch on to the next module's queries. It starts zeroed. */
static bool next_batch(const struct symbolizer *symbolizer, struct batch *batch)
{
	size_t first =
		batch->queries ? batch->queries - symbolizer->queries.items + batch->count : 0;
	size_t left = symbolizer->queries.count - first;

	if (!left)
		return false;
	*batch = (struct batch){ symbolizer->profile, symbolizer->queries.items + first, 1 };
	while (batch->count < left && batch->queries[batch->count].module == batch->queries->module)
		batch->count++;
	return true;
}

static void release_unwind_tables(const struct symbolizer *symbolizer)
{
	for (uint32_t i = 0; i < space_image_count(symbolizer->space); i++) {
		const struct image *image = space_image(symbolizer->space, i);

		if (image->binary && image->sampled)
			binary_rest_from_unwinding(image->binary);
	}
}

int symbolizer_run(struct symbolizer *symbolizer)
{
	int ret = collect(symbolizer);
	struct batch batch = {};
	size_t kept = 0;

	if (symbolizer->queries.count)
		release_unwind_tables(symbolizer);
	while (!ret && next_batch(symbolizer, &batch)) {
		uint32_t index = map_get(&symbolizer->image_of_module, batch.queries->module);
		const struct image *image;

		if (index == MAP_ABSENT)
			continue;
		image = space_image(symbolizer->space, index);
		ret = name_batch(&batch, image, symbolizer->flags);
		/* So the peak is that of the largest file, not of all together. */
		if (image->binary)
			binary_rest(image->binary);
		for (size_t i = 0; image->kind == IMAGE_ANONYMOUS && i < batch.count; i++)
			if (!batch.queries[i].function)
				symbolizer->queries.items[kept++] = batch.queries[i];
	}
	symbolizer->queries.count = kept;
	return ret;
}

int symbolize_from_files(struct prof_profile *profile)
{
	struct symbolizer symbolizer = { .profile = profile };
	int ret = collect(&symbolizer);
	struct batch batch = {};

	while (!ret && next_batch(&symbolizer, &batch)) {
		const struct module *module = &profile->modules.items[batch.queries->module];
		struct binary *binary = binary_open(module->path, module->path);
		bool same = binary &&
			    (!module->build_id_size ||
			     binary_has_build_id(binary, module->build_id, module->build_id_size));

		if (same)
			ret = name_from_binary(&batch, binary, false, 0);
		ret = ret ?: name_the_rest(&batch, module->path, same ? binary : NULL, NULL);
		binary_close(binary);
	}
	array_free(&symbolizer.queries);
	return ret;
}
