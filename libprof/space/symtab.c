// SPDX-License-Identifier: MIT
#include "space/symtab.h"

#include <stdlib.h>
#include <string.h>

#include "base/search.h"
#include "space/binary.h"
#include "space/debugfile.h"

/* Of aliases, prefers the one that a programmer would have typed: write to __libc_write. */
static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;
	size_t a_length, b_length;

	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	if (!a->size != !b->size)
		return a->size ? -1 : 1;
	a_length = strspn(a->name, "_");
	b_length = strspn(b->name, "_");
	if (a_length == b_length) {
		if (a->rank != b->rank)
			return a->rank < b->rank ? -1 : 1;
		a_length = strcspn(a->name, "@");
		b_length = strcspn(b->name, "@");
	}
	return a_length == b_length ? strcmp(a->name, b->name) : a_length < b_length ? -1 : 1;
}

static void symtab_sort(struct symtab *table)
{
	size_t kept = 0;

	if (!table->symbols.count)
		return;
	qsort(table->symbols.items, table->symbols.count, sizeof(struct symbol), compare_symbols);
	for (size_t i = 1; i < table->symbols.count; i++) {
		const struct symbol *last = &table->symbols.items[kept],
				    *next = &table->symbols.items[i];
		bool label_inside = !next->size && next->start - last->start < last->size;

		if (next->start != last->start && !label_inside)
			table->symbols.items[++kept] = *next;
	}
	table->symbols.count = kept + 1;
}

void symtab_release(struct symtab *table)
{
	free(table->symbols.items);
	*table = (struct symtab){};
}

static const struct symbol *symtab_before(const struct symtab *table, uint64_t address)
{
	size_t count =
		count_leading(at, table->symbols.count, table->symbols.items[at].start <= address);

	return count ? &table->symbols.items[count - 1] : NULL;
}

static bool is_code(const struct binary *binary, const GElf_Sym *symbol)
{
	int type = GELF_ST_TYPE(symbol->st_info);
	GElf_Shdr section;

	if (symbol->st_shndx == SHN_UNDEF)
		return false;
	if (type != STT_NOTYPE)
		return type == STT_FUNC || type == STT_GNU_IFUNC;
	/* Assembly often leaves out the type. Its local labels are not functions. */
	return (symbol->st_size || symbol->st_value == binary->header.e_entry ||
		GELF_ST_BIND(symbol->st_info) != STB_LOCAL) &&
	       gelf_getshdr(elf_getscn(binary->elf, symbol->st_shndx), &section) &&
	       (section.sh_flags & SHF_EXECINSTR);
}

static uint32_t rank_of(const GElf_Sym *symbol)
{
	if (GELF_ST_BIND(symbol->st_info) == STB_LOCAL)
		return 2;
	return GELF_ST_BIND(symbol->st_info) == STB_WEAK;
}

static bool read_symbols(struct symtab *table, const struct binary *binary, const char *section)
{
	GElf_Shdr header;
	GElf_Sym symbol;
	Elf_Data *data;

	data = binary ? elf_getdata(binary_section(binary, section, &header), NULL) : NULL;
	if (!data)
		return false;
	for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
		struct symbol function = { .start = symbol.st_value,
					   .size = (uint32_t)symbol.st_size,
					   .rank = rank_of(&symbol) };

		if (!is_code(binary, &symbol))
			continue;
		function.name = elf_strptr(binary->elf, header.sh_link, symbol.st_name);
		/* On arm64, $x marks where code begins. */
		if (function.name && function.name[0] != '$' &&
		    !array_append(&table->symbols, function))
			break;
	}
	return true;
}

/* Stripping drops these two, but each is a whole section. */
static void add_section(struct binary *binary, const char *section, const char *name)
{
	GElf_Shdr header;

	if (binary_section(binary, section, &header))
		array_append(&binary->symtab.symbols,
			     ((struct symbol){ header.sh_addr, name, header.sh_size, 0 }));
}

static void load(struct binary *binary)
{
	struct symtab *table = &binary->symtab;

	binary->tried.symtab = true;
	symtab_release(table);
	table->has_locals = read_symbols(table, binary, ".symtab") ||
			    read_symbols(table, debugfile_find(binary), ".symtab");
	if (!table->has_locals)
		read_symbols(table, binary, ".dynsym");
	add_section(binary, ".init", "_init");
	add_section(binary, ".fini", "_fini");
	symtab_sort(table);
}

const struct symbol *binary_symbol(struct binary *binary, uint64_t address)
{
	const struct symbol *symbol;
	GElf_Shdr plt;
	uint64_t fde;

	if (!binary->tried.symtab)
		load(binary);
	symbol = symtab_before(&binary->symtab, address);
	if (!symbol || symbol->size)
		return symbol && address - symbol->start < symbol->size ? symbol : NULL;

	/* With no size, it reaches only as far as there is evidence that nothing else begins. */
	fde = fde_start_covering(binary, address);
	if (fde)
		return symbol->start >= fde ? symbol : NULL;
	if (!binary->symtab.has_locals || fde_start_before(binary, address) > symbol->start ||
	    binary_plt_at(binary, address, &plt))
		return NULL;
	return symbol;
}
