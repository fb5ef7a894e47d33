// SPDX-License-Identifier: GPL-2.0
/* One event on one thread: its kernel counter, its periods, and what its samples weigh. */
#include <linux/math64.h>
#include <linux/random.h>
#include <linux/timekeeping.h>

#include "counter.h"
#include "overflow.h"
#include "thread.h"

/* Where the search for a frequency starts. perf starts at 1, with a burst of interrupts. */
#define FIRST_HARDWARE_PERIOD 20000
#define MIN_HARDWARE_PERIOD 128
#define WINDOW_SAMPLES 4
#define MAX_PERIOD_STEP 16

/* 2^64 over the golden ratio: its multiples spread as evenly as any can. */
#define PHASE_STEP 0x9e3779b97f4a7c15ULL

void pmuprof_spec_init_sampling(struct pmuprof_spec *spec)
{
	atomic64_set(&spec->phase, get_random_u64());
	if (spec->interval_ns)
		spec->period = spec->class == PMUPROF_CLASS_HARDWARE ? FIRST_HARDWARE_PERIOD : 1;
}

/*
 * Each counter starts at a uniformly random point of its period, so a thread that lives for a fifth
 * of a period is sampled one time in five. The points of successive threads are spread evenly,
 * which brings that share much closer than independent draws would.
 */
void pmuprof_counter_init(struct pmuprof_counter *counter, struct pmuprof_thread *thread,
			  struct pmuprof_spec *spec)
{
	u64 phase = atomic64_add_return(PHASE_STEP, &spec->phase);

	counter->thread = thread;
	counter->spec = spec;
	counter->first_period = 1 + mul_u64_u64_shr(READ_ONCE(spec->period), phase, 64);
}

/* Leaves the counter off. */
int pmuprof_counter_open(struct pmuprof_counter *counter, bool enable_on_exec)
{
	struct pmuprof_spec *spec = counter->spec;
	struct perf_event_attr attr = spec->attr;
	struct perf_event *event;
	s64 first;

	if (spec->class == PMUPROF_CLASS_BYTES)
		return 0;
	attr.sample_period = READ_ONCE(spec->period);
	attr.enable_on_exec = enable_on_exec;
	event = perf_event_create_kernel_counter(&attr, -1, counter->thread->task, pmuprof_overflow,
						 counter);
	if (IS_ERR(event))
		return PTR_ERR(event);
	counter->event = event;
	if (event->pmu != spec->pmu)
		return -ENODEV;
	if (!attr.sample_period)
		return 0;

	/* The first sample weighs a whole period, as if the counter had started that long ago. */
	first = min(counter->first_period, attr.sample_period);
	counter->sampled = first - attr.sample_period;
	/* Software events count up to zero; the others count down. */
	local64_set(&event->hw.period_left, spec->class == PMUPROF_CLASS_SOFTWARE ? -first : first);
	return 0;
}

void pmuprof_counter_read(struct pmuprof_counter *counter)
{
	struct pmuprof_reading *now = &counter->now;

	if (counter->event)
		now->count = perf_event_read_value(counter->event, &now->enabled, &now->running);
	else if (counter->spec->class == PMUPROF_CLASS_BYTES)
		now->count = READ_ONCE(counter->bytes);
}

void pmuprof_counter_close(struct pmuprof_counter *counter)
{
	if (counter->event)
		perf_event_release_kernel(counter->event);
	counter->event = NULL;
}

/* perf brings the running time up to date only when the event leaves the CPU. */
static u64 running_ns(struct pmuprof_counter *counter, const struct perf_event *event)
{
	u64 running = READ_ONCE(event->total_time_running);
	u64 now = ktime_get_mono_fast_ns();

	if (running != counter->window.stint_running || !counter->window.stint_ns) {
		counter->window.stint_running = running;
		counter->window.stint_ns = now;
	}
	return running + now - counter->window.stint_ns;
}

/* Weights are counted, not assumed, so a change of period biases nothing. */
static void adapt_period(struct pmuprof_counter *counter, struct perf_event *event, u64 count)
{
	struct pmuprof_spec *spec = counter->spec;
	u64 now = running_ns(counter, event);
	s64 elapsed = now - counter->window.start_ns;
	u64 period = event->hw.sample_period;
	u64 wanted;

	if (++counter->window.samples < WINDOW_SAMPLES &&
	    elapsed < (s64)(WINDOW_SAMPLES * spec->interval_ns))
		return;

	/* In 1/1024 of an interval, which keeps the product within 64 bits. */
	elapsed = max_t(s64, div64_s64(elapsed * 1024, spec->interval_ns), 1);
	wanted = div64_u64((count - counter->window.start_count) * 1024, elapsed);
	period = clamp(wanted, period / MAX_PERIOD_STEP, period * MAX_PERIOD_STEP);
	period = clamp_t(u64, period,
			 spec->class == PMUPROF_CLASS_HARDWARE ? MIN_HARDWARE_PERIOD : 1,
			 PMUPROF_MAX_PERIOD);
	/* As perf's own frequency mode does; the driver picks it up at its next reload. */
	event->hw.sample_period = period;
	WRITE_ONCE(spec->period, period);

	counter->window.samples = 0;
	counter->window.start_count = count;
	counter->window.start_ns = now;
}

/* The count since the last sample, so that a late interrupt loses nothing. */
u64 pmuprof_counter_take_weight(struct pmuprof_counter *counter, struct perf_event *event)
{
	const struct pmuprof_spec *spec = counter->spec;
	u64 count = local64_read(&event->count);
	u64 weight = count - counter->sampled;
	u64 period = event->hw.sample_period;

	counter->sampled = count;
	if (spec->interval_ns)
		adapt_period(counter, event, count);

	/* A clock counts in both modes, and only drops the overflows in an excluded one. */
	if (spec->class == PMUPROF_CLASS_CLOCK &&
	    (spec->attr.exclude_kernel || spec->attr.exclude_user) && weight > period + period / 2)
		return period;
	return weight;
}
