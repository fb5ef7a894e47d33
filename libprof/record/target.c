// SPDX-License-Identifier: MIT
#include "record/target.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"

static int check_program(const char *path)
{
	struct stat status;

	if (stat(path, &status))
		return -errno;
	if (S_ISDIR(status.st_mode))
		return -EISDIR;
	return eaccess(path, X_OK) ? -errno : 0;
}

static int cannot_run(const char *name, int cause, struct prof_error *err)
{
	char text[128];

	return fail(err, cause == -ENOENT ? -ENOENT : -ENOEXEC, "cannot run '%s': %s", name,
		    strerror_r(-cause, text, sizeof(text)));
}

int target_find_program(struct target *target, const char *name, struct prof_error *err)
{
	const char *directory = getenv("PATH") ?: "/bin:/usr/bin";
	int cause = -ENOENT;

	if (strchr(name, '/')) {
		cause = check_program(name);
		if (cause)
			return cannot_run(name, cause, err);
		target->program = strdup(name);
		return target->program ? 0 : fail_nomem(err);
	}
	for (bool more = true; more;) {
		int length = (int)strcspn(directory, ":"), ret;
		char *path;

		if (asprintf(&path, "%.*s/%s", length ?: 1, length ? directory : ".", name) < 0)
			return fail_nomem(err);
		ret = check_program(path);
		if (!ret) {
			target->program = path;
			return 0;
		}
		if (ret == -EACCES && !access(path, F_OK))
			cause = ret;
		free(path);
		more = directory[length];
		directory += length + 1;
	}
	if (cause != -ENOENT)
		return cannot_run(name, cause, err);
	return fail(err, -ENOENT, "cannot run '%s': no such program in PATH%s", name,
		    check_program(name) ? "" : "; to run the one here, start its name with ./");
}

static char **build_environment(char *const settings[], size_t setting_count)
{
	size_t inherited = 0, count = 0;
	char **merged;

	while (environ && environ[inherited])
		inherited++;
	merged = calloc(inherited + setting_count + 1, sizeof(*merged));
	if (!merged)
		return NULL;
	for (size_t i = 0; i < inherited; i++) {
		size_t prefix = strcspn(environ[i], "=") + 1;
		bool overridden = false;

		for (size_t k = 0; k < setting_count; k++)
			overridden |= !strncmp(environ[i], settings[k], prefix);
		if (!overridden)
			merged[count++] = environ[i];
	}
	for (size_t k = 0; k < setting_count; k++)
		merged[count++] = settings[k];
	return merged;
}

static ssize_t receive(int socket, void *buffer, size_t size)
{
	return TEMP_FAILURE_RETRY(recv(socket, buffer, size, 0));
}

/* Between fork and exec: only async-signal-safe calls. */
static _Noreturn void run_when_released(int gate, const char *program, char *const argv[],
					char *const environment[])
{
	int cause;
	char go;

	if (receive(gate, &go, sizeof(go)) == sizeof(go)) {
		execvpe(program, argv, environment);
		cause = errno;
		send(gate, &cause, sizeof(cause), MSG_NOSIGNAL);
	}
	_exit(127);
}

int target_fork(struct target *target, char *const argv[], char *const settings[],
		size_t setting_count, struct prof_error *err)
{
	char **environment;
	int gate[2], cause;
	pid_t child;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate))
		return fail_errno(err, -errno, "cannot start '%s'", argv[0]);
	environment = build_environment(settings, setting_count);
	child = environment ? fork() : -1;
	if (!child) {
		close(gate[0]);
		run_when_released(gate[1], target->program, argv, environment);
	}
	cause = -errno;
	free(environment);
	close(gate[1]);
	target->gate = gate[0];
	if (child < 0)
		return fail_errno(err, cause, "cannot start '%s'", argv[0]);
	target->pid = child;
	target->is_child = true;
	target->pidfd = (int)syscall(SYS_pidfd_open, child, 0);
	return 0;
}

int target_release(struct target *target, struct prof_error *err)
{
	int cause;

	if (send(target->gate, "", 1, MSG_NOSIGNAL) != 1)
		return fail(err, -ESRCH, "'%s' was killed before it began", target->program);
	/* A successful exec closes the other end. */
	if (receive(target->gate, &cause, sizeof(cause)) == sizeof(cause))
		return cause == ENOENT ?
			       fail(err, -ENOENT, "cannot run '%s': its interpreter is missing",
				    target->program) :
			       cannot_run(target->program, -cause, err);
	close(target->gate);
	target->gate = -1;
	return 0;
}

int target_attach(struct target *target, pid_t pid, struct prof_error *err)
{
	if (pid <= 0 || (kill(pid, 0) && errno == ESRCH))
		return fail(err, -ESRCH, "there is no process %d", pid);
	/* Only a process's first thread has its own id as that of its group. */
	if (tgkill(pid, pid, 0) && errno == ESRCH)
		return fail(err, -EINVAL, "%d is a thread: give the id of its process", pid);
	target->pid = pid;
	target->pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
	return target_has_ended(target) ? fail(err, -ESRCH, "process %d has ended", pid) : 0;
}

bool target_has_ended(struct target *target)
{
	struct pollfd watch = { .fd = target->pidfd, .events = POLLIN };

	if (target->ended)
		return true;
	/* A failure means that the caller ignores SIGCHLD or has reaped the child itself. */
	if (target->is_child)
		target->ended =
			wait4(target->pid, &target->wait_status, WNOHANG, &target->usage) != 0;
	else if (target->pidfd >= 0)
		target->ended = poll(&watch, 1, 0) > 0;
	else
		target->ended = kill(target->pid, 0) && errno == ESRCH;
	return target->ended;
}

uint64_t target_cpu_ns(const struct target *target)
{
	struct timeval both;
	clockid_t clock;

	if (!target->ended)
		return clock_getcpuclockid(target->pid, &clock) ? 0 : clock_ns(clock);
	timeradd(&target->usage.ru_utime, &target->usage.ru_stime, &both);
	return both.tv_sec * NS_PER_S + both.tv_usec * NS_PER_US;
}

void target_close(struct target *target)
{
	if (target->gate >= 0) {
		/* Not close() alone: a child that the caller forked meanwhile may hold a copy. */
		shutdown(target->gate, SHUT_RDWR);
		close(target->gate);
		if (target->is_child && !target->ended)
			TEMP_FAILURE_RETRY(waitpid(target->pid, NULL, 0));
	}
	if (target->pidfd >= 0)
		close(target->pidfd);
	free(target->program);
	*target = TARGET_INIT;
}
