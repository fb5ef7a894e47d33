// SPDX-License-Identifier: MIT
/*
 * Keeping the timer's signal, whatever the program does to "all signals". It cannot be blocked,
 * waited for or reset through libc. What the program asks for is remembered, and applies to any
 * such signal that is not from our timer.
 */
#include <sys/signalfd.h>

#include "agent/next.h"

static bool taken;
static struct sigaction programs_action;

static bool is_ours(int number)
{
	return number == AGENT_SIGNAL && taken;
}

static const sigset_t *without_ours(const sigset_t *set, sigset_t *copy)
{
	if (!taken || !set)
		return set;
	*copy = *set;
	sigdelset(copy, AGENT_SIGNAL);
	return copy;
}

LIBC_WRAPPER(int, sigaction, (int number, const struct sigaction *action, struct sigaction *old))
{
	struct sigaction copy;

	if (action && taken) {
		copy = *action;
		sigdelset(&copy.sa_mask, AGENT_SIGNAL); /* handlers are sampled too */
		action = &copy;
	}
	if (!is_ours(number))
		return NEXT(sigaction)(number, action, old);
	if (old)
		*old = programs_action;
	if (action)
		programs_action = *action;
	return 0;
}

#define SIGNAL_WRAPPER(name)                                                   \
	LIBC_WRAPPER(sighandler_t, name, (int number, sighandler_t handler))   \
	{                                                                      \
		sighandler_t old = programs_action.sa_handler;                 \
                                                                               \
		if (!is_ours(number))                                          \
			return NEXT(name)(number, handler);                    \
		programs_action = (struct sigaction){ .sa_handler = handler }; \
		return old;                                                    \
	}

SIGNAL_WRAPPER(signal)
SIGNAL_WRAPPER(sysv_signal)
SIGNAL_WRAPPER(__sysv_signal)

#define SET_WRAPPER(name, parameters, arguments) \
	LIBC_WRAPPER(int, name, parameters)      \
	{                                        \
		sigset_t copy;                   \
                                                 \
		set = without_ours(set, &copy);  \
		return NEXT(name) arguments;     \
	}

SET_WRAPPER(sigprocmask, (int how, const sigset_t *set, sigset_t *old), (how, set, old))
SET_WRAPPER(pthread_sigmask, (int how, const sigset_t *set, sigset_t *old), (how, set, old))
SET_WRAPPER(sigwait, (const sigset_t *set, int *number), (set, number))
SET_WRAPPER(sigwaitinfo, (const sigset_t *set, siginfo_t *info), (set, info))
SET_WRAPPER(sigtimedwait, (const sigset_t *set, siginfo_t *info, const struct timespec *timeout),
	    (set, info, timeout))
SET_WRAPPER(signalfd, (int fd, const sigset_t *set, int flags), (fd, set, flags))

void signal_take(void (*handler)(int signal, siginfo_t *info, void *context))
{
	/* On the signal stack, if there is one: the thread's own may be a goroutine's, or full. */
	struct sigaction action = {
		.sa_sigaction = handler,
		.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK,
	};

	/* No handler of the program's may jump out of ours, and leave a record unfinished. */
	sigfillset(&action.sa_mask);
	taken = !NEXT(sigaction)(AGENT_SIGNAL, &action, &programs_action);
}

void signal_unblock(void)
{
	sigset_t ours;

	sigemptyset(&ours);
	sigaddset(&ours, AGENT_SIGNAL);
	NEXT(pthread_sigmask)(SIG_UNBLOCK, &ours, NULL);
}

void signal_pass_on(siginfo_t *info, void *context)
{
	struct sigaction action = programs_action;

	if (action.sa_handler == SIG_IGN)
		return;
	if (action.sa_handler == SIG_DFL) {
		NEXT(sigaction)(AGENT_SIGNAL, &action, NULL);
		raise(AGENT_SIGNAL);
	} else if (action.sa_flags & SA_SIGINFO) {
		action.sa_sigaction(AGENT_SIGNAL, info, context);
	} else {
		action.sa_handler(AGENT_SIGNAL);
	}
}
