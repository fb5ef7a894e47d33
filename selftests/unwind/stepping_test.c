// SPDX-License-Identifier: GPL-2.0
/* Unwinds at every instruction of a program, and compares with a shadow stack of its calls. */
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "../tools/bench/unwind/tracee.h"
#include "kselftest_harness.h"
#include "lib/run.h"

#define STACK_BYTES (64 << 10)
#define MAX_CALLS 256
#define CALLERS_OF_MAIN 3 /* _start, __libc_start_main and __libc_start_call_main */

struct call {
	uint64_t resume;  /* where the caller goes on */
	uint64_t sp;	  /* with what stack pointer */
	uint64_t address; /* of its frame in a path */
};

struct stepper {
	struct tracee tracee;
	struct unwinder *unwinder;
	struct unwind_history history;
	struct call calls[MAX_CALLS];
	size_t depth;
	size_t frames_before; /* the calls that were made before we looked */
	size_t steps, partial, wrong, in_handlers;
};

static void push(struct stepper *stepper, uint64_t resume, uint64_t sp, uint64_t address)
{
	if (stepper->depth == MAX_CALLS)
		abort();
	stepper->calls[stepper->depth++] = (struct call){ resume, sp, address };
}

/* What a call would have left as its return address, and the stack pointer after its return. */
static struct call as_if_called(const struct capture *now)
{
	const uint64_t *regs = now->sample.regs.value;

#ifdef __x86_64__
	return (struct call){ *(const uint64_t *)now->chunk.bytes, regs[REGS_SP] + 8, 0 };
#else
	return (struct call){ regs[REGS_LR], regs[REGS_SP], 0 };
#endif
}

/* From the registers alone: nothing here may lean on the unwinder. */
static void follow(struct stepper *stepper, const struct regs *before, const struct capture *now,
		   bool signalled)
{
	uint64_t old_pc = before->value[REGS_PC], old_sp = before->value[REGS_SP];
	uint64_t pc = now->sample.regs.value[REGS_PC], sp = now->sample.regs.value[REGS_SP];
	const struct call *top = stepper->depth ? &stepper->calls[stepper->depth - 1] : NULL;
	struct call call = as_if_called(now);
	bool fresh = call.resume - old_pc - 1 < 15 && pc != call.resume && call.sp == old_sp;

#ifdef __aarch64__
	fresh = fresh && call.resume == old_pc + 4 && pc != old_pc + 4;
#endif
	if (signalled) {
		push(stepper, old_pc, old_sp, old_pc);
		push(stepper, call.resume, call.sp, call.resume);
		stepper->in_handlers++;
	} else if (top && pc == top->resume && sp == top->sp) {
		stepper->depth--;
	} else if (fresh) {
		push(stepper, call.resume, call.sp, call.resume - 1);
	}
}

static bool agrees(const struct stepper *stepper, const struct sample *sample,
		   const struct call_path *path)
{
	size_t whole = 1 + stepper->depth + stepper->frames_before;

	if (path->ending ? path->depth > whole : path->depth != whole)
		return false;
	for (size_t level = 1; level < path->depth && level <= stepper->depth; level++)
		if (!tracee_frame_is(&stepper->tracee, sample, path, level,
				     stepper->calls[stepper->depth - level].address))
			return false;
	return tracee_frame_is(&stepper->tracee, sample, path, 0, sample->regs.value[REGS_PC]);
}

static void describe(const struct stepper *stepper, const char *verdict,
		     const struct call_path *path)
{
	printf("# %s, ending %d, %zu calls:", verdict, path->ending, stepper->depth);
	for (uint32_t level = 0; level < MIN(path->depth, 3); level++) {
		const struct site *site = &path->sites[path->frames[level]];

		printf(" %s+%#lx", basename(space_image(stepper->tracee.space, site->image)->path),
		       site->address);
	}
	printf("\n");
}

static void check(struct stepper *stepper, struct sample *sample)
{
	struct call_path path;

	if (unwind_sample(stepper->unwinder, sample, &stepper->history, &path))
		abort();
	if (path.ending == PROF_PARTIAL_UNKNOWN_MAPPING) {
		tracee_read_mappings(&stepper->tracee);
		sample->time = now_ns();
		if (unwind_sample(stepper->unwinder, sample, &stepper->history, &path))
			abort();
	}
	stepper->steps++;
	if (!agrees(stepper, sample, &path)) {
		if (stepper->wrong++ < 20)
			describe(stepper, "wrong", &path);
	} else if (path.ending) {
		stepper->partial++;
		if (getenv("SHOW_PARTIAL"))
			describe(stepper, "partial", &path);
	}
}

