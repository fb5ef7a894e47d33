/* SPDX-License-Identifier: MIT */
/*
 * Estimates the total of an event that was on a counter for only some slices of time, in constant
 * memory. Documentation/multiplexing.md derives the formulas. Times are the thread's CPU time in
 * ns.
 */
#ifndef EVENTS_ESTIMATOR_H
#define EVENTS_ESTIMATOR_H

#include <stdbool.h>
#include <stdint.h>

/* A stretch of time during which the event was counted. */
struct observation {
	uint64_t end;
	uint64_t length;
	uint64_t count;
	uint64_t covariate; /* what an always-on event counted meanwhile, or 0 */
};

/* Weighted sums for fitting a line to some quantity against the distance between two slices. */
struct line_sums {
	double plain;
	double by_distance;
};

/* One event in one thread. All zeros is the empty state. */
struct estimator {
	uint64_t count;
	uint64_t running;
	uint64_t slices;
	struct observation first, last;

	/* Measured, plus interpolated over the gaps so far. */
	double filled, filled_covariate;

	/* How far rates differ between consecutive slices: the variogram, and the covariate's. */
	struct line_sums one, distance;
	struct line_sums event_event, event_covariate, covariate_covariate;

	/* How much the gaps so far expose the total to noise and to drift in the rate. */
	double noise_exposure, drift_exposure;

	double lowest_rate, highest_rate;
};

/* A result. Those of different threads add, field by field. */
struct estimate {
	uint64_t count;	  /* really counted */
	uint64_t running; /* ns on a counter */
	uint64_t enabled; /* ns for which the total stands */
	uint64_t slices;
	double total;
	double variance;
	double intrusion; /* how much of the total the switches themselves may have caused */
};

/* Threads too short for an estimate of their own, which are estimated together. */
struct estimator_pool {
	struct estimate sum;
	uint64_t threads; /* that had the event on a counter */
	double count_count, count_running, running_running;
};

/* Observations come in time order. */
void estimator_add(struct estimator *est, const struct observation *seen);

/* For a thread that has run for @clock. @covariate is that event's total, or 0 not to use it. */
struct estimate estimator_result(const struct estimator *est, uint64_t clock, uint64_t covariate);

void estimator_pool_add(struct estimator_pool *pool, const struct estimator *est, uint64_t clock);
void estimator_pool_join(struct estimator_pool *pool, const struct estimator_pool *other);
struct estimate estimator_pool_result(const struct estimator_pool *pool);

void estimate_add(struct estimate *sum, const struct estimate *part);

/*
 * Makes @est fit to show: extends it over @unmeasured_ns in which the event never ran, and widens
 * it for what few slices or few events cannot reveal. Returns false for "not measured".
 */
bool estimate_finish(struct estimate *est, uint64_t unmeasured_ns);

#endif
