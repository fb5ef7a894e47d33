// SPDX-License-Identifier: MIT
/*
 * Files, lines and inlined functions. libdw's own look-up by address searches a whole unit each
 * time; here each unit that holds any address of the batch is walked once, for all of them.
 */
#include <dwarf.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>

#include "model/profile.h"
#include "space/binary.h"
#include "symbols/query.h"

#define MAX_NESTING 256
#define NO_SCOPE 0

/* A function, or an inlined copy of one, that holds an address of the batch. */
struct scope {
	Dwarf_Die die;
	uint32_t outer;		   /* what it is inlined into */
	struct prof_symbol symbol; /* its name and first line, once worked out */
	const char *call_file;
	uint32_t call_line;
};

struct search {
	struct batch *batch;
	Dwarf_Die unit;
	const char *directory;
	ARRAY(struct scope) scopes; /* the first is a dummy */
	ARRAY(size_t) members;	    /* the queries in this unit */
	uint32_t *innermost;	    /* a scope for each query */
	struct map units_seen;
	size_t unplaced; /* members with no scope yet */
	bool thorough;	 /* look inside everything, not only where functions usually are */
	bool out_of_memory;
};

typedef void (*query_visitor)(struct search *search, size_t query, uint32_t scope);

/* Returns how many queries lie in @die's code, and calls @visit, unless NULL, for each. */
static size_t visit_covered(struct search *search, Dwarf_Die *die, query_visitor visit,
			    uint32_t scope)
{
	const struct batch *batch = search->batch;
	Dwarf_Addr base, start, end;
	size_t count = 0;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
		/* The linker leaves what it discarded at 0 or 1. */
		for (size_t i = start > 1 ? batch_find(batch, start) : batch->count;
		     i < batch->count && batch->queries[i].address < end; i++, count++)
			if (visit)
				visit(search, i, scope);
	}
	return count;
}

static void add_member(struct search *search, size_t query, uint32_t scope UNUSED)
{
	search->out_of_memory |= !array_append(&search->members, query);
	search->innermost[query] = NO_SCOPE;
}

static void place(struct search *search, size_t query, uint32_t scope)
{
	if (search->innermost[query] == NO_SCOPE && search->unplaced)
		search->unplaced--;
	search->innermost[query] = scope;
}

static uint32_t add_scope(struct search *search, Dwarf_Die *die, uint32_t outer)
{
	uint32_t id = search->scopes.count;
	struct scope *scope = array_push(&search->scopes);

	if (!scope) {
		search->out_of_memory = true;
		return NO_SCOPE;
	}
	*scope = (struct scope){ .die = *die, .outer = outer };
	visit_covered(search, die, place, id);
	return id;
}

/* Whether to look inside @die. Sets *@scope to the one that its children are in. */
static bool enter(struct search *search, Dwarf_Die *die, uint32_t *scope)
{
	int tag = dwarf_tag(die);

	switch (tag) {
	case DW_TAG_subprogram:
	case DW_TAG_inlined_subroutine:
		if (!visit_covered(search, die, NULL, 0))
			return search->thorough;
		*scope = add_scope(search, die, tag == DW_TAG_subprogram ? NO_SCOPE : *scope);
		return true;
	case DW_TAG_lexical_block:
	case DW_TAG_try_block:
	case DW_TAG_catch_block:
		return *scope != NO_SCOPE || search->thorough;
	case DW_TAG_namespace:
	case DW_TAG_module:
		return true;
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
	case DW_TAG_enumeration_type:
		return search->thorough;
	default:
		return false;
	}
}

static void walk_unit(struct search *search)
{
	struct {
		Dwarf_Die die;
		uint32_t scope;
	} path[MAX_NESTING];
	int depth = 0;

	if (dwarf_child(&search->unit, &path[0].die))
		return;
	path[0].scope = NO_SCOPE;
	while (search->unplaced || path[depth].scope != NO_SCOPE) {
		uint32_t scope = path[depth].scope;

		if (enter(search, &path[depth].die, &scope) && depth + 1 < MAX_NESTING &&
		    !dwarf_child(&path[depth].die, &path[depth + 1].die)) {
			path[++depth].scope = scope;
			continue;
		}
		while (dwarf_siblingof(&path[depth].die, &path[depth].die))
			if (!depth--)
				return;
	}
}

static const char *full_path(struct search *search, const char *file)
{
	char path[PATH_MAX];

	/* libdw has already joined a relative directory to the name. */
	if (file && file[0] != '/' && search->directory && search->directory[0] == '/') {
		snprintf(path, sizeof(path), "%s/%s", search->directory, file);
		file = path;
	}
	file = profile_intern(search->batch->profile, file);
	search->out_of_memory |= !file;
	return file;
}

static const char *string_of(Dwarf_Die *die, int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static Dwarf_Word number_of(Dwarf_Die *die, int name, Dwarf_Word otherwise)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	if (dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &value))
		return otherwise;
	return value;
}

