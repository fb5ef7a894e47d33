// SPDX-License-Identifier: MIT
/*
 * measure FILE COMMAND...: writes the command's own CPU time, that with its children, its wall time
 * (all in ns) and its own peak memory in KiB. A wait cannot tell a profiler from the program it
 * waited for, so the command is stopped on its way out and looked at there.
 */
#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/util.h"

static long peak_kib(pid_t pid)
{
	char line[256];
	long peak = 0;
	FILE *status;

	snprintf(line, sizeof(line), "/proc/%d/status", pid);
	status = fopen(line, "re");
	if (!status)
		err(1, "%s", line);
	while (fgets(line, sizeof(line), status))
		if (!strncmp(line, "VmHWM:", strlen("VmHWM:")))
			peak = strtol(line + strlen("VmHWM:"), NULL, 10);
	fclose(status);
	return peak;
}

int main(int argc, char **argv)
{
	unsigned long long start = now_ns(), own = 0, wall;
	struct timeval total;
	struct rusage usage;
	clockid_t clock;
	long peak = 0;
	FILE *result;
	int status;
	pid_t pid;

	if (argc < 3)
		errx(2, "usage: measure FILE COMMAND...");
	/* perf report leaves its inlined frames to addr2line, and never waits for it. */
	if (prctl(PR_SET_CHILD_SUBREAPER, 1))
		err(1, "cannot adopt orphans");
	pid = fork();
	if (!pid) {
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		execvp(argv[2], argv + 2);
		err(127, "%s", argv[2]);
	}
	while (waitpid(pid, &status, 0) == pid && WIFSTOPPED(status)) {
		long pass_on = WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status);

		ptrace(PTRACE_SETOPTIONS, pid, 0, PTRACE_O_TRACEEXIT | PTRACE_O_TRACEEXEC);
		if (status >> 16 == PTRACE_EVENT_EXIT && !clock_getcpuclockid(pid, &clock)) {
			own = clock_ns(clock);
			peak = peak_kib(pid);
		}
		ptrace(PTRACE_CONT, pid, 0, pass_on);
	}
	wall = now_ns() - start;
	while (wait(NULL) > 0)
		continue;
	getrusage(RUSAGE_CHILDREN, &usage);
	timeradd(&usage.ru_utime, &usage.ru_stime, &total);
	result = fopen(argv[1], "we");
	if (!result)
		err(1, "%s", argv[1]);
	fprintf(result, "%llu %llu %llu %ld\n", own,
		total.tv_sec * NS_PER_S + total.tv_usec * NS_PER_US, wall, peak);
	return fclose(result) || !WIFEXITED(status) ? 1 : WEXITSTATUS(status);
}
