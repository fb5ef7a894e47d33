// SPDX-License-Identifier: GPL-2.0
/*
 * Gives a thread's sets of events their turns, and reports what each turn counted. Every round is a
 * new random order of the sets: a fixed order falls in step with some program's phases. Nothing is
 * scaled here; the reader estimates from the raw counts and times.
 */
#include "slice.h"
#include "budget.h"
#include "ring.h"
#include "thread.h"

#define for_each_counter(counter, thread)                          \
	for (struct pmuprof_counter *counter = (thread)->counters; \
	     (counter) < (thread)->counters + (thread)->session->nr_specs; (counter)++)

static u32 current_set(const struct pmuprof_thread *thread)
{
	return thread->session->nr_sets ? thread->order[thread->turn] : PMUPROF_SET_ALWAYS;
}

static bool is_on(const struct pmuprof_counter *counter, u32 set)
{
	return counter->spec->set == set || counter->spec->set == PMUPROF_SET_ALWAYS;
}

static void start_round(struct pmuprof_thread *thread)
{
	for (unsigned int i = 0; i < thread->session->nr_sets; i++) {
		unsigned int other = reciprocal_scale(pmuprof_random(), i + 1);

		thread->order[i] = thread->order[other];
		thread->order[other] = i;
	}
	thread->turn = 0;
}

static void switch_set(struct pmuprof_thread *thread, u32 set, void (*flip)(struct perf_event *))
{
	for_each_counter(counter, thread) {
		if (counter->spec->set == set && counter->event)
			flip(counter->event);
	}
}

/* Reads the counters of @set and those that are always on. Returns the thread's clock. */
static u64 read_set(struct pmuprof_thread *thread, u32 set)
{
	u64 clock = 0, running;

	for_each_counter(counter, thread) {
		if (is_on(counter, set)) {
			pmuprof_counter_read(counter);
			clock = max(clock, counter->now.enabled);
		}
	}
	if (thread->slice_clock)
		perf_event_read_value(thread->slice_clock, &clock, &running);
	return clock;
}

static bool has_news(const struct pmuprof_counter *counter)
{
	return counter->now.count != counter->reported.count ||
	       counter->now.enabled != counter->reported.enabled;
}

static void report_count(struct pmuprof_counter *counter, u64 clock, struct pmuprof_count *count)
{
	count->event = counter->spec->index;
	count->flags = READ_ONCE(counter->throttled) ? PMUPROF_COUNT_THROTTLED : 0;
	count->count = counter->now.count - counter->reported.count;
	count->enabled = counter->now.enabled - counter->reported.enabled;
	count->running = counter->now.running - counter->reported.running;
	atomic64_add(count->count, &counter->spec->count);
	counter->reported = counter->now;
	counter->reported_clock = clock;
	WRITE_ONCE(counter->throttled, false);
}

/* If the ring is full, the counts wait for the thread's next record. */
static bool report(struct pmuprof_thread *thread, u32 set, u64 clock, u32 flags, u64 unmeasured)
{
	struct pmuprof_ring *ring = thread->session->ring;
	struct pmuprof_slice *slice;
	unsigned int nr = 0;

	for_each_counter(counter, thread)
		nr += has_news(counter);

	local_irq_disable();
	slice = pmuprof_ring_reserve(ring, PMUPROF_RECORD_SLICE,
				     sizeof(*slice) + nr * sizeof(struct pmuprof_count));
	if (slice) {
		struct pmuprof_count *count = (void *)(slice + 1);

		pmuprof_thread_label(thread, &slice->record, sizeof(*slice));
		slice->clock = clock;
		slice->unmeasured = unmeasured;
		slice->late = min(unmeasured, thread->late_ns);
		slice->flags = flags;
		slice->set = set;
		slice->nr_counts = nr;
		slice->count_size = sizeof(*count);
		for_each_counter(counter, thread) {
			if (has_news(counter))
				report_count(counter, clock, count++);
		}
		pmuprof_ring_commit(ring, &slice->record);
	}
	local_irq_enable();
	return slice;
}

/* Context: the slice clock's hrtimer, so a hard interrupt on the thread's CPU. */
static void end_slice(struct perf_event *event, struct perf_sample_data *data, struct pt_regs *regs)
{
	struct pmuprof_thread *thread = event->overflow_handler_context;

	if (pmuprof_budget_allows(PMUPROF_JOB_TURN))
		pmuprof_thread_queue_job(thread);
}

static int open_slice_clock(struct pmuprof_thread *thread, bool enable_on_exec)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_TASK_CLOCK,
		.sample_period = thread->session->slice_ns,
		.disabled = 1,
		.enable_on_exec = enable_on_exec,
	};
	struct perf_event *event;

	event = perf_event_create_kernel_counter(&attr, -1, thread->task, end_slice, thread);
	if (IS_ERR(event))
		return PTR_ERR(event);
	thread->slice_clock = event;
	return 0;
}

