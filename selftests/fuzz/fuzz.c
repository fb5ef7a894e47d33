// SPDX-License-Identifier: GPL-2.0
#include "fuzz.h"

#include <ctype.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/export.h"

static volatile uint8_t last_byte;

/* With $FUZZ_SEEDS set, a target fills that directory and exits. */
int LLVMFuzzerInitialize(int *argc UNUSED, char ***argv UNUSED)
{
	if (getenv("FUZZ_SEEDS")) {
		make_seeds();
		_exit(0);
	}
	return 0;
}

void add_seed(const void *bytes, size_t size)
{
	static int count;
	char path[4096];
	FILE *file;

	snprintf(path, sizeof(path), "%s/seed-%d", getenv("FUZZ_SEEDS"), count++);
	file = fopen(path, "we");
	if (!file || fwrite(bytes, 1, size, file) != size || fclose(file))
		abort();
}

void *exact_copy(const void *bytes, size_t size)
{
	void *copy = malloc(size);

	assert(copy);
	return memcpy(copy, bytes, size);
}

void *read_whole(const char *path, size_t *size)
{
	FILE *file = fopen(path, "re");
	struct stat status;
	void *bytes;

	if (!file || fstat(fileno(file), &status))
		abort();
	bytes = malloc(status.st_size);
	assert(bytes);
	*size = fread(bytes, 1, status.st_size, file);
	fclose(file);
	return bytes;
}

struct prof_profile *open_example(const char *path)
{
	struct prof_profile *profile;

	if (prof_profile_open(path, &profile, NULL))
		abort();
	return profile;
}

void check_error(int ret, const struct prof_error *err)
{
	if (!ret)
		return;
	assert(ret < 0 && err->code == ret && err->message[0]);
	for (const char *at = err->message; *at; at++)
		assert(!iscntrl((unsigned char)*at));
}

static void touch(const void *bytes, size_t size)
{
	if (size)
		last_byte = *(const uint8_t *)bytes + ((const uint8_t *)bytes)[size - 1];
}

void check_sample(const struct sample *sample)
{
	uint64_t covered = 0;

	for (size_t i = 0; i < sample->chunk_count; i++) {
		const struct stack_chunk *chunk = &sample->chunks[i];

		assert(chunk->address >= covered && chunk->size <= UINT64_MAX - chunk->address);
		covered = chunk->address + chunk->size;
		touch(chunk->bytes, chunk->size);
	}
	touch(sample->kernel_pcs, sample->kernel_pc_count * sizeof(*sample->kernel_pcs));
	touch(sample->increments, sample->increment_count * sizeof(*sample->increments));
}

void check_mapping(const struct mapping_record *mapping)
{
	assert(mapping->build_id_size <= sizeof(mapping->build_id));
	touch(mapping->path, strlen(mapping->path) + 1);
}

void check_task(const struct task_record *task)
{
	if (task->name)
		touch(task->name, strlen(task->name) + 1);
}

static void use_view(const struct prof_profile *profile, enum view_shape shape)
{
	const struct view_opts opts = { .shape = shape, .fold_recursion = true, .min_share = 0.01 };
	struct prof_error err = { 0 };
	struct view *view;
	int ret = view_build(profile, &opts, &view, &err);

	check_error(ret, &err);
	if (ret)
		return;
	for (uint32_t metric = 0; metric < prof_metrics_count(&profile->metrics); metric++)
		last_byte = view_value(view, view->nodes.count - 1, metric, VIEW_INCLUSIVE).thin;
	view_free(view);
}

void use_profile(const struct prof_profile *profile)
{
	use_view(profile, VIEW_BOTTOM_UP);
	use_view(profile, VIEW_FLAT);
	for (size_t i = 0; i < EXPORT_FORMATS; i++) {
		const struct export_format *format = export_formats[i];
		const struct prof_export_opts opts = { .size = sizeof(opts),
						       .format = format->name };
		const char *path = format->write ? "/dev/null" : "database";
		struct prof_error err = { 0 };
		int ret = prof_export(profile, &opts, path, &err);

		check_error(ret, &err);
		/* As it would be for a name that JSON refuses. */
		assert(ret != -ENOMEM);
	}
}
