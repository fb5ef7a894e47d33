// SPDX-License-Identifier: MIT
#include "unwind/rule.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

#include "space/binary.h"
#include "unwind/linear.h"

/* How far the dynamic loader's start-up code, which has no unwind data, reaches. */
#define ENTRY_REACH 256
/* The most code that the C library leaves without unwind data around the clone system call. */
#define CLONE_GAP 32

/* Where the tables say that a register of the caller is. */
struct location {
	enum {
		AT_UNDEFINED,
		AT_SAME,
		AT_CFA,
		AT_FP,
		IN_REGISTER,
		IS_CFA,
		AT_EXPRESSION
	} kind;
	int32_t where;
};

/* @rule has its CFA by now. */
static struct location locate(Dwarf_Frame *frame, int reg, const struct rule *rule)
{
	Dwarf_Op storage[3], *ops;
	struct linear value;
	size_t count;

	if (dwarf_frame_register(frame, reg, storage, &ops, &count))
		return (struct location){ AT_EXPRESSION, 0 };
	if (!count)
		return (struct location){ ops ? AT_UNDEFINED : AT_SAME, 0 };
	if (count == 1 && ops[0].atom == DW_OP_regx && ops[0].number < REGS_PC)
		return (struct location){ IN_REGISTER, (int32_t)ops[0].number };
	if (count == 2 && ops[0].atom == DW_OP_call_frame_cfa && ops[1].atom == DW_OP_stack_value)
		return (struct location){ IS_CFA, 0 };
	if (!linear_fold(ops, count, &value) || value.indirect)
		return (struct location){ AT_EXPRESSION, 0 };
	if (value.base == rule->cfa_reg && !rule->cfa_indirect)
		return (struct location){ AT_CFA, (int32_t)value.offset - rule->cfa_offset };
	if (value.base != LINEAR_CFA && value.base != REGS_FP)
		return (struct location){ AT_EXPRESSION, 0 };
	return (struct location){ value.base == REGS_FP ? AT_FP : AT_CFA, (int32_t)value.offset };
}

static bool compile_cfa(Dwarf_Frame *frame, struct rule *rule)
{
	struct linear value;
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_cfa(frame, &ops, &count) || !linear_fold(ops, count, &value) ||
	    value.base >= REGS_PC)
		return false;
	rule->cfa_reg = value.base;
	rule->cfa_indirect = value.indirect;
	rule->cfa_offset = (int32_t)(value.indirect ? value.inner_offset : value.offset);
	rule->cfa_addend = (int32_t)(value.indirect ? value.offset : 0);
	return true;
}

static bool compile_registers(Dwarf_Frame *frame, struct rule *rule)
{
	bool from_cfa = false;

	for (int reg = 0; reg < REGS_PC; reg++) {
		struct location at = locate(frame, reg, rule);

		/* libdw calls some preserved registers undefined; nothing reads the rest. */
		if (at.kind == AT_UNDEFINED || at.kind == AT_SAME ||
		    (at.kind == IS_CFA && reg == REGS_SP))
			continue;
		if (at.kind == AT_EXPRESSION || at.kind == IS_CFA)
			return false;
		rule->changed |= 1U << reg;
		rule->moved |= (uint32_t)(at.kind == IN_REGISTER) << reg;
		rule->where[reg] = at.where;
		rule->from_fp |= at.kind == AT_FP;
		from_cfa |= at.kind == AT_CFA;
	}
	return !(from_cfa && rule->from_fp);
}

/*
 * No frame saves its return address above itself. Tables that say so, as glibc's do for arm64's
 * lazy binder, have missed what the PLT pushed before the function began.
 */
static void include_return_slot(struct rule *rule)
{
	int32_t missed = (int32_t)roundup(rule->return_offset + sizeof(uint64_t), 16);

	rule->cfa_offset += missed;
	rule->return_offset -= missed;
	for (int reg = 0; reg < REGS_PC; reg++)
		if ((rule->changed & ~rule->moved) >> reg & 1)
			rule->where[reg] -= missed;
	if (!rule->cfa_offset) {
		rule->return_reg = ARCH_LINK;
		rule->changed = rule->moved = 0;
	}
}

