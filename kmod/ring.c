// SPDX-License-Identifier: GPL-2.0
/*
 * A ring with many writers and one reader. Writers reserve under a lock and fill in parallel; the
 * head moves only past finished records, so the reader never meets a busy one. The barriers are
 * drawn in uapi/pmuprof.h. Of the shared memory, user space can write the tail alone.
 */
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>
#include <linux/vmalloc.h>

#include "ring.h"

#define POSITION_PAGES 2
#define RECORD_BUSY 1 /* in the size, which is a multiple of 8 */

static unsigned long distinct_pages(const struct pmuprof_ring *ring)
{
	return POSITION_PAGES + (ring->size >> PAGE_SHIFT);
}

static unsigned long mapped_pages(const struct pmuprof_ring *ring)
{
	return POSITION_PAGES + 2 * (ring->size >> PAGE_SHIFT);
}

static void wake_reader(struct irq_work *work)
{
	wake_up_all(&container_of(work, struct pmuprof_ring, wake_work)->waiters);
}

static int map_pages(struct pmuprof_ring *ring)
{
	const gfp_t gfp = GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_RETRY_MAYFAIL | __GFP_NOWARN;
	void *base;

	ring->pages = kvcalloc(mapped_pages(ring), sizeof(*ring->pages), GFP_KERNEL_ACCOUNT);
	if (!ring->pages)
		return -ENOMEM;
	for (unsigned long i = 0; i < distinct_pages(ring); i++) {
		ring->pages[i] = alloc_page(gfp);
		if (!ring->pages[i])
			return -ENOMEM;
		cond_resched();
	}
	memcpy(ring->pages + distinct_pages(ring), ring->pages + POSITION_PAGES,
	       (ring->size >> PAGE_SHIFT) * sizeof(*ring->pages));

	base = vmap(ring->pages, mapped_pages(ring), VM_MAP, PAGE_KERNEL);
	if (!base)
		return -ENOMEM;
	ring->reader = base;
	ring->writer = base + PMUPROF_PAGE_WRITER * PAGE_SIZE;
	ring->data = base + POSITION_PAGES * PAGE_SIZE;
	return 0;
}

/* Fails with -EPERM past the caller's limit on locked memory, as a perf ring does. */
struct pmuprof_ring *pmuprof_ring_create(u32 size, u32 wakeup)
{
	struct pmuprof_ring *ring;
	int err = -EPERM;

	if (!is_power_of_2(size) || size < PAGE_SIZE || size > PMUPROF_MAX_RING_BYTES ||
	    wakeup > size / 2)
		return ERR_PTR(-EINVAL);

	ring = kzalloc(sizeof(*ring), GFP_KERNEL_ACCOUNT);
	if (!ring)
		return ERR_PTR(-ENOMEM);
	ring->size = size;
	ring->wakeup = wakeup ?: size / 4;
	raw_spin_lock_init(&ring->lock);
	init_irq_work(&ring->wake_work, wake_reader);
	init_waitqueue_head(&ring->waiters);

	if (!account_locked_vm(current->mm, distinct_pages(ring), true)) {
		ring->charged_mm = current->mm;
		mmgrab(ring->charged_mm);
		err = map_pages(ring);
	}
	if (err) {
		pmuprof_ring_destroy(ring);
		return ERR_PTR(err);
	}
	return ring;
}

/* No writer is left. */
void pmuprof_ring_destroy(struct pmuprof_ring *ring)
{
	irq_work_sync(&ring->wake_work);
	vunmap(ring->reader);
	for (unsigned long i = 0; ring->pages && i < distinct_pages(ring) && ring->pages[i]; i++)
		__free_page(ring->pages[i]);
	kvfree(ring->pages);
	if (ring->charged_mm) {
		account_locked_vm(ring->charged_mm, distinct_pages(ring), false);
		mmdrop(ring->charged_mm);
	}
	kfree(ring);
}

