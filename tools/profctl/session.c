// SPDX-License-Identifier: MIT
#include "session.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127
/* Bounds the delay for a signal that comes just before the recorder sleeps. */
#define LONGEST_POLL_MS 200

/* SIGCHLD must not stay ignored, or the exit status is lost. */
static const int managed_signals[] = { SIGINT,	SIGTERM, SIGHUP,  SIGQUIT, SIGUSR1,
				       SIGUSR2, SIGPIPE, SIGXFSZ, SIGCHLD, SIGBUS };

/* What we were started with, and the program must be too. */
static struct sigaction inherited_actions[NSIG];
static struct rlimit inherited_files;
static bool launching; /* a later fork is of our own, for a checkpoint */

static volatile sig_atomic_t from_terminal[NSIG], from_process[NSIG];

bool session_option(struct session *session, int option, const char *argument)
{
	static const char *const backends[] = { "auto", "kmod", "perf", "timer", NULL };
	uint64_t number;
	int choice;

	switch (option) {
	case 'e':
		if (array_append(&session->events, argument))
			return true;
		cli_say("out of memory");
		return false;
	case 'p':
		if (!cli_integer("-p", argument, 1, INT_MAX, &number))
			return false;
		session->pid = (pid_t)number;
		return true;
	case 'q':
		session->quiet = true;
		return true;
	case SESSION_OPTION_BACKEND:
		if (!cli_choice("--backend", argument, backends, &choice))
			return false;
		session->opts.backend = backends[choice];
		return true;
	case SESSION_OPTION_COUNTERS:
		if (!cli_integer("--counters", argument, 1, 1024, &number))
			return false;
		session->opts.max_counters = number;
		return true;
	case SESSION_OPTION_SLICE:
		if (!cli_duration("--slice", argument, NS_PER_US, &number))
			return false;
		if (number < 100 * NS_PER_US || number > NS_PER_S) {
			cli_say("--slice takes a time from 100us to 1s, not '%s'", argument);
			return false;
		}
		session->opts.slice_us = number / NS_PER_US;
		return true;
	default:
		return false;
	}
}

int session_check_target(const struct session *session, char **argv)
{
	if (session->pid && *argv)
		return cli_usage_error("give either -p PID or a program to run, not both");
	if (!session->pid && !*argv)
		return cli_usage_error("no program to run: give one after '--', or -p PID");
	return 0;
}

static void note_signal(int number, siginfo_t *info, void *context UNUSED)
{
	if (info->si_code == SI_KERNEL)
		from_terminal[number] = 1;
	else
		from_process[number] = 1;
}

/*
 * The library maps the program's files, and notices only moments later that one was truncated.
 * Until then it reads zeros, which cost some names and not the whole recording.
 */
static void replace_lost_page(int number, siginfo_t *info, void *context UNUSED)
{
	size_t size = getpagesize();
	char *page = (char *)info->si_addr - (uintptr_t)info->si_addr % size;

	if (info->si_code == BUS_ADRERR &&
	    mmap(page, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == page)
		return;
	signal(number, SIG_DFL);
	raise(number);
}

static void restore_inherited(void)
{
	if (!launching)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(managed_signals); i++)
		sigaction(managed_signals[i], &inherited_actions[managed_signals[i]], NULL);
	setrlimit(RLIMIT_NOFILE, &inherited_files);
}

static bool was_ignored(int number)
{
	return inherited_actions[number].sa_handler == SIG_IGN;
}

static void take_over_process(void)
{
	struct sigaction noted = { .sa_sigaction = note_signal,
				   .sa_flags = SA_SIGINFO | SA_RESTART };
	struct sigaction patched = { .sa_sigaction = replace_lost_page, .sa_flags = SA_SIGINFO };
	struct rlimit files;

	for (size_t i = 0; i < ARRAY_SIZE(managed_signals); i++) {
		int number = managed_signals[i];

		sigaction(number, NULL, &inherited_actions[number]);
		if (number == SIGPIPE || number == SIGXFSZ)
			signal(number, SIG_IGN);
		else if (number == SIGCHLD)
			signal(number, SIG_DFL);
		else if (number == SIGBUS)
			sigaction(number, &patched, NULL);
		/* A script's background job has SIGINT ignored, yet is stopped with it. */
		else if (number == SIGINT || !was_ignored(number))
			sigaction(number, &noted, NULL);
	}
	/* Counters take a descriptor for each event, CPU and attached thread. */
	getrlimit(RLIMIT_NOFILE, &inherited_files);
	files = (struct rlimit){ inherited_files.rlim_max, inherited_files.rlim_max };
	setrlimit(RLIMIT_NOFILE, &files);
	pthread_atfork(NULL, NULL, restore_inherited);
}

