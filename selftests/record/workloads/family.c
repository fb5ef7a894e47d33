// SPDX-License-Identifier: GPL-2.0
/* Equal work in a parent's thread, in its child with no descriptors, and after the child's exec. */
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/spin.h"

#define WORK_US 300000

static FRAME void *in_parent(void *unused)
{
	spin(WORK_US);
	return unused;
}

static FRAME void in_child(void)
{
	spin(WORK_US);
}

static FRAME void after_exec(void)
{
	spin(WORK_US);
}

/* From a second thread, which takes over the first one's id. */
static void *execute(void *name)
{
	execl("/proc/self/exe", name, "again", NULL);
	_exit(1);
}

int main(int argc, char **argv)
{
	pthread_t thread;
	int status;

	if (argc > 1) {
		after_exec();
		return 7;
	}
	if (pthread_create(&thread, NULL, in_parent, NULL) || pthread_join(thread, NULL))
		return 1;
	if (!fork()) {
		closefrom(0);
		in_child();
		return pthread_create(&thread, NULL, execute, argv[0]) ?:
									 pthread_join(thread, NULL);
	}
	return wait(&status) > 0 ? WEXITSTATUS(status) : 1;
}
