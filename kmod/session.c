// SPDX-License-Identifier: GPL-2.0
/* The file operations of /dev/pmuprof. Closing the file undoes everything. */
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/module.h>
#include <linux/nospec.h>
#include <linux/pid_namespace.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "account.h"
#include "counter.h"
#include "follow.h"
#include "ring.h"
#include "session.h"
#include "stack.h"
#include "sysio.h"
#include "thread.h"
#include "ticket.h"

static unsigned int max_stack_bytes = SZ_8M;
module_param(max_stack_bytes, uint, 0644);
MODULE_PARM_DESC(max_stack_bytes, "The most stack that one sample may span, for new sessions");

union argument {
	struct pmuprof_version version;
	struct pmuprof_config config;
	struct pmuprof_event event;
	struct pmuprof_attach attach;
	struct pmuprof_advice advice;
	struct pmuprof_stats stats;
};

/* NULL until configured. Pairs with the release in configure(). */
static struct pmuprof_ring *session_ring(const struct pmuprof_session *session)
{
	/* Not under setup_lock, which is held while the ring is charged to the mm. */
	return smp_load_acquire(&session->ring);
}

static int get_version(struct pmuprof_session *session, union argument *arg)
{
	arg->version.major = PMUPROF_ABI_MAJOR;
	arg->version.minor = PMUPROF_ABI_MINOR;
	return 0;
}

static int configure(struct pmuprof_session *session, union argument *arg)
{
	struct pmuprof_config *config = &arg->config;
	u64 slice_ns = config->slice_ns ?: NSEC_PER_MSEC;
	struct pmuprof_ring *ring;

	if (session->ring)
		return -EBUSY;
	if ((config->flags & ~PMUPROF_CONFIG_DEFER) || slice_ns < PMUPROF_MIN_SLICE_NS ||
	    slice_ns > PMUPROF_MAX_PERIOD)
		return -EINVAL;
	ring = pmuprof_ring_create(config->ring_bytes, config->wakeup_bytes);
	if (IS_ERR(ring))
		return PTR_ERR(ring);

	session->slice_ns = slice_ns;
	session->stack_bytes =
		min(config->stack_bytes ?: U32_MAX, max(READ_ONCE(max_stack_bytes), 16U));
	config->stack_bytes = session->stack_bytes;
	session->defer = config->flags & PMUPROF_CONFIG_DEFER;
	smp_store_release(&session->ring, ring); /* pairs with session_ring() */
	return 0;
}

static int check_event(const struct pmuprof_session *session, const struct pmuprof_event *event)
{
	if (session->started)
		return -EBUSY;
	if (session->nr_specs == PMUPROF_MAX_EVENTS)
		return -ENOSPC;
	if (event->flags || event->kind > PMUPROF_EVENT_BYTES_WRITTEN)
		return -EINVAL;
	if (event->set == PMUPROF_SET_ALWAYS)
		return 0;
	return event->kind == PMUPROF_EVENT_PERF && event->set < PMUPROF_MAX_EVENTS ? 0 : -EINVAL;
}

static int add_event(struct pmuprof_session *session, union argument *arg)
{
	const struct pmuprof_event *event = &arg->event;
	struct pmuprof_spec *spec;
	struct file *ticket;
	int err;

	err = check_event(session, event);
	if (err)
		return err;
	ticket = pmuprof_ticket_get(event->ticket, session->ns);
	if (IS_ERR(ticket))
		return PTR_ERR(ticket);

	spec = kzalloc(sizeof(*spec), GFP_KERNEL_ACCOUNT);
	if (spec) {
		spec->kind = event->kind;
		spec->set = event->set;
		spec->index = session->nr_specs;
	}
	err = spec ? pmuprof_ticket_describe(ticket->private_data, spec) : -ENOMEM;
	fput(ticket);
	if (!err && spec->class == PMUPROF_CLASS_BYTES && !session->uses_sysio) {
		err = pmuprof_sysio_get();
		session->uses_sysio = !err;
	}
	if (err) {
		kfree(spec);
		return err;
	}

	pmuprof_spec_init_sampling(spec);
	if (spec->set != PMUPROF_SET_ALWAYS)
		session->nr_sets = max(session->nr_sets, spec->set + 1);
	session->specs[session->nr_specs++] = spec;
	return spec->index;
}

static bool every_set_has_events(const struct pmuprof_session *session)
{
	DECLARE_BITMAP(sets, PMUPROF_MAX_EVENTS) = {};

	for (unsigned int i = 0; i < session->nr_specs; i++) {
		if (session->specs[i]->set != PMUPROF_SET_ALWAYS)
			__set_bit(session->specs[i]->set, sets);
	}
	return bitmap_weight(sets, PMUPROF_MAX_EVENTS) == session->nr_sets;
}

static int attach(struct pmuprof_session *session, union argument *arg)
{
	struct file *ticket;
	int err;

	if ((arg->attach.flags & ~PMUPROF_ATTACH_ON_EXEC) || !session->ring || !session->nr_specs ||
	    !every_set_has_events(session))
		return -EINVAL;
	ticket = pmuprof_ticket_get(arg->attach.ticket, session->ns);
	if (IS_ERR(ticket))
		return PTR_ERR(ticket);

	session->started = true;
	err = pmuprof_follow_attach(session, ticket->private_data,
				    arg->attach.flags & PMUPROF_ATTACH_ON_EXEC);
	fput(ticket);
	return err;
}

static int advise(struct pmuprof_session *session, union argument *arg)
{
	struct pmuprof_thread *thread = pmuprof_thread_get_next(session, arg->advice.thread);
	int err = -ESRCH;

	if (!thread)
		return err;
	if (thread->id == arg->advice.thread)
		err = pmuprof_stack_advise(thread, &arg->advice);
	pmuprof_thread_put(thread);
	return err;
}

