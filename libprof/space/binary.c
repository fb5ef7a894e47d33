// SPDX-License-Identifier: MIT
#include "space/binary.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/util.h"
#include "space/compressed.h"
#include "space/debugfile.h"

/* Files up to this size are copied, so that a build which overwrites them loses us nothing. */
#define COPY_LIMIT (128 << 10)
#define RECHECK_NS NS_PER_MS

static bool read_headers(struct binary *binary)
{
	const void *id;
	ssize_t id_size;
	size_t count;

	if (!binary->elf || !gelf_getehdr(binary->elf, &binary->header) ||
	    elf_getphdrnum(binary->elf, &count))
		return false;
	binary->bytes = (const uint8_t *)elf_rawfile(binary->elf, &binary->size);
	binary->segments = calloc(count + 1, sizeof(*binary->segments));
	if (!binary->bytes || !binary->segments)
		return false;
	for (size_t i = 0; i < count; i++)
		if (gelf_getphdr(binary->elf, (int)i, &binary->segments[binary->segment_count]))
			binary->segment_count++;
	id_size = dwelf_elf_gnu_build_id(binary->elf, &id);
	if (id_size > 0 && id_size <= BUILD_ID_MAX) {
		memcpy(binary->build_id, id, id_size);
		binary->build_id_size = id_size;
	}
	return true;
}

static struct binary *checked(struct binary *binary)
{
	if (read_headers(binary))
		return binary;
	binary_close(binary);
	return NULL;
}

static void load(struct binary *binary, int fd)
{
	off_t size = binary->status.st_size;

	elf_version(EV_CURRENT);
	if (size > COPY_LIMIT) {
		binary->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
		elf_cntl(binary->elf, ELF_C_FDDONE);
		return;
	}
	binary->copy = malloc(size);
	if (binary->copy && pread(fd, binary->copy, size, 0) == size)
		binary->elf = elf_memory(binary->copy, size);
}

struct binary *binary_open(const char *source, const char *path)
{
	struct binary *binary;
	struct stat status;
	int fd;

	/* Programs map devices too, and opening one can block or do things. */
	if (stat(source, &status) || !S_ISREG(status.st_mode))
		return NULL;
	fd = open(source, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return NULL;
	binary = calloc(1, sizeof(*binary));
	if (binary) {
		binary->path = strdup(path);
		if (binary->path && !fstat(fd, &binary->status))
			load(binary, fd);
		binary = checked(binary);
	}
	close(fd);
	return binary;
}

struct binary *binary_from_memory(const void *bytes, size_t size)
{
	struct binary *binary = calloc(1, sizeof(*binary));