static const char *name_of(Dwarf_Die *die)
{
	const char *name = string_of(die, DW_AT_linkage_name);

	if (!name)
		name = string_of(die, DW_AT_MIPS_linkage_name);
	if (!name)
		name = string_of(die, DW_AT_name);
	return name ?: "[unnamed]";
}

static void describe(struct search *search, struct scope *scope)
{
	Dwarf_Die *die = &scope->die;
	Dwarf_Files *files;
	size_t count;

	scope->symbol.function = readable_name(search->batch->profile, name_of(die), "");
	search->out_of_memory |= !scope->symbol.function;
	scope->symbol.start_line = number_of(die, DW_AT_decl_line, 0);
	if (scope->outer == NO_SCOPE || dwarf_getsrcfiles(&search->unit, &files, &count))
		return;
	scope->call_line = number_of(die, DW_AT_call_line, 0);
	scope->call_file = full_path(
		search, dwarf_filesrc(files, number_of(die, DW_AT_call_file, count), NULL, NULL));
}

static int name_member(struct search *search, Dwarf_Die *line_unit, size_t index)
{
	const struct query *query = &search->batch->queries[index];
	Dwarf_Line *line = dwarf_getsrc_die(line_unit, query->address);
	struct prof_symbol chain[MAX_NESTING], *first = chain + MAX_NESTING;
	const char *file = line ? full_path(search, dwarf_linesrc(line, NULL, NULL)) : NULL;
	uint32_t id = search->innermost[index];
	int number = 0;

	dwarf_lineno(line, &number);
	do {
		struct scope *scope = &search->scopes.items[id];

		if (id != NO_SCOPE && !scope->symbol.function)
			describe(search, scope);
		*--first = scope->symbol;
		first->file = file;
		first->line = number;
		file = scope->call_file;
		number = (int)scope->call_line;
		id = scope->outer;
	} while (id != NO_SCOPE && first > chain);
	/* The symbol table's name comes first, so that it is the same without debugging data. */
	first->function = query->function ?: first->function;
	if (search->out_of_memory)
		return -ENOMEM;
	if (!first->function)
		return 0;
	return profile_set_symbols(search->batch->profile, query->frame, first,
				   chain + MAX_NESTING - first);
}

static int name_in_unit(struct search *search, Dwarf_Die *head)
{
	Dwarf_Die split;
	uint8_t type;
	int ret = 0;

	if (map_get(&search->units_seen, (uintptr_t)head->cu) != MAP_ABSENT)
		return 0;
	if (map_put(&search->units_seen, (uintptr_t)head->cu, 0))
		return -ENOMEM;
	search->members.count = 0;
	search->unplaced = visit_covered(search, head, add_member, 0);
	if (!search->unplaced)
		return 0;
	/* With -gsplit-dwarf, all but the lines is in another file. */
	search->unit = *head;
	if (!dwarf_cu_info(head->cu, NULL, &type, NULL, &split, NULL, NULL, NULL) &&
	    type == DW_UT_skeleton && split.addr)
		search->unit = split;
	search->directory = string_of(head, DW_AT_comp_dir);
	search->scopes.count = 1;
	search->thorough = false;
	walk_unit(search);
	/* Nested functions, lambdas and OpenMP regions hang under what does not hold their code. */
	search->thorough = true;
	if (search->unplaced)
		walk_unit(search);
	for (size_t i = 0; !ret && i < search->members.count; i++)
		ret = name_member(search, head, search->members.items[i]);
	return search->out_of_memory ? -ENOMEM : ret;
}

/* Reading a unit's own ranges is slow, but the index may lack units, as clang's are left out. */
static int name_in_units(struct search *search, Dwarf *dwarf)
{
	const struct batch *batch = search->batch;
	bool all_indexed = true;
	Dwarf_CU *unit = NULL;
	Dwarf_Die head;
	int ret = 0;

	for (size_t i = 0; !ret && all_indexed && i < batch->count; i++) {
		all_indexed = dwarf_addrdie(dwarf, batch->queries[i].address, &head);
		if (all_indexed)
			ret = name_in_unit(search, &head);
	}
	while (!ret && !all_indexed &&
	       !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &head, NULL))
		if (head.addr)
			ret = name_in_unit(search, &head);
	return ret;
}

int name_by_dwarf(struct batch *batch, struct binary *binary)
{
	struct search search = { .batch = batch };
	Dwarf *dwarf = binary_dwarf(binary);
	int ret = -ENOMEM;

	if (!dwarf)
		return 0;
	search.innermost = calloc(batch->count, sizeof(*search.innermost));
	if (search.innermost && array_extend(&search.scopes, 1))
		ret = name_in_units(&search, dwarf);
	map_free(&search.units_seen);
	free(search.innermost);
	array_free(&search.scopes);
	array_free(&search.members);
	return ret;
}
