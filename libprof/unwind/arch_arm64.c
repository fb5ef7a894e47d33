// SPDX-License-Identifier: MIT
#include "unwind/arch.h"

#ifdef __aarch64__
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ucontext.h>

#include "space/binary.h"

#define MOV_X8_SIGRETURN 0xd2801168
#define SVC_0 0xd4000001
#define MOV_X0_X19 0xaa1303e0
#define PUSH_X16_X30 0xa9bf7bf0
#define SUB_SP_X12 0xcb2c63ff
#define DWARF_VG 46
#define BTI_C 0xd503245f
#define PROLOGUE_REACH 128

/* Returns 0, which is no instruction, outside the file. */
static uint32_t instruction(const struct binary *binary, uint64_t address)
{
	const uint8_t *bytes = address & 3 ? NULL : binary_at(binary, address, 4);
	uint32_t word = 0;

	if (bytes)
		memcpy(&word, bytes, sizeof(word));
	return word;
}

static int64_t signed_field(uint32_t word, int lowest, int width)
{
	return (int32_t)(word << (32 - lowest - width)) >> (32 - width);
}

/* NOP, BTI, and the instructions that sign and check the link register. */
static bool is_hint(uint32_t word)
{
	return (word & 0xfffff01f) == 0xd503201f;
}

uint64_t arch_skip_landing_pad(const struct binary *binary, uint64_t address)
{
	return address + (is_hint(instruction(binary, address)) ? 4 : 0);
}

enum call_kind arch_call_before(const struct binary *binary, uint64_t address, uint64_t *target)
{
	uint32_t word = instruction(binary, address - 4);

	*target = address - 4 + 4 * signed_field(word, 0, 26);
	if (word >> 26 == 0x25) /* bl */
		return CALL_DIRECT;
	return (word & 0xfefff000) == 0xd63f0000 ? CALL_INDIRECT : CALL_NONE; /* blr, blraa... */
}

bool arch_in_sigreturn(const struct binary *binary, uint64_t address)
{
	for (uint64_t start = address - 8; start <= address; start += 4)
		if (instruction(binary, start) == MOV_X8_SIGRETURN &&
		    instruction(binary, start + 4) == SVC_0)
			return true;
	return false;
}

uint64_t arch_signal_slot(unsigned int reg)
{
	/* x0 to x30, sp and pc follow each other there, in DWARF's order. */
	return sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs) + reg * sizeof(uint64_t);
}

/* The length of an SVE vector in words. Programs inherit ours, and hardly ever change it. */
uint64_t arch_constant_register(uint64_t reg)
{
	int length = reg == DWARF_VG ? prctl(PR_SVE_GET_VL) : 0;

	return length > 0 ? (length & PR_SVE_VL_LEN_MASK) / 8 : 0;
}

bool arch_is_fibre_exit(const struct binary *binary, uint64_t address)
{
	address = arch_skip_landing_pad(binary, address);
	return instruction(binary, address) == MOV_X0_X19 &&
	       instruction(binary, address + 4) >> 25 == 0x5a; /* cbz or cbnz */
}

int arch_plt_pushed(const struct binary *binary, const GElf_Shdr *plt, const char *name UNUSED,
		    uint64_t address)
{
	const uint64_t first_entry_size = 32;

	if (address - plt->sh_addr >= first_entry_size)
		return 0;
	for (uint64_t at = plt->sh_addr; at < address; at += 4)
		if (instruction(binary, at) == PUSH_X16_X30)
			return 16;
	return 0;
}

int arch_init_pushed(const struct binary *binary UNUSED, const GElf_Shdr *section UNUSED,
		     uint64_t address UNUSED)
{
	return -1; /* they make a frame record, like any function */
}

uint64_t arch_plt_slot(const struct binary *binary, const GElf_Shdr *plt, uint64_t address)
{
	/* An entry is [bti] adrp, ldr, add, [autia1716] br, [nop]. */
	for (uint64_t at = address + (instruction(binary, address) == BTI_C ? 4 : 0);
	     at >= plt->sh_addr && at + 24 > address; at -= 4) {
		uint32_t adrp = instruction(binary, at), ldr = instruction(binary, at + 4);
		int64_t pages = signed_field(adrp, 5, 19) * 4 + (adrp >> 29 & 3);

		if ((adrp & 0x9f00001f) == 0x90000010)
			return (at & ~0xfffULL) + pages * 4096 + (ldr >> 10 & 0xfff) * 8ULL;
	}
	return 0;
}

uint64_t arch_jump_target(const struct binary *binary, uint64_t address)
{
	uint32_t word;

	address = arch_skip_landing_pad(binary, address);
	word = instruction(binary, address);
	return word >> 26 == 5 ? address + 4 * signed_field(word, 0, 26) : 0;
}

static uint64_t immediate(uint32_t word)
{
	return (uint64_t)(word >> 10 & 0xfff) << (word >> 22 & 1 ? 12 : 0);
}

/* How far an instruction lowers the stack pointer. */
static uint64_t allocated_by(uint32_t word, uint32_t previous)
{
	if (word == SUB_SP_X12 && (previous & 0xffe0001f) == 0xd280000c) /* mov x12, #N */
		return previous >> 5 & 0xffff;
	if ((word & 0xff8003ff) == 0xd10003ff) /* sub sp, sp, #N */
		return immediate(word);
	if ((word & 0xffc003e0) == 0xa98003e0 || (word & 0xffc003e0) == 0x6d8003e0)
		return -8 * signed_field(word, 15, 7); /* stp A, B, [sp, #-N]! */
	if ((word & 0xfbe00fe0) == 0xf8000fe0)	       /* str A, [sp, #-N]! */
		return -signed_field(word, 12, 9);
	return 0;
}

static bool is_leaving(const struct binary *binary, uint64_t address)
{
	uint32_t word = instruction(binary, arch_skip_landing_pad(binary, address));

	return (word & 0xfffff000) == 0xd65f0000; /* ret, retaa, retab */
}

enum frame_state arch_frame_state(const struct binary *binary, uint64_t start, uint64_t end,
				  uint64_t address, uint64_t *above)
{
	uint64_t size = 0, size_here = 0;

	*above = FRAME_RECORD_SIZE;
	for (uint64_t at = start; at < end && at < start + PROLOGUE_REACH; at += 4) {
		uint32_t word = instruction(binary, at);

		if ((word & 0xff8003ff) == 0x910003fd) { /* add x29, sp, #N */
			*above = size - immediate(word);
			if (is_leaving(binary, address) || (address <= at && !size_here))
				return FRAME_ABSENT;
			if (address > at)
				return FRAME_LIKELY;
			return size_here == *above ? FRAME_PUSHED : FRAME_NEVER;
		}
		size += allocated_by(word, instruction(binary, at - 4));
		if (at < address)
			size_here = size;
	}
	return FRAME_NEVER;
}
#endif
