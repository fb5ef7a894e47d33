// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "rig.h"

long rig_must(long result, const char *call)
{
	if (result >= 0)
		return result;
	warn("%s", call);
	abort();
}

static void must_succeed(int error, const char *what)
{
	errno = error;
	rig_must(-error, what);
}

struct perf_event_attr software_event(uint64_t config, uint64_t period)
{
	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = config,
		.sample_period = period,
		.sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
		.sample_regs_user = REGS_PERF_MASK,
		.sample_stack_user = 8,
		.disabled = 1,
		.exclude_kernel = 1,
	};
}

struct perf_event_attr clock_event(uint64_t period_us)
{
	return software_event(PERF_COUNT_SW_TASK_CLOCK, period_us * NS_PER_US);
}

int open_ticket(struct perf_event_attr attr, pid_t tid)
{
	return (int)syscall(SYS_perf_event_open, &attr, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

void rig_open(struct rig *rig, struct pmuprof_config config)
{
	*rig = (struct rig){ .fd = (int)must(open(PMUPROF_DEVICE, O_RDWR | O_CLOEXEC)) };
	config.ring_bytes = config.ring_bytes ?: 4 * MIB;
	must(ioctl(rig->fd, PMUPROF_IOC_CONFIGURE, &config));
	must(kmod_ring_map(&rig->ring, rig->fd, config.ring_bytes));
}

static int hand_over(const struct rig *rig, unsigned long request, const void *argument, int ticket)
{
	int error = error_of(ioctl(rig->fd, request, argument));

	close(ticket);
	return error;
}

int rig_offer(struct rig *rig, int ticket, enum pmuprof_event_kind kind, uint32_t set)
{
	return hand_over(rig, PMUPROF_IOC_ADD_EVENT,
			 &(struct pmuprof_event){ ticket, kind, set, 0 }, ticket);
}

int rig_attach(struct rig *rig, int ticket, uint32_t flags)
{
	return hand_over(rig, PMUPROF_IOC_ATTACH, &(struct pmuprof_attach){ ticket, flags },
			 ticket);
}

void rig_add(struct rig *rig, struct perf_event_attr attr, uint32_t set)
{
	must_succeed(rig_offer(rig, (int)must(open_ticket(attr, 0)), PMUPROF_EVENT_PERF, set),
		     "adding an event");
}

void rig_fork(struct rig *rig, void (*work)(void))
{
	int gate[2];
	char byte;

	must(pipe2(gate, O_CLOEXEC));
	rig->target = (pid_t)must(fork());
	if (!rig->target) {
		close(gate[1]);
		close(rig->fd);
		if (read(gate[0], &byte, 1) == 1)
			work();
		_exit(0);
	}
	close(gate[0]);
	rig->gate = gate[1];
}

void rig_follow(struct rig *rig, void (*work)(void))
{
	rig_fork(rig, work);
	must_succeed(rig_attach(rig, (int)must(open_ticket(clock_event(0), rig->target)), 0),
		     "attaching");
}

void rig_release(struct rig *rig)
{
	must(write(rig->gate, "", 1));
	close(rig->gate);
}

void rig_finish(struct rig *rig)
{
	int status;

	must(waitpid(rig->target, &status, 0));
	if (status) {
		warnx("the target ended with status %#x", status);
		abort();
	}
	must(ioctl(rig->fd, PMUPROF_IOC_STOP));
}

void rig_run(struct rig *rig, void (*work)(void))
{
	rig_follow(rig, work);
	rig_release(rig);
	rig_finish(rig);
}

void rig_measure(struct rig *rig, struct perf_event_attr attr, void (*work)(void))
{
	rig_open(rig, (struct pmuprof_config){ 0 });
	rig_add(rig, attr, PMUPROF_SET_ALWAYS);
	rig_run(rig, work);
}

static void sum_slice(struct rig *rig, const struct pmuprof_slice *slice)
{
	for (size_t i = 0; i < slice->nr_counts; i++) {
		const struct pmuprof_count *count = kmod_slice_count(slice, i);

		rig->count[count->event] += count->count;
		rig->running[count->event] += count->running;
	}
	if (slice->flags & PMUPROF_SLICE_LAST) {
		rig->clock += slice->clock;
		rig->unmeasured += slice->unmeasured;
		rig->threads++;
	}
}

bool rig_next(struct rig *rig)
{
	uint64_t last_time = rig->record ? rig->record->time : 0;

	if (rig->record) {
		kmod_ring_consume(&rig->ring, rig->record);
		kmod_ring_release(&rig->ring);
	}
	rig->record = NULL;
	rig->sample = NULL;
	rig->slice = NULL;
	if (!must(kmod_ring_peek(&rig->ring, &rig->record)))
		return false;
	must_succeed(rig->record->time < last_time ? EBADMSG : 0, "the order of time");

	if (rig->record->type == PMUPROF_RECORD_SAMPLE) {
		must(kmod_decode_sample(rig->record, &rig->decoded));
		rig->sample = &rig->decoded.sample;
		rig->samples[rig->decoded.raw->event]++;
		rig->weight[rig->decoded.raw->event] += rig->decoded.raw->weight;
	} else {
		rig->slice = kmod_decode_slice(rig->record);
		if (!rig->slice)
			abort();
		sum_slice(rig, rig->slice);
	}
	return true;
}

bool rig_next_sample(struct rig *rig)
{
	while (rig_next(rig)) {
		if (rig->sample)
			return true;
	}
	return false;
}

void rig_drain(struct rig *rig)
{
	while (rig_next(rig))
		continue;
}

struct pmuprof_stats rig_stats(const struct rig *rig, unsigned int event)
{
	struct pmuprof_stats stats = { .event = event };

	must(ioctl(rig->fd, PMUPROF_IOC_STATS, &stats));
	return stats;
}

uint64_t rig_stack_bytes(const struct rig *rig)
{
	uint64_t bytes = 0;

	for (size_t i = 0; i < rig->sample->chunk_count; i++)
		bytes += rig->sample->chunks[i].size;
	return bytes;
}

const void *rig_stack_at(const struct rig *rig, uint64_t address, size_t size)
{
	for (size_t i = 0; i < rig->sample->chunk_count; i++) {
		const struct stack_chunk *chunk = &rig->sample->chunks[i];

		if (address >= chunk->address && address + size <= chunk->address + chunk->size)
			return (const char *)chunk->bytes + (address - chunk->address);
	}
	return NULL;
}

/* The test may drop its rights or be killed, so another process does the restoring. */
void set_until_exit(const char *path, long value)
{
	int fd = (int)must(open(path, O_WRONLY | O_CLOEXEC)), alive[2];
	int lock = (int)must(open(RESTORERS_LOCK, O_RDONLY | O_CLOEXEC));
	pid_t restorer;
	long before;
	char byte;

	must(flock(lock, LOCK_SH));
	must(file_read_long(path, &before));
	must(pipe2(alive, O_CLOEXEC));
	restorer = (pid_t)must(fork());
	if (!restorer) {
		dup2(alive[0], STDIN_FILENO);
		dup2(fd, STDOUT_FILENO);
		dup2(lock, STDERR_FILENO);
		closefrom(STDERR_FILENO + 1);
		_exit(read(STDIN_FILENO, &byte, 1) || lseek(STDOUT_FILENO, 0, SEEK_SET) ||
		      dprintf(STDOUT_FILENO, "%ld", before) < 0);
	}
	/* Out of the group that the harness kills, even if it has not run by then. */
	must(setpgid(restorer, restorer));
	must(dprintf(fd, "%ld", value));
	close(alive[0]);
	close(lock);
	close(fd);
}

void set_parameter(const char *name, long value)
{
	set_until_exit(text_of("/sys/module/pmuprof/parameters/%s", name), value);
}

void stay_on_this_cpu(void)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	must(sched_setaffinity(0, sizeof(one), &one));
}

static void *call(void *work)
{
	((void (*)(void))work)();
	return NULL;
}

void run_thread(void (*work)(void))
{
	pthread_t thread;

	must_succeed(pthread_create(&thread, NULL, call, work) ?: pthread_join(thread, NULL),
		     "running a thread");
}

void touch_pages(size_t count)
{
	size_t page = getpagesize();
	volatile char *memory = mmap(NULL, count * page, PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise((void *)memory, count * page, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < count; i++)
		memory[i * page] = 1;
	munmap((void *)memory, count * page);
}
