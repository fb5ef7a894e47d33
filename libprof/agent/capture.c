// SPDX-License-Identifier: MIT
#include <errno.h>
#include <pthread.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "agent/capture.h"
#include "agent/code.h"

/* How much to try on a stack of unknown extent: a fibre's, or a signal stack. */
#define UNKNOWN_STACK_COPY (64UL << 10)
#define USUAL_STACK_SIZE (8UL << 20)
#define LARGEST_STACK (128UL << 20)
#define SMALLEST_PAGE 4096UL

/* Where the latest sample with each signature went. Only a hint: the record is checked. */
#define RECENT 1024
static uint32_t recent[RECENT];

static bool on_stack(const struct agent_thread *thread, uintptr_t address)
{
	return address >= thread->stack_low && address < thread->stack_top;
}

static uint64_t hash_addresses(uint64_t hash, const uint64_t *words, size_t count)
{
	uintptr_t low = agent_self.stack_low, size = agent_self.stack_top - low;

	for (size_t i = 0; i < count; i++) {
		uint64_t word = words[i];

		if (word - low < size || code_contains(word))
			hash = agent_hash(hash + i, word);
	}
	return hash;
}

/*
 * An unwinder follows only addresses of code and of the stack. Samples that have the same such
 * words in the same places have the same path, whatever their counters and buffers hold.
 */
static uint64_t signature(const struct capture *capture, const struct agent_regs *regs)
{
	uintptr_t sp = regs->value[AGENT_REG_SP];
	uint64_t hash = agent_hash(agent_self.regions_hash, agent_self.tid);

	for (uint32_t i = 0; i < capture->nr_values; i++)
		hash = agent_hash(hash, capture->values[i].metric);
	hash = agent_hash(hash, regs->value[AGENT_REG_PC]);
	hash = hash_addresses(hash, regs->value, AGENT_REG_PC);
	hash = hash_addresses(hash, (const uint64_t *)sp, (agent_self.stack_top - sp) / 8);
	return hash ?: 1;
}

static struct agent_value weighed(const struct capture *capture, uint32_t i)
{
	struct agent_value value = capture->values[i];

	if (capture->one_in > 1)
		value.number.integer *= capture->one_in;
	return value;
}

/* This is what lets every call of a tight loop be recorded without waiting for the recorder. */
static bool add_to_unread(const struct capture *capture, uint64_t hash)
{
	struct agent_sample *sample = (void *)ring_reopen(relaxed_load(&recent[hash % RECENT]));
	bool same;

	if (!sample)
		return false;
	same = sample->record.type == AGENT_RECORD_SAMPLE && sample->signature == hash;
	for (uint32_t i = 0; same && i < capture->nr_values; i++)
		agent_combine(&capture->values[i], &sample->values[i].number);
	ring_commit(sample);
	return same;
}

/* Not memcpy(): in a program with AddressSanitizer, that objects to the gaps in a frame. */
static void copy_stack(unsigned char *to, uintptr_t from, size_t size)
{
	typedef struct {
		unsigned char bytes[32];
	} block;
	size_t at = 0;

	for (; at + sizeof(block) <= size; at += sizeof(block)) {
		*(block *)(to + at) = *(const block *)(from + at);
		__asm__("" : : : "memory");
	}
	for (; at < size; at++)
		to[at] = *(const volatile unsigned char *)(from + at);
}

/* Copies until the first page that cannot be read. */
static size_t copy_carefully(void *to, uintptr_t from, size_t size)
{
	struct iovec local = { to, size }, remote = { (void *)from, size };
	long copied = syscall(SYS_process_vm_readv, getpid(), &local, 1, &remote, 1, 0);
	size_t rest_of_page = SMALLEST_PAGE - from % SMALLEST_PAGE;

	if (copied > 0)
		return copied;
	size = MIN(size, rest_of_page);
	copy_stack(to, from, size);
	return size;
}

static size_t stack_size(uintptr_t sp, bool known)
{
	/* glibc keeps a thread's descriptor at the top of its stack. */
	uintptr_t below_descriptor = (uintptr_t)pthread_self() - sp;

	/* The first stack may have outgrown the limit that the program started with. */
	if (known || (agent_self.tid == agent.pid && agent_self.stack_top - sp <= LARGEST_STACK))
		return agent_self.stack_top - sp;
	if (!agent_self.stack_top && below_descriptor <= USUAL_STACK_SIZE)
		return below_descriptor;
	return UNKNOWN_STACK_COPY;
}

static struct agent_sample *reserve_with_stack(const struct agent_regs *regs, bool known)
{
	uintptr_t sp = regs->value[AGENT_REG_SP];
	size_t wanted = stack_size(sp, known);
	size_t room = ring_max_record() - sizeof(struct agent_sample);
	size_t size = MIN(wanted, MIN(room, agent.config.stack_bytes ?: room));
	struct agent_sample *sample = ring_reserve(AGENT_RECORD_SAMPLE, sizeof(*sample) + size);

	if (!sample)
		return NULL;
	if (known)
		copy_stack(sample->stack, sp, size);
	else
		size = copy_carefully(sample->stack, sp, size);
	sample->record.size = sizeof(*sample) + size;
	sample->regs = *regs;
	sample->flags = known && size == wanted ? AGENT_SAMPLE_WHOLE_STACK : 0;
	if (!code_contains(regs->value[AGENT_REG_PC]))
		sample->flags |= AGENT_SAMPLE_UNKNOWN_CODE;
	return sample;
}

static void send_new(const struct capture *capture, const struct agent_regs *regs, bool known,
		     uint64_t hash)
{
	struct agent_sample *sample = reserve_with_stack(regs, known);

	if (!sample) {
		agent_tally(AGENT_LOST_SAMPLES);
		for (uint32_t i = 0; i < capture->nr_values; i++) {
			struct agent_value value = weighed(capture, i);

			agent_count_lost(&value);
		}
		return;
	}
	sample->flags |= capture->flags;
	sample->signature = hash;
	sample->nr_values = capture->nr_values;
	for (uint32_t i = 0; i < capture->nr_values; i++)
		sample->values[i] = weighed(capture, i);
	if (hash)
		relaxed_store(&recent[hash % RECENT], ring_position(sample));
	ring_commit(sample);
}

void capture_send(const struct capture *capture, const struct agent_regs *regs)
{
	const struct agent_thread *thread = agent_thread();
	bool known = on_stack(thread, regs->value[AGENT_REG_SP]);
	int saved_errno = errno;
	uint64_t hash = 0;

	if (agent.config.totals_only || !capture->nr_values)
		return;
	/* Drawn samples stay apart, since their intervals come from their separate weights. */
	if (known && capture->flags & AGENT_SAMPLE_CERTAIN) {
		hash = signature(capture, regs);
		if (add_to_unread(capture, hash))
			return;
		/* Loaded late, we hear of no new library. But then only the API calls us. */
		if (!agent.preloaded && !agent.forked)
			code_scan();
	}
	send_new(capture, regs, known, hash);
	errno = saved_errno;
}
