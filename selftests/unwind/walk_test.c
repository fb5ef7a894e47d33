// SPDX-License-Identifier: GPL-2.0
/* The unwinder on this program's own stack: cut, holed, and under unusual tables. */
#include <sys/prctl.h>
#include <ucontext.h>

#include "../tools/bench/unwind/tracee.h"
#include "kselftest_harness.h"
#include "lib/run.h"
#include "lib/spin.h"
#include "sources/proc.h"
#include "sources/stack_use.h"
#include "unwind/arch.h"

#define LARGE 100000

extern char *__libc_stack_end; /* NOLINT(bugprone-reserved-identifier,cert-dcl*) */

static struct {
	struct sample sample;
	struct stack_chunk chunks[2];
	char bytes[1 << 20];
} taken;

__attribute__((no_sanitize_address)) static FRAME void take(void)
{
	const volatile char *sp;
	ucontext_t context;
	size_t size;

	getcontext(&context);
	taken.sample = (struct sample){
		.pid = getpid(), .regs.valid = REGS_ALL, .chunks = taken.chunks, .chunk_count = 1
	};
	/* A signal frame holds the same structure. */
	for (unsigned int reg = 0; reg < REGS_COUNT; reg++)
		memcpy(&taken.sample.regs.value[reg],
		       (char *)&context + arch_signal_slot(reg) -
			       (ARCH_CALL_PUSH ? 0 : sizeof(siginfo_t)),
		       sizeof(uint64_t));
#ifdef __aarch64__
	taken.sample.regs.value[REGS_PC] = context.uc_mcontext.regs[REGS_LR];
#endif
	memcpy(&sp, &taken.sample.regs.value[REGS_SP], sizeof(sp));
	size = __libc_stack_end - sp;
	for (size_t i = 0; i < size; i++)
		taken.bytes[i] = sp[i];
	taken.chunks[0] = (struct stack_chunk){ (uintptr_t)sp, size, taken.bytes, 0 };
}

__attribute__((no_sanitize_address)) static FRAME void large_frame(void)
{
	char bytes[LARGE];

	take();
	__asm__ volatile("" : : "r"(bytes) : "memory");
}

/* Each calls its argument from a frame of 16 bytes, with the CFA given as a DWARF expression. */
#pragma GCC visibility push(hidden)
void by_expression(void (*function)(void));
void by_endless_expression(void (*function)(void));
void by_false_table(void (*function)(void));
void after_a_return(void);
#pragma GCC visibility pop

#ifdef __x86_64__
#define BREG_SP "0x77"
#define CALLER(name, cfa) \
#name ": .cfi_startproc; push %rdi; " cfa "; call *%rdi; pop %rdi; ret; .cfi_endproc\n"
#define FALSE_CFA ".cfi_def_cfa_offset 8"
#define JUMP "jmp"
#else
#define BREG_SP "0x8f"
#define CALLER(name, cfa)                                                            \
#name ": .cfi_startproc; stp x0, x30, [sp, #-16]!; .cfi_offset 30, -8; " cfa \
	      "; blr x0; ldp x0, x30, [sp], #16; ret; .cfi_endproc\n"
#define FALSE_CFA ".cfi_def_cfa_offset 16; .cfi_offset 30, -16"
#define JUMP "b"
#endif
#define NOPS ".rept 8; nop; .endr; "
/* (sp + 16) & -1; and a jump to itself. */
__asm__(".text\n" CALLER(by_expression, ".cfi_escape 0x0f, 5, " BREG_SP ", 16, 0x09, 0xff, 0x1a")
		CALLER(by_endless_expression, ".cfi_escape 0x0f, 3, 0x2f, 0xfd, 0xff")
			CALLER(by_false_table, FALSE_CFA));
/* The first function's last rule would lead from the address of the second to a true caller. */
__asm__(".text; .cfi_startproc; " NOPS "ret; .cfi_endproc\n"
	"after_a_return: .cfi_startproc; " JUMP " take_for_assembly; .cfi_endproc\n");

__attribute__((used)) static FRAME void take_for_assembly(void)
{
	take();
}

FIXTURE(walk)
{
	struct tracee own;
	struct unwinder *unwinder;
	struct unwind_history history;
	struct call_path path;
	struct stack_use use;
};

FIXTURE_SETUP(walk)
{
	ASSERT_EQ(0, tracee_init(&self->own));
	ASSERT_EQ(0, proc_report_mappings(getpid(), 0, &self->own.sink));
	self->unwinder = unwinder_create(self->own.space);
}

FIXTURE_TEARDOWN(walk)
{
	unwind_history_release(&self->history);
	unwinder_destroy(self->unwinder);
	tracee_release(&self->own);
}

#define EXPECT_ENDING(expected)                                                           \
	do {                                                                              \
		ASSERT_EQ(0, unwind_sample(self->unwinder, &taken.sample, &self->history, \
					   &self->path));                                 \
		unwind_stack_use(self->unwinder, &self->use);                             \
		EXPECT_EQ(expected, self->path.ending);                                   \
	} while (0)

