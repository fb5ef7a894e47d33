// SPDX-License-Identifier: GPL-2.0
/*
 * The life of a followed thread. Probes cannot sleep, so they only enter it in the tables or mark
 * it as ending. A runner makes its counters and a worker releases them.
 *
 * Lock order: session->setup_lock, the task's exec_update_lock, thread->lock, perf's locks.
 * session->lock, then table_lock, nest inside any of them.
 */
#include <linux/rbtree.h>
#include <linux/sched/coredump.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "account.h"
#include "budget.h"
#include "overflow.h"
#include "slice.h"
#include "thread.h"

DEFINE_HASHTABLE(pmuprof_threads, PMUPROF_THREAD_HASH_BITS);
static DEFINE_SPINLOCK(table_lock); /* for writers of pmuprof_threads */

static struct workqueue_struct *workqueue;

static struct pmuprof_thread *thread_of(const struct rb_node *node)
{
	return rb_entry_safe((struct rb_node *)node, struct pmuprof_thread, by_id);
}

/* The slice clock counts as one more. */
static unsigned int counters_per_thread(const struct pmuprof_session *session)
{
	return session->nr_specs + pmuprof_session_rotates(session);
}

/* The caller holds the task's exec_update_lock, and has checked the right to the task under it. */
int pmuprof_thread_start(struct pmuprof_thread *thread)
{
	int err = -ESRCH;

	lockdep_assert_held(&thread->task->signal->exec_update_lock);
	mutex_lock(&thread->lock);
	/* finish() sets out after the bit, and takes the lock. */
	if (!test_bit(PMUPROF_THREAD_ENDING, &thread->state))
		err = pmuprof_slices_start(thread);
	mutex_unlock(&thread->lock);
	return err;
}

/*
 * A setuid exec ends a task's events just once, so counters made later would outlive it. Under
 * exec_update_lock, such a task is either not dumpable yet or has been ended by the exec probe.
 */
static bool may_measure(const struct pmuprof_thread *thread)
{
	struct task_struct *task = thread->task;
	bool dumpable;

	task_lock(task);
	dumpable = !task->mm || get_dumpable(task->mm) == SUID_DUMP_USER;
	task_unlock(task);
	return dumpable || thread->session->may_monitor;
}

/* Ever less often, or the tries of many waiting threads would fill a CPU themselves. */
static void start_later(struct pmuprof_thread *thread, u64 now_ns)
{
	u64 delay_ns = min_t(u64, (now_ns - thread->found_ns) / 2, NSEC_PER_SEC);

	queue_delayed_work(workqueue, &thread->retry_work, nsecs_to_jiffies(delay_ns) + 1);
}

static void start(struct pmuprof_thread *thread)
{
	struct rw_semaphore *exec_lock = &thread->task->signal->exec_update_lock;
	u64 start_ns = ktime_get_mono_fast_ns();
	int err;

	/* A user can stall an exec for ever, and must not tie up a runner that way. */
	if (!pmuprof_budget_allows(PMUPROF_JOB_START) || !down_read_trylock(exec_lock)) {
		start_later(thread, start_ns);
		return;
	}
	err = may_measure(thread) ? pmuprof_slices_start(thread) : -EACCES;
	up_read(exec_lock);
	pmuprof_budget_charge_job(PMUPROF_JOB_START, start_ns);
	if (err && err != -ESRCH)
		atomic64_inc(&thread->session->unmeasured_tasks);
}

/* Once the thread is ending, finish() may be done and the session gone. */
static void start_or_rotate(struct pmuprof_thread *thread)
{
	mutex_lock(&thread->lock);
	if (!test_bit(PMUPROF_THREAD_ENDING, &thread->state)) {
		if (thread->measuring)
			pmuprof_slices_rotate(thread);
		else
			start(thread);
	}
	mutex_unlock(&thread->lock);
}

static void retry(struct work_struct *work)
{
	start_or_rotate(container_of(work, struct pmuprof_thread, retry_work.work));
}

