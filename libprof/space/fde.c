// SPDX-License-Identifier: MIT
#include "space/fde.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

#include "base/search.h"
#include "space/binary.h"

/* The encodings that every linker and assembler uses on our two architectures. */
#define POINTER_ENCODING (DW_EH_PE_pcrel | DW_EH_PE_sdata4)
#define TABLE_ENCODING (DW_EH_PE_datarel | DW_EH_PE_sdata4)

struct eh_frame_hdr {
	uint8_t version, pointer_encoding, count_encoding, table_encoding;
	int32_t eh_frame;
	uint32_t count;
} __attribute__((packed));

static bool use_linkers_index(struct binary *binary, struct fde_index *index)
{
	const GElf_Phdr *segment = binary_segment(binary, PT_GNU_EH_FRAME);
	const struct eh_frame_hdr *header;

	header =
		segment ? (const void *)binary_at(binary, segment->p_vaddr, sizeof(*header)) : NULL;
	if (!header || header->version != 1 || header->pointer_encoding != POINTER_ENCODING ||
	    header->count_encoding != DW_EH_PE_udata4 || header->table_encoding != TABLE_ENCODING)
		return false;
	index->base = segment->p_vaddr;
	index->entries = (const void *)binary_at(binary, index->base + sizeof(*header),
						 header->count * sizeof(*index->entries));
	index->count = index->entries ? header->count : 0;
	return index->entries;
}

static int compare_entries(const void *left, const void *right)
{
	const struct fde_entry *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

static bool has_usual_encoding(const unsigned char *ident, Elf_Data *data, const Dwarf_FDE *fde)
{
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;

	if (dwarf_next_cfi(ident, data, true, fde->CIE_pointer, &next, &entry) ||
	    !dwarf_cfi_cie_p(&entry) || !entry.cie.augmentation_data_size)
		return false;
	/* Of the augmentations that carry data, 'R', the encoding, is written last. */
	return entry.cie.augmentation_data[entry.cie.augmentation_data_size - 1] ==
	       POINTER_ENCODING;
}

static void build_index(struct binary *binary, struct fde_index *index)
{
	const unsigned char *ident = binary->header.e_ident;
	const size_t smallest_fde = 16;
	Dwarf_CFI_Entry entry;
	GElf_Shdr header;
	Elf_Data *data = elf_rawdata(binary_section(binary, ".eh_frame", &header), NULL);

	if (!data || !data->d_buf)
		return;
	index->built = calloc(data->d_size / smallest_fde + 1, sizeof(*index->built));
	if (!index->built)
		return;
	for (Dwarf_Off at = 0, next; !dwarf_next_cfi(ident, data, true, at, &next, &entry);
	     at = next) {
		int32_t start;

		if (dwarf_cfi_cie_p(&entry) || entry.fde.end - entry.fde.start < 8 ||
		    !has_usual_encoding(ident, data, &entry.fde))
			continue;
		memcpy(&start, entry.fde.start, sizeof(start));
		index->built[index->count++] = (struct fde_entry){
			.start = (int32_t)(entry.fde.start - (const uint8_t *)data->d_buf + start),
			.fde = (int32_t)at,
		};
	}
	qsort(index->built, index->count, sizeof(*index->built), compare_entries);
	index->entries = index->built;
	index->base = header.sh_addr;
}

const struct fde_index *binary_fdes(struct binary *binary)
{
	if (!binary->tried.fdes) {
		binary->tried.fdes = true;
		if (!use_linkers_index(binary, &binary->fdes))
			build_index(binary, &binary->fdes);
	}
	return &binary->fdes;
}

void fde_index_release(struct fde_index *index)
{
	free(index->built);
}

static size_t count_up_to(const struct fde_index *index, uint64_t address)
{
	return count_leading(at, index->count, index->base + index->entries[at].start <= address);
}

uint64_t fde_start_before(struct binary *binary, uint64_t address)
{
	const struct fde_index *index = binary_fdes(binary);
	size_t count = count_up_to(index, address);

	return count ? index->base + index->entries[count - 1].start : 0;
}

uint64_t fde_start_after(struct binary *binary, uint64_t address)
{
	const struct fde_index *index = binary_fdes(binary);
	size_t count = count_up_to(index, address);

	return count < index->count ? index->base + index->entries[count].start : UINT64_MAX;
}

uint64_t fde_start_covering(struct binary *binary, uint64_t address)
{
	const struct fde_index *index = binary_fdes(binary);
	size_t count = count_up_to(index, address);
	const struct {
		uint32_t length, cie;
		int32_t start;
		uint32_t size;
	} __attribute__((packed)) * fde;
	uint64_t start, at;

	if (!count)
		return 0;
	start = index->base + index->entries[count - 1].start;
	at = index->base + index->entries[count - 1].fde;
	fde = (const void *)binary_at(binary, at, sizeof(*fde));
	/* The two starts agree only if the FDE has the usual encoding. */
	if (!fde || at + offsetof(typeof(*fde), start) + fde->start != start)
		return 0;
	return address - start < fde->size ? start : 0;
}
