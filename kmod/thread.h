/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PMUPROF_THREAD_H
#define _PMUPROF_THREAD_H

#include <linux/hashtable.h>
#include <linux/refcount.h>
#include <linux/workqueue.h>

#include "counter.h"
#include "runner.h"
#include "session.h"

enum {
	PMUPROF_THREAD_ENDING, /* its finish_work is queued; its new children are not followed */
	PMUPROF_THREAD_REVOKED,
	PMUPROF_THREAD_AWAITS_EXEC,
	PMUPROF_THREAD_QUEUED, /* its job is, and holds a reference */
};

/* A task as one session follows it. */
struct pmuprof_thread {
	struct hlist_node by_task;
	struct rb_node by_id;
	struct task_struct *task;
	struct pmuprof_session *session;
	u64 id;
	unsigned long state;
	refcount_t refs;
	struct rcu_head rcu;

	/* Set at the start, and afterwards only by the task itself, in exec. */
	pid_t pid;
	pid_t tid;
	const struct mm_struct *mm; /* only compared: it differs in the midst of exec and exit */
	unsigned long stack_top;    /* 0: unknown */
	u64 base_runtime;
	u64 found_ns;

	struct pmuprof_stack_advice __rcu *advice;
	atomic_t deferred; /* its samples in the per-CPU queues */

	struct pmuprof_job job; /* starts its counters, or else rotates them */
	struct delayed_work retry_work;
	struct work_struct finish_work;

	struct mutex lock; /* guards the perf events and all below */
	bool measuring;
	u64 late_ns; /* at most this much of its CPU time came before its counters */
	struct perf_event *slice_clock; /* if the session rotates */
	unsigned int turn;		/* the place in order[] of the set that is on */
	u8 order[PMUPROF_MAX_EVENTS];
	struct pmuprof_counter counters[];
};

#define PMUPROF_THREAD_HASH_BITS 12
extern struct hlist_head pmuprof_threads[1 << PMUPROF_THREAD_HASH_BITS];

static inline bool pmuprof_thread_follows(const struct pmuprof_thread *thread,
					  const struct task_struct *task)
{
	return thread->task == task && !test_bit(PMUPROF_THREAD_ENDING, &thread->state);
}

/* Under rcu_read_lock(), which also keeps each thread's session. Skip those of other tasks. */
#define pmuprof_for_each_possible_thread(thread, task) \
	hash_for_each_possible_rcu(pmuprof_threads, thread, by_task, (unsigned long)(task))

int pmuprof_threads_init(void);
void pmuprof_threads_exit(void);
void pmuprof_threads_flush(struct pmuprof_session *session);
void pmuprof_threads_stop(struct pmuprof_session *session);

/* Context: these do not sleep unless @gfp allows it, and are not for interrupts. */
struct pmuprof_thread *pmuprof_thread_alloc(struct pmuprof_session *session,
					    struct task_struct *task, gfp_t gfp);
int pmuprof_thread_publish(struct pmuprof_thread *thread);
void pmuprof_thread_note_identity(struct pmuprof_thread *thread);
void pmuprof_thread_end(struct pmuprof_thread *thread);

/* Context: atomic, interrupts too, with a reference held. */
void pmuprof_thread_queue_job(struct pmuprof_thread *thread);

int pmuprof_thread_start(struct pmuprof_thread *thread);
struct pmuprof_thread *pmuprof_thread_get_next(struct pmuprof_session *session, u64 first_id);
void pmuprof_thread_put(struct pmuprof_thread *thread);

static inline void pmuprof_thread_label(const struct pmuprof_thread *thread,
					struct pmuprof_record *record, size_t fixed_size)
{
	record->fixed_size = fixed_size;
	record->thread = thread->id;
	record->pid = READ_ONCE(thread->pid);
	record->tid = READ_ONCE(thread->tid);
}

#endif /* _PMUPROF_THREAD_H */
