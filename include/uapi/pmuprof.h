/* SPDX-License-Identifier: MIT */
/*
 * The interface of /dev/pmuprof. Documentation/module.md explains it.
 *
 * An open file is a session. The calls come in this order:
 *
 *   VERSION, CONFIGURE, mmap, ADD_EVENT..., ATTACH..., then FLUSH, ADVISE and STATS at will, STOP
 *
 * Structures only ever grow at their end, and zero in a new field selects the old behaviour. The
 * size of an argument travels in the ioctl number: a shorter one reads as zero-filled, a longer one
 * fails with E2BIG unless the excess is zero. Readers skip records of unknown type.
 */
#ifndef _UAPI_PMUPROF_H
#define _UAPI_PMUPROF_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define PMUPROF_DEVICE "/dev/pmuprof"

#define PMUPROF_ABI_MAJOR 1 /* changes when old programs would break */
#define PMUPROF_ABI_MINOR 0 /* changes when something is added */

#define PMUPROF_MAX_EVENTS 256
#define PMUPROF_MAX_STACKS 4
#define PMUPROF_MAX_SKIPS 8
#define PMUPROF_MIN_SLICE_NS 100000
#define PMUPROF_MAX_RING_BYTES (1U << 30)

/* What perf_event_open would copy, and so what a ticket alone entitles to. */
#define PMUPROF_SHALLOW_STACK_BYTES 65536

/* The same in every version. */
struct pmuprof_version {
	__u32 major;
	__u32 minor;
};

/* Capture every sample from irq_work, as after an NMI. Lets tests reach that path anywhere. */
#define PMUPROF_CONFIG_DEFER (1U << 0)

struct pmuprof_config {
	__u32 flags;
	__u32 ring_bytes;   /* a power of two, at least a page */
	__u32 wakeup_bytes; /* poll() waits for this much; 0: a quarter of the ring */
	__u32 stack_bytes;  /* the most that a sample spans; 0: any. Out: within the module's limit
			     */
	__u64 slice_ns;	    /* thread CPU time that a set stays on; 0: 1 ms */
};

enum pmuprof_event_kind {
	PMUPROF_EVENT_PERF = 0,		 /* what the ticket counts */
	PMUPROF_EVENT_BYTES_READ = 1,	 /* bytes that system calls took in */
	PMUPROF_EVENT_BYTES_WRITTEN = 2, /* bytes that system calls gave out */
};

#define PMUPROF_SET_ALWAYS 0xffffffffU

/*
 * The ticket is a perf event that the caller opened on a task, for any CPU and not inherited. Its
 * attributes say what to count, how often to sample, and what a sample may hold. The byte events
 * take only the last two from it. It may be closed afterwards. The ioctl returns the event's index.
 */
struct pmuprof_event {
	__s32 ticket;
	__u32 kind;
	__u32 set; /* numbered from 0 without gaps, or PMUPROF_SET_ALWAYS */
	__u32 flags;
};

#define PMUPROF_ATTACH_ON_EXEC (1U << 0) /* measure from the task's next exec */

/* Follow the ticket's task and every task that it starts. EEXIST if it is followed already. */
struct pmuprof_attach {
	__s32 ticket;
	__u32 flags;
};

/* With the stack pointer in [bottom, top), copy up to top. All zeros: unused. */
struct pmuprof_stack {
	__u64 bottom;
	__u64 top;
};

/* Leave [start, end) out of a copy, as long as every guard word has its value. */
struct pmuprof_skip {
	__u64 start;
	__u64 end;
	struct {
		__u64 address; /* 0: unused */
		__u64 value;
	} guards[2];
};

/* Replaces the thread's earlier advice. It never widens what the session may read. */
struct pmuprof_advice {
	__u64 thread;	    /* as in its records */
	__u32 window_bytes; /* to copy from a stack whose top is unknown; 0: the default */
	__u32 nr_skips;
	struct pmuprof_stack stacks[PMUPROF_MAX_STACKS];
	struct pmuprof_skip skips[PMUPROF_MAX_SKIPS]; /* by rising start, on multiples of 16 */
};

/* One event, over all threads. produced = samples in the ring + lost + thinned. */
struct pmuprof_stats {
	__u32 event; /* in */
	__u32 reserved;
	__u64 produced;
	__u64 lost;		/* no room for them */
	__u64 thinned;		/* left out by lot; those taken weigh more */
	__u64 throttled;	/* times that the kernel stopped the event for its rate */
	__u64 count;		/* in all slices that have ended */
	__u64 lost_count;	/* the part of count from threads whose last slice found no room */
	__u64 lost_running;	/* ns that it was counted in */
	__u64 lost_elapsed;	/* ns of those threads' clocks that it stands for */
	__u64 unmeasured_tasks; /* of the session: refused, revoked or over a limit */
};

#define PMUPROF_IOC_MAGIC 0xbd

