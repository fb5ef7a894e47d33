// SPDX-License-Identifier: GPL-2.0
/* storm TASKS SEED: starts that many short tasks, which end in every way that a task can. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/spin.h"

#define MOST_AT_ONCE 6
#define UNUSED __attribute__((unused))

static void *exec_self(void *unused UNUSED)
{
	execl("/proc/self/exe", "storm", NULL);
	abort();
}

static void *work(void *unused UNUSED)
{
	spin(500);
	return NULL;
}

static void *work_for_ever(void *unused UNUSED)
{
	for (;;)
		spin(1000);
	return NULL;
}

static void start_thread(void *(*body)(void *))
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, body, NULL))
		abort();
}

static void live(unsigned int kind)
{
	switch (kind % 8) {
	case 0:
		break;
	case 1:
		spin(3000);
		break;
	case 2:
		exec_self(NULL);
		break;
	case 3: /* the thread takes over the leader's id */
		start_thread(exec_self);
		work_for_ever(NULL);
		break;
	case 4: /* threads die with the process */
		start_thread(work_for_ever);
		start_thread(work_for_ever);
		break;
	case 5: /* the leader leaves first */
		start_thread(work);
		pthread_exit(NULL);
	case 6: /* an orphan */
		if (!fork())
			spin(500);
		break;
	default:
		start_thread(work);
		raise(SIGKILL);
	}
	_exit(0);
}

static void reap(void)
{
	int status;

	if (wait(&status) < 0 || (status && status != SIGKILL))
		exit(1);
}

int main(int argc, char **argv)
{
	int running = 0;

	if (argc < 3)
		return 0;
	srandom(atoi(argv[2]));
	for (int left = atoi(argv[1]); left; left--, running++) {
		unsigned int kind = random();
		pid_t child = fork();

		if (child < 0)
			return 1;
		if (!child)
			live(kind);
		if (running == MOST_AT_ONCE) {
			reap();
			running--;
		}
	}
	while (running--)
		reap();
	return 0;
}
