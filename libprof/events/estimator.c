// SPDX-License-Identifier: MIT
#include "events/estimator.h"

#include <math.h>

/*
 * A straight variogram understates the noise by up to this factor when the program's phases are
 * about as long as a slice, which is when the error is largest.
 */
#define NOISE_MARGIN 1.3

/* With fewer slices than this, a count of zero says nothing about the rest of the run. */
#define SLICES_TO_TRUST_ZERO 4

/* About how much of a switch passes with the counters on. */
#define SWITCH_NS 8000

static double square(double x)
{
	return x * x;
}

static double gap_between(const struct observation *before, const struct observation *after)
{
	return fmax(0, (double)after->end - (double)after->length - (double)before->end);
}

/*
 * Fills a gap at the joint rate of the slices on either side. For equal slices that is the
 * trapezoid rule; a very short slice, whose rate is mostly noise, gets little say.
 */
static void fill_gap(struct estimator *est, const struct observation *a,
		     const struct observation *b, double gap)
{
	double length = (double)(a->length + b->length);

	est->filled += gap * (double)(a->count + b->count) / length;
	est->filled_covariate += gap * (double)(a->covariate + b->covariate) / length;
	/* The errors of the two rates, each also carried into its other gap, and the gap's own. */
	est->noise_exposure += gap * gap * 7 / 8 + gap * length * 5 / 8;
	est->drift_exposure += gap * gap * (gap + length) / 6;
}

static void line_add(struct line_sums *sums, double value, double weight, double distance)
{
	sums->plain += weight * value;
	sums->by_distance += weight * value * distance;
}

static void learn_variogram(struct estimator *est, const struct observation *a,
			    const struct observation *b, double gap)
{
	double length_a = (double)a->length, length_b = (double)b->length;
	double event = (double)b->count / length_b - (double)a->count / length_a;
	double covariate = (double)b->covariate / length_b - (double)a->covariate / length_a;
	/* Averaging over a slice hides a third of the drift within it. */
	double distance = gap + (length_a + length_b) / 3;
	/* Near pairs tell noise from drift best. A cut slice counts for as little as it lasted. */
	double weight = fmin(length_a, length_b) / distance;

	line_add(&est->one, 1, weight, distance);
	line_add(&est->distance, distance, weight, distance);
	line_add(&est->event_event, event * event / 2, weight, distance);
	line_add(&est->event_covariate, event * covariate / 2, weight, distance);
	line_add(&est->covariate_covariate, covariate * covariate / 2, weight, distance);
}

static void learn_range(struct estimator *est, const struct observation *seen)
{
	double rate = (double)seen->count / (double)seen->length;

	/* A slice that was cut short may have no switch in it. */
	if (2 * seen->length * est->slices < est->running)
		return;
	est->lowest_rate = est->slices ? fmin(est->lowest_rate, rate) : rate;
	est->highest_rate = fmax(est->highest_rate, rate);
}

void estimator_add(struct estimator *est, const struct observation *seen)
{
	est->count += seen->count;
	est->filled += (double)seen->count;
	est->filled_covariate += (double)seen->covariate;
	if (!seen->length)
		return;

	if (est->slices) {
		double gap = gap_between(&est->last, seen);

		fill_gap(est, &est->last, seen, gap);
		learn_variogram(est, &est->last, seen, gap);
	} else {
		est->first = *seen;
	}
	learn_range(est, seen);
	est->last = *seen;
	est->running += seen->length;
	est->slices++;
}

/* The variance of the filled gaps, for the event less @slope times the covariate. */
static double gap_variance(const struct estimator *est, double slope)
{
	double n = est->one.plain, sum_d = est->distance.plain, sum_dd = est->distance.by_distance;
	double sum_y = est->event_event.plain - 2 * slope * est->event_covariate.plain +
		       slope * slope * est->covariate_covariate.plain;
	double sum_dy = est->event_event.by_distance -
			2 * slope * est->event_covariate.by_distance +
			slope * slope * est->covariate_covariate.by_distance;
	double spread = n * sum_dd - sum_d * sum_d;
	double drift = 0, noise;

	if (n <= 0 || sum_y <= 0)
		return 0;
	/* Least squares for noise + drift * distance, with neither below zero. */
	if (spread > 1e-6 * n * sum_dd)
		drift = fmin(fmax(0, (n * sum_dy - sum_d * sum_y) / spread), sum_y / sum_d);
	noise = fmax(0, sum_y - drift * sum_d) / n;
	return NOISE_MARGIN * noise * est->noise_exposure + drift * est->drift_exposure;
}