static int step_to_the_end(struct stepper *stepper)
{
	pid_t pid = stepper->tracee.pid;
	struct capture now;
	long signal = 0;
	int status;

	if (tracee_capture(&stepper->tracee, pid, STACK_BYTES, &now))
		return -1;
	for (;;) {
		struct regs before = now.sample.regs;

		check(stepper, &now.sample);
		if (ptrace(PTRACE_SINGLESTEP, pid, NULL, signal) || waitpid(pid, &status, 0) < 0)
			return -1;
		if (!WIFSTOPPED(status))
			break;
		if (tracee_capture(&stepper->tracee, pid, STACK_BYTES, &now))
			return -1;
		follow(stepper, &before, &now, signal);
		signal = WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status);
	}
	stepper->tracee.pid = 0;
	return status;
}

FIXTURE(stepping)
{
	struct stepper stepper;
};

FIXTURE_VARIANT(stepping)
{
	const char *build;
	size_t most_partial;
	bool from_exec;
};

/* Start-up and exit code from the C library's object files comes without unwind data. */
#define CRT_INSTRUCTIONS 24

/* clang-format off */
FIXTURE_VARIANT_ADD(stepping, hardened) { "stepped-hardened", CRT_INSTRUCTIONS, false };
#ifndef HARDENED_ONLY
FIXTURE_VARIANT_ADD(stepping, optimised) { "stepped", CRT_INSTRUCTIONS, false };
FIXTURE_VARIANT_ADD(stepping, unoptimised) { "stepped-O0", CRT_INSTRUCTIONS, false };
FIXTURE_VARIANT_ADD(stepping, static_link) { "stepped-static", CRT_INSTRUCTIONS, false };
FIXTURE_VARIANT_ADD(stepping, lld) { "stepped-lld", CRT_INSTRUCTIONS, false };
FIXTURE_VARIANT_ADD(stepping, debug_frame) { "stepped-debug-frame", CRT_INSTRUCTIONS, false };
FIXTURE_VARIANT_ADD(stepping, frame_pointers) { "stepped-fp", 2 * CRT_INSTRUCTIONS, false };
FIXTURE_VARIANT_ADD(stepping, stripped_frame_pointers) { "stepped-fp-stripped", 400, false };
FIXTURE_VARIANT_ADD(stepping, nothing_to_go_by) { "stepped-bare", SIZE_MAX, false };
#ifdef __x86_64__ /* too many steps for an emulator */
FIXTURE_VARIANT_ADD(stepping, dynamic_loader) { "stepped", 2 * CRT_INSTRUCTIONS, true };
#endif
#endif
/* clang-format on */

FIXTURE_SETUP(stepping)
{
	char *argv[] = { text_of("%s/workloads/%s", test_directory(), variant->build),
			 variant->from_exec ? NULL : "trap", NULL };
	struct tracee *tracee = &self->stepper.tracee;

	/* Start-up takes hundreds of instructions for each variable. */
	ASSERT_EQ(0, clearenv());
	/* Lazy binding is most of the steps, and only the linker makes a difference to it. */
	if (strcmp(variant->build, "stepped") != 0 && !strstr(variant->build, "lld"))
		setenv("LD_BIND_NOW", "1", 1);
	ASSERT_EQ(0, tracee_start(tracee, argv));
	if (!variant->from_exec) {
		ASSERT_EQ(0, ptrace(PTRACE_CONT, tracee->pid, NULL, NULL));
		ASSERT_EQ(tracee->pid, waitpid(tracee->pid, NULL, 0));
		ASSERT_EQ(0, tracee_read_mappings(tracee));
		self->stepper.frames_before = CALLERS_OF_MAIN;
	}
	self->stepper.unwinder = unwinder_create(tracee->space);
	ASSERT_NE(NULL, self->stepper.unwinder);
}

FIXTURE_TEARDOWN(stepping)
{
	unwind_history_release(&self->stepper.history);
	unwinder_destroy(self->stepper.unwinder);
	tracee_release(&self->stepper.tracee);
}

TEST_F(stepping, every_path_is_right_or_marked)
{
	struct stepper *stepper = &self->stepper;

	ASSERT_EQ(0, step_to_the_end(stepper));
	printf("# %zu instructions, %zu partial, %zu wrong\n", stepper->steps, stepper->partial,
	       stepper->wrong);
	EXPECT_GT(stepper->steps, 2000);
	EXPECT_EQ(2, stepper->in_handlers);
	EXPECT_EQ(0, stepper->wrong);
	EXPECT_LE(stepper->partial, variant->most_partial);
}

TEST_HARNESS_MAIN
