/* SPDX-License-Identifier: MIT */
/*
 * The shared memory between the recorder and the agents of all the processes it profiles.
 * Both sides come from one build, so the layout is free to change with AGENT_VERSION.
 *
 * It is a System V segment, marked for removal from the start: it needs no descriptor and no file
 * system, cannot be resized under the recorder, and goes away with its last user.
 *
 * Records take runs of chunks. Each chunk has a state word of its own, so a writer that stops or
 * dies in mid-record pins its own chunks and nothing else.
 *
 *   writer                                        recorder
 *   FREE -> BUSY (first), BODY (others) [C1] <--- [C2] anything -> FREE, once delivered
 *   raise cursor, fill
 *   BUSY -> READY                       [R1] ---> [R2] READY -> TAKEN, before reading
 *
 * A writer may hold a READY record as ADDING for a moment, to add a repeat of the same context.
 */
#ifndef AGENT_PROTOCOL_H
#define AGENT_PROTOCOL_H

#include <fnmatch.h>
#include <stddef.h>
#include <strings.h>

#include "agent/number.h"

#define AGENT_VERSION 1
#define AGENT_LIBRARY "libpmuprof-agent.so"
#define AGENT_ENV_RING "PMUPROF_RING"  /* "segment id:cookie" */
#define AGENT_ENV_PATH "PMUPROF_AGENT" /* for programs that load the agent themselves */

#define AGENT_CHUNK 512
#define AGENT_MAX_CHUNKS (1u << 21)
#define AGENT_MAX_NAMES 65535
#define AGENT_NAME_SLOTS (1u << 17)
#define AGENT_NAME_SIZE 256
#define AGENT_MAX_PATTERNS 1024
#define AGENT_MAX_REGIONS 32
#define AGENT_MAX_VALUES 6
#define AGENT_SHARDS 64
#define AGENT_MAX_PIDS (1u << 22)

#define CHUNK_FREE 0u
#define CHUNK_BODY 1u
#define CHUNK_BUSY 2u
#define CHUNK_READY 3u
#define CHUNK_ADDING 4u
#define CHUNK_TAKEN 5u
#define CHUNK_STATE(kind, length) ((length) << 8 | (kind))
#define CHUNK_KIND(state) ((state)&0xff)
#define CHUNK_LENGTH(state) ((state) >> 8)

enum agent_source {
	AGENT_IO,
	AGENT_GA,
	AGENT_SDE,
	AGENT_TIMER,
	AGENT_USER,
	AGENT_NR_SOURCES,
	AGENT_REGION = AGENT_NR_SOURCES, /* owns names, but no metric */
};

/* Metrics that both sides know. Higher ids index the names. */
enum agent_metric {
	AGENT_IO_BYTES_READ,
	AGENT_IO_BYTES_WRITTEN,
	AGENT_IO_READS,
	AGENT_IO_WRITES,
	AGENT_IO_TIME,
	AGENT_GA_ONE_SIDED,
	AGENT_GA_COLLECTIVE,
	AGENT_GA_LATENCY,
	AGENT_GA_EXCESS_LATENCY,
	AGENT_GA_BYTES,
	AGENT_CPU_TIME,
	AGENT_FIXED_METRICS = 16,
};

/* A metric or a region that a program named. Constant once `defined`, but for the numbers. */
struct agent_name {
	uint32_t defined;
	uint8_t source; /* enum agent_source */
	uint8_t update; /* enum agent_update */
	uint8_t real;
	uint8_t sampled; /* its weights are estimates */
	uint8_t has_total;
	union agent_number total;
	union agent_number lost; /* the weight of samples that found no room */
	char unit[32];
	char name[AGENT_NAME_SIZE];
	char description[192];
};

/* Exact totals, spread so that threads seldom share a cache line. */
struct agent_shard {
	int64_t total[AGENT_FIXED_METRICS];
} __attribute__((aligned(128)));

/* Which software-defined events are wanted. */
struct agent_pattern {
	uint64_t threshold;
	char glob[AGENT_NAME_SIZE];
};

/* A name may hold what looks like a wildcard, as in "queue[0]". */
static inline bool agent_pattern_matches(const char *glob, const char *name)
{
	return !strcasecmp(glob, name) || !fnmatch(glob, name, FNM_CASEFOLD);
}

/* Written by the recorder before the program starts. */
struct agent_config {
	uint64_t cookie; /* tells this segment from a later one with the same id */
	uint32_t version;
	uint32_t nr_chunks;
	uint64_t pid_namespace; /* the inode of the recorder's, or 0 */
	uint32_t sources;	/* a mask of 1 << enum agent_source */
	uint32_t totals_only;	/* send no samples */
	uint32_t send_tasks;	/* nobody else reports mappings, forks and names */
	uint32_t paused;	/* until a program says otherwise */
	uint32_t nr_patterns;
	uint64_t stack_bytes;		   /* the most that a sample copies, or 0 */
	uint64_t period[AGENT_NR_SOURCES]; /* 0 for the source's default */
};