	if (!binary)
		return NULL;
	elf_version(EV_CURRENT);
	binary->copy = malloc(size);
	if (binary->copy)
		binary->elf = elf_memory(memcpy(binary->copy, bytes, size), size);
	return checked(binary);
}

static void release(struct binary *binary)
{
	if (!binary)
		return;
	symtab_release(&binary->symtab);
	fde_index_release(&binary->fdes);
	dwarf_cfi_end(binary->eh_frame);
	dwarf_end(binary->dwarf);
	elf_end(binary->elf);
	array_for_each(bytes, &binary->inflated)
		free(*bytes);
	array_free(&binary->inflated);
	free(binary->segments);
	free(binary->copy);
	free(binary->path);
	free(binary);
}

void binary_close(struct binary *binary)
{
	if (binary)
		release(binary->debug);
	release(binary);
}

void binary_drop_pages(const struct binary *binary)
{
	if (!binary->copy)
		madvise((void *)binary->bytes, binary->size, MADV_DONTNEED);
}

void binary_rest_from_unwinding(struct binary *binary)
{
	dwarf_cfi_end(binary->eh_frame);
	binary->eh_frame = NULL;
	binary->tried.eh_frame = false;
	binary_drop_pages(binary);
}

void binary_rest(struct binary *binary)
{
	symtab_release(&binary->symtab);
	dwarf_end(binary->dwarf);
	binary->dwarf = NULL;
	binary->tried.symtab = binary->tried.dwarf = false;
	/* Its sections stay inflated for as long as it is open. */
	if (binary->debug && binary->debug->dwarf && !access(binary->debug->path, R_OK)) {
		release(binary->debug);
		binary->debug = NULL;
		binary->tried.debug = binary->tried.download = false;
	}
	binary_rest_from_unwinding(binary);
}

static bool was_overwritten(struct binary *binary)
{
	const struct stat *old = &binary->status;
	struct stat now;

	/* If the path is gone or is another file, ours was unlinked, which leaves it as it was. */
	if (!binary->copy && !binary->overwritten && !stat(binary->path, &now) &&
	    now.st_dev == old->st_dev && now.st_ino == old->st_ino) {
		binary->overwritten = now.st_size != old->st_size;
		if (memcmp(&now.st_mtim, &old->st_mtim, sizeof(now.st_mtim)) != 0) {
			/* touch(1) changes the time alone. */
			struct binary *fresh = binary_open(binary->path, binary->path);

			binary->overwritten |=
				!fresh || !fresh->build_id_size ||
				!binary_has_build_id(binary, fresh->build_id, fresh->build_id_size);
			binary->status.st_mtim = now.st_mtim;
			binary_close(fresh);
		}
	}
	return binary->overwritten;
}

bool binary_intact(struct binary *binary)
{
	uint64_t now = now_ns();

	if (now - binary->checked_at > RECHECK_NS) {
		binary->checked_at = now;
		binary->overwritten = was_overwritten(binary) ||
				      (binary->debug && was_overwritten(binary->debug));
	}
	return !binary->overwritten;
}

bool binary_has_build_id(const struct binary *binary, const uint8_t *id, size_t size)
{
	return size == binary->build_id_size && !memcmp(id, binary->build_id, size);
}

const uint8_t *binary_at(const struct binary *binary, uint64_t address, size_t size)
{
	for (size_t i = 0; i < binary->segment_count; i++) {
		const GElf_Phdr *segment = &binary->segments[i];
		uint64_t within = address - segment->p_vaddr;

		if (segment->p_type == PT_LOAD && within < segment->p_filesz &&
		    size <= segment->p_filesz - within && segment->p_offset <= binary->size &&
		    segment->p_filesz <= binary->size - segment->p_offset)
			return binary->bytes + segment->p_offset + within;
	}
	return NULL;
}

uint64_t binary_code_address(const struct binary *binary, uint64_t offset, uint64_t length)
{
	uint64_t address = offset;

	/* lld packs several segments into one page of the file: the executable one is meant. */
	for (size_t i = binary->segment_count; i--;) {
		const GElf_Phdr *segment = &binary->segments[i];

		if (segment->p_type != PT_LOAD || segment->p_offset >= offset + length ||
		    segment->p_offset + segment->p_filesz <= offset)
			continue;
		address = offset + segment->p_vaddr - segment->p_offset;
		if (segment->p_flags & PF_X)
			break;
	}
	return address;
}

const GElf_Phdr *binary_segment(const struct binary *binary, uint32_t type)
{
	for (size_t i = 0; i < binary->segment_count; i++)
		if (binary->segments[i].p_type == type)
			return &binary->segments[i];
	return NULL;
}

const char *binary_section_name(const struct binary *binary, Elf_Scn *section, GElf_Shdr *header)
{
	const char *name = NULL;
	size_t names;

	if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
	    !elf_getshdrstrndx(binary->elf, &names))
		name = elf_strptr(binary->elf, names, header->sh_name);
	return name ?: "";
}

Elf_Scn *binary_section(const struct binary *binary, const char *name, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;

	while ((section = elf_nextscn(binary->elf, section)))
		if (!strcmp(binary_section_name(binary, section, header), name))
			break;
	return section;
}

const char *binary_plt_at(const struct binary *binary, uint64_t address, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));) {
		if (gelf_getshdr(section, header) && (header->sh_flags & SHF_EXECINSTR) &&
		    address - header->sh_addr < header->sh_size) {
			const char *name = binary_section_name(binary, section, header);

			return !strncmp(name, ".plt", 4) || !strcmp(name, ".iplt") ? name : NULL;
		}
	}
	return NULL;
}

Dwarf *binary_dwarf(struct binary *binary)
{
	if (!binary->tried.dwarf) {
		binary->tried.dwarf = true;
		binary_inflate_sections(binary);
		binary->dwarf = dwarf_begin_elf(binary->elf, DWARF_C_READ, NULL);
	}
	return binary->dwarf;
}

static Dwarf_Frame *frame_at(Dwarf_CFI *table, uint64_t address)
{
	Dwarf_Frame *frame;

	return table && !dwarf_cfi_addrframe(table, address, &frame) ? frame : NULL;
}

Dwarf_Frame *binary_eh_frame_at(struct binary *binary, uint64_t address)
{
	if (!binary->tried.eh_frame) {
		binary->tried.eh_frame = true;
		binary->eh_frame = dwarf_getcfi_elf(binary->elf);
	}
	return frame_at(binary->eh_frame, address);
}

static bool has_debug_frame(const struct binary *binary)
{
	GElf_Shdr header;

	return binary_section(binary, ".debug_frame", &header) ||
	       binary_section(binary, ".zdebug_frame", &header);
}

Dwarf_Frame *binary_debug_frame_at(struct binary *binary, uint64_t address)
{
	if (!has_debug_frame(binary))
		binary = debugfile_find(binary);
	if (!binary || !has_debug_frame(binary))
		return NULL;
	return frame_at(dwarf_getcfi(binary_dwarf(binary)), address);
}