#define PMUPROF_IOC_VERSION _IOR(PMUPROF_IOC_MAGIC, 0, struct pmuprof_version)
#define PMUPROF_IOC_CONFIGURE _IOWR(PMUPROF_IOC_MAGIC, 1, struct pmuprof_config)
#define PMUPROF_IOC_ADD_EVENT _IOW(PMUPROF_IOC_MAGIC, 2, struct pmuprof_event)
#define PMUPROF_IOC_ATTACH _IOW(PMUPROF_IOC_MAGIC, 3, struct pmuprof_attach)
#define PMUPROF_IOC_ADVISE _IOW(PMUPROF_IOC_MAGIC, 4, struct pmuprof_advice)
#define PMUPROF_IOC_STATS _IOWR(PMUPROF_IOC_MAGIC, 5, struct pmuprof_stats)
/* Write a slice record for every thread that has run since its last. */
#define PMUPROF_IOC_FLUSH _IO(PMUPROF_IOC_MAGIC, 6)
/* End all following for good. The last records are in the ring when it returns. */
#define PMUPROF_IOC_STOP _IO(PMUPROF_IOC_MAGIC, 7)

/*
 * Two shared mappings make the ring. Page 0 holds struct pmuprof_reader and is writable. From page
 * 1 on, read-only: a page with struct pmuprof_writer, then the data twice, so that no record wraps.
 * Positions count bytes and never wrap; [tail, head) holds whole records, in order of time.
 *
 *   module                         reader
 *   [T1] acquire tail      <----   [T2] release tail, once records are read
 *   [H1] release head      ---->   [H2] acquire head, before records are read
 */
#define PMUPROF_PAGE_READER 0
#define PMUPROF_PAGE_WRITER 1

struct pmuprof_reader {
	__u64 tail;
};

struct pmuprof_writer {
	__u64 head;
};

enum pmuprof_record_type {
	PMUPROF_RECORD_SAMPLE = 1,
	PMUPROF_RECORD_SLICE = 2,
};

struct pmuprof_record {
	__u32 size; /* of the whole record, a multiple of 8; it may end in unused bytes */
	__u16 type;
	__u16 fixed_size; /* of the type's structure: its arrays start there */
	__u64 time;	  /* CLOCK_MONOTONIC, ns */
	__u64 thread;	  /* never reused in a session, and kept across exec */
	__u32 pid;	  /* in the PID namespace of the tickets */
	__u32 tid;
};

#define PMUPROF_SAMPLE_KERNEL (1U << 0)	       /* taken in kernel mode */
#define PMUPROF_SAMPLE_THROTTLED (1U << 1)     /* the kernel stopped the event after it */
#define PMUPROF_SAMPLE_COMPAT (1U << 2)	       /* a 32-bit task */
#define PMUPROF_SAMPLE_TOP_UNKNOWN (1U << 3)   /* the stack is a window above the stack pointer */
#define PMUPROF_SAMPLE_STACK_CUT (1U << 4)     /* a limit ended the copy */
#define PMUPROF_SAMPLE_STACK_DROPPED (1U << 5) /* the ring had no room for the stack */

/* User registers, by DWARF number with the program counter last: 17 on x86-64, 33 on arm64. */
#define PMUPROF_MAX_REGS 33

/* Then __u64 regs[nr_regs], __u64 kernel_frames[nr_kernel_frames] leaf first, and the chunks. */
struct pmuprof_sample {
	struct pmuprof_record record;
	__u64 weight; /* the events that it stands for, thinning included */
	__u32 flags;
	__u32 nr_chunks;
	__u16 event;
	__u8 thinning; /* it was taken with a probability of 2^-thinning */
	__u8 nr_regs;  /* 0 where the task has no user state */
	__u32 nr_kernel_frames;
};

/* Why the bytes just above a chunk are missing. With neither, the copy ended there. */
#define PMUPROF_CHUNK_THEN_UNREADABLE (1U << 0)
#define PMUPROF_CHUNK_THEN_SKIPPED (1U << 1)

/* Then the bytes. The chunks of one stack ascend; those of a signal stack come first. */
struct pmuprof_chunk {
	__u64 address;
	__u32 size; /* a multiple of 8 */
	__u32 flags;
};

#define PMUPROF_SLICE_LAST (1U << 0)	/* the thread is no longer followed */
#define PMUPROF_SLICE_PARTIAL (1U << 1) /* from FLUSH: the same set stays on */
#define PMUPROF_SLICE_REVOKED (1U << 2) /* an exec gave the thread other rights */

/* Then nr_counts of struct pmuprof_count, count_size bytes apart. */
struct pmuprof_slice {
	struct pmuprof_record record;
	__u64 clock;	  /* the thread's CPU time since its counters started, ns */
	__u64 unmeasured; /* in the last slice: the scheduler's account of it beyond that, ns */
	__u64 late;	  /* the part of unmeasured from before its counters started */
	__u32 flags;
	__u32 set; /* that was on, or PMUPROF_SET_ALWAYS if there are none */
	__u32 nr_counts;
	__u32 count_size;
};

#define PMUPROF_COUNT_THROTTLED (1U << 0)

/* Differences from the last record that had this thread and event. */
struct pmuprof_count {
	__u32 event;
	__u32 flags;
	__u64 count;
	__u64 enabled; /* ns that the module had it switched on */
	__u64 running; /* ns of those that the kernel had it on a counter */
};

#endif /* _UAPI_PMUPROF_H */
