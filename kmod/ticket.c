// SPDX-License-Identifier: GPL-2.0
/*
 * Kernel counters are made with no check of the caller's rights. So the caller shows a perf event
 * that it opened itself, and gets no more than perf_event_open() granted there.
 */
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/magic.h>

#include "session.h"
#include "ticket.h"

/* perf's file operations are not exported. Only the kernel names anonymous inodes. */
static bool is_perf_file(const struct file *file)
{
	const struct dentry *dentry = file->f_path.dentry;

	return dentry->d_sb->s_magic == ANON_INODE_FS_MAGIC &&
	       !strcmp(dentry->d_name.name, "[perf_event]");
}

static int check_ticket(const struct file *file, const struct pid_namespace *ns)
{
	const struct perf_event *ticket = file->private_data;

	if (!is_perf_file(file))
		return -EBADF;
	if (READ_ONCE(ticket->owner) != current)
		return -EPERM;
	if (!(ticket->attach_state & PERF_ATTACH_TASK) || ticket->cpu != -1 ||
	    ticket->attr.inherit || ticket->ns != ns)
		return -EINVAL;
	return pmuprof_ticket_is_alive(ticket) ? 0 : -ESRCH;
}

struct file *pmuprof_ticket_get(int fd, const struct pid_namespace *ns)
{
	struct file *file = fget(fd);
	int err;

	if (!file)
		return ERR_PTR(-EBADF);
	err = check_ticket(file, ns);
	if (err) {
		fput(file);
		return ERR_PTR(err);
	}
	return file;
}

static bool is_core_pmu(const struct pmu *pmu)
{
	const int core_marks = PERF_PMU_CAP_EXTENDED_HW_TYPE | PERF_PMU_CAP_HETEROGENEOUS_CPUS;

	return pmu->task_ctx_nr == perf_hw_context &&
	       (pmu->type == PERF_TYPE_RAW || (pmu->capabilities & core_marks));
}

static int describe_counting(const struct perf_event *ticket, struct pmuprof_spec *spec)
{
	const struct perf_event_attr *from = &ticket->attr;
	struct perf_event_attr *to = &spec->attr;
	const struct pmu *pmu = ticket->pmu;

	to->size = sizeof(*to);
	to->type = perf_event_orig_type(ticket);
	to->config = from->config;
	to->config1 = from->config1;
	to->config2 = from->config2;
	to->exclude_user = from->exclude_user;
	to->exclude_kernel = from->exclude_kernel;
	to->exclude_hv = from->exclude_hv;
	to->exclude_idle = from->exclude_idle;
	to->exclude_host = from->exclude_host;
	to->exclude_guest = from->exclude_guest;
	to->disabled = 1;
	spec->pmu = pmu;

	if (from->precise_ip)
		return -EOPNOTSUPP;
	if (to->type == PERF_TYPE_SOFTWARE && pmu->task_ctx_nr == perf_sw_context) {
		spec->class = PMUPROF_CLASS_SOFTWARE;
		if (to->config == PERF_COUNT_SW_CPU_CLOCK || to->config == PERF_COUNT_SW_TASK_CLOCK)
			spec->class = PMUPROF_CLASS_CLOCK;
		return to->config <= PERF_COUNT_SW_DUMMY ? 0 : -EOPNOTSUPP;
	}
	if (!is_core_pmu(pmu))
		return -EOPNOTSUPP;

	spec->class = PMUPROF_CLASS_HARDWARE;
	/* Opening the ticket stripped the choice among a hybrid CPU's PMUs. */
	if ((to->type == PERF_TYPE_HARDWARE || to->type == PERF_TYPE_HW_CACHE) &&
	    (pmu->capabilities & PERF_PMU_CAP_EXTENDED_HW_TYPE))
		to->config |= (u64)pmu->type << PERF_PMU_TYPE_SHIFT;
	return 0;
}

/* Fills in a zeroed @spec whose kind is set. Attributes that are not named here are dropped. */
int pmuprof_ticket_describe(const struct perf_event *ticket, struct pmuprof_spec *spec)
{
	const struct perf_event_attr *attr = &ticket->attr;
	/* An ioctl on the ticket can change it meanwhile. It is also sample_freq. */
	u64 rate = READ_ONCE(attr->sample_period);

	if (rate > PMUPROF_MAX_PERIOD)
		return -EINVAL;
	if (attr->freq && rate)
		spec->interval_ns = max_t(u64, div64_u64(NSEC_PER_SEC, rate), 1);
	else
		spec->period = rate;

	spec->regs = attr->sample_type & PERF_SAMPLE_REGS_USER;
	spec->stack = spec->regs && (attr->sample_type & PERF_SAMPLE_STACK_USER);
	spec->kernel = !attr->exclude_kernel;
	spec->kernel_frames = spec->kernel && (attr->sample_type & PERF_SAMPLE_CALLCHAIN) &&
			      !attr->exclude_callchain_kernel;

	if (spec->kind == PMUPROF_EVENT_PERF)
		return describe_counting(ticket, spec);
	spec->class = PMUPROF_CLASS_BYTES;
	return attr->freq ? -EINVAL : 0;
}
