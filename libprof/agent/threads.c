// SPDX-License-Identifier: MIT
/* The start and end of threads, and the extent of their stacks. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <threads.h>
#include <unistd.h>

#include "agent/next.h"

/* More than the frames of libc that lie above a thread's function. */
#define LIBC_FRAMES 1024
/* Even with no limit, the kernel maps nothing this close below the first stack. */
#define UNLIMITED_STACK (1UL << 30)

/* Weak, so as not to make us need the loader by name. */
extern void *first_stack_top __asm__("__libc_stack_end") __attribute__((weak));

struct thread_start {
	void *(*function)(void *argument);
	void *argument;
	size_t stack_size;
};

static pthread_key_t exit_key;
static bool has_exit_key;

static void thread_exit(void *unused)
{
	timer_thread_stop();
	agent_send_comm();
}

static void set_stack(uintptr_t low, uintptr_t top)
{
	agent_self.stack_low = low;
	agent_self.stack_top = top;
}

void thread_find_stack(void)
{
	uintptr_t top = (uintptr_t)first_stack_top;
	pthread_attr_t attributes;
	struct rlimit limit;
	size_t size = UNLIMITED_STACK;
	int saved_errno;
	void *low;

	if (agent_self.stack_top)
		return;
	saved_errno = errno;
	if (!getrlimit(RLIMIT_STACK, &limit) && limit.rlim_cur < size)
		size = limit.rlim_cur;
	if (top - (uintptr_t)&limit < size) {
		set_stack(top - size, top + sizeof(long));
	} else if (gettid() != getpid() && !pthread_getattr_np(pthread_self(), &attributes)) {
		if (!pthread_attr_getstack(&attributes, &low, &size))
			set_stack((uintptr_t)low, (uintptr_t)pthread_self());
		pthread_attr_destroy(&attributes);
	}
	errno = saved_errno;
}

void threads_start(void)
{
	thread_find_stack();
	has_exit_key = timer_in_use() && !pthread_key_create(&exit_key, thread_exit);
	if (has_exit_key)
		pthread_setspecific(exit_key, &exit_key);
}

static __attribute__((noinline)) struct thread_start enter_thread(struct thread_start *allocated)
{
	uintptr_t top = (uintptr_t)__builtin_frame_address(0) + LIBC_FRAMES;
	uintptr_t descriptor = (uintptr_t)pthread_self(); /* glibc keeps it above the stack */
	struct thread_start start = *allocated;
	int saved_errno = errno;

	free(allocated);
	/* The descriptor's own size is not known, so the last pages count as a foreign stack. */
	set_stack(descriptor - start.stack_size + 2 * (size_t)4096,
		  top < descriptor ? top : descriptor);
	agent_send_task(AGENT_RECORD_FORK);
	/* Without the key, nothing would delete the timer when the thread ends. */
	if (has_exit_key && !pthread_setspecific(exit_key, &exit_key))
		timer_thread_start();
	else if (timer_in_use())
		agent_tally(AGENT_NO_TIMER);
	errno = saved_errno;
	return start;
}

/* Ends in a tail call, so that it shows in no path. */
static void *run_thread(void *allocated)
{
	static AGENT_TLS struct thread_start start;

	start = enter_thread(allocated);
	return start.function(start.argument);
}

/* Returns NULL if the thread is to start without us. */
static struct thread_start *prepare_thread(const pthread_attr_t *attributes, void *function,
					   void *argument)
{
	struct thread_start *start;
	pthread_attr_t defaults;

	agent_start();
	start = agent.shared ? malloc(sizeof(*start)) : NULL;
	if (!start)
		return NULL;
	*start = (struct thread_start){ .function = function, .argument = argument };
	pthread_attr_init(&defaults);
	pthread_attr_getstacksize(attributes ?: &defaults, &start->stack_size);
	pthread_attr_destroy(&defaults);
	return start;
}

LIBC_WRAPPER(int, pthread_create,
	     (pthread_t * thread, const pthread_attr_t *attributes, void *(*function)(void *),
	      void *argument))
{
	struct thread_start *start = prepare_thread(attributes, function, argument);
	int error;

	if (!start)
		return NEXT(pthread_create)(thread, attributes, function, argument);
	error = NEXT(pthread_create)(thread, attributes, run_thread, start);
	if (error)
		free(start);
	return error;
}

/* The int that @function returns passes through run_thread() in the register of a pointer. */
LIBC_WRAPPER(int, thrd_create, (thrd_t * thread, thrd_start_t function, void *argument))
{
	struct thread_start *start = prepare_thread(NULL, function, argument);
	int result;

	if (!start)
		return NEXT(thrd_create)(thread, function, argument);
	result = NEXT(thrd_create)(thread, (thrd_start_t)(void *)run_thread, start);
	if (result != thrd_success)
		free(start);
	return result;
}
