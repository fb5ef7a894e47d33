// SPDX-License-Identifier: MIT
/* Finding the recorder, and following the process through fork. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/code.h"
#include "agent/next.h"

struct agent agent;
AGENT_TLS struct agent_thread agent_self;

/* The parent's side of a fork. The child's record carries this time: the parent may exec next. */
static AGENT_TLS struct agent_record forking;

void agent_thread_adopt(void)
{
	pid_t tid = gettid();

	agent_self.random = agent_hash(agent_clock(CLOCK_MONOTONIC), tid);
	agent_self.tid = tid;
}

void agent_send_task(enum agent_record_type type)
{
	struct agent_task *task;

	if (!agent.config.send_tasks)
		return;
	prctl(PR_GET_NAME, agent_self.comm);
	task = ring_reserve_notice(type, sizeof(*task));
	if (!task)
		return;
	task->parent_pid = task->parent_tid = type == AGENT_RECORD_EXEC ? getppid() : agent.pid;
	if (type == AGENT_RECORD_FORK && forking.time) {
		task->record.time = forking.time;
		task->parent_pid = forking.pid;
		task->parent_tid = forking.tid;
	}
	memcpy(task->comm, agent_self.comm, sizeof(task->comm));
	ring_commit(task);
}

void agent_send_comm(void)
{
	char comm[sizeof(agent_self.comm)] = "";

	if (!agent.config.send_tasks)
		return;
	prctl(PR_GET_NAME, comm);
	if (strcmp(comm, agent_self.comm) != 0)
		agent_send_task(AGENT_RECORD_COMM);
}

void agent_set_paused(bool paused)
{
	relaxed_store(&agent.paused, paused);
	relaxed_store(&agent.shared->paused[agent.pid % AGENT_MAX_PIDS], 1 + paused);
}

static bool paused_before_exec(void)
{
	uint8_t known = relaxed_load(&agent.shared->paused[agent.pid % AGENT_MAX_PIDS]);

	if (!known)
		known = relaxed_load(&agent.shared->paused[getppid() % AGENT_MAX_PIDS]);
	return known ? known > 1 : agent.config.paused;
}

static void identify_process(void)
{
	struct stat ours;

	agent.pid = getpid();
	agent_thread_adopt();
	agent.foreign = agent.config.pid_namespace && !stat("/proc/self/ns/pid", &ours) &&
			ours.st_ino != agent.config.pid_namespace;
	if (agent.foreign)
		agent_tally(AGENT_FOREIGN);
}

static void before_fork(void)
{
	forking.pid = agent.pid;
	forking.tid = agent_thread()->tid;
	forking.time = agent_clock(CLOCK_MONOTONIC);
}

static void in_child(void)
{
	int saved_errno = errno;

	agent.forked = true;
	identify_process();
	agent_set_paused(agent.paused);
	agent_send_task(AGENT_RECORD_FORK);
	if (agent_self.regions_hash)
		user_send_regions();
	timer_thread_start();
	errno = saved_errno;
}

static bool attach(void)
{
	const char *address = secure_getenv(AGENT_ENV_RING);
	struct agent_shared *shared;
	struct agent_config config;
	struct shmid_ds segment;
	uint64_t cookie;
	char *rest;
	int id;

	if (!address)
		return false;
	id = (int)strtol(address, &rest, 10);
	if (*rest != ':' || shmctl(id, IPC_STAT, &segment) || segment.shm_segsz < sizeof(*shared))
		return false;
	cookie = strtoull(rest + 1, NULL, 16);
	shared = shmat(id, NULL, 0);
	if ((intptr_t)shared == -1)
		return false;

	config = shared->config;
	if (config.cookie != cookie || config.version != AGENT_VERSION ||
	    config.nr_chunks > AGENT_MAX_CHUNKS || config.nr_patterns > AGENT_MAX_PATTERNS ||
	    agent_shared_size(config.nr_chunks) != segment.shm_segsz) {
		shmdt(shared);
		return false;
	}
	agent.shared = shared;
	agent.config = config;
	return true;
}

/* RTLD_DEFAULT would also search ourselves; the program's handle has the global scope alone. */
static bool wrappers_in_use(void)
{
	void *program = dlopen(NULL, RTLD_LAZY);

	return program && next_is_ours(dlsym(program, "thrd_create"));
}

/* Runs before main(), or under the loader's lock, so never in two threads at once. */
__attribute__((constructor)) void agent_start(void)
{
	static bool started;
	int saved_errno;

	if (started || !environ) /* an object that does not need libc may be set up before it */
		return;
	started = true;
	saved_errno = errno;
	agent.preloaded = wrappers_in_use();
	next_find_libc();
	if (attach()) {
		agent_tally(AGENT_ATTACHED);
		identify_process();
		agent_set_paused(paused_before_exec());
		pthread_atfork(before_fork, NULL, in_child);
		agent_send_task(AGENT_RECORD_EXEC);
		code_scan();
		threads_start();
		timer_start();
	}
	errno = saved_errno;
}