void session_say_notes(struct session *session)
{
	const char *note;

	for (; (note = prof_recorder_note(session->recorder, session->notes_said));
	     session->notes_said++)
		if (session->notes_said || !session->quiet)
			cli_say("%s", note);
}

int session_status_of_exec(int code)
{
	return code == -ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

int session_start(struct session *session, char **argv)
{
	struct prof_error err;
	int ret = session_check_target(session, argv);

	if (ret)
		return ret;
	take_over_process();
	session->opts.size = sizeof(session->opts);
	ret = prof_recorder_new(&session->opts, &session->recorder, &err);
	array_for_each(events, &session->events)
		ret = ret ?: prof_recorder_add_events(session->recorder, *events, &err);
	launching = !session->pid;
	if (!ret)
		ret = launching ? prof_recorder_launch(session->recorder, argv, &err) :
				  prof_recorder_attach(session->recorder, session->pid, &err);
	launching = false;
	if (ret) {
		cli_fail(&err);
		return ret == -ENOENT || ret == -ENOEXEC ? session_status_of_exec(ret) :
							   EXIT_FAILURE;
	}
	session_say_notes(session);
	return 0;
}

/*
 * A launched program decides for itself whether a signal ends it. The terminal has sent it its own;
 * one from another process is passed on. Returns whether any came.
 */
static bool relay_signals(struct session *session)
{
	bool any = false;

	for (size_t i = 0; i < ARRAY_SIZE(managed_signals); i++) {
		int number = managed_signals[i];

		if (from_terminal[number]) {
			from_terminal[number] = 0;
			any = true;
		}
		if (from_process[number]) {
			from_process[number] = 0;
			any = true;
			if (!session->pid)
				kill(prof_recorder_pid(session->recorder),
				     was_ignored(number) ? SIGTERM : number);
		}
	}
	return any;
}

/* The program is not to suffer for a recording that failed, and its status is still wanted. */
static void give_up(struct session *session, const struct prof_error *err)
{
	cli_fail(err);
	session->failed = true;
	prof_recorder_stop(session->recorder, NULL);
	while (!session->pid && prof_recorder_poll(session->recorder, LONGEST_POLL_MS, NULL) > 0)
		relay_signals(session);
}

void session_stop(struct session *session)
{
	struct prof_error err;

	if (prof_recorder_stop(session->recorder, &err))
		give_up(session, &err);
}

bool session_run(struct session *session, uint64_t deadline)
{
	struct prof_error err;
	int ret = 1;

	for (uint64_t now = now_ns(); ret > 0 && now < deadline; now = now_ns()) {
		uint64_t left_ms = (deadline - now - 1) / NS_PER_MS + 1;

		ret = prof_recorder_poll(session->recorder, (int)MIN(left_ms, LONGEST_POLL_MS),
					 &err);
		session_say_notes(session);
		if (ret > 0 && relay_signals(session)) {
			session->signalled = true;
			if (session->pid)
				session_stop(session);
			return !session->pid;
		}
	}
	if (ret < 0)
		give_up(session, &err);
	return ret > 0;
}

int session_end(struct session *session, int own_status)
{
	int waited = session->recorder ? prof_recorder_wait_status(session->recorder) : -ECHILD;
	int status = 0;

	if (waited >= 0)
		status = WIFSIGNALED(waited) ? 128 + WTERMSIG(waited) : WEXITSTATUS(waited);
	prof_recorder_free(session->recorder);
	session->recorder = NULL;
	array_free(&session->events);
	return status ?: own_status ?: session->failed;
}
