/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _PMUPROF_RING_H
#define _PMUPROF_RING_H

#include <linux/irq_work.h>
#include <linux/poll.h>
#include <linux/spinlock.h>
#include <uapi/pmuprof.h>

struct pmuprof_ring {
	struct pmuprof_reader *reader;
	struct pmuprof_writer *writer;
	void *data;
	u32 size;
	u32 wakeup;

	raw_spinlock_t lock; /* guards the positions below, and every record's busy mark */
	u64 reserved;
	u64 committed; /* no record below it is busy */
	u64 tail;      /* the last valid position that the reader gave */
	bool woken;    /* since poll last found too little */

	struct irq_work wake_work;
	wait_queue_head_t waiters;
	struct page **pages; /* as mapped: two for the positions, then the data twice */
	struct mm_struct *charged_mm;
};

struct pmuprof_ring *pmuprof_ring_create(u32 size, u32 wakeup);
void pmuprof_ring_destroy(struct pmuprof_ring *ring);
int pmuprof_ring_mmap(struct pmuprof_ring *ring, struct vm_area_struct *vma);
__poll_t pmuprof_ring_poll(struct pmuprof_ring *ring, struct file *file, poll_table *table);

/* Context: any but NMI, with interrupts off from reserve to commit. */
void *pmuprof_ring_reserve(struct pmuprof_ring *ring, enum pmuprof_record_type type, u32 size);
void pmuprof_ring_commit(struct pmuprof_ring *ring, struct pmuprof_record *record);
u64 pmuprof_ring_used(const struct pmuprof_ring *ring);

static inline u32 pmuprof_ring_max_record(const struct pmuprof_ring *ring)
{
	return ring->size / 4;
}

#endif /* _PMUPROF_RING_H */
