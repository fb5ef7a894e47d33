/* SPDX-License-Identifier: MIT */
/*
 * The records that every producer yields. Times are CLOCK_MONOTONIC in nanoseconds, and ids are
 * in the recorder's PID namespace. What a record points to lasts only for the call that takes it.
 */
#ifndef SOURCES_SAMPLE_H
#define SOURCES_SAMPLE_H

#include <prof/base.h>

#include "base/regs.h"
#include "base/util.h"

/* Stack bytes, usually still in the ring. */
struct stack_chunk {
	uint64_t address;
	uint64_t size;
	const void *bytes;
	/* Why the bytes just above are missing, should the unwinder need them. */
	enum prof_partial end_reason;
};

struct increment {
	int metric;
	union {
		int64_t integer;
		double real;
	};
};

enum sample_flags {
	SAMPLE_IN_KERNEL = 1 << 0,  /* the registers are those of the entry to the kernel */
	SAMPLE_SWITCH_OUT = 1 << 1, /* of an off-CPU event: the recorder works out the weight */
	SAMPLE_COMPAT = 1 << 2,	    /* a 32-bit program */
	SAMPLE_UNSAMPLED = 1 << 3,  /* no sample, but exact amounts of no thread or context */
	SAMPLE_IN_RING = 1 << 4,    /* its stack bytes and kernel pcs last until the release */
};

struct sample {
	uint64_t time;
	uint32_t pid;
	uint32_t tid;
	unsigned int flags;		  /* enum sample_flags */
	struct regs regs;		  /* none is valid if the thread has no user context */
	const struct stack_chunk *chunks; /* by rising address, without overlap */
	size_t chunk_count;
	enum prof_partial no_stack_reason; /* why there is no chunk, if so */
	const uint64_t *kernel_pcs;	   /* leaf first; none where the user may not see them */
	size_t kernel_pc_count;
	const struct increment *increments;
	size_t increment_count;
	bool certain; /* it was taken for sure, so its weights add no sampling error */
};

#define MAPPING_BUILD_ID_MAX 20

/* An executable mapping. It replaces whatever it overlaps. */
struct mapping_record {
	uint64_t time;
	uint32_t pid;
	uint32_t tid;
	uint64_t start;
	uint64_t size;
	uint64_t file_offset;
	const char *path; /* as the process sees it; or "[vdso]", "//anon" and the like */
	uint64_t device;  /* dev_t; with the inode, 0 where a build id is given instead */
	uint64_t inode;
	uint8_t build_id[MAPPING_BUILD_ID_MAX];
	uint8_t build_id_size;
};

enum task_change {
	TASK_CREATED,  /* a thread if pid is parent_pid, else a forked process */
	TASK_FOUND,    /* it was there before we looked; may be said again */
	TASK_EXECUTED, /* the address space is new */
	TASK_RENAMED,
	TASK_EXITED,
	TASK_BLOCKED,
	TASK_PREEMPTED,
	TASK_RESUMED,
	TASK_REGION_BEGUN,
	TASK_REGION_ENDED,
	TASK_MEASURING_STOPPED, /* by the program, for its whole process */
	TASK_MEASURING_STARTED,
};

struct task_record {
	uint64_t time;
	enum task_change change;
	uint32_t pid;
	uint32_t tid;
	uint32_t parent_pid; /* TASK_CREATED only */
	uint32_t parent_tid;
	uint32_t depth;	  /* of a region: how many enclose it; it and any deeper ones end */
	const char *name; /* of the thread or region, or NULL */
};

enum slice_flags {
	/* With tid 0: of all threads, whose own slices detail it. Else of some unknown ones. */
	SLICE_SUM = 1 << 0,
};

/*
 * What one event counted in one round of the rotation, or since its last slice if it does not
 * rotate. The times are the thread's time on a CPU.
 */
struct slice_record {
	uint32_t pid; /* with tid, 0 for all threads together */
	uint32_t tid;
	int metric;
	unsigned int flags; /* enum slice_flags */
	uint64_t count;
	uint64_t running_ns; /* on a counter */
	uint64_t elapsed_ns; /* in all, whether on a counter or not */
};

enum loss {
	LOSS_SAMPLES,	/* the ring was full */
	LOSS_THINNED,	/* left out on purpose; the others weigh more */
	LOSS_THROTTLES, /* times that the kernel stopped an event for its rate */
	LOSS_RECORDS,	/* mappings and task changes */
	LOSS_THREADS,	/* not measured at all */
};

#endif