static void close_all(struct pmuprof_thread *thread)
{
	if (thread->slice_clock)
		perf_event_release_kernel(thread->slice_clock);
	thread->slice_clock = NULL;
	for_each_counter(counter, thread)
		pmuprof_counter_close(counter);
	thread->measuring = false;
}

static u64 runtime_ns(const struct pmuprof_thread *thread)
{
	return READ_ONCE(thread->task->se.sum_exec_runtime) - READ_ONCE(thread->base_runtime);
}

/* The scheduler's account lags while a task runs; then the time that has passed is a bound. */
static u64 time_so_far(const struct pmuprof_thread *thread)
{
#ifdef CONFIG_SMP
	if (READ_ONCE(thread->task->on_cpu))
		return ktime_get_mono_fast_ns() - thread->found_ns;
#endif
	return runtime_ns(thread);
}

/* A thread gets all of its counters or none. */
int pmuprof_slices_start(struct pmuprof_thread *thread)
{
	bool on_exec = test_bit(PMUPROF_THREAD_AWAITS_EXEC, &thread->state);
	int err = 0;
	u32 set;

	lockdep_assert_held(&thread->lock);
	start_round(thread);
	set = current_set(thread);
	for_each_counter(counter, thread)
		err = err ?: pmuprof_counter_open(counter, on_exec && is_on(counter, set));
	if (!err && pmuprof_session_rotates(thread->session))
		err = open_slice_clock(thread, on_exec);
	if (err) {
		close_all(thread);
		return err;
	}

	thread->measuring = true;
	thread->late_ns = 0;
	if (on_exec)
		return 0;
	if (thread->slice_clock)
		perf_event_enable(thread->slice_clock);
	for_each_counter(counter, thread) {
		if (counter->event && is_on(counter, set))
			perf_event_enable(counter->event);
	}
	thread->late_ns = time_so_far(thread);
	return 0;
}

/*
 * The runner has usually displaced the thread, which then sees all this as one step. If the thread
 * moves to another CPU meanwhile, each counter's own times still tell what it saw.
 */
void pmuprof_slices_rotate(struct pmuprof_thread *thread)
{
	u64 start_ns = ktime_get_mono_fast_ns();
	u32 set = current_set(thread), next;

	lockdep_assert_held(&thread->lock);
	/* The turns that were queued before this one may have used it up. */
	if (!pmuprof_budget_allows(PMUPROF_JOB_TURN))
		return;
	if (++thread->turn == thread->session->nr_sets)
		start_round(thread);
	next = current_set(thread);

	if (next != set) {
		switch_set(thread, set, perf_event_disable);
		switch_set(thread, next, perf_event_enable);
	}
	report(thread, set, read_set(thread, set), 0, 0);
	pmuprof_budget_charge_job(PMUPROF_JOB_TURN, start_ns);
}

void pmuprof_slices_flush(struct pmuprof_thread *thread)
{
	bool news = false;
	u64 clock;
	u32 set;

	lockdep_assert_held(&thread->lock);
	if (!thread->measuring)
		return;
	set = current_set(thread);
	clock = read_set(thread, set);
	for_each_counter(counter, thread)
		news |= has_news(counter);
	if (news)
		report(thread, set, clock, PMUPROF_SLICE_PARTIAL, 0);
}

/* What the scheduler charged to the thread beyond @clock: above all, its start and its exit. */
static u64 unmeasured_ns(const struct pmuprof_thread *thread, u64 clock)
{
	if (test_bit(PMUPROF_THREAD_AWAITS_EXEC, &thread->state))
		return 0;
	return max_t(s64, runtime_ns(thread) - clock, 0);
}

void pmuprof_slices_finish(struct pmuprof_thread *thread)
{
	u32 set = current_set(thread), flags = PMUPROF_SLICE_LAST;
	u64 clock;

	lockdep_assert_held(&thread->lock);
	/* Off first, so that no sample weighs events that the last count lacks. */
	for_each_counter(counter, thread) {
		if (counter->event && is_on(counter, set))
			perf_event_disable(counter->event);
	}
	clock = read_set(thread, set);
	close_all(thread);

	if (test_bit(PMUPROF_THREAD_REVOKED, &thread->state))
		flags |= PMUPROF_SLICE_REVOKED;
	if (report(thread, set, clock, flags, unmeasured_ns(thread, clock)))
		return;
	for_each_counter(counter, thread) {
		struct pmuprof_count count;

		atomic64_add(clock - counter->reported_clock, &counter->spec->lost_elapsed);
		report_count(counter, clock, &count);
		atomic64_add(count.running, &counter->spec->lost_running);
		atomic64_add(count.count, &counter->spec->lost_count);
	}
}
