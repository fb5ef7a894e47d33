// SPDX-License-Identifier: MIT
#include "sources/kmod_ring.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

static size_t writer_bytes(const struct kmod_ring *ring)
{
	return getpagesize() + 2 * ring->size;
}

int kmod_ring_map(struct kmod_ring *ring, int fd, uint64_t size)
{
	const off_t page = getpagesize();
	void *reader, *writer;

	*ring = (struct kmod_ring){ .size = size };
	reader = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
		      PMUPROF_PAGE_READER * page);
	if (reader == MAP_FAILED)
		return -errno;
	writer = mmap(NULL, writer_bytes(ring), PROT_READ, MAP_SHARED, fd,
		      PMUPROF_PAGE_WRITER * page);
	if (writer == MAP_FAILED) {
		int ret = -errno;

		munmap(reader, page);
		return ret;
	}
	ring->reader = reader;
	ring->writer = writer;
	ring->data = (const char *)writer + page;
	return 0;
}

void kmod_ring_unmap(struct kmod_ring *ring)
{
	if (ring->reader) {
		munmap(ring->reader, getpagesize());
		munmap((void *)ring->writer, writer_bytes(ring));
	}
	*ring = (struct kmod_ring){ 0 };
}

int kmod_ring_peek(struct kmod_ring *ring, const struct pmuprof_record **record)
{
	uint64_t ready;

	if (ring->tail == ring->head) /* [H2], pairs with [H1] */
		ring->head = __atomic_load_n(&ring->writer->head, __ATOMIC_ACQUIRE);
	ready = ring->head - ring->tail;
	if (!ready)
		return 0;
	if (ready > ring->size)
		return -EBADMSG;
	*record = kmod_record_at(ring->data + (ring->tail & (ring->size - 1)), ready);
	return *record ? 1 : -EBADMSG;
}

void kmod_ring_consume(struct kmod_ring *ring, const struct pmuprof_record *record)
{
	ring->tail += record->size;
}

void kmod_ring_release(struct kmod_ring *ring)
{
	/* [T2], pairs with [T1] */
	__atomic_store_n(&ring->reader->tail, ring->tail, __ATOMIC_RELEASE);
}