static void run_job(struct pmuprof_job *job)
{
	struct pmuprof_thread *thread = container_of(job, struct pmuprof_thread, job);

	clear_bit_unlock(PMUPROF_THREAD_QUEUED, &thread->state);
	start_or_rotate(thread);
	pmuprof_thread_put(thread);
}

void pmuprof_thread_queue_job(struct pmuprof_thread *thread)
{
	if (test_and_set_bit_lock(PMUPROF_THREAD_QUEUED, &thread->state))
		return;
	refcount_inc(&thread->refs);
	pmuprof_run_soon(&thread->job);
}

static void finish(struct work_struct *work)
{
	struct pmuprof_thread *thread = container_of(work, struct pmuprof_thread, finish_work);
	struct pmuprof_session *session = thread->session;

	mutex_lock(&thread->lock);
	pmuprof_slices_finish(thread);
	mutex_unlock(&thread->lock);
	cancel_delayed_work_sync(&thread->retry_work);
	pmuprof_overflow_wait(thread);
	pmuprof_account_remove_counters(session->account, counters_per_thread(session));

	spin_lock(&session->lock);
	spin_lock(&table_lock);
	hash_del_rcu(&thread->by_task);
	spin_unlock(&table_lock);
	rb_erase(&thread->by_id, &session->threads);
	if (RB_EMPTY_ROOT(&session->threads))
		wake_up_all(&session->no_threads);
	spin_unlock(&session->lock); /* the last touch of the session */
	pmuprof_thread_put(thread);
}

/* The task cannot be in exec, or is the caller. */
void pmuprof_thread_note_identity(struct pmuprof_thread *thread)
{
	struct task_struct *task = thread->task;

	WRITE_ONCE(thread->pid, task_tgid_nr_ns(task, thread->session->ns));
	WRITE_ONCE(thread->tid, task_pid_nr_ns(task, thread->session->ns));
	WRITE_ONCE(thread->mm, READ_ONCE(task->mm));
}

struct pmuprof_thread *pmuprof_thread_alloc(struct pmuprof_session *session,
					    struct task_struct *task, gfp_t gfp)
{
	struct pmuprof_thread *thread;

	thread = kzalloc(struct_size(thread, counters, session->nr_specs), gfp | __GFP_NOWARN);
	if (!thread)
		return NULL;
	thread->task = get_task_struct(task);
	thread->session = session;
	thread->base_runtime = READ_ONCE(task->se.sum_exec_runtime);
	thread->found_ns = ktime_get_mono_fast_ns();
	thread->late_ns = U64_MAX;
	refcount_set(&thread->refs, 1);
	mutex_init(&thread->lock);
	pmuprof_job_init(&thread->job, run_job);
	INIT_DELAYED_WORK(&thread->retry_work, retry);
	INIT_WORK(&thread->finish_work, finish);
	pmuprof_thread_note_identity(thread);
	for (unsigned int i = 0; i < session->nr_specs; i++)
		pmuprof_counter_init(&thread->counters[i], thread, session->specs[i]);
	return thread;
}

static bool is_followed(const struct pmuprof_session *session, const struct task_struct *task)
{
	struct pmuprof_thread *thread;
	bool found = false;

	rcu_read_lock();
	pmuprof_for_each_possible_thread(thread, task)
		found |= thread->session == session && pmuprof_thread_follows(thread, task);
	rcu_read_unlock();
	return found;
}

static bool id_less(struct rb_node *a, const struct rb_node *b)
{
	return thread_of(a)->id < thread_of(b)->id;
}

