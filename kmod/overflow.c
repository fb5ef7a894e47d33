// SPDX-License-Identifier: GPL-2.0
/*
 * From an overflow to a context in which the sample can be captured.
 *
 * An NMI cannot take the ring's lock, and a PMU handler that is slow makes the kernel lower the
 * sample rate of the whole machine. In those two cases the sample goes through a per-CPU queue to
 * an irq_work. Otherwise it is captured at once, which saves an interrupt and is the only way to
 * get the stack of a thread that is being switched out.
 */
#include <linux/irq_work.h>
#include <linux/percpu.h>
#include <linux/stacktrace.h>

#include <asm/local.h>

#include "capture.h"
#include "overflow.h"
#include "thread.h"

#define QUEUE_LENGTH 16 /* more than the counters of one PMU, which may overflow together */
#define MAX_KERNEL_FRAMES 64
#define THROTTLED_INTERRUPTS (~0ULL) /* perf's MAX_INTERRUPTS */

struct entry {
	struct pmuprof_hit hit;
	unsigned long frames[MAX_KERNEL_FRAMES];
};

/*
 * Only its own CPU uses a queue, always with interrupts off. So the one thing that can come between
 * two steps is an NMI, which adds a whole entry.
 */
struct queue {
	struct irq_work work;
	local_t head;
	local_t tail;
	struct entry entries[QUEUE_LENGTH];
	unsigned long frames[MAX_KERNEL_FRAMES]; /* of a sample that is captured at once */
};

static struct queue __percpu *queues;

/* The walk starts in this handler, so it is cut at the interrupted address. */
static void save_kernel_frames(struct pmuprof_hit *hit, unsigned long ip, unsigned long *frames)
{
	unsigned int nr = 0, first = 0;

	if (!(hit->flags & PMUPROF_SAMPLE_KERNEL))
		return;
	if (hit->counter->spec->kernel_frames)
		nr = stack_trace_save(frames, MAX_KERNEL_FRAMES, 0);
	while (first < nr && frames[first] != ip)
		first++;
	if (first == nr) {
		frames[0] = ip;
		first = 0;
		nr = 1;
	}
	hit->kernel_frames = frames + first;
	hit->nr_kernel_frames = nr - first;
}

static void defer(struct queue *queue, const struct pmuprof_hit *hit, unsigned long ip)
{
	struct entry *entry;
	long head;

	do {
		head = local_read(&queue->head);
		if (head - local_read(&queue->tail) == QUEUE_LENGTH) {
			atomic64_inc(&hit->counter->spec->lost);
			return;
		}
	} while (local_cmpxchg(&queue->head, head, head + 1) != head);

	entry = &queue->entries[head & (QUEUE_LENGTH - 1)];
	entry->hit = *hit;
	save_kernel_frames(&entry->hit, ip, entry->frames);
	atomic_inc(&hit->counter->thread->deferred);
	irq_work_queue(&queue->work);
}

static void capture_deferred(struct irq_work *work)
{
	struct queue *queue = container_of(work, struct queue, work);

	for (long tail = local_read(&queue->tail); tail != local_read(&queue->head); tail++) {
		struct pmuprof_hit *hit = &queue->entries[tail & (QUEUE_LENGTH - 1)].hit;
		struct pmuprof_thread *thread;

		barrier(); /* the entry is read after the head that covers it */
		thread = hit->counter->thread;
		pmuprof_capture(hit, false);
		atomic_dec_return_release(&thread->deferred); /* pairs with the wait below */
		local_inc(&queue->tail);
	}
}

void pmuprof_overflow_wait(struct pmuprof_thread *thread)
{
	/* The interrupt that empties the queue has been raised already. */
	atomic_cond_read_acquire(&thread->deferred, !VAL);
}

void pmuprof_overflow(struct perf_event *event, struct perf_sample_data *data, struct pt_regs *regs)
{
	struct pmuprof_counter *counter = event->overflow_handler_context;
	struct pmuprof_spec *spec = counter->spec;
	struct pmuprof_hit hit = { .counter = counter, .exec_id = current->self_exec_id };
	unsigned long ip = instruction_pointer(regs), irq_flags;
	struct queue *queue;
	bool captured = false;

	local_irq_save(irq_flags);
	queue = this_cpu_ptr(queues);
	atomic64_inc(&spec->produced);
	hit.weight = pmuprof_counter_take_weight(counter, event);
	/* An interrupt can skid into the kernel although the ticket excludes it. */
	if (!user_mode(regs) && spec->kernel && current == counter->thread->task)
		hit.flags |= PMUPROF_SAMPLE_KERNEL;
	/* perf tells of throttling only through a ring of its own. */
	if (event->hw.interrupts == THROTTLED_INTERRUPTS) {
		hit.flags |= PMUPROF_SAMPLE_THROTTLED;
		WRITE_ONCE(counter->throttled, true);
		atomic64_inc(&spec->throttled);
	}

	if (!in_nmi() && !counter->thread->session->defer) {
		save_kernel_frames(&hit, ip, queue->frames);
		captured = pmuprof_capture(&hit, spec->class == PMUPROF_CLASS_HARDWARE);
	}
	if (!captured)
		defer(queue, &hit, ip);
	local_irq_restore(irq_flags);
}

int __init pmuprof_overflow_init(void)
{
	int cpu;

	queues = alloc_percpu(struct queue);
	if (!queues)
		return -ENOMEM;
	for_each_possible_cpu(cpu)
		per_cpu_ptr(queues, cpu)->work = IRQ_WORK_INIT_HARD(capture_deferred);
	return 0;
}

void pmuprof_overflow_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		irq_work_sync(&per_cpu_ptr(queues, cpu)->work);
	free_percpu(queues);
}
