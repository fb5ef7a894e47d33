/* SPDX-License-Identifier: MIT */
/*
 * The agent runs inside the profiled program and depends on libc alone.
 *
 * Unless a comment says otherwise, what is declared here takes no lock, allocates nothing and
 * keeps errno: it may run in a signal handler, or in the child of a threaded fork.
 */
#ifndef AGENT_AGENT_H
#define AGENT_AGENT_H

#include <signal.h>
#include <sys/types.h>
#include <time.h>

#include "agent/protocol.h"

#define AGENT_EXPORT __attribute__((visibility("default")))
#define AGENT_INLINE static inline __attribute__((always_inline))

/* Initial-exec, since the first use of dynamic TLS allocates. */
#define AGENT_TLS __thread __attribute__((tls_model("initial-exec")))

#define relaxed_load(pointer) __atomic_load_n(pointer, __ATOMIC_RELAXED)
#define relaxed_store(pointer, value) __atomic_store_n(pointer, value, __ATOMIC_RELAXED)
#define relaxed_add(pointer, value) __atomic_fetch_add(pointer, value, __ATOMIC_RELAXED)

struct agent {
	struct agent_shared *shared; /* NULL without a recorder */
	struct agent_config config;  /* a private copy; all zero without a recorder */
	pid_t pid;
	bool preloaded; /* else a program loaded us late, and our wrappers are not in use */
	bool forked;
	bool paused;
	bool foreign; /* our ids mean nothing in the recorder's PID namespace */
};

struct agent_thread {
	pid_t tid;			/* 0 until agent_thread() has seen the thread */
	uintptr_t stack_low, stack_top; /* all of it is readable from the stack pointer up */
	uint64_t random;
	uint64_t regions_hash;
	char comm[16]; /* as last sent */
};

extern struct agent agent;
extern AGENT_TLS struct agent_thread agent_self;

/* agent.c */
void agent_start(void); /* not from a signal handler */
void agent_thread_adopt(void);
void agent_send_task(enum agent_record_type type);
void agent_send_comm(void);
void agent_set_paused(bool paused);

static inline struct agent_thread *agent_thread(void)
{
	if (__builtin_expect(!agent_self.tid, 0))
		agent_thread_adopt();
	return &agent_self;
}

static inline bool agent_has(enum agent_source source)
{
	return agent.config.sources & (1u << source);
}

static inline bool agent_measures(enum agent_source source)
{
	return agent_has(source) && !relaxed_load(&agent.paused);
}

static inline void agent_tally(enum agent_tally tally)
{
	relaxed_add(&agent.shared->tally[tally], 1);
}

static inline uint64_t agent_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline uint64_t agent_hash(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 29;
}

/* ring.c */
size_t ring_max_record(void);
/* Returns NULL if there is no room. The caller counts the loss. */
void *ring_reserve(enum agent_record_type type, size_t size);
void *ring_reserve_notice(enum agent_record_type type, size_t size); /* counts the loss itself */
void ring_commit(void *record);
uint32_t ring_position(const void *record);
/* Takes back a committed record that the recorder has not read yet. Commit it again. */
struct agent_record *ring_reopen(uint32_t position);

/* names.c */
struct agent_definition {
	enum agent_source source;
	enum agent_update update;
	bool real;
	bool sampled;
	const char *name, *unit, *description;
};

/* Returns the id that all processes share for this name and source, or -1. */
int agent_define(const struct agent_definition *definition);
struct agent_name *agent_name(uint32_t id);
void agent_update_total(const struct agent_value *value);
void agent_count_lost(const struct agent_value *value);

static inline void agent_add_total(enum agent_metric metric, int64_t amount)
{
	relaxed_add(&agent.shared->shards[agent_thread()->tid % AGENT_SHARDS].total[metric],
		    amount);
}

/* user.c */
void user_send_regions(void);

/* threads.c */
void threads_start(void);
void thread_find_stack(void); /* allocates */

/* timer.c */
bool timer_in_use(void);
void timer_start(void);
void timer_thread_start(void);
void timer_thread_stop(void);
void timer_set_poll_interval(uint64_t nanoseconds); /* for the calling thread */

/* signals.c */
#define AGENT_SIGNAL SIGSTKFLT /* which the kernel never raises, and programs have no use for */
void signal_take(void (*handler)(int signal, siginfo_t *info, void *context));
void signal_unblock(void);
void signal_pass_on(siginfo_t *info, void *context);

#endif
