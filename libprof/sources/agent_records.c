// SPDX-License-Identifier: MIT
/* From the agent's records to the sink's. One that makes no sense is counted, and skipped. */
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <signal.h>

#include "sources/agent.h"
#include "sources/proc.h"

#define MAPS_INTERVAL_NS (100 * NS_PER_MS)

_Static_assert(sizeof(struct agent_regs) == sizeof(((struct regs *)0)->value),
	       "the agent numbers registers as we do");

/* Copies the fixed part of a record, which the program could change under our checks. */
static bool copy_fixed(void *to, size_t size, const struct agent_record *header, const void *record)
{
	if (header->size < size)
		return false;
	memcpy(to, record, size);
	return true;
}

static struct task_record task_of(const struct agent_record *header, enum task_change change)
{
	return (struct task_record){
		.time = header->time,
		.change = change,
		.pid = header->pid,
		.tid = header->tid,
	};
}

static struct agent_thread_entry *find_thread(struct agent_link *link, uint32_t tid)
{
	uint32_t index = map_get(&link->thread_by_tid, tid);

	return index == MAP_ABSENT ? NULL : &link->threads.items[index];
}

static int follow_thread(struct agent_link *link, const struct agent_record *header)
{
	struct agent_thread_entry entry = { .pid = header->pid, .tid = header->tid };

	if (!link->config.send_tasks || find_thread(link, entry.tid))
		return 0;
	if (!array_append(&link->threads, entry))
		return -ENOMEM;
	return map_put(&link->thread_by_tid, entry.tid, link->threads.count - 1);
}

static int report_exit(struct agent_link *link, struct agent_thread_entry *entry, uint64_t time)
{
	struct agent_record gone = { .pid = entry->pid, .tid = entry->tid, .time = time };
	struct task_record task = task_of(&gone, TASK_EXITED);

	*entry = link->threads.items[--link->threads.count];
	map_probe(&link->thread_by_tid, entry->tid)->value = entry - link->threads.items;
	map_remove(&link->thread_by_tid, gone.tid);
	return link->context->sink->task(link->context->sink, &task);
}

/* Nothing that runs in a process sees all the ways in which it can end, so we ask the kernel. */
int agent_report_exits(struct agent_link *link, uint64_t now)
{
	int ret = 0;

	for (size_t i = link->threads.count; !ret && i--;) {
		struct agent_thread_entry *entry = &link->threads.items[i];

		if (!entry->found_dead && tgkill((pid_t)entry->pid, (pid_t)entry->tid, 0) &&
		    errno == ESRCH)
			entry->found_dead = now_ns();
		else if (entry->found_dead && entry->found_dead < link->ring.drained_until)
			ret = report_exit(link, entry, now);
	}
	return ret;
}

/* For code that was neither loaded nor mapped through libc, or whose record was lost. */
static int look_for_code(struct agent_link *link, const struct agent_record *header)
{
	struct agent_thread_entry *entry = find_thread(link, header->tid);
	int ret;

	if (!entry || header->time < entry->maps_read + MAPS_INTERVAL_NS)
		return 0;
	entry->maps_read = header->time;
	ret = proc_report_mappings((pid_t)header->pid, now_ns(), link->context->sink);
	return ret == -ENOMEM ? ret : 0;
}

static int check_values(struct agent_link *link, const struct agent_sample *theirs,
			struct increment *increments)
{
	if (theirs->nr_values > AGENT_MAX_VALUES)
		return -EBADMSG;
	for (uint32_t i = 0; i < theirs->nr_values; i++) {
		const struct agent_value *value = &theirs->values[i];
		struct agent_slot *slot;
		int ret = agent_find_slot(link, value->metric, &slot);

		if (ret)
			return ret;
		if (slot->kind != SLOT_METRIC || (slot->real && !isfinite(value->number.real)))
			return -EBADMSG;
		increments[i].metric = slot->metric;
		increments[i].integer = value->number.integer; /* or the bits of a real */
	}
	return 0;
}

static int deliver_sample(struct agent_link *link, const struct agent_record *header,
			  const struct agent_sample *record)
{
	struct increment increments[AGENT_MAX_VALUES];
	struct stack_chunk stack;
	struct agent_sample theirs;
	struct sample sample = {
		.time = header->time,
		.pid = header->pid,
		.tid = header->tid,
		.chunks = &stack,
		.chunk_count = 1,
		.increments = increments,
	};
	int ret;

	if (!copy_fixed(&theirs, sizeof(theirs), header, record))
		return -EBADMSG;
	stack = (struct stack_chunk){
		.address = theirs.regs.value[AGENT_REG_SP],
		.size = header->size - sizeof(theirs),
		.bytes = record->stack,
		.end_reason = PROF_PARTIAL_SNAPSHOT,
	};
	if (stack.address + stack.size < stack.address)
		return -EBADMSG;
	if (theirs.flags & AGENT_SAMPLE_WHOLE_STACK)
		stack.end_reason = PROF_PARTIAL_BAD_FRAME;
	ret = check_values(link, &theirs, increments);
	if (!ret && (theirs.flags & AGENT_SAMPLE_UNKNOWN_CODE ||
		     (link->config.send_tasks && agent_link_tally(link, AGENT_LOST_NOTICES))))
		ret = look_for_code(link, header);
	if (ret)
		return ret;

	for (uint32_t i = 0; i < theirs.nr_values; i++)
		agent_slot_add(&link->slots.items[theirs.values[i].metric],
			       theirs.values[i].number);
	memcpy(sample.regs.value, &theirs.regs, sizeof(theirs.regs));
	sample.regs.valid = theirs.flags & AGENT_SAMPLE_INTERRUPTED ? REGS_ALL : AGENT_REGS_AT_CALL;
	sample.increment_count = theirs.nr_values;
	sample.certain = theirs.flags & AGENT_SAMPLE_CERTAIN;
	return link->context->sink->sample(link->context->sink, &sample, NULL);
}

