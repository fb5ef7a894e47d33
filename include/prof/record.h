/* SPDX-License-Identifier: MIT */
/*
 * Recording a profile: create a recorder, add events, launch or attach, call prof_recorder_poll()
 * until it returns 0, and take the profile.
 */
#ifndef PROF_RECORD_H
#define PROF_RECORD_H

#include <prof/base.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

struct prof_profile;
struct prof_recorder;

enum prof_record_flags {
	PROF_RECORD_COUNT_ONLY = 1 << 0, /* totals without samples or paths */
	PROF_RECORD_PER_THREAD = 1 << 1, /* with COUNT_ONLY: totals for each thread too */
	PROF_RECORD_TRACE = 1 << 2,	 /* keep each sample's time and context */
	PROF_RECORD_PAUSED = 1 << 3,	 /* measure nothing until the program says so */
	PROF_RECORD_NO_INLINE = 1 << 4, /* name functions only: no inlined frames, files or lines */
};

/* Zero selects the default of each field. */
struct prof_record_opts {
	size_t size;
	const char *backend;	/* "auto", "kmod", "perf" or "timer" */
	uint64_t flags;		/* enum prof_record_flags */
	uint64_t ring_bytes;	/* of each ring; rounded up to a power of two */
	uint64_t stack_bytes;	/* the most that one sample copies */
	uint32_t slice_us;	/* how long a set of events keeps the counters */
	uint32_t max_counters;	/* use at most this many at a time */
	const char *debug_dirs; /* more places with separate debug files, joined by colons */
	uint64_t readers; /* threads that unwind; by default one, and more if it falls behind */
};

/* @opts may be NULL. */
PROF_API int prof_recorder_new(const struct prof_record_opts *opts, struct prof_recorder **out,
			       struct prof_error *err);

/* Stops measuring. The program, if it is still alive, runs on. Accepts NULL. */
PROF_API void prof_recorder_free(struct prof_recorder *recorder);

/* Adds events as `profctl record -e` spells them. With none, the recorder takes "cputime". */
PROF_API int prof_recorder_add_events(struct prof_recorder *recorder, const char *events,
				      struct prof_error *err);

/*
 * Runs @argv, looked up in PATH, as a child of the caller and measures it and its descendants
 * from its first instruction. On failure the program has not run; -ENOENT and -ENOEXEC say
 * that the fault lies with its file.
 */
PROF_API int prof_recorder_launch(struct prof_recorder *recorder, char *const argv[],
				  struct prof_error *err);

/* Measures every thread of a running process, and its future descendants. */
PROF_API int prof_recorder_attach(struct prof_recorder *recorder, pid_t pid,
				  struct prof_error *err);

/*
 * Takes in samples for @timeout_ms (negative: without limit), or until a signal arrives or the
 * process ends. Returns 1 while it lives and 0 once it has ended.
 */
PROF_API int prof_recorder_poll(struct prof_recorder *recorder, int timeout_ms,
				struct prof_error *err);

/* Ends the measurement early and takes in what is left. The program runs on. */
PROF_API int prof_recorder_stop(struct prof_recorder *recorder, struct prof_error *err);

/*
 * The profile so far, with names and estimates up to date; may be called repeatedly. It belongs
 * to the recorder, and the next poll changes it.
 */
PROF_API int prof_recorder_profile(struct prof_recorder *recorder, struct prof_profile **out,
				   struct prof_error *err);

/* The process that was launched or attached to, or 0. */
PROF_API pid_t prof_recorder_pid(const struct prof_recorder *recorder);

/* How the launched program ended, as waitpid() says it; -ECHILD if none has. */
PROF_API int prof_recorder_wait_status(const struct prof_recorder *recorder);

/*
 * What the user should know, one line at each @index from 0 until NULL. The first names the
 * backend and its limits; others may follow while the recording runs.
 */
PROF_API const char *prof_recorder_note(const struct prof_recorder *recorder, size_t index);

#ifdef __cplusplus
}
#endif
#endif
