// SPDX-License-Identifier: GPL-2.0
#include "rig.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static const struct {
	uint64_t config, period;
	uint32_t set;
} events[] = {
	{ PERF_COUNT_SW_TASK_CLOCK, 2 * NS_PER_MS, PMUPROF_SET_ALWAYS },
	{ PERF_COUNT_SW_PAGE_FAULTS, 50, 0 },
	{ PERF_COUNT_SW_CONTEXT_SWITCHES, 5, 1 },
};

static int checked(long result)
{
	return result < 0 ? -errno : 0;
}

int open_ticket(pid_t pid, uint64_t config, uint64_t period)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = config,
		.sample_period = period,
		.sample_type =
			PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_CALLCHAIN,
		.sample_regs_user = 1,
		.sample_stack_user = 8,
		.disabled = 1,
	};

	return syscall(SYS_perf_event_open, &attr, pid, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

/* *@ticket is part of @argument. */
static int call_with_ticket(struct rig *rig, unsigned long request, void *argument, int *ticket)
{
	int ret;

	if (*ticket < 0)
		return -errno;
	ret = checked(ioctl(rig->fd, request, argument));
	close(*ticket);
	return ret;
}

int rig_start(struct rig *rig, pid_t pid, uint32_t flags)
{
	struct pmuprof_config config = {
		.flags = flags,
		.ring_bytes = RIG_RING_BYTES,
		.slice_ns = 4 * NS_PER_MS * slowness(),
	};
	struct pmuprof_attach attach = {};
	int ret;

	*rig = (struct rig){ .fd = open(PMUPROF_DEVICE, O_RDWR | O_CLOEXEC) };
	if (rig->fd < 0 || ioctl(rig->fd, PMUPROF_IOC_CONFIGURE, &config))
		return -errno;
	ret = kmod_ring_map(&rig->ring, rig->fd, RIG_RING_BYTES);
	for (size_t i = 0; !ret && i < ARRAY_SIZE(events); i++) {
		struct pmuprof_event event = {
			.ticket = open_ticket(pid, events[i].config, events[i].period * slowness()),
			.set = events[i].set,
		};

		ret = call_with_ticket(rig, PMUPROF_IOC_ADD_EVENT, &event, &event.ticket);
	}
	if (ret)
		return ret;
	attach.ticket = open_ticket(pid, PERF_COUNT_SW_DUMMY, 0);
	return call_with_ticket(rig, PMUPROF_IOC_ATTACH, &attach, &attach.ticket);
}

int rig_drain(struct rig *rig)
{
	const struct pmuprof_record *record;
	int ret;

	while ((ret = kmod_ring_peek(&rig->ring, &record)) > 0) {
		if (record->type == PMUPROF_RECORD_SAMPLE)
			rig->samples++;
		else if (((const struct pmuprof_slice *)record)->flags & PMUPROF_SLICE_LAST)
			rig->threads++;
		kmod_ring_consume(&rig->ring, record);
		kmod_ring_release(&rig->ring);
	}
	return ret;
}

int rig_stop(struct rig *rig)
{
	struct pmuprof_stats *total = &rig->total;
	int ret = checked(ioctl(rig->fd, PMUPROF_IOC_STOP)) ?: rig_drain(rig);

	for (size_t i = 0; !ret && i < ARRAY_SIZE(events); i++) {
		struct pmuprof_stats stats = { .event = i };

		ret = checked(ioctl(rig->fd, PMUPROF_IOC_STATS, &stats));
		total->produced += stats.produced;
		total->lost += stats.lost;
		total->thinned += stats.thinned;
		total->unmeasured_tasks = stats.unmeasured_tasks;
	}
	if (ret || total->produced == rig->samples + total->lost + total->thinned)
		return ret;
	fprintf(stderr, "# produced %llu, but delivered %lu, lost %llu and thinned %llu\n",
		total->produced, rig->samples, total->lost, total->thinned);
	return -EPROTO;
}

void rig_close(struct rig *rig)
{
	kmod_ring_unmap(&rig->ring);
	if (rig->fd >= 0)
		close(rig->fd);
}

int rig_await_sample(struct rig *rig)
{
	uint64_t before = rig->samples;

	for (int ms = 0; ms < 10000; ms++) {
		int ret = rig_drain(rig);

		if (ret || rig->samples > before)
			return ret;
		spin(1000);
	}
	return -ETIME;
}

int record_self(void)
{
	struct rig rig;
	int ret = rig_start(&rig, 0, 0) ?: rig_await_sample(&rig) ?: rig_stop(&rig);

	rig_close(&rig);
	return ret;
}

int load_module(void)
{
	int fd = open(getenv("PMUPROF_MODULE") ?: "", O_RDONLY | O_CLOEXEC);
	int ret = checked(fd) ?: checked(syscall(SYS_finit_module, fd, "", 0));

	if (fd >= 0)
		close(fd);
	return ret;
}

/* A killed process lets go of the module a little after it can be reaped. */
int unload_module(void)
{
	int ret, tries = 1000;

	while ((ret = checked(syscall(SYS_delete_module, "pmuprof", O_NONBLOCK))) == -EWOULDBLOCK &&
	       tries--)
		usleep(10000);
	return ret;
}

int write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	int ret = checked(fd) ?: checked(write(fd, text, strlen(text)));

	if (fd >= 0)
		close(fd);
	return ret;
}

uint64_t stress_begin(void)
{
	/* Never closed: a kind's first and last event patch the kernel, slowly under QEMU. */
	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		open_ticket(0, events[i].config, 0);
	return strtoull(getenv("SEED") ?: "1", NULL, 0);
}
