// SPDX-License-Identifier: GPL-2.0
/*
 * pmuprof: samples with whole stacks, and rotation of counters, on top of perf's kernel counters.
 *
 *   session.c   the device's calls          overflow.c  from an overflow to a safe context
 *   ticket.c    who may measure what        capture.c   a sample becomes a record
 *   account.c   limits per user             stack.c     which stack bytes, and their copy
 *   follow.c    clones, execs and exits     budget.c    thinning
 *   thread.c    a followed thread's life    slice.c     rotation, and records of counts
 *   counter.c   one event on one thread     ring.c      the memory shared with the reader
 *   runner.c    urgent work that sleeps     sysio.c     bytes at system calls
 */
#include <linux/miscdevice.h>
#include <linux/module.h>

#include "budget.h"
#include "follow.h"
#include "overflow.h"
#include "session.h"
#include "thread.h"

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "pmuprof",
	.fops = &pmuprof_session_fops,
	.mode = 0660,
};

static int __init pmuprof_init(void)
{
	int err;

	pmuprof_budget_init();
	err = pmuprof_overflow_init();
	if (err)
		return err;
	err = pmuprof_threads_init();
	if (err)
		goto out_overflow;
	err = pmuprof_follow_init();
	if (err)
		goto out_threads;
	err = misc_register(&device);
	if (err)
		goto out_follow;
	return 0;

out_follow:
	pmuprof_follow_exit();
out_threads:
	pmuprof_threads_exit();
out_overflow:
	pmuprof_overflow_exit();
	return err;
}

static void __exit pmuprof_exit(void)
{
	misc_deregister(&device);
	pmuprof_follow_exit();
	pmuprof_threads_exit();
	pmuprof_overflow_exit();
}

module_init(pmuprof_init);
module_exit(pmuprof_exit);

MODULE_DESCRIPTION("Call-path sampling with whole stacks and multiplexed counters");
MODULE_LICENSE("GPL");