/* Enters the thread in the tables, which take a reference of their own. */
int pmuprof_thread_publish(struct pmuprof_thread *thread)
{
	struct pmuprof_session *session = thread->session;
	int err = 0;

	spin_lock(&session->lock);
	if (session->stopped)
		err = -ESHUTDOWN;
	else if (is_followed(session, thread->task))
		err = -EEXIST;
	else if (!pmuprof_account_add_counters(session->account, counters_per_thread(session)))
		err = -EDQUOT;
	if (!err) {
		refcount_inc(&thread->refs);
		thread->id = ++session->last_thread_id;
		rb_add(&thread->by_id, &session->threads, id_less);
		spin_lock(&table_lock);
		hash_add_rcu(pmuprof_threads, &thread->by_task, (unsigned long)thread->task);
		spin_unlock(&table_lock);
	}
	spin_unlock(&session->lock);
	return err;
}

void pmuprof_thread_end(struct pmuprof_thread *thread)
{
	if (!test_and_set_bit(PMUPROF_THREAD_ENDING, &thread->state))
		queue_work(workqueue, &thread->finish_work);
}

static void free_thread(struct rcu_head *rcu)
{
	struct pmuprof_thread *thread = container_of(rcu, struct pmuprof_thread, rcu);

	put_task_struct(thread->task);
	kfree(rcu_access_pointer(thread->advice));
	kfree(thread);
}

void pmuprof_thread_put(struct pmuprof_thread *thread)
{
	if (refcount_dec_and_test(&thread->refs))
		call_rcu(&thread->rcu, free_thread);
}

/* Returns a reference to the thread with the lowest id from @first_id on, or NULL. */
struct pmuprof_thread *pmuprof_thread_get_next(struct pmuprof_session *session, u64 first_id)
{
	struct pmuprof_thread *found = NULL;

	spin_lock(&session->lock);
	for (struct rb_node *node = session->threads.rb_node; node;) {
		if (thread_of(node)->id >= first_id) {
			found = thread_of(node);
			node = node->rb_left;
		} else {
			node = node->rb_right;
		}
	}
	if (found)
		refcount_inc(&found->refs);
	spin_unlock(&session->lock);
	return found;
}

/* Threads that start meanwhile are left out, so that a storm of them cannot keep us here. */
static void visit_threads(struct pmuprof_session *session,
			  void (*visit)(struct pmuprof_thread *thread))
{
	u64 id = 0, last_id;

	spin_lock(&session->lock);
	last_id = session->last_thread_id;
	spin_unlock(&session->lock);

	while (id < last_id) {
		struct pmuprof_thread *thread = pmuprof_thread_get_next(session, id + 1);

		if (!thread)
			break;
		id = thread->id;
		visit(thread);
		pmuprof_thread_put(thread);
		cond_resched();
	}
}

static void flush_one(struct pmuprof_thread *thread)
{
	mutex_lock(&thread->lock);
	pmuprof_slices_flush(thread);
	mutex_unlock(&thread->lock);
}

void pmuprof_threads_flush(struct pmuprof_session *session)
{
	visit_threads(session, flush_one);
}

static bool has_no_threads(struct pmuprof_session *session)
{
	bool empty;

	spin_lock(&session->lock);
	empty = RB_EMPTY_ROOT(&session->threads);
	spin_unlock(&session->lock);
	return empty;
}

void pmuprof_threads_stop(struct pmuprof_session *session)
{
	bool was_stopped;

	spin_lock(&session->lock);
	was_stopped = session->stopped;
	session->stopped = true;
	spin_unlock(&session->lock);
	if (was_stopped || !session->last_thread_id)
		return;

	visit_threads(session, pmuprof_thread_end);
	wait_event(session->no_threads, has_no_threads(session));
	/* A probe may have found a thread just before it left the table. */
	synchronize_rcu();
}

int __init pmuprof_threads_init(void)
{
	int err;

	workqueue = alloc_workqueue("pmuprof", WQ_HIGHPRI, 0);
	if (!workqueue)
		return -ENOMEM;
	err = pmuprof_runners_init();
	if (err)
		destroy_workqueue(workqueue);
	return err;
}

void pmuprof_threads_exit(void)
{
	pmuprof_runners_exit();
	destroy_workqueue(workqueue);
	rcu_barrier(); /* for free_thread() */
}
