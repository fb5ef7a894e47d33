// SPDX-License-Identifier: GPL-2.0
#include "lib/run.h"

#include <err.h>
#include <fcntl.h>
#include <libgen.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static void require(bool condition, const char *what)
{
	if (condition)
		return;
	warn("%s", what);
	abort();
}

/* Stays reachable, so that the leak checker reports only the product's leaks. */
static char *keep(char *text)
{
	static char **kept;
	static size_t count;

	kept = reallocarray(kept, count + 1, sizeof(*kept));
	require(kept && text, "allocating");
	return kept[count++] = text;
}

static __attribute__((format(printf, 1, 0))) char *text_of_list(const char *format, va_list args)
{
	char *text;

	return keep(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *text_of(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = text_of_list(format, args);
	va_end(args);
	return text;
}

const char *test_directory(void)
{
	return dirname(keep(realpath("/proc/self/exe", NULL)));
}

/* The harness ends a test with _exit() or a signal, so another process has to clean up. */
static void remove_when_gone(const char *directory)
{
	int alive[2];
	pid_t child;
	char byte;

	require(!pipe2(alive, O_CLOEXEC), "pipe");
	child = fork();
	require(child >= 0, "fork");
	if (child) {
		close(alive[0]);
		waitpid(child, NULL, 0);
		return;
	}
	/* Out of the test's process group, which the harness kills, and not its child. */
	if (setsid() < 0 || fork() || dup2(alive[0], STDIN_FILENO) < 0)
		_exit(0);
	closefrom(STDOUT_FILENO);
	if (!read(STDIN_FILENO, &byte, 1))
		execlp("rm", "rm", "-rf", directory, NULL);
	_exit(1);
}

const char *enter_scratch(void)
{
	static char *scratch;

	if (scratch)
		return scratch;
	scratch = text_of("%s/pmuprof-test-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	require(mkdtemp(scratch) && !chdir(scratch), scratch);
	remove_when_gone(scratch);
	return scratch;
}

static char *read_and_close(int fd)
{
	struct stat status;
	char *text;

	require(!fstat(fd, &status), "fstat");
	text = keep(calloc(1, status.st_size + 1));
	require(pread(fd, text, status.st_size, 0) == status.st_size, "reading output");
	close(fd);
	return text;
}

static int open_capture(void)
{
	int fd = memfd_create("capture", MFD_CLOEXEC);

	/* Without O_APPEND, processes that write at once overwrite each other in a memfd. */
	require(fd >= 0 && !fcntl(fd, F_SETFL, O_APPEND), "memfd_create");
	return fd;
}

struct result run(const char *format, ...)
{
	const char *here = test_directory();
	const char *path =
		text_of("%s/../../bin:%s/workloads:%s", here, here, getenv("PATH") ?: "");
	int out, errors, status;
	va_list args;
	char *command;
	pid_t child;

	va_start(args, format);
	command = text_of_list(format, args);
	va_end(args);
	enter_scratch();
	out = open_capture();
	errors = open_capture();
	child = fork();
	require(child >= 0, "fork");
	if (!child) {
		dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
		dup2(out, STDOUT_FILENO);
		dup2(errors, STDERR_FILENO);
		/* A runner started in the background ignores these. */
		signal(SIGINT, SIG_DFL);
		signal(SIGQUIT, SIG_DFL);
		setenv("PATH", path, 1);
		execl("/bin/sh", "sh", "-c", command, NULL);
		_exit(127);
	}
	require(waitpid(child, &status, 0) == child, "waitpid");
	return (struct result){
		.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
		.out = read_and_close(out),
		.err = read_and_close(errors),
	};
}

const char *backend_missing(const char *backend)
{
	struct perf_event_attr clock = {
		.size = sizeof(clock),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_TASK_CLOCK,
		.exclude_kernel = 1,
	};
	int fd;

	if (!strcmp(backend, "timer"))
		return NULL;
	fd = (int)syscall(SYS_perf_event_open, &clock, 0, -1, -1, 0);
	if (fd < 0)
		return "perf_event_open is refused";
	close(fd);
	if (!strcmp(backend, "kmod") && access("/dev/pmuprof", R_OK | W_OK))
		return "the module is not loaded";
	return NULL;
}

bool has_emulated_clock(void)
{
	const char *guest = getenv("PMUPROF_GUEST");

	return guest && strncmp(guest, "arm64", strlen("arm64")) != 0;
}

int count_lines(const char *text)
{
	int count = 0;

	for (; *text; text++)
		count += *text == '\n';
	return count;
}
