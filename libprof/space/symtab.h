/* SPDX-License-Identifier: MIT */
/* Functions by address, from ELF symbol tables. */
#ifndef SPACE_SYMTAB_H
#define SPACE_SYMTAB_H

#include "base/array.h"

struct binary;

struct symbol {
	uint64_t start;
	const char *name;
	uint32_t size; /* 0 if not given, as in much assembly */
	uint32_t rank; /* of several names for one address, the lowest is used */
};

struct symtab {
	ARRAY(struct symbol) symbols;
	bool has_locals; /* from .symtab, so there is no function between two neighbours */
};

void symtab_release(struct symtab *table);

/* The function that holds @address, by the binary's or its debug file's symbols, or NULL. */
const struct symbol *binary_symbol(struct binary *binary, uint64_t address);

#endif
