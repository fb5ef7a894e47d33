// SPDX-License-Identifier: MIT
#include "space/image.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "sources/sample.h"
#include "space/binary.h"

#define DELETED " (deleted)"
/* A build runs the same few tools over and over, so some idle files are worth keeping open. */
#define MAX_IDLE_FILES 128

static struct image *add_image(struct image_table *table, enum image_kind kind, const char *path)
{
	struct image *image = calloc(1, sizeof(*image));

	if (!image)
		return NULL;
	image->path = strdup(path);
	if (!image->path || !array_reserve(&table->all, table->all.count + 1)) {
		free(image->path);
		free(image);
		return NULL;
	}
	image->kind = kind;
	image->private_tmp = -1;
	image->index = table->all.count;
	table->all.items[table->all.count++] = image;
	return image;
}

static void attach(struct image_table *table, struct image *image, struct binary *binary)
{
	image->binary = binary;
	if (!binary)
		return;
	binary->debug_dirs = table->debug_dirs;
	image->build_id_size = binary->build_id_size;
	memcpy(image->build_id, binary->build_id, binary->build_id_size);
}

/* Every 64-bit process has the same vDSO as we do. Its section headers come last. */
static struct binary *own_vdso(void)
{
	const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR); /* NOLINT */

	if (!header)
		return NULL;
	return binary_from_memory(header,
				  header->e_shoff + (size_t)header->e_shnum * header->e_shentsize);
}

int image_table_init(struct image_table *table)
{
	struct image *vdso;

	if (!add_image(table, IMAGE_UNKNOWN, "[unknown]") ||
	    !add_image(table, IMAGE_KERNEL, "[kernel]"))
		return -ENOMEM;
	vdso = add_image(table, IMAGE_VDSO, "[vdso]");
	if (!vdso)
		return -ENOMEM;
	attach(table, vdso, own_vdso());
	return 0;
}

void image_table_release(struct image_table *table)
{
	array_for_each(image, &table->all) {
		if ((*image)->private_tmp >= 0)
			close((*image)->private_tmp);
		binary_close((*image)->binary);
		free((*image)->path);
		free(*image);
	}
	array_free(&table->all);
	map_free(&table->by_identity);
	free(table->debug_dirs);
}

static bool is_idle(const struct image *image)
{
	return image->kind == IMAGE_FILE && image->binary && !image->references && !image->sampled;
}

void image_table_trim(struct image_table *table)
{
	size_t idle = 0;

	for (size_t i = table->all.count; i--;) {
		struct image *image = table->all.items[i];

		if (is_idle(image) && ++idle > MAX_IDLE_FILES) {
			binary_close(image->binary);
			image->binary = NULL;
		}
	}
}

static uint64_t mix(uint64_t key, const void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		key ^= ((const uint8_t *)bytes)[i];
		key = random_next(&key);
	}
	return key;
}

static uint64_t identity_of(const struct mapping_record *record)
{
	uint64_t key = mix(0, record->path, strlen(record->path));

	key = mix(key, &record->device, sizeof(record->device));
	key = mix(key, &record->inode, sizeof(record->inode));
	return mix(key, record->build_id, record->build_id_size);
}

/* Device numbers are left out: overlayfs and btrfs give stat() others than they give /proc. */
static struct binary *open_if_same(const struct mapping_record *record, const char *source,
				   const char *path)
{
	struct binary *binary = binary_open(source, path);

	if (!binary)
		return NULL;
	if (record->build_id_size ?
		    binary_has_build_id(binary, record->build_id, record->build_id_size) :
		    !record->inode || binary->status.st_ino == record->inode)
		return binary;
	binary_close(binary);
	return NULL;
}

static struct binary *open_mapped_file(const struct mapping_record *record, const char *path)
{
	char source[PATH_MAX + 32];
	struct binary *binary;

	snprintf(source, sizeof(source), "/proc/%u/root%s", record->pid, path);
	binary = open_if_same(record, source, path) ?: open_if_same(record, path, path);
	if (binary)
		return binary;
	/* It is deleted or replaced. This way in takes privilege, and the next serves programs. */
	snprintf(source, sizeof(source), "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, record->pid,
		 record->start, record->start + record->size);
	binary = open_if_same(record, source, path);
	if (binary || (!record->build_id_size && !record->inode))
		return binary;
	snprintf(source, sizeof(source), "/proc/%u/exe", record->pid);
	return open_if_same(record, source, path);
}

/* An inode number says less than a build id: a rewritten file keeps it, and a new one reuses it. */
static bool still_serves(struct image *image, const struct mapping_record *record)
{
	const struct stat *old = &image->binary->status;
	struct stat now;

	if (record->build_id_size)
		return binary_intact(image->binary);
	return stat(image->path, &now) || now.st_ino != old->st_ino ||
	       (now.st_size == old->st_size &&
		!memcmp(&now.st_mtim, &old->st_mtim, sizeof(now.st_mtim)));
}

struct image *image_of_file(struct image_table *table, const struct mapping_record *record)
{
	uint64_t identity = identity_of(record);
	uint32_t index = map_get(&table->by_identity, identity);
	struct image *image = index == MAP_ABSENT ? NULL : table->all.items[index];
	size_t length = strlen(record->path);
	struct binary *binary;
	char path[PATH_MAX];

	if (image && image->binary && still_serves(image, record))
		return image;
	if (length > strlen(DELETED) && !strcmp(record->path + length - strlen(DELETED), DELETED))
		length -= strlen(DELETED);
	snprintf(path, sizeof(path), "%.*s", (int)length, record->path);
	binary = open_mapped_file(record, path);
	/* One that is in use without its file counts in file offsets, and must go on doing so. */
	if (!image || image->binary || (binary && (image->references || image->sampled))) {
		image = add_image(table, IMAGE_FILE, path);
		if (!image || map_put(&table->by_identity, identity, image->index)) {
			binary_close(binary);
			return NULL;
		}
		image->build_id_size = record->build_id_size;
		memcpy(image->build_id, record->build_id, record->build_id_size);
	}
	attach(table, image, binary);
	return image;
}

struct image *image_new_anonymous(struct image_table *table, uint32_t pid)
{
	struct image *image;
	char path[32];

	snprintf(path, sizeof(path), "[anon:%u]", pid);
	image = add_image(table, IMAGE_ANONYMOUS, path);
	if (image)
		image->pid = image->inner_pid = pid;
	return image;
}

static void find_inner_pid(struct image *image)
{
	char text[256];
	FILE *status;

	snprintf(text, sizeof(text), "/proc/%u/status", image->pid);
	status = fopen(text, "re");
	if (!status)
		return;
	while (fgets(text, sizeof(text), status))
		if (!strncmp(text, "NStgid:\t", strlen("NStgid:\t")))
			image->inner_pid = strtoul(strrchr(text, '\t'), NULL, 10);
	fclose(status);
}

static void hold_private_tmp(struct image *image)
{
	struct stat ours, theirs;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%u/root/tmp", image->pid);
	if (!stat(path, &theirs) &&
	    (stat("/tmp", &ours) || ours.st_dev != theirs.st_dev || ours.st_ino != theirs.st_ino))
		image->private_tmp = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

void image_mark_sampled(struct image *image)
{
	if (!image->sampled && image->kind == IMAGE_ANONYMOUS) {
		find_inner_pid(image);
		hold_private_tmp(image);
	}
	image->sampled = true;
}