/* What went well or badly in the programs, for the recorder to put into words. */
enum agent_tally {
	AGENT_ATTACHED, /* programs that found the ring */
	AGENT_LOST_SAMPLES,
	AGENT_LOST_NOTICES, /* records other than samples */
	AGENT_FOREIGN,	    /* processes in another PID namespace */
	AGENT_NO_TIMER,	    /* threads that the kernel refused a timer */
	AGENT_NO_NAME,	    /* metrics and regions that did not fit */
	AGENT_STARTS,	    /* of measuring, by programs */
	AGENT_GA_CALLS_SEEN,
	AGENT_SDE_LIBRARIES,
	AGENT_NR_TALLIES,
};

struct agent_shared {
	struct agent_config config;

	/* Where the search for room starts. The recorder resets it, to keep few pages in use. */
	uint32_t cursor __attribute__((aligned(128)));
	/* The shortest run that was not found since the recorder last made room, or 0. */
	uint32_t no_room;

	uint64_t tally[AGENT_NR_TALLIES] __attribute__((aligned(128)));
	int64_t lost[AGENT_FIXED_METRICS];
	uint32_t nr_names;
	struct agent_shard shards[AGENT_SHARDS];
	struct agent_pattern patterns[AGENT_MAX_PATTERNS];
	uint32_t name_slots[AGENT_NAME_SLOTS]; /* a hash index: 1 + position in names, or 0 */
	struct agent_name names[AGENT_MAX_NAMES];
	uint8_t paused[AGENT_MAX_PIDS]; /* 1 + whether each process is, or 0: it outlasts exec */
	uint32_t states[AGENT_MAX_CHUNKS];
	unsigned char chunks[] __attribute__((aligned(4096)));
};

enum agent_record_type {
	AGENT_RECORD_SAMPLE = 1,
	AGENT_RECORD_EXEC, /* struct agent_task */
	AGENT_RECORD_FORK, /* struct agent_task, for a thread too */
	AGENT_RECORD_COMM, /* struct agent_task */
	AGENT_RECORD_MAPPING,
	AGENT_RECORD_REGIONS,
	AGENT_RECORD_PAUSE,
};

struct agent_record {
	uint32_t type;
	uint32_t size;
	uint32_t pid, tid;
	uint64_t time; /* CLOCK_MONOTONIC */
};

/* Registers by DWARF number. */
#if defined(__x86_64__)
#define AGENT_REG_SP 7
#define AGENT_REG_PC 16
#define AGENT_REGS_AT_CALL 0x1f0c8ULL /* rbx, rbp, rsp, r12 to r15, rip */
#elif defined(__aarch64__)
#define AGENT_REG_SP 31
#define AGENT_REG_PC 32
#define AGENT_REGS_AT_CALL 0x1fff80000ULL /* x19 to x30, sp, pc */
#else
#error "the agent supports x86-64 and arm64"
#endif

struct agent_regs {
	uint64_t value[AGENT_REG_PC + 1];
};

#define AGENT_SAMPLE_CERTAIN 0x1      /* not drawn by lot or by a timer */
#define AGENT_SAMPLE_WHOLE_STACK 0x2  /* the copy reaches the top of the thread's stack */
#define AGENT_SAMPLE_UNKNOWN_CODE 0x4 /* no mapping was sent for the program counter */
#define AGENT_SAMPLE_INTERRUPTED 0x8  /* by a signal, so all registers are known */

struct agent_sample {
	struct agent_record record;
	uint64_t signature; /* equal for samples that unwind alike; 0 if unknown */
	uint32_t flags;
	uint32_t nr_values;
	struct agent_value values[AGENT_MAX_VALUES];
	struct agent_regs regs;
	unsigned char stack[]; /* from the stack pointer, to the end of the record */
};

struct agent_task {
	struct agent_record record;
	uint32_t parent_pid, parent_tid;
	char comm[16];
};

struct agent_mapping {
	struct agent_record record;
	uint64_t start, length, offset;
	uint32_t build_id_size;
	uint8_t build_id[20];
	char path[]; /* empty for generated code */
};

/* The whole stack of a thread's regions, so that a lost record is made good by the next. */
struct agent_regions {
	struct agent_record record;
	uint32_t depth;
	uint32_t ids[AGENT_MAX_REGIONS];
};

struct agent_pause {
	struct agent_record record;
	uint32_t paused;
};

static inline size_t agent_shared_size(uint32_t nr_chunks)
{
	return sizeof(struct agent_shared) + (size_t)nr_chunks * AGENT_CHUNK;
}

#endif