int pmuprof_ring_mmap(struct pmuprof_ring *ring, struct vm_area_struct *vma)
{
	unsigned long nr_pages = vma_pages(vma);
	vm_flags_t forbidden = VM_MAYEXEC;

	if (!(vma->vm_flags & VM_MAYSHARE))
		return -EINVAL;
	if (vma->vm_pgoff == PMUPROF_PAGE_WRITER && nr_pages == mapped_pages(ring) - 1)
		forbidden |= VM_WRITE | VM_MAYWRITE;
	else if (vma->vm_pgoff != PMUPROF_PAGE_READER || nr_pages != 1)
		return -EINVAL;
	if (vma->vm_flags & (VM_EXEC | (forbidden & VM_WRITE)))
		return -EPERM;

	vm_flags_mod(vma, VM_DONTCOPY | VM_DONTEXPAND | VM_DONTDUMP, forbidden);
	return vm_insert_pages(vma, vma->vm_start, ring->pages + vma->vm_pgoff, &nr_pages);
}

/* A tail that goes back, or past what was published, is ignored: the ring then fills up. */
static void refresh_tail(struct pmuprof_ring *ring)
{
	u64 tail = smp_load_acquire(&ring->reader->tail); /* [T1], pairs with [T2] */

	lockdep_assert_held(&ring->lock);
	if (tail > ring->tail && tail <= ring->committed)
		WRITE_ONCE(ring->tail, tail);
}

__poll_t pmuprof_ring_poll(struct pmuprof_ring *ring, struct file *file, poll_table *table)
{
	bool ready;

	poll_wait(file, &ring->waiters, table);
	raw_spin_lock_irq(&ring->lock);
	refresh_tail(ring);
	ready = ring->committed - ring->tail >= ring->wakeup;
	ring->woken = ready;
	raw_spin_unlock_irq(&ring->lock);
	return ready ? EPOLLIN | EPOLLRDNORM : 0;
}

/* An estimate, taken without the lock. */
u64 pmuprof_ring_used(const struct pmuprof_ring *ring)
{
	u64 tail = max(READ_ONCE(ring->reader->tail), READ_ONCE(ring->tail));

	return min_t(u64, READ_ONCE(ring->reserved) - tail, ring->size);
}

static struct pmuprof_record *record_at(const struct pmuprof_ring *ring, u64 position)
{
	return ring->data + (position & (ring->size - 1));
}

/* Returns a record with its size, type and time set, or NULL if there is no room. */
void *pmuprof_ring_reserve(struct pmuprof_ring *ring, enum pmuprof_record_type type, u32 size)
{
	/* Samples leave room for slices, which carry the totals. */
	u32 limit = type == PMUPROF_RECORD_SAMPLE ? ring->size - ring->size / 8 : ring->size;
	struct pmuprof_record *record = NULL;

	lockdep_assert_irqs_disabled();
	raw_spin_lock(&ring->lock);
	refresh_tail(ring);
	if (ring->reserved - ring->tail + size <= limit) {
		record = record_at(ring, ring->reserved);
		record->size = size | RECORD_BUSY;
		record->type = type;
		/* Read under the lock, so that the ring is in order of time. */
		record->time = ktime_get_mono_fast_ns();
		WRITE_ONCE(ring->reserved, ring->reserved + size);
	}
	raw_spin_unlock(&ring->lock);
	return record;
}

void pmuprof_ring_commit(struct pmuprof_ring *ring, struct pmuprof_record *record)
{
	bool wake;

	lockdep_assert_irqs_disabled();
	raw_spin_lock(&ring->lock);
	record->size &= ~RECORD_BUSY;
	while (ring->committed != ring->reserved) {
		u32 size = record_at(ring, ring->committed)->size;

		if (size & RECORD_BUSY)
			break;
		ring->committed += size;
	}
	smp_store_release(&ring->writer->head, ring->committed); /* [H1], pairs with [H2] */
	wake = !ring->woken && ring->committed - ring->tail >= ring->wakeup;
	ring->woken |= wake;
	raw_spin_unlock(&ring->lock);

	/* The caller may be inside the scheduler, where nobody can be woken. */
	if (wake)
		irq_work_queue(&ring->wake_work);
}
