// SPDX-License-Identifier: GPL-2.0
/* What a profiler that works by signals can get wrong. */
#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <threads.h>
#include <unistd.h>

#include "require.h"

#define SHARE_US 200000

#define WORKS(name, microseconds)    \
	static FRAME void name(void) \
	{                            \
		spin(microseconds);  \
	}

WORKS(one_part, SHARE_US / 2)
WORKS(three_parts, 3 * SHARE_US / 2)
WORKS(in_parent, SHARE_US)
WORKS(in_child, SHARE_US)
WORKS(in_worker, SHARE_US)

static void split(void)
{
	one_part();
	three_parts();
}

static FRAME void descend(int depth) /* NOLINT(misc-no-recursion) */
{
	if (depth)
		descend(depth - 1);
	else
		spin(SHARE_US / 2);
}

static FRAME void big_frame(void)
{
	char array[1 << 20];

	__asm__ volatile("" : : "r"(array) : "memory");
	spin(SHARE_US / 2);
}

static void *deep_in_thread(void *unused)
{
	descend(4999);
	return NULL;
}

static void deep(void)
{
	pthread_t thread;

	big_frame();
	require(!pthread_create(&thread, NULL, deep_in_thread, NULL) &&
		!pthread_join(thread, NULL));
}

static void sleeps(void)
{
	for (int i = 0; i < 200; i++) {
		spin(500);
		require(i % 2 ? !poll(NULL, 0, 1) :
				!nanosleep(&(struct timespec){ 0, 500000 }, NULL));
	}
}

static volatile sig_atomic_t seen[NSIG];

static void count_signal(int number)
{
	seen[number]++;
}

static int blocks_all(void *unused)
{
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	in_worker();
	return 42;
}

static void own_signals(void)
{
	struct itimerval every_10_ms = { { 0, 10000 }, { 0, 10000 } };
	thrd_t thread;
	int result;

	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_DFL);
	signal(SIGPROF, count_signal);
	signal(SIGSTKFLT, count_signal);
	setitimer(ITIMER_PROF, &every_10_ms, NULL);
	in_parent();
	raise(SIGSTKFLT);
	require(seen[SIGPROF] >= 5 && seen[SIGPROF] <= 60 && seen[SIGSTKFLT] == 1);
	require(thrd_create(&thread, blocks_all, NULL) == thrd_success);
	require(thrd_join(thread, &result) == thrd_success && result == 42);
}

static void *idle(void *unused)
{
	pause();
	return NULL;
}

static void family(void)
{
	pthread_t thread;
	int status;

	require(!pthread_create(&thread, NULL, idle, NULL));
	in_parent();
	if (!fork()) {
		closefrom(0);
		in_child();
		execl("/proc/self/exe", "timed", "after_exec", NULL);
	}
	require(wait(&status) > 0);
	exit(WEXITSTATUS(status));
}

static FRAME void after_exec(void)
{
	spin(SHARE_US);
	exit(7);
}

static void *brief(void *unused)
{
	spin(200);
	return NULL;
}

/* Prints the CPU time of the process in nanoseconds. */
static void short_threads(void)
{
	struct timespec used;

	for (int i = 0; i < 1000; i++) {
		pthread_t thread;

		require(!pthread_create(&thread, NULL, brief, NULL) && !pthread_join(thread, NULL));
	}
	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
	printf("%ld\n", used.tv_sec * 1000000000 + used.tv_nsec);
}

static void loaded_late(void)
{
	void *library = dlopen("libm.so.6", RTLD_NOW);
	double (*bessel)(int order, double x) = dlsym(library, "jn");

	for (uint64_t end = thread_cpu_us() + SHARE_US / 2; thread_cpu_us() < end;)
		bessel(20000, 30000);
	dlclose(library);
}

static FRAME void called_back(void)
{
	spin(SHARE_US / 2);
}

/* A function with a frame pointer that calls its argument. */
static void generated(void)
{
#ifdef __x86_64__
	static const uint8_t code[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
#else
	static const uint32_t code[] = { 0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd,
					 0xd65f03c0 };
#endif
	char *page = mmap(NULL, 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	require(page != MAP_FAILED);
	memcpy(page, code, sizeof(code));
	__builtin___clear_cache(page, page + sizeof(code));
	require(!mprotect(page, 4096, PROT_READ | PROT_EXEC));
	((void (*)(void (*)(void)))page)(called_back);
}

static FRAME void huge_frame(void)
{
	char array[10 << 20];

	memset(array, 1, sizeof(array));
	__asm__ volatile("" : : "r"(array) : "memory");
	spin(SHARE_US / 2);
}

static void raises_limit(void)
{
	struct rlimit limit;

	require(!getrlimit(RLIMIT_STACK, &limit));
	limit.rlim_cur = 32 << 20;
	require(!setrlimit(RLIMIT_STACK, &limit));
	huge_frame();
}

PLAY(SCENARIO(split), SCENARIO(deep), SCENARIO(sleeps), SCENARIO(own_signals), SCENARIO(family),
     SCENARIO(after_exec), SCENARIO(short_threads), SCENARIO(loaded_late), SCENARIO(generated),
     SCENARIO(raises_limit))
