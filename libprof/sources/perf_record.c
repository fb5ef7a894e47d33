// SPDX-License-Identifier: MIT
#include "sources/perf_record.h"

#include <errno.h>
#include <string.h>
#include <sys/sysmacros.h>

struct sample_head {
	struct perf_event_header header;
	uint64_t id;
	uint64_t ip;
	uint32_t pid, tid;
	uint64_t time;
	uint64_t period;
	uint64_t chain_length;
};

struct mmap2_body {
	uint32_t pid, tid;
	uint64_t start, size, file_offset;
	union {
		struct {
			uint32_t major, minor;
			uint64_t inode, inode_generation;
		};
		struct {
			uint8_t build_id_size, reserved[3];
			uint8_t build_id[MAPPING_BUILD_ID_MAX];
		};
	};
	uint32_t protection, flags;
	char path[];
};

struct fork_body {
	uint32_t pid, parent_pid, tid, parent_tid;
	uint64_t time;
};

struct comm_body {
	uint32_t pid, tid;
	char name[];
};

struct lost_body {
	uint64_t id, count;
};

struct words {
	const uint64_t *at;
	size_t left;
};

static const uint64_t *take(struct words *words, uint64_t count)
{
	const uint64_t *taken = words->at;

	if (count > words->left)
		return NULL;
	words->at += count;
	words->left -= count;
	return taken;
}

size_t perf_time_offset(const struct perf_event_header *record)
{
	/* A sample too short for its own head fails when it is decoded. */
	if (record->type == PERF_RECORD_SAMPLE && record->size >= sizeof(struct sample_head))
		return offsetof(struct sample_head, time);
	return record->size - sizeof(struct perf_trailer) + offsetof(struct perf_trailer, time);
}

static void find_kernel_pcs(struct sample *sample, const uint64_t *chain, size_t length)
{
	size_t end = 1;

	if (!length || chain[0] != PERF_CONTEXT_KERNEL)
		return;
	while (end < length && chain[end] < PERF_CONTEXT_MAX)
		end++;
	sample->kernel_pcs = chain + 1;
	sample->kernel_pc_count = end - 1;
}

static int decode_registers(struct words *words, struct sample *sample)
{
	const uint64_t *abi = take(words, 1), *values;

	if (!abi)
		return -EBADMSG;
	if (*abi == PERF_SAMPLE_REGS_ABI_NONE)
		return 0;
	values = take(words, REGS_COUNT);
	if (!values)
		return -EBADMSG;
	regs_from_perf(&sample->regs, values);
	if (*abi == PERF_SAMPLE_REGS_ABI_32)
		sample->flags |= SAMPLE_COMPAT;
	return 0;
}

static int decode_stack(struct words *words, struct perf_sample *out)
{
	const uint64_t *room = take(words, 1), *bytes, *filled;
	uint64_t sp = out->sample.regs.value[REGS_SP];

	if (!room || *room % sizeof(uint64_t))
		return -EBADMSG;
	if (!*room)
		return 0;
	bytes = take(words, *room / sizeof(uint64_t));
	filled = take(words, 1);
	if (!bytes || !filled || *filled > *room || sp + *filled < sp)
		return -EBADMSG;
	out->stack = (struct stack_chunk){
		.address = sp,
		.size = *filled,
		.bytes = bytes,
		/* The kernel's copy stops at the first page that it cannot read. */
		.end_reason = *filled == *room ? PROF_PARTIAL_SNAPSHOT : PROF_PARTIAL_UNREADABLE,
	};
	out->sample.chunks = &out->stack;
	out->sample.chunk_count = *filled && out->sample.regs.valid;
	return 0;
}

