// SPDX-License-Identifier: GPL-2.0
/* Which tasks a session follows: those of its tickets, and their children, until exit or setuid. */
#include <linux/binfmts.h>
#include <linux/sched/coredump.h>
#include <linux/sched/signal.h>

#include "follow.h"
#include "stack.h"
#include "thread.h"
#include "ticket.h"

int pmuprof_follow_attach(struct pmuprof_session *session, struct perf_event *ticket, bool on_exec)
{
	struct task_struct *task = ticket->hw.target;
	struct pmuprof_thread *thread;
	int err;

	/* An exec has either killed the ticket by now, or will find the thread in its probe. */
	err = down_read_killable(&task->signal->exec_update_lock);
	if (err)
		return err;
	err = -ESRCH;
	if (!pmuprof_ticket_is_alive(ticket) || (task->flags & PF_KTHREAD))
		goto out_unlock;
	err = -ENOMEM;
	thread = pmuprof_thread_alloc(session, task, GFP_KERNEL_ACCOUNT);
	if (!thread)
		goto out_unlock;
	__assign_bit(PMUPROF_THREAD_AWAITS_EXEC, &thread->state, on_exec);

	err = pmuprof_thread_publish(thread);
	if (err)
		goto out_put;
	/* If the task ran its exit probe too early to find the thread, perf refuses it here. */
	err = pmuprof_thread_start(thread);
	if (err)
		pmuprof_thread_end(thread);
out_put:
	pmuprof_thread_put(thread);
out_unlock:
	up_read(&task->signal->exec_update_lock);
	return err;
}

static void follow_child(struct pmuprof_thread *parent, struct task_struct *task)
{
	struct pmuprof_thread *child = pmuprof_thread_alloc(parent->session, task, GFP_ATOMIC);
	int err = -ENOMEM;

	if (child) {
		child->stack_top = pmuprof_stack_top_of_child(parent, task);
		err = pmuprof_thread_publish(child);
		if (!err)
			pmuprof_thread_queue_job(child);
		pmuprof_thread_put(child);
	}
	if (err == -ENOMEM || err == -EDQUOT)
		atomic64_inc(&parent->session->unmeasured_tasks);
}

/* Runs in the parent, before the child is first woken. */
static void probe_newtask(void *data, struct task_struct *task, unsigned long clone_flags)
{
	struct pmuprof_thread *thread;

	rcu_read_lock();
	pmuprof_for_each_possible_thread(thread, current) {
		if (pmuprof_thread_follows(thread, current))
			follow_child(thread, task);
	}
	rcu_read_unlock();
}

static void follow_exec(struct pmuprof_thread *thread)
{
	/*
	 * The test by which exec has just ended the task's perf events. The new program has not run
	 * yet, so cannot have made itself dumpable, and none of its children will be followed.
	 */
	if (get_dumpable(current->mm) != SUID_DUMP_USER) {
		set_bit(PMUPROF_THREAD_REVOKED, &thread->state);
		atomic64_inc(&thread->session->unmeasured_tasks);
		pmuprof_thread_end(thread);
		return;
	}
	if (test_and_clear_bit(PMUPROF_THREAD_AWAITS_EXEC, &thread->state))
		WRITE_ONCE(thread->base_runtime, current->se.sum_exec_runtime);
	pmuprof_stack_forget(thread);
	pmuprof_thread_note_identity(thread);
}

static void probe_exec(void *data, struct task_struct *task, pid_t old_pid,
		       struct linux_binprm *bprm)
{
	struct pmuprof_thread *thread;

	rcu_read_lock();
	pmuprof_for_each_possible_thread(thread, task) {
		if (pmuprof_thread_follows(thread, task))
			follow_exec(thread);
	}
	rcu_read_unlock();
}

static void probe_exit(void *data, struct task_struct *task)
{
	struct pmuprof_thread *thread;

	rcu_read_lock();
	pmuprof_for_each_possible_thread(thread, task) {
		if (thread->task == task)
			pmuprof_thread_end(thread);
	}
	rcu_read_unlock();
}

static struct {
	const char *name;
	void *probe;
	struct tracepoint *registered;
} hooks[] = {
	{ "task_newtask", probe_newtask },
	{ "sched_process_exec", probe_exec },
	{ "sched_process_exit", probe_exit },
};

struct lookup {
	const char *name;
	struct tracepoint *found;
};

static void match_tracepoint(struct tracepoint *tracepoint, void *data)
{
	struct lookup *lookup = data;

	if (!strcmp(tracepoint->name, lookup->name))
		lookup->found = tracepoint;
}

struct tracepoint *pmuprof_find_tracepoint(const char *name)
{
	struct lookup lookup = { .name = name };

	for_each_kernel_tracepoint(match_tracepoint, &lookup);
	return lookup.found;
}

int __init pmuprof_follow_init(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(hooks); i++) {
		struct tracepoint *point = pmuprof_find_tracepoint(hooks[i].name);
		int err = point ? tracepoint_probe_register(point, hooks[i].probe, NULL) : -ENOENT;

		if (err) {
			pr_err("pmuprof: cannot probe %s: %d\n", hooks[i].name, err);
			pmuprof_follow_exit();
			return err;
		}
		hooks[i].registered = point;
	}
	return 0;
}

void pmuprof_follow_exit(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(hooks) && hooks[i].registered; i++)
		tracepoint_probe_unregister(hooks[i].registered, hooks[i].probe, NULL);
	/* This also waits for the probe of sysio.c, which went with its last session. */
	tracepoint_synchronize_unregister();
}
