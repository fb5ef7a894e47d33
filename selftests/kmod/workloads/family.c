// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: family UID
 * Checks that it runs setuid as UID, then does all that would let a profiler back in: it makes
 * itself dumpable, faults, writes and forks. With FAMILY_STOPS set it stops itself first.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAGES 200

static volatile char memory[PAGES][65536];

int main(int argc, char **argv)
{
	if (argc != 2 || geteuid() != strtoul(argv[1], NULL, 10) || prctl(PR_SET_DUMPABLE, 1))
		return 1;
	if (getenv("FAMILY_STOPS") && raise(SIGSTOP))
		return 1;
	for (int i = 0; i < PAGES; i++)
		memory[i][0] = 1;
	if (fork() > 0)
		wait(NULL);
	return write(open("/dev/null", O_WRONLY), "secret", 6) != 6;
}
