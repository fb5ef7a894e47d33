// SPDX-License-Identifier: MIT
/* The one place that builds attributes and opens them, for both backends. */
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/regs.h"
#include "events/lookup.h"

void event_attr(const struct event *event, unsigned int pmu, uint32_t stack_bytes,
		struct perf_event_attr *attr)
{
	*attr = event->attrs[pmu];
	attr->size = sizeof(*attr);
	attr->disabled = 1;
	attr->use_clockid = 1;
	attr->clockid = CLOCK_MONOTONIC;
	if (!stack_bytes) {
		attr->precise_ip = 0;
		return;
	}

	attr->freq = !event->period;
	attr->sample_period = event->period ?: event->frequency;
	attr->sample_type = EVENT_SAMPLE_TYPE;
	if (!event_reports_period(event))
		attr->sample_type ^= PERF_SAMPLE_PERIOD | PERF_SAMPLE_ADDR;
	attr->sample_id_all = 1;
	attr->sample_regs_user = REGS_PERF_MASK;
	attr->sample_stack_user = stack_bytes;
	attr->exclude_callchain_user = 1;
	attr->exclude_callchain_kernel = attr->exclude_kernel;
}

static int explain_refusal(const char *name, const struct perf_event_attr *attr, pid_t tid,
			   int code, struct prof_error *err)
{
	long needed = attr->exclude_kernel ? 2 : 1, level = 0;

	file_read_long("/proc/sys/kernel/perf_event_paranoid", &level);
	/* EPERM comes from a system call filter, before the kernel has looked at the level. */
	if (code == -EACCES && level > needed)
		return fail(
			err, code,
			"%s is not permitted%s: kernel.perf_event_paranoid is %ld; allow it with `sudo sysctl kernel.perf_event_paranoid=%ld`",
			name, level == 2 ? " in kernel mode" : "", level, needed);
	if (code == -EACCES && tid > 0)
		return fail(
			err, code,
			"%s is not permitted on process %d: that needs its user's identity, or CAP_PERFMON",
			name, tid);
	return fail(
		err, code,
		"%s is not permitted: a seccomp filter or security module refuses perf_event_open; a container needs CAP_PERFMON",
		name);
}

static int explain_unsupported(const char *name, const struct perf_event_attr *attr, int code,
			       struct prof_error *err)
{
	struct core_pmus cores;

	sysfs_core_pmus(NULL, &cores);
	if (!cores.count && code == -ENOENT && attr->type != PERF_TYPE_SOFTWARE)
		return fail(
			err, -EOPNOTSUPP,
			"%s needs hardware counters, and this machine has no PMU, as in most virtual machines; cputime works everywhere",
			name);
	if (attr->sample_period && code != -ENOENT)
		return fail_errno(err, code, "this machine cannot take %ssamples of %s",
				  attr->precise_ip ? "precise " : "", name);
	return fail(err, code == -ENOENT ? -EOPNOTSUPP : code,
		    "this machine cannot count %s for a thread", name);
}

int event_open(const char *name, struct perf_event_attr *attr, pid_t tid, int cpu, int group_fd,
	       struct prof_error *err)
{
	long fd = syscall(SYS_perf_event_open, attr, tid, cpu, group_fd, PERF_FLAG_FD_CLOEXEC);
	int code = -errno;

	if (fd >= 0)
		return (int)fd;
	switch (code) {
	case -EACCES:
	case -EPERM:
		return explain_refusal(name, attr, tid, code, err);
	case -ENOENT:
	case -ENODEV:
	case -EINVAL:
	case -EOPNOTSUPP:
		return explain_unsupported(name, attr, code, err);
	case -ENOSYS:
		return fail(
			err, code,
			"%s needs perf_event_open, which this kernel lacks or a seccomp filter hides",
			name);
	case -EMFILE:
		return fail(err, code, "too many open files for %s; raise `ulimit -n`", name);
	case -ESRCH:
		return fail(err, code, "there is no process %d", tid);
	default:
		return fail_errno(err, code, "cannot open %s", name);
	}
}