int perf_decode_sample(const struct perf_event_header *record, struct perf_sample *out)
{
	struct words words = { (const void *)record, record->size / sizeof(uint64_t) };
	const struct sample_head *head =
		(const void *)take(&words, sizeof(*head) / sizeof(uint64_t));
	const uint64_t *chain = head ? take(&words, head->chain_length) : NULL;

	if (!chain)
		return -EBADMSG;
	out->id = head->id;
	out->period = head->period;
	out->sample = (struct sample){
		.time = head->time,
		.pid = head->pid,
		.tid = head->tid,
		.no_stack_reason = PROF_PARTIAL_UNREADABLE,
	};
	if ((record->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER)
		out->sample.flags |= SAMPLE_IN_KERNEL;
	find_kernel_pcs(&out->sample, chain, head->chain_length);
	return decode_registers(&words, &out->sample) ?: decode_stack(&words, out);
}

static const struct perf_trailer *trailer_of(const struct perf_event_header *record)
{
	return (const struct perf_trailer *)((const char *)record + record->size) - 1;
}

/* What lies between header and trailer, if it has @size bytes and, if asked, a string next. */
static const void *body_of(const struct perf_event_header *record, size_t size, bool has_string)
{
	const char *body = (const char *)(record + 1);

	if (record->size < PERF_RECORD_SMALLEST + size)
		return NULL;
	if (has_string && !memchr(body + size, 0, record->size - PERF_RECORD_SMALLEST - size))
		return NULL;
	return body;
}

int perf_decode_mapping(const struct perf_event_header *record, struct mapping_record *out)
{
	const struct mmap2_body *body = body_of(record, sizeof(*body), true);

	if (!body || body->start + body->size < body->start)
		return -EBADMSG;
	*out = (struct mapping_record){
		.time = trailer_of(record)->time,
		.pid = body->pid,
		.tid = body->tid,
		.start = body->start,
		.size = body->size,
		.file_offset = body->file_offset,
		.path = body->path,
	};
	if (!(record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID)) {
		out->device = makedev(body->major, body->minor);
		out->inode = body->inode;
		return 0;
	}
	if (body->build_id_size > sizeof(out->build_id))
		return -EBADMSG;
	out->build_id_size = body->build_id_size;
	memcpy(out->build_id, body->build_id, body->build_id_size);
	return 0;
}

static int decode_fork_or_exit(const struct perf_event_header *record, struct task_record *out)
{
	const struct fork_body *body = body_of(record, sizeof(*body), false);

	if (!body)
		return -EBADMSG;
	out->change = record->type == PERF_RECORD_FORK ? TASK_CREATED : TASK_EXITED;
	out->pid = body->pid;
	out->tid = body->tid;
	out->parent_pid = body->parent_pid;
	out->parent_tid = body->parent_tid;
	return 0;
}

static int decode_comm(const struct perf_event_header *record, struct task_record *out)
{
	const struct comm_body *body = body_of(record, sizeof(*body), true);

	if (!body)
		return -EBADMSG;
	out->change = record->misc & PERF_RECORD_MISC_COMM_EXEC ? TASK_EXECUTED : TASK_RENAMED;
	out->pid = body->pid;
	out->tid = body->tid;
	out->name = body->name;
	return 0;
}

int perf_decode_task(const struct perf_event_header *record, struct task_record *out)
{
	const struct perf_trailer *trailer;

	if (!body_of(record, 0, false))
		return -EBADMSG;
	trailer = trailer_of(record);
	*out = (struct task_record){ .time = trailer->time,
				     .pid = trailer->pid,
				     .tid = trailer->tid };

	switch (record->type) {
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		return decode_fork_or_exit(record, out);
	case PERF_RECORD_COMM:
		return decode_comm(record, out);
	case PERF_RECORD_SWITCH:
		if (!(record->misc & PERF_RECORD_MISC_SWITCH_OUT))
			out->change = TASK_RESUMED;
		else if (record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT)
			out->change = TASK_PREEMPTED;
		else
			out->change = TASK_BLOCKED;
		return 0;
	default:
		return -EBADMSG;
	}
}

int perf_decode_lost(const struct perf_event_header *record, uint64_t *count)
{
	const struct lost_body *body = body_of(record, sizeof(*body), false);

	if (!body)
		return -EBADMSG;
	*count = body->count;
	return 0;
}