static enum rule_kind compile_frame(Dwarf_Frame *frame, int column, struct rule *rule)
{
	bool has_cfa = compile_cfa(frame, rule);
	struct location at = locate(frame, column, rule);

	if (at.kind == AT_UNDEFINED)
		return column == ARCH_LINK || column == REGS_PC ? RULE_ENTRY : RULE_NONE;
	if (!has_cfa || !compile_registers(frame, rule))
		return RULE_LIBUNWIND;
	if (at.kind == IN_REGISTER || (at.kind == AT_SAME && column < REGS_PC)) {
		rule->return_reg = at.kind == AT_SAME ? column : at.where;
		return RULE_TABLE;
	}
	if (at.kind != AT_CFA)
		return RULE_LIBUNWIND;
	rule->return_reg = ARCH_NO_REG;
	rule->return_offset = at.where;
	if (ARCH_LINK != ARCH_NO_REG && at.where == 8 && rule->cfa_reg == REGS_SP)
		include_return_slot(rule);
	if (rule->cfa_reg != REGS_SP || rule->cfa_offset <= 0 || rule->cfa_indirect ||
	    rule->from_fp || rule->interrupts || rule->changed >> REGS_SP & 1)
		return RULE_TABLE;
	return RULE_PLAIN;
}

static bool compile_tables(struct binary *binary, uint64_t address, struct rule *rule)
{
	Dwarf_Frame *frame = binary_eh_frame_at(binary, address);
	bool libunwind_can = frame, interrupts = false;
	int column;

	if (!frame)
		frame = binary_debug_frame_at(binary, address);
	if (!frame)
		return false;
	column = dwarf_frame_info(frame, NULL, NULL, &interrupts);
	*rule = (struct rule){ .interrupts = interrupts };
	rule->kind = column < 0 ? RULE_NONE : compile_frame(frame, column, rule);
	if (rule->kind == RULE_LIBUNWIND && !libunwind_can)
		rule->kind = RULE_NONE;
	free(frame);
	return true;
}

struct rule rule_frameless(int pushed)
{
	return (struct rule){ .kind = RULE_TABLE,
			      .cfa_reg = REGS_SP,
			      .cfa_offset = pushed + ARCH_CALL_PUSH,
			      .return_reg = ARCH_LINK,
			      .return_offset = -ARCH_CALL_PUSH };
}

struct rule rule_frame_record(unsigned int reg)
{
	return (struct rule){ .kind = RULE_TABLE,
			      .cfa_reg = reg,
			      .cfa_offset = FRAME_RECORD_SIZE,
			      .return_reg = ARCH_NO_REG,
			      .return_offset = -8,
			      .changed = 1U << REGS_FP,
			      .where[REGS_FP] = -FRAME_RECORD_SIZE };
}

static bool needs_libraries(const struct binary *binary)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(binary_section(binary, ".dynamic", &header), NULL);
	GElf_Dyn entry;

	for (int i = 0; data && gelf_getdyn(data, i, &entry); i++)
		if (entry.d_tag == DT_NEEDED)
			return true;
	return false;
}

static bool in_startup_code(struct binary *binary, uint64_t address)
{
	uint64_t entry = binary->header.e_entry;
	const struct symbol *symbol, *first;

	if (!entry || address - entry >= ENTRY_REACH || fde_start_before(binary, address) >= entry)
		return false;
	/* Old linkers give every library an entry address, where nothing ever starts. */
	if (!binary_segment(binary, PT_INTERP) && needs_libraries(binary))
		return false;
	symbol = binary_symbol(binary, address);
	first = binary_symbol(binary, entry);
	/* The loader's has labels but no sizes. Without symbols, only an FDE can show its end. */
	if (!symbol && !binary->symtab.has_locals)
		return fde_start_after(binary, address) - entry <= ENTRY_REACH;
	return symbol == first || !symbol || !symbol->size;
}

