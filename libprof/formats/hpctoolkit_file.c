// SPDX-License-Identifier: MIT
/* What the files of an HPCToolkit database share: a header, sections and a footer. */
#include <errno.h>

#include "formats/hpctoolkit.h"

#define MAGIC "HPCTOOLKIT"
#define SECTION_TABLE 16

struct hpc_section_record {
	uint64_t size, start;
};

uint64_t hpc_append(struct hpc_file *file, const void *bytes, size_t size, size_t alignment)
{
	uint64_t at = roundup(file->bytes.count, alignment);

	file->out_of_memory |= !array_extend(&file->bytes, at + size);
	if (bytes)
		hpc_overwrite(file, at, bytes, size);
	return at;
}

uint64_t hpc_append_string(struct hpc_file *file, const char *text)
{
	return hpc_append(file, text, strlen(text) + 1, 1);
}

void hpc_overwrite(struct hpc_file *file, uint64_t at, const void *bytes, size_t size)
{
	if (!file->out_of_memory && size)
		memcpy(file->bytes.items + at, bytes, size);
}

void hpc_file_begin(struct hpc_file *file, const char *format, uint32_t sections)
{
	static const uint8_t version[] = { 4, 0 };

	*file = (struct hpc_file){ 0 };
	hpc_append(file, MAGIC, strlen(MAGIC), 1);
	hpc_append(file, format, strlen(format), 1);
	hpc_append(file, version, sizeof(version), 1);
	hpc_reserve(file, struct hpc_section_record, sections);
}

void hpc_section_begin(struct hpc_file *file, size_t header_size)
{
	file->section = hpc_append(file, NULL, header_size, 8);
}

void hpc_section_end(struct hpc_file *file, uint32_t index, const void *header, size_t header_size)
{
	struct hpc_section_record section = { file->bytes.count - file->section, file->section };

	hpc_overwrite(file, file->section, header, header_size);
	hpc_set(file, SECTION_TABLE, index, &section);
}

int hpc_file_end(struct hpc_file *file, const char *footer, FILE *out)
{
	hpc_append(file, footer, strlen(footer), 8);
	if (!file->out_of_memory)
		fwrite(file->bytes.items, 1, file->bytes.count, out);
	array_free(&file->bytes);
	return file->out_of_memory ? -ENOMEM : 0;
}
