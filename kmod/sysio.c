// SPDX-License-Identifier: GPL-2.0
/* Counts and samples the bytes that system calls really moved, as they return. */
#include <linux/compat.h>
#include <linux/socket.h>
#include <linux/uaccess.h>
#include <linux/uio.h>

#include <asm/syscall.h>
#include <asm/unistd.h>

#include "capture.h"
#include "follow.h"
#include "sysio.h"
#include "thread.h"

#define READS BIT(PMUPROF_EVENT_BYTES_READ)
#define WRITES BIT(PMUPROF_EVENT_BYTES_WRITTEN)

static DEFINE_MUTEX(probe_lock); /* guards the two below */
static struct tracepoint *sys_exit_point;
static unsigned int nr_users;

/* The kinds of event that a system call feeds. */
static unsigned int kinds_of(long nr)
{
	switch (nr) {
	case __NR_read:
	case __NR_readv:
	case __NR_pread64:
	case __NR_preadv:
	case __NR_preadv2:
	case __NR_recvfrom:
	case __NR_recvmsg:
	case __NR_recvmmsg:
		return READS;
	case __NR_write:
	case __NR_writev:
	case __NR_pwrite64:
	case __NR_pwritev:
	case __NR_pwritev2:
	case __NR_sendto:
	case __NR_sendmsg:
	case __NR_sendmmsg:
		return WRITES;
	case __NR_sendfile:
	case __NR_splice:
	case __NR_copy_file_range:
		return READS | WRITES;
	}
	return 0;
}

/* These calls return a number of messages, and leave each one's length in the caller's vector. */
static u64 sum_messages(unsigned long address, long nr_messages)
{
	const struct mmsghdr __user *vector = (const void __user *)untagged_addr(address);
	u64 bytes = 0;

	for (long i = 0; i < min_t(long, nr_messages, UIO_MAXIOV); i++) {
		unsigned int length;

		if (!copy_from_user_nofault(&length, &vector[i].msg_len, sizeof(length)))
			bytes += length;
	}
	return bytes;
}

static u64 bytes_moved(struct pt_regs *regs, long nr, long ret)
{
	unsigned long args[6];

	syscall_get_arguments(current, regs, args);
	/* A peek leaves the bytes where they are. */
	if ((nr == __NR_recvmsg && (args[2] & MSG_PEEK)) ||
	    ((nr == __NR_recvfrom || nr == __NR_recvmmsg) && (args[3] & MSG_PEEK)))
		return 0;
	return nr == __NR_recvmmsg || nr == __NR_sendmmsg ? sum_messages(args[1], ret) : ret;
}

/*
 * Every period-th byte is sampled, from a random first one, and stands for a period of bytes. A
 * call of a period or more is always sampled, at its own size. So with a period of 1 all is exact.
 */
static void count_bytes(struct pmuprof_counter *counter, u64 bytes)
{
	struct pmuprof_hit hit = { .counter = counter, .exec_id = current->self_exec_id };
	u64 period = counter->spec->period;
	unsigned long flags;

	WRITE_ONCE(counter->bytes, counter->bytes + bytes);
	if (!period)
		return;
	if (bytes < period) {
		counter->sampled += bytes;
		if (counter->sampled < counter->first_period)
			return;
		counter->sampled -= counter->first_period;
		counter->first_period = period;
	}

	hit.weight = max(bytes, period);
	atomic64_inc(&counter->spec->produced);
	local_irq_save(flags);
	pmuprof_capture(&hit, false);
	local_irq_restore(flags);
}

static void count_call(struct pmuprof_thread *thread, unsigned int kinds, u64 bytes)
{
	if (!bytes || test_bit(PMUPROF_THREAD_AWAITS_EXEC, &thread->state))
		return;
	for (unsigned int i = 0; i < thread->session->nr_specs; i++) {
		if (kinds & BIT(thread->counters[i].spec->kind))
			count_bytes(&thread->counters[i], bytes);
	}
}

static void probe_sys_exit(void *data, struct pt_regs *regs, long ret)
{
	long nr = syscall_get_nr(current, regs);
	unsigned int kinds = kinds_of(nr);
	struct pmuprof_thread *thread;

	/* 32-bit calls have numbers of their own. */
	if (!kinds || ret <= 0 || in_compat_syscall())
		return;

	rcu_read_lock();
	pmuprof_for_each_possible_thread(thread, current) {
		if (pmuprof_thread_follows(thread, current) && thread->session->uses_sysio)
			count_call(thread, kinds, bytes_moved(regs, nr, ret));
	}
	rcu_read_unlock();
}

int pmuprof_sysio_get(void)
{
	int err = 0;

	mutex_lock(&probe_lock);
	if (!nr_users) {
		sys_exit_point = pmuprof_find_tracepoint("sys_exit");
		if (sys_exit_point)
			err = tracepoint_probe_register(sys_exit_point, probe_sys_exit, NULL);
		else
			err = -EOPNOTSUPP;
	}
	nr_users += !err;
	mutex_unlock(&probe_lock);
	return err;
}

void pmuprof_sysio_put(void)
{
	mutex_lock(&probe_lock);
	if (!--nr_users)
		tracepoint_probe_unregister(sys_exit_point, probe_sys_exit, NULL);
	mutex_unlock(&probe_lock);
}