static bool in_clone_gap(struct binary *binary, uint64_t address)
{
	uint64_t next = fde_start_after(binary, address);
	struct rule rule;

	if (next - address > CLONE_GAP || next == binary->header.e_entry ||
	    !fde_start_covering(binary, next - CLONE_GAP))
		return false;
	/* The new thread's code comes next, and its first instruction or so clears its caller. */
	return compile_tables(binary, next, &rule) && rule.kind == RULE_ENTRY;
}

static bool section_holds(const struct binary *binary, const char *name, uint64_t address,
			  GElf_Shdr *header)
{
	return binary_section(binary, name, header) && address - header->sh_addr < header->sh_size;
}

static bool is_listed_in(const struct binary *binary, const char *array, uint64_t address)
{
	const uint8_t *entries;
	GElf_Shdr header;

	if (!binary_section(binary, array, &header))
		return false;
	entries = binary_at(binary, header.sh_addr, header.sh_size);
	for (size_t at = 0; entries && at + sizeof(address) <= header.sh_size;
	     at += sizeof(address))
		if (!memcmp(entries + at, &address, sizeof(address)))
			return true;
	return false;
}

/*
 * The code that the linker and the C library's start files add has no unwind data. It is little,
 * but it runs first, so a short process is often sampled in its page faults. Returns how much it
 * has pushed at @address, or -1.
 */
static int pushed_by_stub(const struct binary *binary, uint64_t address, bool interrupted)
{
	GElf_Shdr section;
	const char *plt = binary_plt_at(binary, address, &section);

	if (plt)
		return arch_plt_pushed(binary, &section, plt, address);
	if (section_holds(binary, ".init", address, &section) ||
	    section_holds(binary, ".fini", address, &section))
		return arch_init_pushed(binary, &section, address);
	if (interrupted && (is_listed_in(binary, ".init_array", address) ||
			    is_listed_in(binary, ".fini_array", address)))
		return 0;
	return -1;
}

static bool at_fibre_exit(struct binary *binary, uint64_t address)
{
	return fde_start_before(binary, address) == address && arch_is_fibre_exit(binary, address);
}

/* Only a call that never returns is the last thing before the next function. */
static bool is_function_pointer(struct binary *binary, uint64_t return_address)
{
	uint64_t target;

	return fde_start_before(binary, return_address) == return_address &&
	       !arch_call_before(binary, return_address, &target);
}

void rule_compile(struct binary *binary, uint64_t address, bool interrupted, struct rule *rule)
{
	uint64_t resume = address + !interrupted;
	bool found;
	int pushed;

	*rule = (struct rule){ .kind = RULE_NONE };
	if (!binary || binary->header.e_machine != ARCH_MACHINE ||
	    gelf_getclass(binary->elf) != ELFCLASS64 || !binary_intact(binary))
		return;
	/* Assembly often says how it was entered only after its landing pad. */
	if (interrupted && fde_start_before(binary, address) == address)
		address = arch_skip_landing_pad(binary, address);
	found = compile_tables(binary, address, rule);
	if ((!found || rule->interrupts) && arch_in_sigreturn(binary, resume)) {
		*rule = (struct rule){ .kind = RULE_SIGNAL,
				       .interrupts = true,
				       .trampoline = true };
	} else if (at_fibre_exit(binary, resume)) {
		*rule = (struct rule){ .kind = RULE_ENTRY, .trampoline = true };
	} else if (!interrupted && is_function_pointer(binary, resume)) {
		*rule = (struct rule){ .kind = RULE_NO_CALL };
	} else if (found) {
		return;
	} else if ((pushed = pushed_by_stub(binary, address, interrupted)) >= 0) {
		*rule = rule_frameless(pushed);
	} else if (in_startup_code(binary, address)) {
		rule->kind = RULE_ENTRY;
	} else if (interrupted && in_clone_gap(binary, address)) {
		*rule = rule_frameless(0);
		rule->kind = RULE_CLONE;
	}
}
