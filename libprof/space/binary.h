/* SPDX-License-Identifier: MIT */
/* An ELF file held in memory, without a descriptor. Its tables are read on first use. */
#ifndef SPACE_BINARY_H
#define SPACE_BINARY_H

#include <elfutils/libdw.h>
#include <gelf.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "space/fde.h"
#include "space/image.h"
#include "space/symtab.h"

struct binary {
	Elf *elf;
	GElf_Ehdr header;
	const uint8_t *bytes;
	size_t size;
	void *copy; /* the bytes, if they are ours rather than a mapping of the file */
	uint8_t build_id[BUILD_ID_MAX];
	size_t build_id_size;
	GElf_Phdr *segments;
	size_t segment_count;

	char *path;
	struct stat status;
	uint64_t checked_at;
	bool overwritten;

	const char *debug_dirs; /* borrowed; see space_set_debug_dirs() */
	struct binary *debug;
	struct fde_index fdes;
	struct symtab symtab;
	Dwarf_CFI *eh_frame;
	Dwarf *dwarf;
	ARRAY(void *) inflated; /* sections, which @elf points to */
	struct {
		bool debug, download, fdes, symtab, eh_frame, dwarf;
	} tried;
};

/* Opens @source, which is known as @path. Returns NULL unless it is a regular ELF file. */
struct binary *binary_open(const char *source, const char *path);
struct binary *binary_from_memory(const void *bytes, size_t size);
void binary_close(struct binary *binary);

/*
 * False once the file has been rewritten in place: its bytes are then another program's, and
 * touching them may raise SIGBUS. Ask before each batch of reads.
 */
bool binary_intact(struct binary *binary);
bool binary_has_build_id(const struct binary *binary, const uint8_t *id, size_t size);

/* The file's bytes at an ELF address, or NULL unless all @size of them are there. */
const uint8_t *binary_at(const struct binary *binary, uint64_t address, size_t size);
/* The ELF address of an offset at which code was mapped, or the offset if no segment has it. */
uint64_t binary_code_address(const struct binary *binary, uint64_t offset, uint64_t length);
const GElf_Phdr *binary_segment(const struct binary *binary, uint32_t type);

/* "" for a section with no bytes in the file. */
const char *binary_section_name(const struct binary *binary, Elf_Scn *section, GElf_Shdr *header);
/* The first section of that name with bytes in the file, or NULL. */
Elf_Scn *binary_section(const struct binary *binary, const char *name, GElf_Shdr *header);
/* The name of the procedure linkage table that holds @address, or NULL. */
const char *binary_plt_at(const struct binary *binary, uint64_t address, GElf_Shdr *header);

/* The file's pages come back when they are next read. */
void binary_drop_pages(const struct binary *binary);
/* Gives back the memory that reading it has taken. Pointers into its tables become void. */
void binary_rest(struct binary *binary);
/* The same for its unwind tables alone. */
void binary_rest_from_unwinding(struct binary *binary);

/* The file's own debugging data, or NULL. The first call decompresses it. */
Dwarf *binary_dwarf(struct binary *binary);
/* The unwind rules at @address from .eh_frame, for the caller to free(), or NULL. */
Dwarf_Frame *binary_eh_frame_at(struct binary *binary, uint64_t address);
/* The same from .debug_frame, here or in the separate debug file. */
Dwarf_Frame *binary_debug_frame_at(struct binary *binary, uint64_t address);

#endif
