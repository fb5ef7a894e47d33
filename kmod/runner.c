// SPDX-License-Identifier: GPL-2.0
/*
 * A real-time thread for each CPU starts and rotates counters. A workqueue would do but for EEVDF,
 * which lets the running task finish its slice ahead of any worker: too late for a thread that
 * lives 200 us, or for a turn of 1 ms.
 *
 * The threads are not parked with their CPU. They move to another, so that no job is stranded.
 */
#include <linux/cpuhotplug.h>
#include <linux/kthread.h>
#include <linux/percpu.h>
#include <linux/sched.h>

#include "runner.h"

struct runner {
	struct llist_head jobs;
	struct task_struct *task; /* set before any other task runs on the CPU */
};

static DEFINE_PER_CPU(struct runner, runners);
static struct workqueue_struct *elsewhere;
static enum cpuhp_state prepare_state, online_state;

static int run_jobs(void *data)
{
	struct runner *runner = data;

	for (;;) {
		struct pmuprof_job *job, *next;
		struct llist_node *jobs;
		bool stopping;

		set_current_state(TASK_IDLE);
		stopping = kthread_should_stop();
		jobs = llist_del_all(&runner->jobs);
		if (!jobs && !stopping) {
			schedule();
			continue;
		}
		__set_current_state(TASK_RUNNING);
		if (!jobs)
			return 0;
		llist_for_each_entry_safe(job, next, llist_reverse_order(jobs), link)
			job->run(job);
		cond_resched();
	}
}

static void run_elsewhere(struct work_struct *work)
{
	struct pmuprof_job *job = container_of(work, struct pmuprof_job, work);

	job->run(job);
}

void pmuprof_job_init(struct pmuprof_job *job, void (*run)(struct pmuprof_job *job))
{
	INIT_WORK(&job->work, run_elsewhere);
	job->run = run;
}

void pmuprof_run_soon(struct pmuprof_job *job)
{
	struct runner *runner = this_cpu_ptr(&runners);

	/* A real-time task is not to be displaced, and may well outrank the runner. */
	if (current->prio < MAX_RT_PRIO)
		queue_work(elsewhere, &job->work);
	else if (llist_add(&job->link, &runner->jobs))
		wake_up_process(runner->task);
}

static int create_runner(unsigned int cpu)
{
	struct runner *runner = per_cpu_ptr(&runners, cpu);
	struct task_struct *task;

	if (runner->task)
		return 0;
	task = kthread_create_on_node(run_jobs, runner, cpu_to_node(cpu), "pmuprof/%u", cpu);
	if (IS_ERR(task))
		return PTR_ERR(task);
	/* Not the lowest: a task that turns real-time after a job was queued would strand it. */
	sched_set_fifo(task);
	runner->task = task;
	wake_up_process(task);
	return 0;
}

/* If this fails, the jobs only run on another CPU. */
static int bring_runner_home(unsigned int cpu)
{
	set_cpus_allowed_ptr(per_cpu(runners, cpu).task, cpumask_of(cpu));
	return 0;
}

int __init pmuprof_runners_init(void)
{
	int ret;

	elsewhere = alloc_workqueue("pmuprof_jobs", WQ_UNBOUND | WQ_HIGHPRI, 0);
	if (!elsewhere)
		return -ENOMEM;
	ret = cpuhp_setup_state(CPUHP_BP_PREPARE_DYN, "pmuprof:prepare", create_runner, NULL);
	if (ret > 0) {
		prepare_state = ret;
		ret = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "pmuprof:online", bring_runner_home,
					NULL);
	}
	if (ret < 0) {
		pmuprof_runners_exit();
		return ret;
	}
	online_state = ret;
	return 0;
}

/* Nothing queues jobs any more. Those that are queued still run. */
void pmuprof_runners_exit(void)
{
	int cpu;

	if (online_state)
		cpuhp_remove_state_nocalls(online_state);
	if (prepare_state)
		cpuhp_remove_state_nocalls(prepare_state);
	for_each_possible_cpu(cpu) {
		if (per_cpu(runners, cpu).task)
			kthread_stop(per_cpu(runners, cpu).task);
	}
	destroy_workqueue(elsewhere);
}
