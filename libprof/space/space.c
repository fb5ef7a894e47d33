// SPDX-License-Identifier: MIT
#include "space/space.h"

#include <errno.h>

#include "sources/sample.h"
#include "space/binary.h"

struct space {
	struct image_table images;
	ARRAY(struct address_space *) latest; /* of each process; the earlier ones hang on it */
	struct map by_pid;
	uint64_t versions;
};

struct space *space_create(void)
{
	struct space *space = calloc(1, sizeof(*space));

	if (space && image_table_init(&space->images)) {
		space_destroy(space);
		return NULL;
	}
	return space;
}

void space_destroy(struct space *space)
{
	if (!space)
		return;
	space_retire(space, NEVER);
	array_free(&space->latest);
	map_free(&space->by_pid);
	image_table_release(&space->images);
	free(space);
}

int space_set_debug_dirs(struct space *space, const char *dirs)
{
	free(space->images.debug_dirs);
	space->images.debug_dirs = strdup(dirs);
	return space->images.debug_dirs ? 0 : -ENOMEM;
}

static struct address_space *find(const struct space *space, uint32_t pid, uint64_t time)
{
	uint32_t slot = map_get(&space->by_pid, pid);
	struct address_space *found = slot == MAP_ABSENT ? NULL : space->latest.items[slot];

	while (found && found->earlier && found->born > time)
		found = found->earlier;
	return found;
}

const struct address_space *space_of(const struct space *space, uint32_t pid, uint64_t time)
{
	return find(space, pid, time);
}

static struct address_space *begin(struct space *space, uint32_t pid, uint64_t time)
{
	uint32_t slot = map_get(&space->by_pid, pid);
	struct address_space *fresh = calloc(1, sizeof(*fresh)), **link;

	if (!fresh)
		return NULL;
	if (slot == MAP_ABSENT) {
		slot = space->latest.count;
		if (!array_reserve(&space->latest, slot + 1) ||
		    map_put(&space->by_pid, pid, slot)) {
			free(fresh);
			return NULL;
		}
		space->latest.items[space->latest.count++] = NULL;
	}
	*fresh = (struct address_space){
		.pid = pid, .born = time, .died = NEVER, .version = ++space->versions
	};
	for (link = &space->latest.items[slot]; *link && (*link)->born > time;
	     link = &(*link)->earlier)
		fresh->died = (*link)->born;
	fresh->earlier = *link;
	*link = fresh;
	if (fresh->earlier)
		fresh->earlier->died = MIN(fresh->earlier->died, time);
	return fresh;
}

int space_fork(struct space *space, uint32_t parent_pid, uint32_t pid, uint64_t time)
{
	const struct address_space *parent = find(space, parent_pid, time);
	struct address_space *child = begin(space, pid, time);

	if (!child)
		return -ENOMEM;
	return parent ? address_space_inherit(child, parent) : 0;
}

int space_exec(struct space *space, uint32_t pid, uint64_t time)
{
	return begin(space, pid, time) ? 0 : -ENOMEM;
}

void space_exit(struct space *space, uint32_t pid, uint64_t time)
{
	struct address_space *ending = find(space, pid, time);

	if (ending)
		ending->died = MIN(ending->died, time);
}

static bool is_anonymous(const char *path)
{
	static const char *const prefixes[] = { "//anon", "/dev/zero", "/anon_hugepage", "/SYSV" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (!strncmp(path, prefixes[i], strlen(prefixes[i])))
			return true;
	return path[0] != '/';
}

static struct image *image_for(struct space *space, struct address_space *owner,
			       const struct mapping_record *record)
{
	/* A 32-bit program's is another. */
	if (!strcmp(record->path, "[vdso]") && record->start > UINT32_MAX)
		return space_image(space, IMAGE_INDEX_VDSO);
	if (!is_anonymous(record->path)) {
		struct image *image = image_of_file(&space->images, record);

		/* Runtimes map generated code from a memfd, to have it writable elsewhere. */
		if (!image || image->binary || strncmp(record->path, "/memfd:", 7) != 0)
			return image;
	}
	if (!owner->anonymous)
		owner->anonymous = image_new_anonymous(&space->images, record->pid);
	return owner->anonymous;
}

static uint64_t own_address(const struct image *image, const struct mapping_record *record)
{
	uint64_t offset = image->kind == IMAGE_VDSO ? 0 : record->file_offset;

	if (image->kind == IMAGE_ANONYMOUS)
		return record->start;
	return image->binary ? binary_code_address(image->binary, offset, record->size) : offset;
}

int space_map(struct space *space, const struct mapping_record *record)
{
	struct code_mapping mapping = { .start = record->start,
					.end = record->start + record->size,
					.born = record->time,
					.died = NEVER };
	struct address_space *owner;
	struct image *image;

	if (mapping.end <= mapping.start)
		return 0;
	owner = find(space, record->pid, record->time) ?: begin(space, record->pid, 0);
	image = owner ? image_for(space, owner, record) : NULL;
	if (!image)
		return -ENOMEM;
	mapping.image = image;
	mapping.bias = record->start - own_address(image, record);
	if (!image->mapped_size) {
		image->load_address = record->start;
		image->own_address = record->start - mapping.bias;
		image->mapped_size = record->size;
	}
	return address_space_add(owner, &mapping, ++space->versions);
}

static void retire_chain(struct address_space **link, uint64_t time)
{
	while (*link) {
		struct address_space *one = *link;

		if (one->died <= time) {
			*link = one->earlier;
			address_space_free(one);
		} else {
			address_space_retire(one, time);
			link = &one->earlier;
		}
	}
}

void space_retire(struct space *space, uint64_t time)
{
	for (size_t slot = space->latest.count; slot--;) {
		struct address_space **head = &space->latest.items[slot];
		uint32_t pid = (*head)->pid;

		retire_chain(head, time);
		if (*head)
			continue;
		map_remove(&space->by_pid, pid);
		*head = space->latest.items[--space->latest.count];
		if (*head)
			map_probe(&space->by_pid, (*head)->pid)->value = slot;
	}
	image_table_trim(&space->images);
}

uint32_t space_image_count(const struct space *space)
{
	return space->images.all.count;
}

struct image *space_image(const struct space *space, uint32_t index)
{
	return space->images.all.items[index];
}
