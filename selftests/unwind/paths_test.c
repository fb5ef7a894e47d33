// SPDX-License-Identifier: GPL-2.0
/* Whole paths through stacks that are known to trouble unwinders. */
#include "profiled.h"

#define SPIN "*;spin;*"

TEST_F(on, five_thousand_frames)
{
	char *frames = calloc(5000, strlen("recurse;") + 1), *end = frames;

	for (int i = 0; i < 5000; i++)
		end = stpcpy(end, "recurse;");
	PROFILE("-- shapes deep");
	if (variant->whole_stacks) {
		EXPECT_SHARE(99, 100, text_of(MAIN "deep;%sspin;*", frames), SPIN);
	} else {
		EXPECT_ALL(PARTIAL "recurse;spin;*", SPIN);
		EXPECT_CONTAINS(run("profctl info").out, "pmuprof.ko");
	}
	free(frames);
}

TEST_F(on, a_megabyte_frame)
{
	PROFILE("-- shapes array");
	if (variant->whole_stacks)
		EXPECT_SHARE(99, 100, MAIN "array;spin;*", SPIN);
	else
		EXPECT_ALL(PARTIAL "array;spin;*", SPIN);
}

TEST_F(on, assembly_that_overwrites_the_frame_pointer)
{
	const char *loop = "*;clobbering_loop;";
	double right, cut;

	PROFILE("-- shapes assembly");
	right = weight_of(self->paths, MAIN "assembly;clobbering_loop;");
	cut = weight_of(self->paths, ";\\[partial];\\[no unwind data];clobbering_loop;");
	EXPECT_EQ(weight_of(self->paths, loop), right + cut) TH_LOG("%s", self->paths);
	EXPECT_SHARE(25, 70, loop, "*");
	EXPECT_ALL(MAIN "assembly;work;spin;*", SPIN);
}

TEST_F(on, nested_signal_handlers)
{
	PROFILE("-- shapes signals");
	EXPECT_ALL(MAIN "signals;raise;*;first_handler;raise;*;second_handler;spin;*", SPIN);
}

TEST_F(on, handlers_on_a_stack_of_their_own)
{
	PROFILE("-- shapes signal_stack");
	if (variant->whole_stacks)
		EXPECT_SHARE(95, 100, MAIN "signal_stack;*;first_handler;*;spin;*", SPIN);
	else
		EXPECT_ALL(PARTIAL "first_handler;raise;*;second_handler;spin;*", SPIN);
}

TEST_F(on, the_vdso)
{
	PROFILE("-- shapes clock_loop");
	EXPECT_ALL(MAIN "clock_loop;*clock_gettime;*", "*;__[vk][de]*_clock_gettime;*");
	EXPECT_ALL(MAIN "clock_loop;*", "*clock_gettime*");
}

TEST_F(on, lazy_and_immediate_binding)
{
	static const char *const builds[] = { "shapes", "shapes-now", "shapes-lld" };

	for (size_t i = 0; i < ARRAY_SIZE(builds); i++) {
		PROFILE(text_of("-- %s plt_loop", builds[i]));
		EXPECT_ALL(MAIN "plt_loop;pthread_getconcurrency*", "*getconcurrency*");
		/* Whether a sample lands on a PLT's one jump is up to the CPU: see symbols_test. */
		EXPECT_EQ(0, weight_of(self->paths, "*;plt_loop;*+0x*;"));
	}
}

TEST_F(on, debug_frame_only)
{
	PROFILE("-- shapes-debug-frame work");
	EXPECT_ALL(MAIN "work;spin;*", SPIN);
}

TEST_F(on, frame_pointers_only)
{
	PROFILE("-- shapes-fp work");
	EXPECT_SHARE(99, 100, MAIN "work;spin;*", SPIN);
}

TEST_F(on, fibres)
{
	PROFILE("-- shapes fibres");
	EXPECT_SHARE(65, 85, "*;heavy_fibre;spin_loops;*", "*_fibre;spin_loops;*");
	EXPECT_ALL(";[![]*;[hl]????_fibre;spin_loops;*", "*;spin_loops;*");
	EXPECT_EQ(0, weight_of(self->paths, "*_fibre;*_fibre;*"));
	EXPECT_EQ(0, weight_of(self->paths, "*;main;*_fibre;*"));
}

TEST_F(on, generated_code_without_names)
{
	PROFILE("-- shapes unlisted");
	EXPECT_SHARE(98, 100, MAIN "unlisted;run_generated;\\[anon];", "*;\\[anon];");
	EXPECT_ALL(MAIN "unlisted;run_generated;\\[anon];spin;*", SPIN);
}

TEST_F(on, generated_code_in_a_perf_map)
{
	PROFILE("-- shapes listed");
	unlink(self->result.out);
	EXPECT_SHARE(98, 100, MAIN "listed;run_generated;JS:\\*hot loop;", "*hot loop;");
	EXPECT_ALL(MAIN "listed;run_generated;stub;spin;*", SPIN);
}

TEST_F(on, openmp_workers)
{
	setenv("OMP_WAIT_POLICY", "passive", 1);
	PROFILE("-- openmp");
	EXPECT_SHARE(65, 85, "*;heavy._omp_fn.0;spin;*", SPIN);
	EXPECT_SHARE(23, 43, MAIN "*._omp_fn.0;spin;*", SPIN);
	EXPECT_EQ(0, weight_of(self->paths, PARTIAL "spin;*"));
}

TEST_F(on, a_call_that_never_returns)
{
	PROFILE("-- shapes no_return");
	EXPECT_ALL(MAIN "no_return;last_words;work;spin;*", SPIN);
}

/* For a few instructions of each leap, the stack is neither the old one nor the new. */
TEST_F(on, longjmp_and_exceptions)
{
	PROFILE("-- shapes leaps");
	EXPECT_SHARE(80, 100, MAIN "leaps;leap_and_land;*", "*jmp*");
	EXPECT_ALL(MAIN "leaps;leap_and_land;*", ";_start;*jmp*");
	PROFILE("-- languages throw");
	EXPECT_SHARE(90, 100, MAIN "demo::throw_loop();*", "*;_Unwind_*");
}

TEST_F(on, a_library_replaced_at_the_same_address)
{
	const char *first, *second;

	PROFILE("-- loader $W/first.so $W/second.so");
	first = strstr(self->result.err, "at 0x");
	second = first ? strstr(first + 1, "at 0x") : NULL;
	ASSERT_NE(NULL, second);
	ASSERT_EQ(strtoull(first + 3, NULL, 16), strtoull(second + 3, NULL, 16));
	EXPECT_SHARE(23, 43, MAIN "enter;first_work;spin;*", SPIN);
	EXPECT_ALL(MAIN "enter;*_work;spin;*", SPIN);
}

TEST_HARNESS_MAIN
