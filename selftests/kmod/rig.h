/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Drives the module through its ABI alone. The target is a fork of the test, so the two agree on
 * every address. A failure of a step that is not under test aborts the test.
 */
#ifndef SELFTESTS_KMOD_RIG_H
#define SELFTESTS_KMOD_RIG_H

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "lib/paths.h"
#include "lib/run.h"
#include "lib/spin.h"
#include "sources/kmod_ring.h"

#define KIB 1024UL
#define MIB (KIB * KIB)
#define RIG_EVENTS 64

/* Each process that has a setting to restore holds a shared lock on this. */
#define RESTORERS_LOCK "/tmp"

/* A test's settings are restored just after it ends, which may be after the next has begun. */
static inline void await_restored_settings(void)
{
	int lock = open(RESTORERS_LOCK, O_RDONLY | O_CLOEXEC);

	if (lock < 0)
		return;
	for (int tries = 0; tries < 500 && flock(lock, LOCK_EX | LOCK_NB); tries++)
		usleep(10000);
	close(lock);
}

#define NEED_MODULE()                                                \
	do {                                                         \
		if (backend_missing("kmod"))                         \
			SKIP(return, "%s", backend_missing("kmod")); \
		await_restored_settings();                           \
	} while (0)

/* For tests that change the machine's settings. */
#define NEED_GUEST()                                                                 \
	do {                                                                         \
		NEED_MODULE();                                                       \
		if (!getenv("PMUPROF_GUEST"))                                        \
			SKIP(return, "it changes settings, so runs only in guests"); \
	} while (0)

#define must(call) rig_must((call), #call)
/* 0, or the errno of a call that returns -1. */
#define error_of(call) ((call) == -1 ? errno : 0)

struct rig {
	int fd;
	struct kmod_ring ring;
	pid_t target;
	int gate;

	/* From rig_next(). Exactly one of the first two is set. */
	const struct sample *sample;
	const struct pmuprof_slice *slice;
	const struct pmuprof_record *record;
	struct kmod_sample decoded;

	/* Sums over the records so far. */
	uint64_t samples[RIG_EVENTS];
	uint64_t weight[RIG_EVENTS];
	uint64_t count[RIG_EVENTS];
	uint64_t running[RIG_EVENTS];
	uint64_t clock; /* these three over last slices */
	uint64_t unmeasured;
	uint64_t threads;
};

long rig_must(long result, const char *call);

/* A sampling event in user mode, with registers and stack. With @period at 0 it only counts. */
struct perf_event_attr software_event(uint64_t config, uint64_t period);
struct perf_event_attr clock_event(uint64_t period_us);
/* Returns -1 with errno set if the kernel refuses. */
int open_ticket(struct perf_event_attr attr, pid_t tid);

void rig_open(struct rig *rig, struct pmuprof_config config);
/* These two return 0 or an errno, and close the ticket. */
int rig_offer(struct rig *rig, int ticket, enum pmuprof_event_kind kind, uint32_t set);
int rig_attach(struct rig *rig, int ticket, uint32_t flags);
void rig_add(struct rig *rig, struct perf_event_attr attr, uint32_t set);

/* Forks a target that waits for rig_release(), and then runs @work. */
void rig_fork(struct rig *rig, void (*work)(void));
void rig_follow(struct rig *rig, void (*work)(void));
void rig_release(struct rig *rig);
/* Waits for the target, which must succeed, and stops the session. */
void rig_finish(struct rig *rig);
/* rig_follow(), rig_release() and rig_finish(). */
void rig_run(struct rig *rig, void (*work)(void));
/* Opens a session with one event that is always on, and runs @work under it. */
void rig_measure(struct rig *rig, struct perf_event_attr attr, void (*work)(void));

bool rig_next(struct rig *rig);
bool rig_next_sample(struct rig *rig);
void rig_drain(struct rig *rig);
struct pmuprof_stats rig_stats(const struct rig *rig, unsigned int event);

/* Of the current sample. */
uint64_t rig_stack_bytes(const struct rig *rig);
const void *rig_stack_at(const struct rig *rig, uint64_t address, size_t size);

/* Writes a number to a file in /proc or /sys, and restores it when the test's process has gone. */
void set_until_exit(const char *path, long value);
void set_parameter(const char *name, long value);

/*
 * On a busy host an emulated CPU's clock runs on while it does not, so work is a count: this takes
 * @ms in the arm64 guest, and seldom under a fifth of that elsewhere.
 */
static inline void work_for(uint64_t ms)
{
	spin_loops(ms * 333333);
}

/* Children too. A new thread then has its counters before its first instruction. */
void stay_on_this_cpu(void);
/* Runs @work on a new thread, and waits for it. */
void run_thread(void (*work)(void));
/* Exactly @count page faults. */
void touch_pages(size_t count);

#endif