static int deliver_task(struct agent_link *link, const struct agent_record *header,
			const void *record)
{
	struct agent_thread_entry *known = find_thread(link, header->tid);
	struct task_record task = task_of(header, TASK_CREATED);
	struct sink *sink = link->context->sink;
	struct agent_task theirs;
	int ret = 0;

	if (!link->config.send_tasks || !copy_fixed(&theirs, sizeof(theirs), header, record))
		return -EBADMSG;
	theirs.comm[sizeof(theirs.comm) - 1] = '\0';
	task.name = theirs.comm;
	task.parent_pid = theirs.parent_pid;
	task.parent_tid = theirs.parent_tid;

	if (known && header->type != AGENT_RECORD_COMM &&
	    (header->type == AGENT_RECORD_FORK || known->found_dead)) {
		ret = report_exit(link, known, header->time); /* its id has been reused */
		known = NULL;
	}
	/* A child of vfork() or posix_spawn() is first heard of after its exec. */
	if (!ret &&
	    (header->type == AGENT_RECORD_FORK ||
	     (header->type == AGENT_RECORD_EXEC && !known && find_thread(link, theirs.parent_tid))))
		ret = sink->task(sink, &task);
	if (ret || header->type == AGENT_RECORD_FORK)
		return ret;
	task.change = header->type == AGENT_RECORD_EXEC ? TASK_EXECUTED : TASK_RENAMED;
	return sink->task(sink, &task);
}

static int deliver_mapping(struct agent_link *link, const struct agent_record *header,
			   const struct agent_mapping *record)
{
	size_t fixed = offsetof(struct agent_mapping, path);
	struct mapping_record mapping = {
		.time = header->time,
		.pid = header->pid,
		.tid = header->tid,
	};
	char path[PATH_MAX], resolved[PATH_MAX];
	struct agent_mapping theirs;
	size_t length;

	if (!link->config.send_tasks || !copy_fixed(&theirs, fixed, header, record) ||
	    theirs.build_id_size > sizeof(theirs.build_id) ||
	    theirs.start + theirs.length <= theirs.start)
		return -EBADMSG;
	length = MIN(header->size - fixed, sizeof(path) - 1);
	*(char *)mempcpy(path, record->path, length) = '\0';

	mapping.start = theirs.start;
	mapping.size = theirs.length;
	mapping.file_offset = theirs.offset;
	mapping.path = *path ? path : "//anon";
	if (*path == '/' && realpath(path, resolved))
		mapping.path = resolved;
	mapping.build_id_size = theirs.build_id_size;
	memcpy(mapping.build_id, theirs.build_id, theirs.build_id_size);
	return link->context->sink->mapping(link->context->sink, &mapping);
}

static int deliver_regions(struct agent_link *link, const struct agent_record *header,
			   const void *record)
{
	struct task_record task = task_of(header, TASK_REGION_ENDED);
	struct sink *sink = link->context->sink;
	struct agent_regions theirs;
	int ret;

	if (!copy_fixed(&theirs, sizeof(theirs), header, record) ||
	    theirs.depth > AGENT_MAX_REGIONS)
		return -EBADMSG;
	ret = sink->task(sink, &task);
	task.change = TASK_REGION_BEGUN;
	for (; !ret && task.depth < theirs.depth; task.depth++) {
		struct agent_slot *slot;

		ret = agent_find_slot(link, theirs.ids[task.depth], &slot);
		if (ret || slot->kind != SLOT_REGION)
			return ret ?: -EBADMSG;
		task.name = slot->name;
		ret = sink->task(sink, &task);
	}
	return ret;
}

static int deliver_pause(struct agent_link *link, const struct agent_record *header,
			 const void *record)
{
	struct agent_pause theirs;
	struct task_record task;

	if (!copy_fixed(&theirs, sizeof(theirs), header, record))
		return -EBADMSG;
	task = task_of(header, theirs.paused ? TASK_MEASURING_STOPPED : TASK_MEASURING_STARTED);
	return link->context->sink->task(link->context->sink, &task);
}

static int deliver_record(struct agent_link *link, const struct agent_record *header,
			  const void *record)
{
	if (!header->pid || header->pid > AGENT_MAX_PIDS || !header->tid ||
	    header->tid > AGENT_MAX_PIDS)
		return -EBADMSG;
	switch (header->type) {
	case AGENT_RECORD_SAMPLE:
		return deliver_sample(link, header, record);
	case AGENT_RECORD_EXEC:
	case AGENT_RECORD_FORK:
	case AGENT_RECORD_COMM:
		return deliver_task(link, header, record);
	case AGENT_RECORD_MAPPING:
		return deliver_mapping(link, header, record);
	case AGENT_RECORD_REGIONS:
		return deliver_regions(link, header, record);
	case AGENT_RECORD_PAUSE:
		return deliver_pause(link, header, record);
	default:
		return -EBADMSG;
	}
}

int agent_deliver(struct agent_link *link)
{
	struct agent_record header;
	const void *record = agent_ring_take(&link->ring, &header);
	int ret;

	if (!record)
		return 0;
	ret = deliver_record(link, &header, record) ?: follow_thread(link, &header);
	agent_ring_release(&link->ring);
	if (!ret || ret == -ENOMEM)
		return ret;
	link->ring.damaged++;
	return 0;
}