static int get_stats(struct pmuprof_session *session, union argument *arg)
{
	struct pmuprof_stats *stats = &arg->stats;
	const struct pmuprof_spec *spec;

	if (stats->event >= session->nr_specs || stats->reserved)
		return -EINVAL;
	spec = session->specs[array_index_nospec(stats->event, session->nr_specs)];
	stats->produced = atomic64_read(&spec->produced);
	stats->lost = atomic64_read(&spec->lost);
	stats->thinned = atomic64_read(&spec->thinned);
	stats->throttled = atomic64_read(&spec->throttled);
	stats->count = atomic64_read(&spec->count);
	stats->lost_count = atomic64_read(&spec->lost_count);
	stats->lost_running = atomic64_read(&spec->lost_running);
	stats->lost_elapsed = atomic64_read(&spec->lost_elapsed);
	stats->unmeasured_tasks = atomic64_read(&session->unmeasured_tasks);
	return 0;
}

static int flush(struct pmuprof_session *session, union argument *arg)
{
	pmuprof_threads_flush(session);
	return 0;
}

static int stop(struct pmuprof_session *session, union argument *arg)
{
	pmuprof_threads_stop(session);
	return 0;
}

static const struct {
	unsigned int cmd;
	int (*run)(struct pmuprof_session *session, union argument *arg);
} commands[] = {
	{ PMUPROF_IOC_VERSION, get_version }, { PMUPROF_IOC_CONFIGURE, configure },
	{ PMUPROF_IOC_ADD_EVENT, add_event }, { PMUPROF_IOC_ATTACH, attach },
	{ PMUPROF_IOC_ADVISE, advise },	      { PMUPROF_IOC_STATS, get_stats },
	{ PMUPROF_IOC_FLUSH, flush },	      { PMUPROF_IOC_STOP, stop },
};

static int copy_result(void __user *to, size_t user_size, const void *from, size_t size)
{
	if (copy_to_user(to, from, min(size, user_size)))
		return -EFAULT;
	return user_size > size && clear_user(to + size, user_size - size) ? -EFAULT : 0;
}

static long session_ioctl(struct file *file, unsigned int cmd, unsigned long address)
{
	struct pmuprof_session *session = file->private_data;
	void __user *user = (void __user *)address;
	union argument arg;
	size_t i, size;
	int ret;

	for (i = 0; (commands[i].cmd ^ cmd) & ~IOCSIZE_MASK;) {
		if (++i == ARRAY_SIZE(commands))
			return -ENOTTY;
	}
	size = _IOC_SIZE(commands[i].cmd);
	memset(&arg, 0, sizeof(arg));
	if (_IOC_DIR(cmd) & _IOC_WRITE) {
		ret = copy_struct_from_user(&arg, min(size, sizeof(arg)), user, _IOC_SIZE(cmd));
		if (ret)
			return ret;
	}

	if (mutex_lock_killable(&session->setup_lock))
		return -EINTR;
	ret = commands[i].run(session, &arg);
	mutex_unlock(&session->setup_lock);

	if (ret >= 0 && (_IOC_DIR(cmd) & _IOC_READ))
		return copy_result(user, _IOC_SIZE(cmd), &arg, min(size, sizeof(arg)));
	return ret;
}

static int session_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct pmuprof_ring *ring = session_ring(file->private_data);

	return ring ? pmuprof_ring_mmap(ring, vma) : -EINVAL;
}

static __poll_t session_poll(struct file *file, poll_table *table)
{
	struct pmuprof_ring *ring = session_ring(file->private_data);

	return ring ? pmuprof_ring_poll(ring, file, table) : EPOLLERR;
}

static bool has_right(int capability)
{
	return ns_capable_noaudit(&init_user_ns, capability);
}

static int session_open(struct inode *inode, struct file *file)
{
	struct pmuprof_account *account = pmuprof_account_add_session(current_uid());
	struct pmuprof_session *session;

	if (IS_ERR(account))
		return PTR_ERR(account);
	session = kzalloc(sizeof(*session), GFP_KERNEL_ACCOUNT);
	if (!session) {
		pmuprof_account_remove_session(account);
		return -ENOMEM;
	}

	mutex_init(&session->setup_lock);
	spin_lock_init(&session->lock);
	init_waitqueue_head(&session->no_threads);
	session->threads = RB_ROOT;
	session->account = account;
	session->cred = get_current_cred();
	session->ns = get_pid_ns(task_active_pid_ns(current));
	session->may_monitor = has_right(CAP_PERFMON) || has_right(CAP_SYS_ADMIN);
	session->may_ptrace = has_right(CAP_SYS_PTRACE);
	file->private_data = session;
	return nonseekable_open(inode, file);
}

static int session_release(struct inode *inode, struct file *file)
{
	struct pmuprof_session *session = file->private_data;

	/* Afterwards no counter, job or probe can reach the session. */
	pmuprof_threads_stop(session);

	if (session->uses_sysio)
		pmuprof_sysio_put();
	if (session->ring)
		pmuprof_ring_destroy(session->ring);
	for (unsigned int i = 0; i < session->nr_specs; i++)
		kfree(session->specs[i]);
	put_pid_ns(session->ns);
	put_cred(session->cred);
	pmuprof_account_remove_session(session->account);
	mutex_destroy(&session->setup_lock);
	kfree(session);
	return 0;
}

const struct file_operations pmuprof_session_fops = {
	.owner = THIS_MODULE,
	.open = session_open,
	.release = session_release,
	.unlocked_ioctl = session_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.mmap = session_mmap,
	.poll = session_poll,
};
