// SPDX-License-Identifier: MIT
#include "unwind/arch.h"

#ifdef __x86_64__
#include <stddef.h>
#include <string.h>
#include <sys/ucontext.h>

#include "space/binary.h"

#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define LONGEST_CALL 7 /* without prefixes, which come first and so do not matter */
#define PROLOGUE_REACH 96

#define has_code(binary, address, code) has_bytes(binary, address, code, sizeof(code) - 1)

static bool has_bytes(const struct binary *binary, uint64_t address, const char *code, size_t size)
{
	const uint8_t *bytes = binary_at(binary, address, size);

	return bytes && !memcmp(bytes, code, size);
}

/* The target of an instruction that ends at @end with a 32-bit distance. */
static uint64_t relative_to(const struct binary *binary, uint64_t end)
{
	const uint8_t *bytes = binary_at(binary, end - 4, 4);
	int32_t distance;

	if (!bytes)
		return 0;
	memcpy(&distance, bytes, sizeof(distance));
	return end + distance;
}

/* The length of an instruction of one opcode byte, a ModRM byte and what that calls for. */
static int modrm_length(uint8_t modrm, uint8_t sib)
{
	int mod = modrm >> 6, rm = modrm & 7;
	bool has_sib = mod != 3 && rm == 4;
	int length = 2 + has_sib;

	if (mod == 2 || (mod == 0 && (has_sib ? sib & 7 : rm) == 5))
		return length + 4;
	return length + (mod == 1);
}

enum call_kind arch_call_before(const struct binary *binary, uint64_t address, uint64_t *target)
{
	const uint8_t *end = binary_at(binary, address - LONGEST_CALL, LONGEST_CALL);

	if (!end)
		return CALL_NONE;
	end += LONGEST_CALL;
	*target = relative_to(binary, address);
	if (end[-5] == 0xe8 && binary_at(binary, *target, 1))
		return CALL_DIRECT;
	for (int length = 2; length <= LONGEST_CALL; length++) {
		const uint8_t *code = end - length;

		if (code[0] == 0xff && (code[1] >> 3 & 7) == 2 &&
		    modrm_length(code[1], length > 2 ? code[2] : 0) == length)
			return CALL_INDIRECT;
	}
	return CALL_NONE;
}

bool arch_in_sigreturn(const struct binary *binary, uint64_t address)
{
	/* mov $__NR_rt_sigreturn, %rax; syscall */
	static const char code[] = "\x48\xc7\xc0\x0f\0\0\0\x0f\x05";

	return has_code(binary, address, code) || has_code(binary, address - 7, code) ||
	       has_code(binary, address - 9, code);
}

uint64_t arch_signal_slot(unsigned int reg)
{
	static const uint8_t slots[REGS_COUNT] = {
		REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
		REG_R9,	 REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
	};

	return offsetof(ucontext_t, uc_mcontext.gregs) + slots[reg] * sizeof(greg_t);
}

uint64_t arch_skip_landing_pad(const struct binary *binary, uint64_t address)
{
	return address + (has_code(binary, address, ENDBR64) ? 4 : 0);
}

uint64_t arch_constant_register(uint64_t reg UNUSED)
{
	return 0;
}

bool arch_is_fibre_exit(const struct binary *binary, uint64_t address)
{
	return has_code(binary, arch_skip_landing_pad(binary, address),
			"\x48\x89\xdc"); /* mov %rbx, %rsp */
}

int arch_plt_pushed(const struct binary *binary, const GElf_Shdr *plt, const char *name,
		    uint64_t address)
{
	uint64_t entry = address & ~15ULL, offset = address & 15;

	if (strcmp(name, ".plt") != 0)
		return 0;
	/* The first entry is reached with one word pushed, and starts by pushing another. */
	if (entry == plt->sh_addr && has_code(binary, entry, "\xff\x35"))
		return offset ? 16 : 8;
	/* The others push once, after an endbr64 or an indirect jump. */
	if (has_code(binary, entry, ENDBR64 "\x68"))
		return offset > 4 ? 8 : 0;
	return offset > 6 && has_code(binary, entry + 6, "\x68") ? 8 : 0;
}

int arch_init_pushed(const struct binary *binary, const GElf_Shdr *section, uint64_t address)
{
	uint64_t first = arch_skip_landing_pad(binary, section->sh_addr);

	if (!has_code(binary, first, "\x48\x83\xec\x08")) /* sub $8, %rsp */
		return -1;
	return address > first && address + 1 < section->sh_addr + section->sh_size ? 8 : 0;
}

uint64_t arch_plt_slot(const struct binary *binary, const GElf_Shdr *plt, uint64_t address)
{
	/* An entry that binds nothing lazily is a jump and a nop, in 8 bytes. */
	uint64_t size = has_code(binary, plt->sh_addr + 6, "\x66\x90") ? 8 : 16;
	uint64_t jump = arch_skip_landing_pad(binary, address - (address - plt->sh_addr) % size);

	jump += has_code(binary, jump, "\xf2");
	return has_code(binary, jump, "\xff\x25") ? relative_to(binary, jump + 6) : 0;
}

uint64_t arch_jump_target(const struct binary *binary, uint64_t address)
{
	address = arch_skip_landing_pad(binary, address);
	return has_code(binary, address, "\xe9") ? relative_to(binary, address + 5) : 0;
}

enum frame_state arch_frame_state(const struct binary *binary, uint64_t start, uint64_t end,
				  uint64_t address, uint64_t *above)
{
	size_t size = end - start < PROLOGUE_REACH ? end - start : PROLOGUE_REACH;
	const uint8_t *code = binary_at(binary, start, size);
	const uint8_t *move, *push;

	*above = FRAME_RECORD_SIZE;
	if (!code)
		return FRAME_NEVER;
	/* mov %rsp, %rbp has two encodings. Other work may come between push %rbp and it. */
	move = memmem(code, size, "\x48\x89\xe5", 3) ?: memmem(code, size, "\x48\x8b\xec", 3);
	push = move ? memrchr(code, 0x55, move - code) : NULL;
	if (!push)
		return FRAME_NEVER;
	if (address <= start + (push - code) || has_code(binary, address, "\xc3"))
		return FRAME_ABSENT;
	return address <= start + (move - code) ? FRAME_PUSHED : FRAME_LIKELY;
}
#endif
