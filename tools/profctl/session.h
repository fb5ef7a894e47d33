/* SPDX-License-Identifier: MIT */
/* Running a program under a recorder, as record and stat both do: options, signals, exit status. */
#ifndef PROFCTL_SESSION_H
#define PROFCTL_SESSION_H

#include <prof/record.h>

#include "base/array.h"
#include "cli.h"

enum {
	SESSION_OPTION_BACKEND = 0x100,
	SESSION_OPTION_COUNTERS,
	SESSION_OPTION_SLICE,
	SESSION_OPTION_END, /* a command's own codes start here */
};

/* The '+' leaves the options after the program's name to the program. */
#define SESSION_SHORT_OPTIONS "+e:p:q"
/* clang-format off */
#define SESSION_LONG_OPTIONS                                               \
	{ "event", required_argument, NULL, 'e' },                         \
	{ "pid", required_argument, NULL, 'p' },                           \
	{ "quiet", no_argument, NULL, 'q' },                               \
	{ "backend", required_argument, NULL, SESSION_OPTION_BACKEND },    \
	{ "counters", required_argument, NULL, SESSION_OPTION_COUNTERS },  \
	{ "slice", required_argument, NULL, SESSION_OPTION_SLICE }
/* clang-format on */
#define SESSION_HELP                                                                       \
	"  -p, --pid PID          attach to a running process, until it ends or Ctrl-C\n"  \
	"      --backend NAME     auto, kmod, perf or timer (default: auto)\n"             \
	"      --counters N       use at most N counters at a time\n"                      \
	"      --slice TIME       how long a set of events keeps the counters, as 500us\n" \
	"  -q, --quiet            print only warnings and errors on stderr\n"

struct session {
	/* From the options; a command may add to them before session_start(). */
	struct prof_record_opts opts;
	ARRAY(const char *) events;
	pid_t pid;
	bool quiet;

	struct prof_recorder *recorder;
	bool signalled; /* a signal asked the program to end; the command may clear this */
	bool failed;	/* the recording, not the program */
	size_t notes_said;
};

/* Takes a result of getopt_long(). False, after a message, if it is bad or not one of the above. */
bool session_option(struct session *session, int option, const char *argument);

/* Returns 0 unless @argv, which follows the options, and -p are both or neither given. */
int session_check_target(const struct session *session, char **argv);

/* Launches @argv or attaches. Returns 0, or an exit status after a message. */
int session_start(struct session *session, char **argv);

/*
 * Measures until @deadline on now_ns()'s clock, or a signal. False once the measurement is over,
 * when the profile is ready to be taken.
 */
bool session_run(struct session *session, uint64_t deadline);

/* Ends the measurement of an attached process. */
void session_stop(struct session *session);

/* A shell's exit status for a program that could not be run for the negative errno @code. */
int session_status_of_exec(int code);

/* Says the recorder's new notes. */
void session_say_notes(struct session *session);

/* Frees everything and returns the program's exit status; if that is 0, @own_status. */
int session_end(struct session *session, int own_status);

#endif
