// SPDX-License-Identifier: MIT
#include "sources/perf_ring.h"

#include <ctype.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "sources/perf_record.h"

/* Holds one sample with the deepest stack. The program may widen its affinity, so never none. */
#define SPARE_CPU_RING_BYTES (128ULL << 10)

struct perf_event_attr perf_dummy_attr(void)
{
	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
		.disabled = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
}

static void ring_release(struct stream *stream)
{
	struct perf_ring *ring = container_of(stream, struct perf_ring, stream);
	struct perf_rings *set = ring->set;
	uint64_t used;

	if (ring->released == ring->tail)
		return;
	/* Before the space is given back: until then the kernel may have dropped a record. */
	used = __atomic_load_n(&ring->control->data_head, __ATOMIC_RELAXED) - ring->released;
	if (set->nearly_full && used + set->largest_record > ring->size)
		set->nearly_full(set);
	ring->released = ring->tail;
	/* Pairs with the kernel's read of data_tail: our reads of the record are done. */
	__atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
}

/* NULL if the header makes no sense. */
static const struct perf_event_header *next_record(const struct perf_ring *ring)
{
	const struct perf_event_header *record =
		(const void *)(ring->data + (ring->tail & (ring->size - 1)));

	if (record->size < PERF_RECORD_SMALLEST || record->size % sizeof(uint64_t) ||
	    record->size > MIN(ring->head - ring->tail, ring->size))
		return NULL;
	return record;
}

static bool ring_peek(struct stream *stream, uint64_t *time)
{
	struct perf_ring *ring = container_of(stream, struct perf_ring, stream);
	const struct perf_event_header *record;

	/* Pairs with the kernel's write barrier before it moves data_head. */
	if (ring->tail == ring->head)
		ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
	if (ring->tail == ring->head)
		return false;
	record = next_record(ring);
	*time = 0;
	if (record)
		memcpy(time,
		       ring->data + ((ring->tail + perf_time_offset(record)) & (ring->size - 1)),
		       sizeof(*time));
	return true;
}

static int ring_deliver(struct stream *stream, struct sink *sink)
{
	struct perf_ring *ring = container_of(stream, struct perf_ring, stream);
	const struct perf_event_header *record = next_record(ring);
	uint64_t to_end = ring->size - (ring->tail & (ring->size - 1));

	if (!record)
		return -EBADMSG;
	if (record->size > to_end) {
		if (!array_reserve(&ring->joined, record->size))
			return -ENOMEM;
		memcpy(ring->joined.items, record, to_end);
		memcpy(ring->joined.items + to_end, ring->data, record->size - to_end);
		record = (const void *)ring->joined.items;
	}
	ring->tail += record->size;
	return ring->set->deliver(ring->set, record, sink);
}

void perf_ring_init(struct perf_ring *ring, struct perf_event_mmap_page *control, const void *data,
		    uint64_t size)
{
	ring->stream.peek = ring_peek;
	ring->stream.deliver = ring_deliver;
	ring->stream.release = ring_release;
	ring->control = control;
	ring->data = data;
	ring->size = size;
}

static void close_rings(struct perf_rings *set)
{
	array_for_each(ring, &set->rings) {
		if (ring->control)
			munmap(ring->control, getpagesize() + ring->size);
		close(ring->stream.fd);
		array_free(&ring->joined);
	}
	set->rings.count = 0;
}

/*
 * The ring belongs to an idle event on the recorder itself, so it outlives any profiled thread.
 * Returns 1 if there is not that much memory to lock.
 */
static int map_ring(struct perf_rings *set, int cpu, uint64_t size, struct prof_error *err)
{
	struct perf_event_attr attr = perf_dummy_attr();
	struct perf_ring *ring;
	char *memory;
	int fd;

	attr.watermark = 1;
	attr.wakeup_watermark = size / 4;
	fd = event_open("cputime", &attr, 0, cpu, -1, err);
	if (fd < 0)
		return fd;
	ring = array_push(&set->rings);
	if (!ring) {
		close(fd);
		return fail_nomem(err);
	}
	*ring = (struct perf_ring){ .stream.fd = fd, .set = set, .cpu = cpu };
	memory = mmap(NULL, getpagesize() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (memory == MAP_FAILED && (errno == EPERM || errno == ENOMEM))
		return 1;
	if (memory == MAP_FAILED)
		return fail_errno(err, -errno, "cannot map a perf ring");
	perf_ring_init(ring, (void *)memory, memory + getpagesize(), size);
	return 0;
}

static int map_rings(struct perf_rings *set, uint64_t size, struct prof_error *err)
{
	cpu_set_t allowed;
	bool know_allowed = !sched_getaffinity(0, sizeof(allowed), &allowed);

	array_for_each(cpu, &set->cpus) {
		bool spare = know_allowed && !CPU_ISSET(*cpu, &allowed);
		int ret = map_ring(set, *cpu, spare ? MIN(size, SPARE_CPU_RING_BYTES) : size, err);

		if (ret) {
			close_rings(set);
			return ret;
		}
	}
	return 0;
}

static int find_online_cpus(struct perf_rings *set, struct prof_error *err)
{
	static const char path[] = "/sys/devices/system/cpu/online";
	char list[4096], *at = list;
	int ret = file_read_text(path, list, sizeof(list));

	if (ret)
		return fail_errno(err, ret, "cannot read %s", path);
	while (isdigit((unsigned char)*at)) {
		long cpu = strtol(at, &at, 10);
		long last = *at == '-' ? strtol(at + 1, &at, 10) : cpu;

		for (; cpu <= last; cpu++)
			if (!array_append(&set->cpus, (int)cpu))
				return fail_nomem(err);
		at += *at == ',';
	}
	return set->cpus.count ? 0 : fail(err, -EINVAL, "%s lists no CPU", path);
}

int perf_rings_map(struct perf_rings *set, uint64_t wanted, uint64_t least, struct prof_error *err)
{
	int ret = find_online_cpus(set, err);

	if (ret)
		return ret;
	least = MAX(least, (uint64_t)getpagesize());
	for (uint64_t size = round_up_to_power_of_two(MAX(wanted, least)); size >= least;
	     size /= 2) {
		ret = map_rings(set, size, err);
		if (ret <= 0)
			return ret;
	}
	return fail(
		err, -ENOBUFS,
		"too little locked memory for perf's rings: raise 'ulimit -l' or kernel.perf_event_mlock_kb");
}

uint64_t perf_rings_smallest(const struct perf_rings *set)
{
	uint64_t smallest = UINT64_MAX;

	array_for_each(ring, &set->rings)
		smallest = MIN(smallest, ring->size);
	return smallest;
}

int perf_rings_add_streams(struct perf_rings *set, struct source_context *context)
{
	array_for_each(ring, &set->rings)
		if (source_add_stream(context, &ring->stream))
			return -ENOMEM;
	return 0;
}

int perf_rings_connect(struct perf_rings *set, int fd, int cpu, struct prof_error *err)
{
	array_for_each(ring, &set->rings)
		if (ring->cpu == cpu && !ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->stream.fd))
			return 0;
	return fail_errno(err, -errno, "cannot give an event the ring of CPU %d", cpu);
}

void perf_rings_unmap(struct perf_rings *set)
{
	close_rings(set);
	array_free(&set->rings);
	array_free(&set->cpus);
}
