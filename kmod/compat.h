/* SPDX-License-Identifier: GPL-2.0 */
/* Included ahead of every file, to make older kernels look like the newest. */
#ifndef _PMUPROF_COMPAT_H
#define _PMUPROF_COMPAT_H

#include <linux/mm.h>
#include <linux/perf_event.h>
#include <linux/random.h>
#include <linux/version.h>

#if !defined(CONFIG_X86_64) && !defined(CONFIG_ARM64)
#error "pmuprof supports x86-64 and arm64"
#endif
#if !defined(CONFIG_PERF_EVENTS) || !defined(CONFIG_TRACEPOINTS) || !defined(CONFIG_STACKTRACE)
#error "pmuprof needs CONFIG_PERF_EVENTS, CONFIG_TRACEPOINTS and CONFIG_STACKTRACE"
#endif
#ifdef CONFIG_PREEMPT_RT
#error "pmuprof allocates in tracepoint probes, which PREEMPT_RT forbids"
#endif
/* Before 6.1.37, copy_from_user_nofault() could warn or deadlock in an interrupt. */
#if KERNEL_VERSION(6, 1, 37) > LINUX_VERSION_CODE
#error "pmuprof needs Linux 6.1.37 or later"
#endif

#if KERNEL_VERSION(6, 3, 0) > LINUX_VERSION_CODE
#define vm_flags_mod(vma, set, clear) ((vma)->vm_flags = ((vma)->vm_flags | (set)) & ~(clear))
#endif

/* The type that the event was opened with: the clocks later get a dynamic one. */
#if KERNEL_VERSION(6, 4, 0) > LINUX_VERSION_CODE
#define perf_event_orig_type(event) ((event)->attr.type)
#else
#define perf_event_orig_type(event) ((event)->orig_type)
#endif

/* What marked Arm's core PMUs before they took extended types. */
#ifndef PERF_PMU_CAP_HETEROGENEOUS_CPUS
#define PERF_PMU_CAP_HETEROGENEOUS_CPUS 0
#endif

#ifndef PF_USER_WORKER
#define PF_USER_WORKER PF_IO_WORKER
#endif

#endif /* _PMUPROF_COMPAT_H */
