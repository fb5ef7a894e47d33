// SPDX-License-Identifier: MIT
/*
 * A timer on each thread's CPU clock, for the timer backend and for polling counters. It fires
 * only while its thread runs, so it does not wake one from a system call.
 */
#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "agent/capture.h"
#include "agent/sde.h"

#define FIRST_POLL_NS 1000000
/* The copy of a huge stack may outlast a tick, and would then leave the program no time at all. */
#define WORK_PER_COST 10
#define LONGEST_REST_NS 50000000

struct thread_timer {
	bool exists;
	int id;
	uint64_t interval;
	uint64_t cpu_time;  /* when we last left the thread to its own work */
	uint64_t unclaimed; /* its work since the last sample */
	uint64_t rest;	    /* how much of that the next sample waits for */
};

static AGENT_TLS struct thread_timer timer;

static bool samples_cpu_time(void)
{
	return agent_has(AGENT_TIMER) && !agent.config.totals_only;
}

bool timer_in_use(void)
{
	return samples_cpu_time() || agent_has(AGENT_SDE);
}

static void arm(uint64_t interval)
{
	struct timespec period = { (time_t)(interval / 1000000000), (long)(interval % 1000000000) };
	struct itimerspec setting = { .it_interval = period, .it_value = period };

	timer.interval = interval;
	syscall(SYS_timer_settime, timer.id, 0, &setting, NULL);
}

void timer_set_poll_interval(uint64_t nanoseconds)
{
	if (timer.exists && !samples_cpu_time() && nanoseconds != timer.interval)
		arm(nanoseconds);
}

static void regs_from_context(struct agent_regs *regs, const mcontext_t *context)
{
#if defined(__x86_64__)
	static const uint8_t slot[] = { REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
					REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
					REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP };

	for (size_t i = 0; i < sizeof(slot); i++)
		regs->value[i] = context->gregs[slot[i]];
#else
	memcpy(regs->value, context->regs, sizeof(context->regs));
	regs->value[AGENT_REG_SP] = context->sp;
	regs->value[AGENT_REG_PC] = context->pc;
#endif
}

/* Also while measuring is stopped: the recorder drops such samples, but must know their time. */
static void sample_cpu_time(const struct agent_regs *regs)
{
	struct capture capture = { .flags = AGENT_SAMPLE_INTERRUPTED };
	uint64_t start = agent_clock(CLOCK_THREAD_CPUTIME_ID);

	timer.unclaimed += start - timer.cpu_time;
	if (timer.unclaimed < timer.rest)
		return;
	capture_add(&capture, AGENT_CPU_TIME, (int64_t)timer.unclaimed);
	agent_send_comm();
	capture_send(&capture, regs);
	timer.unclaimed = 0;
	timer.rest = MIN(WORK_PER_COST * (agent_clock(CLOCK_THREAD_CPUTIME_ID) - start),
			 LONGEST_REST_NS);
}

static void handle_signal(int signal, siginfo_t *info, void *context)
{
	struct agent_regs regs;
	int saved_errno;

	if (info->si_code != SI_TIMER || info->si_value.sival_ptr != &agent) {
		signal_pass_on(info, context);
		return;
	}
	saved_errno = errno;
	regs_from_context(&regs, &((ucontext_t *)context)->uc_mcontext);
	if (samples_cpu_time())
		sample_cpu_time(&regs);
	if (agent_has(AGENT_SDE))
		timer_set_poll_interval(sde_poll(&regs, timer.interval));
	timer.cpu_time = agent_clock(CLOCK_THREAD_CPUTIME_ID);
	errno = saved_errno;
}

void timer_thread_start(void)
{
	struct sigevent event = {
		.sigev_notify = SIGEV_THREAD_ID,
		.sigev_signo = AGENT_SIGNAL,
		.sigev_value.sival_ptr = &agent,
		._sigev_un._tid = agent_thread()->tid,
	};

	if (!timer_in_use())
		return;
	timer.exists = !syscall(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &timer.id);
	if (!timer.exists) {
		agent_tally(AGENT_NO_TIMER);
		return;
	}
	signal_unblock();
	timer.unclaimed = timer.rest = 0;
	timer.cpu_time = agent_clock(CLOCK_THREAD_CPUTIME_ID);
	arm(samples_cpu_time() ? agent.config.period[AGENT_TIMER] : FIRST_POLL_NS);
}

void timer_thread_stop(void)
{
	if (!timer.exists)
		return;
	timer.exists = false;
	syscall(SYS_timer_delete, timer.id);
}

void timer_start(void)
{
	if (!timer_in_use())
		return;
	signal_take(handle_signal);
	timer_thread_start();
}
