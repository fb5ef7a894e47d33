/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PMUPROF_SESSION_H
#define _PMUPROF_SESSION_H

#include <linux/fs.h>
#include <linux/mutex.h>
#include <linux/perf_event.h>
#include <uapi/pmuprof.h>

/* Leaves room to multiply by the weight of thinning. */
#define PMUPROF_MAX_PERIOD (1ULL << 44)

enum pmuprof_class {
	PMUPROF_CLASS_HARDWARE,
	PMUPROF_CLASS_CLOCK,
	PMUPROF_CLASS_SOFTWARE,
	PMUPROF_CLASS_BYTES, /* counted by sysio.c, with no perf event */
};

/* One event of a session, from which each thread's counter is made. */
struct pmuprof_spec {
	struct perf_event_attr attr;
	const struct pmu *pmu; /* only compared */
	enum pmuprof_event_kind kind;
	enum pmuprof_class class;
	u16 index;
	u32 set;
	u64 period;	 /* 0: it only counts. With an interval: where the last thread's got to */
	u64 interval_ns; /* between samples, if a frequency was asked for */

	/* What the ticket lets a sample show. */
	bool regs;
	bool stack;
	bool kernel;
	bool kernel_frames;

	atomic64_t phase; /* where in its period the next counter starts, of 2^64 */

	/* See struct pmuprof_stats. */
	atomic64_t produced;
	atomic64_t lost;
	atomic64_t thinned;
	atomic64_t throttled;
	atomic64_t count;
	atomic64_t lost_count;
	atomic64_t lost_running;
	atomic64_t lost_elapsed;
};

struct pmuprof_session {
	struct mutex setup_lock; /* serialises the ioctls that change what follows */
	bool started; /* by the first ATTACH; up to the lock, all is constant from then on */
	struct pmuprof_ring *ring;
	struct pmuprof_spec *specs[PMUPROF_MAX_EVENTS];
	unsigned int nr_specs;
	unsigned int nr_sets;
	u64 slice_ns;
	u32 stack_bytes;
	bool defer;
	bool uses_sysio;

	/* The opener. */
	const struct cred *cred;
	struct pid_namespace *ns;
	struct pmuprof_account *account;
	bool may_monitor; /* CAP_PERFMON */
	bool may_ptrace;  /* CAP_SYS_PTRACE */

	spinlock_t lock; /* guards the rest; never taken in an interrupt */
	bool stopped;
	struct rb_root threads; /* by id */
	u64 last_thread_id;
	wait_queue_head_t no_threads;

	atomic64_t unmeasured_tasks;
};

extern const struct file_operations pmuprof_session_fops;

static inline bool pmuprof_session_rotates(const struct pmuprof_session *session)
{
	return session->nr_sets > 1;
}

#endif /* _PMUPROF_SESSION_H */
