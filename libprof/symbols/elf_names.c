// SPDX-License-Identifier: MIT
/* Names from an ELF file's symbols and relocations. */
#include <errno.h>
#include <stdio.h>

#include "model/profile.h"
#include "space/binary.h"
#include "symbols/query.h"
#include "unwind/arch.h"

static const char *relocated_name(struct binary *binary, const GElf_Shdr *table,
				  const GElf_Rela *relocation)
{
	Elf_Scn *symbols = elf_getscn(binary->elf, table->sh_link);
	const struct symbol *resolver;
	GElf_Shdr header;
	GElf_Sym symbol;

	if (!GELF_R_SYM(relocation->r_info)) {
		/* An ifunc of the same file. */
		resolver = binary_symbol(binary, relocation->r_addend);
		return resolver ? resolver->name : NULL;
	}
	if (!gelf_getshdr(symbols, &header) ||
	    !gelf_getsym(elf_getdata(symbols, NULL), (int)GELF_R_SYM(relocation->r_info), &symbol))
		return NULL;
	return elf_strptr(binary->elf, header.sh_link, symbol.st_name);
}

static const char *name_of_slot(struct binary *binary, uint64_t slot)
{
	static const char *const tables[] = { ".rela.plt", ".rela.dyn" };

	for (size_t i = 0; slot && i < ARRAY_SIZE(tables); i++) {
		GElf_Rela relocation;
		GElf_Shdr header;
		Elf_Data *data = elf_getdata(binary_section(binary, tables[i], &header), NULL);

		for (int at = 0; data && gelf_getrela(data, at, &relocation); at++)
			if (relocation.r_offset == slot)
				return relocated_name(binary, &header, &relocation);
	}
	return NULL;
}

/* The vDSO's symbols are often mere jumps to functions that have none. */
static const struct symbol *vdso_symbol(struct binary *binary, uint64_t address)
{
	const struct symbol *symbol = binary_symbol(binary, address);
	uint64_t start = fde_start_covering(binary, address);

	if (symbol || !start)
		return symbol;
	array_for_each(stub, &binary->symtab.symbols)
		if (arch_jump_target(binary, stub->start) == start)
			return stub;
	return NULL;
}

static const char *function_name(struct prof_profile *profile, const char *symbol, bool is_vdso)
{
	char prefixed[64];

	/* The bare alias would be taken for the C library's function, which is its caller. */
	if (is_vdso && symbol[0] != '_') {
		snprintf(prefixed, sizeof(prefixed), "__vdso_%s", symbol);
		symbol = prefixed;
	}
	return readable_name(profile, symbol, "");
}

int name_by_symbols(struct batch *batch, struct binary *binary, bool is_vdso)
{
	const struct symbol *previous = NULL;

	for (struct query *query = batch->queries; query < batch->queries + batch->count; query++) {
		const struct symbol *symbol = is_vdso ? vdso_symbol(binary, query->address) :
							binary_symbol(binary, query->address);
		const char *callee;
		GElf_Shdr plt;

		if (symbol && symbol == previous) {
			query->function = query[-1].function;
			continue;
		}
		previous = symbol;
		if (symbol) {
			query->function = function_name(batch->profile, symbol->name, is_vdso);
		} else if (binary_plt_at(binary, query->address, &plt)) {
			callee = name_of_slot(binary, arch_plt_slot(binary, &plt, query->address));
			query->function = callee ? readable_name(batch->profile, callee, "@plt") :
						   profile_intern(batch->profile, "[plt]");
		} else {
			continue;
		}
		if (!query->function)
			return -ENOMEM;
	}
	return 0;
}