/* How many events go with one of the covariate's, if there are enough slices to tell. */
static double covariate_slope(const struct estimator *est)
{
	if (est->slices < 30 || est->covariate_covariate.plain <= 0)
		return 0;
	/* The covariate must have been seen to vary by more than a percent of its mean. */
	if (est->covariate_covariate.plain / est->one.plain <
	    square(0.01 * est->filled_covariate / (double)est->last.end))
		return 0;
	return est->event_covariate.plain / est->covariate_covariate.plain;
}

struct estimate estimator_result(const struct estimator *est, uint64_t clock, uint64_t covariate)
{
	struct estimate result = {
		.count = est->count,
		.running = est->running,
		.enabled = clock > est->running ? clock : est->running,
		.slices = est->slices,
		.total = (double)est->count,
	};
	struct estimator closed = *est;
	double slope = covariate ? covariate_slope(est) : 0;
	double ends, switch_rate;

	if (!est->slices || result.running == result.enabled)
		return result;

	/*
	 * The time before the first slice and after the last is one more gap, as if the run were a
	 * ring. That gives every instant of the first round the same expected weight, so a burst at
	 * start-up is neither favoured nor slighted.
	 */
	ends = fmax(0, (double)est->first.end - (double)est->first.length) +
	       fmax(0, (double)clock - (double)est->last.end);
	fill_gap(&closed, &est->last, &est->first, ends);

	result.total = closed.filled + slope * ((double)covariate - closed.filled_covariate);
	result.total = fmax(result.total, (double)est->count);
	result.variance = gap_variance(&closed, slope);
	switch_rate = est->highest_rate * SWITCH_NS * (double)est->slices / (double)est->running;
	/* Every slice has its switch, so the quietest one bounds what a switch causes. */
	result.intrusion = (double)clock * fmin(est->lowest_rate, switch_rate);
	return result;
}

void estimator_pool_add(struct estimator_pool *pool, const struct estimator *est, uint64_t clock)
{
	double count = (double)est->count, running = (double)est->running;

	pool->sum.count += est->count;
	pool->sum.running += est->running;
	pool->sum.enabled += clock > est->running ? clock : est->running;
	pool->sum.slices += est->slices;
	pool->threads += est->slices > 0;
	pool->count_count += count * count;
	pool->count_running += count * running;
	pool->running_running += running * running;
}

void estimator_pool_join(struct estimator_pool *pool, const struct estimator_pool *other)
{
	estimate_add(&pool->sum, &other->sum);
	pool->threads += other->threads;
	pool->count_count += other->count_count;
	pool->count_running += other->count_running;
	pool->running_running += other->running_running;
}

/* The ratio estimator, with each thread as one cluster of the sample. */
struct estimate estimator_pool_result(const struct estimator_pool *pool)
{
	struct estimate result = pool->sum;
	double threads = (double)pool->threads;
	double rate, scale, residuals;

	result.total = (double)result.count;
	if (!result.running)
		return result;

	rate = (double)result.count / (double)result.running;
	scale = (double)result.enabled / (double)result.running;
	residuals = pool->count_count - 2 * rate * pool->count_running +
		    rate * rate * pool->running_running;
	result.total *= scale;
	if (threads > 1)
		result.variance =
			scale * (scale - 1) * fmax(0, residuals) * threads / (threads - 1);
	return result;
}

void estimate_add(struct estimate *sum, const struct estimate *part)
{
	sum->count += part->count;
	sum->running += part->running;
	sum->enabled += part->enabled;
	sum->slices += part->slices;
	sum->total += part->total;
	sum->variance += part->variance;
	sum->intrusion += part->intrusion;
}

bool estimate_finish(struct estimate *est, uint64_t unmeasured_ns)
{
	double slices = (double)est->slices;
	double borrowed, scale;

	if (!est->running) {
		est->enabled += unmeasured_ns;
		return false;
	}

	/* Other threads' rate is only a guide to these ones', so all of it is in doubt. */
	borrowed = est->total * (double)unmeasured_ns / (double)est->enabled;
	est->total += borrowed;
	est->variance += square(borrowed);
	est->enabled += unmeasured_ns;
	if (est->running >= est->enabled)
		return true;

	scale = (double)est->enabled / (double)est->running;
	/* A bias, unlike an error, must lie well inside the interval. */
	est->variance += square(0.75 * est->intrusion);
	/* A handful of slices can all miss a burst, and agree with each other. */
	est->variance += square(6 * (est->total - (double)est->count) / square(slices));
	/* So can any number of slices miss a rare event: allow for one more than was seen. */
	est->variance += scale * (scale - 1);
	return est->count || est->slices >= SLICES_TO_TRUST_ZERO || scale < 1.1;
}