TEST_F(walk, says_how_much_of_the_last_path_stands)
{
	uint32_t depth;

	take();
	EXPECT_ENDING(PROF_PATH_COMPLETE);
	EXPECT_EQ(0, self->path.unchanged);
	depth = self->path.depth;
	EXPECT_ENDING(PROF_PATH_COMPLETE);
	EXPECT_EQ(depth, self->path.unchanged);
	large_frame();
	EXPECT_ENDING(PROF_PATH_COMPLETE);
	EXPECT_EQ(depth + 1, self->path.depth);
	EXPECT_EQ(depth - 2, self->path.unchanged);
}

TEST_F(walk, a_large_frame_can_be_left_out)
{
	struct stack_chunk *chunks = taken.chunks;
	struct stack_gap gap;
	uint64_t skipped;

	large_frame();
	EXPECT_ENDING(PROF_PATH_COMPLETE);
	ASSERT_EQ(1, self->use.gap_count);
	gap = self->use.gaps[0];
	EXPECT_GT(gap.end - gap.start, LARGE - 1024);
	EXPECT_TRUE(gap.return_slot_below && gap.return_slot_below < gap.start);
	EXPECT_GE(gap.return_slot_above, gap.end);

	skipped = gap.end - chunks[0].address;
	chunks[1] =
		(struct stack_chunk){ gap.end, self->use.top - gap.end, taken.bytes + skipped, 0 };
	chunks[0].size = gap.start - chunks[0].address;
	chunks[0].end_reason = PROF_PARTIAL_UNREADABLE;
	taken.sample.chunk_count = 2;
	EXPECT_ENDING(PROF_PATH_COMPLETE);
	EXPECT_EQ(self->path.depth, self->path.unchanged);

	taken.sample.chunk_count = 1;
	EXPECT_ENDING(PROF_PARTIAL_UNREADABLE);
	EXPECT_GE(self->use.missing, gap.end);
	EXPECT_EQ(0, self->path.unchanged);
}

TEST_F(walk, each_way_of_stopping_has_its_reason)
{
	take();
	taken.chunks[0].size = 8;
	EXPECT_ENDING(PROF_PARTIAL_SNAPSHOT);
	taken.sample.chunk_count = 0;
	taken.sample.no_stack_reason = PROF_PARTIAL_OVER_BUDGET;
	EXPECT_ENDING(PROF_PARTIAL_OVER_BUDGET);
	EXPECT_EQ(1, self->path.depth);
	taken.sample.pid++;
	EXPECT_ENDING(PROF_PARTIAL_UNKNOWN_MAPPING);
	take();
	memset(taken.bytes, 0, taken.chunks[0].size);
	EXPECT_ENDING(PROF_PARTIAL_BAD_FRAME);
}

TEST_F(walk, libunwind_takes_other_expressions)
{
	uint32_t depth;

	take();
	EXPECT_ENDING(PROF_PATH_COMPLETE);
	depth = self->path.depth;
	by_expression(take);
	EXPECT_ENDING(PROF_PATH_COMPLETE);
	EXPECT_EQ(depth + 1, self->path.depth);
}

#ifdef __aarch64__
/* The size of this frame, and so its table, depends on the length of the CPU's vectors. */
__attribute__((target("+sve"))) static FRAME void scalable_frame(void)
{
	__SVInt8_t vector;

	__asm__ volatile("" : : "r"(&vector) : "memory");
	take();
}

TEST_F(walk, a_frame_with_scalable_vectors)
{
	uint32_t depth;

	if (prctl(PR_SVE_GET_VL) < 0)
		SKIP(return, "this CPU has no SVE");
	take();
	EXPECT_ENDING(PROF_PATH_COMPLETE);
	depth = self->path.depth;
	scalable_frame();
	EXPECT_ENDING(PROF_PATH_COMPLETE);
	EXPECT_EQ(depth + 1, self->path.depth);
}
#endif

TEST_F(walk, an_endless_expression_ends)
{
	by_endless_expression(take);
	EXPECT_ENDING(PROF_PARTIAL_BAD_FRAME);
	EXPECT_EQ(2, self->path.depth);
}

/* This table takes a pointer to a function for the return address. */
TEST_F(walk, a_false_table_invents_no_caller)
{
	by_false_table(take);
	ASSERT_EQ(0, unwind_sample(self->unwinder, &taken.sample, NULL, &self->path));
	EXPECT_NE(PROF_PATH_COMPLETE, self->path.ending);
	EXPECT_EQ(2, self->path.depth);

	by_false_table(after_a_return);
	EXPECT_ENDING(PROF_PARTIAL_BAD_FRAME);
	EXPECT_EQ(3, self->path.depth);
}

TEST_HARNESS_MAIN
