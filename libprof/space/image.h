/* SPDX-License-Identifier: MIT */
/* An image is a body of code with addresses of its own: most often an ELF file. */
#ifndef SPACE_IMAGE_H
#define SPACE_IMAGE_H

#include "base/array.h"
#include "base/build_id.h"
#include "base/map.h"

struct mapping_record;

enum image_kind {
	IMAGE_UNKNOWN,
	IMAGE_KERNEL,
	IMAGE_FILE, /* addresses are ELF addresses; file offsets if the file was unreadable */
	IMAGE_VDSO,
	IMAGE_ANONYMOUS, /* one program's generated code; addresses are run-time addresses */
};

/* These always exist. */
enum {
	IMAGE_INDEX_UNKNOWN, /* stands for code in no known mapping */
	IMAGE_INDEX_KERNEL,
	IMAGE_INDEX_VDSO,
};

struct image {
	uint32_t index;
	enum image_kind kind;
	char *path; /* as the process saw it, or "[unknown]", "[kernel]", "[vdso]", "[anon:PID]" */
	uint8_t build_id[BUILD_ID_MAX];
	uint8_t build_id_size;
	struct binary *binary; /* NULL if there is no ELF file to read */
	uint32_t references;
	bool sampled;
	/* Where it was first seen. */
	uint64_t load_address, own_address, mapped_size;

	/* Of anonymous code: where its runtime may list names, as perf-PID.map. */
	uint32_t pid, inner_pid;
	int private_tmp; /* a descriptor if the process has a /tmp of its own, else -1 */
};

struct image_table {
	ARRAY(struct image *) all;
	struct map by_identity;
	char *debug_dirs;
};

int image_table_init(struct image_table *table);
void image_table_release(struct image_table *table);
/* Closes the files that nothing maps and that no sample needs, if there are many. */
void image_table_trim(struct image_table *table);

/* Both return NULL when memory runs out. */
struct image *image_of_file(struct image_table *table, const struct mapping_record *record);
struct image *image_new_anonymous(struct image_table *table, uint32_t pid);

/* Keeps, from now to the end, what naming its addresses will take. */
void image_mark_sampled(struct image *image);

static inline void image_get(struct image *image)
{
	image->references++;
}

static inline void image_put(struct image *image)
{
	image->references--;
}

#endif
