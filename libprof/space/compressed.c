// SPDX-License-Identifier: MIT
/*
 * Left to itself, libdw inflates every section that it knows, with zlib. Those about variables are
 * large, and libdeflate takes half the time for the others.
 */
#include "space/compressed.h"

#include <libdeflate.h>
#include <sys/mman.h>
#include <zstd.h>

#include "space/binary.h"

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

/* The most that deflate can do. Debug data shrinks about fourfold, so zstd is held to it too. */
#define RATIO_MAX 1032
#define HUGE_PAGE_BYTES (2UL << 20)

static bool decompress(const GElf_Chdr *header, const void *from, size_t size, void *to)
{
	struct libdeflate_decompressor *inflater;
	bool whole;

	if (header->ch_type == ELFCOMPRESS_ZSTD)
		return ZSTD_decompress(to, header->ch_size, from, size) == header->ch_size;
	inflater = libdeflate_alloc_decompressor();
	whole = inflater &&
		!libdeflate_zlib_decompress(inflater, from, size, to, header->ch_size, NULL);
	libdeflate_free_decompressor(inflater);
	return whole;
}

/* With small pages, the faults would take two thirds as long as the inflating. */
static void *allocate(size_t size)
{
	void *bytes;

	if (size < HUGE_PAGE_BYTES)
		return malloc(size);
	if (posix_memalign(&bytes, HUGE_PAGE_BYTES, size))
		return NULL;
	madvise(bytes, size - size % HUGE_PAGE_BYTES, MADV_HUGEPAGE);
	return bytes;
}

static bool inflate_section(struct binary *binary, Elf_Scn *section)
{
	size_t skipped = gelf_fsize(binary->elf, ELF_T_CHDR, 1, EV_CURRENT);
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Chdr header;
	void *bytes;

	if (!data || !gelf_getchdr(section, &header) || header.ch_size / RATIO_MAX > data->d_size)
		return false;
	bytes = allocate(header.ch_size);
	if (!bytes ||
	    !decompress(&header, (const char *)data->d_buf + skipped, data->d_size - skipped,
			bytes) ||
	    !array_append(&binary->inflated, bytes)) {
		free(bytes);
		return false;
	}
	data->d_buf = bytes;
	data->d_size = header.ch_size;
	data->d_type = ELF_T_BYTE;
	return true;
}

static bool is_needed(const char *name)
{
	static const char *const needed[] = {
		".debug_abbrev",   ".debug_addr", ".debug_aranges",	".debug_frame",
		".debug_info",	   ".debug_line", ".debug_line_str",	".debug_ranges",
		".debug_rnglists", ".debug_str",  ".debug_str_offsets",
	};

	for (size_t i = 0; i < ARRAY_SIZE(needed); i++)
		if (!strcmp(name, needed[i]))
			return true;
	return false;
}

void binary_inflate_sections(struct binary *binary)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));) {
		GElf_Shdr header;
		const char *name = binary_section_name(binary, section, &header);

		if (strncmp(name, ".debug_", strlen(".debug_")) != 0 ||
		    !(header.sh_flags & SHF_COMPRESSED))
			continue;
		if (is_needed(name) && inflate_section(binary, section))
			header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
		else
			header.sh_type = SHT_NOBITS;
		gelf_update_shdr(section, &header);
		binary_drop_pages(binary);
	}
}
