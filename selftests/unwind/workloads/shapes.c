// SPDX-License-Identifier: GPL-2.0
/* Stacks that are hard to unwind. The argument names one. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "lib/spin.h"

#define WORK_US 100000
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")
#define FOR_A_WHILE for (uint64_t end = thread_cpu_us() + WORK_US; thread_cpu_us() < end;)

#pragma GCC visibility push(hidden)
void clobbering_loop(uint64_t iterations);
extern const char generated_loop[], generated_caller[], generated_end[];
#pragma GCC visibility pop

/* None of these has unwind data. The last two are copied and run from anonymous memory. */
__asm__(".text\n"
	".type clobbering_loop, %function\n"
#ifdef __x86_64__
	"clobbering_loop: push %rbp; push %rbx; mov %rdi, %rbp\n"
	"1: dec %rbp; jnz 1b; pop %rbx; pop %rbp; ret\n"
	".size clobbering_loop, . - clobbering_loop\n"
	"generated_loop: push %rbp; mov %rsp, %rbp\n"
	"1: dec %rdi; jnz 1b; pop %rbp; ret\n"
	"generated_caller: push %rbp; mov %rsp, %rbp; call *%rsi; pop %rbp; ret\n"
#else
	"clobbering_loop: stp x29, x30, [sp, #-32]!; mov x29, x0; mov x30, #0\n"
	"1: subs x29, x29, #1; b.ne 1b; ldp x29, x30, [sp], #32; ret\n"
	".size clobbering_loop, . - clobbering_loop\n"
	"generated_loop: stp x29, x30, [sp, #-16]!; mov x29, sp\n"
	"1: subs x0, x0, #1; b.ne 1b; ldp x29, x30, [sp], #16; ret\n"
	"generated_caller: stp x29, x30, [sp, #-16]!; mov x29, sp; blr x1\n"
	"ldp x29, x30, [sp], #16; ret\n"
#endif
	"generated_end:\n");

static FRAME void work(void)
{
	spin(WORK_US);
}

static FRAME void recurse(int depth) /* NOLINT(misc-no-recursion) */
{
	if (depth > 1)
		recurse(depth - 1);
	else
		spin(WORK_US);
	KEEP(depth);
}

static FRAME void deep(void)
{
	recurse(5000);
}

static FRAME void array(void)
{
	char bytes[1 << 20];

	memset(bytes, 1, sizeof(bytes));
	KEEP(bytes);
	spin(WORK_US);
}

static FRAME void assembly(void)
{
	FOR_A_WHILE
	clobbering_loop(200000);
	work();
}

static FRAME void second_handler(int number)
{
	KEEP(number);
	spin(WORK_US);
}

static FRAME void first_handler(int number)
{
	raise(number == SIGUSR1 ? SIGUSR2 : 0);
}

static FRAME void signals(void)
{
	struct sigaction action = { .sa_handler = first_handler, .sa_flags = SA_ONSTACK };

	sigaction(SIGUSR1, &action, NULL);
	signal(SIGUSR2, second_handler);
	raise(SIGUSR1);
}

static FRAME void signal_stack(void)
{
	static char bytes[1 << 16];

	sigaltstack(&(stack_t){ .ss_sp = bytes, .ss_size = sizeof(bytes) }, NULL);
	signals();
}

static FRAME void clock_loop(void)
{
	struct timespec now;

	FOR_A_WHILE
	for (int i = 0; i < 5000; i++)
		clock_gettime(CLOCK_MONOTONIC, &now);
}

/* As good as empty, in the C library. */
static FRAME void plt_loop(void)
{
	FOR_A_WHILE
	for (int i = 0; i < 50000; i++)
		KEEP(pthread_getconcurrency());
}

static ucontext_t scheduler, fibre_contexts[2];

static FRAME void heavy_fibre(void)
{
	for (;;) {
		spin_loops(150000);
		swapcontext(&fibre_contexts[0], &fibre_contexts[1]);
	}
}

static FRAME void light_fibre(void)
{
	for (uint64_t end = thread_cpu_us() + 3 * (uint64_t)WORK_US; thread_cpu_us() < end;) {
		spin_loops(50000);
		swapcontext(&fibre_contexts[1], &fibre_contexts[0]);
	}
}

static FRAME void fibres(void)
{
	static char stacks[2][1 << 16];

	for (int i = 0; i < 2; i++) {
		getcontext(&fibre_contexts[i]);
		fibre_contexts[i].uc_stack = (stack_t){ .ss_sp = stacks[i], .ss_size = 1 << 16 };
		fibre_contexts[i].uc_link = &scheduler;
		makecontext(&fibre_contexts[i], i ? light_fibre : heavy_fibre, 0);
	}
	swapcontext(&scheduler, &fibre_contexts[0]);
}

static FRAME void run_generated(FILE *map)
{
	size_t size = generated_end - generated_loop, loop_size = generated_caller - generated_loop;
	char *code = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(code, generated_loop, size);
	mprotect(code, size, PROT_READ | PROT_EXEC);
	__builtin___clear_cache(code, code + size);
	if (map) {
		fprintf(map, "%p %zx replaced since\r\n", (void *)code, size);
		fprintf(map, "%lx %zx JS:*hot loop\n", (unsigned long)code, loop_size);
		fprintf(map, "%p %zx stub\n", (void *)(code + loop_size), size - loop_size);
		fclose(map);
	}
	FOR_A_WHILE((void (*)(uint64_t))code)(200000);
	((void (*)(uint64_t, void (*)(uint64_t)))(code + loop_size))(WORK_US, spin);
}

static FRAME void unlisted(void)
{
	run_generated(NULL);
}

static FRAME void listed(void)
{
	char path[64];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	printf("%s", path);
	run_generated(fopen(path, "w"));
}

static FRAME void *thread_main(void *argument)
{
	work();
	return argument;
}

static FRAME void thread(void)
{
	pthread_t other;

	pthread_create(&other, NULL, thread_main, NULL);
	pthread_join(other, NULL);
}

/* The return address of a call that never returns lies in whatever comes next. */
static FRAME __attribute__((noreturn)) void last_words(void)
{
	work();
	exit(0);
}

static FRAME void no_return(void)
{
	last_words();
}

static FRAME void leap(jmp_buf landing)
{
	longjmp(landing, 1);
}

static FRAME void leap_and_land(void)
{
	jmp_buf landing;

	if (!setjmp(landing))
		leap(landing);
}

static FRAME void leaps(void)
{
	FOR_A_WHILE
	for (int i = 0; i < 5000; i++)
		leap_and_land();
}

int main(int argc, char **argv)
{
	const char *shape = argc > 1 ? argv[1] : "";

#define SHAPE(name) (!strcmp(shape, #name) && (name(), 1))
	return !(SHAPE(work) || SHAPE(deep) || SHAPE(array) || SHAPE(assembly) || SHAPE(signals) ||
		 SHAPE(signal_stack) || SHAPE(clock_loop) || SHAPE(plt_loop) || SHAPE(fibres) ||
		 SHAPE(unlisted) || SHAPE(listed) || SHAPE(thread) || SHAPE(no_return) ||
		 SHAPE(leaps));
}
