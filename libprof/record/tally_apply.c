// SPDX-License-Identifier: MIT
/*
 * Brings a profile in line with the counts. Samples say where a metric was spent and counters say
 * how much there was, so raw weights are scaled for the time off the counter, and what they still
 * do not cover goes under [unsampled]. The raw weights stay, so this can be done again.
 */
#include <errno.h>
#include <math.h>

#include "model/profile.h"
#include "record/tally_state.h"

/* One thread's part in a metric. */
struct part {
	double scale;	/* from raw weight to estimate */
	double sampled; /* raw weight */
	double missing; /* its count less its scaled samples; may be negative */
};

/* What a sample's raw weight is multiplied by. Short threads share @pool_scale. */
static double account_scale(const struct account *account, double pool_scale)
{
	double count = (double)(account->settled.count + account->pool.sum.count);

	if (count <= 0)
		return account->settled.running ?
			       (double)account->settled.enabled / (double)account->settled.running :
			       pool_scale;
	return (account->settled.total + (double)account->pool.sum.count * pool_scale) / count;
}

static double pool_scale_of(const struct account *account)
{
	const struct estimate *sum = &account->pool.sum;

	return sum->running ? (double)sum->enabled / (double)sum->running : 1;
}

static struct counter_record account_record(const struct account *account, bool rotates)
{
	struct estimate sum = account->settled, pool = estimator_pool_result(&account->pool);
	uint64_t unmeasured_ns = account->unmeasured_ns;
	struct counter_record record;
	double kept = 1;

	if (pool.running)
		estimate_add(&sum, &pool);
	else
		unmeasured_ns += pool.enabled;
	/* A metric with no slices at all, such as blocked time, is its exact amounts. */
	record.measured = estimate_finish(&sum, unmeasured_ns) || (!sum.enabled && !rotates);
	if (account->excluded && sum.count)
		kept = fmax(0, 1 - (double)account->excluded / (double)sum.count);
	record.raw = sum.count - MIN(account->excluded, sum.count) + account->exact;
	record.enabled_ns = sum.enabled;
	record.running_ns = sum.running;
	record.estimate = sum.total * kept + (double)account->exact;
	record.variance = sum.variance * kept * kept;
	return record;
}

static const struct row *thread_row(const struct tally *tally, uint32_t thread, uint32_t column)
{
	const struct row *row = thread < tally->rows.count ? &tally->rows.items[thread] : NULL;

	return row && row_cell(row, column) ? row : NULL;
}

static bool is_sampled(const struct prof_profile *profile, int metric)
{
	return profile_metric(profile, metric)->flags & PROF_METRIC_SAMPLED;
}

/* The raw weight in a thread, but for what the tally itself has added. */
static double sampled_weight(const struct tally *tally, const struct prof_profile *profile,
			     uint32_t thread, uint32_t column)
{
	struct set_cursor at = profile_sets(profile, thread, tally->columns.items[column].metric);
	const struct row *row = thread_row(tally, thread, column);
	double sum = row ? -row_cell(row, column)->unsampled : 0;

	while (set_next(&at))
		sum += at.values[PROF_COMPANION_RAW].real;
	return fmax(0, sum);
}

static int set_unsampled(struct tally *tally, struct prof_profile *profile, uint32_t thread,
			 uint32_t column, double raw)
{
	const struct row *row = thread_row(tally, thread, column);
	double before = row ? row_cell(row, column)->unsampled : 0;
	struct cell *cell;
	uint32_t node;
	int ret;

	if (raw == before || (before == 0 && fabs(raw) < 1e-9))
		return 0;
	cell = tally_cell(tally, thread, column);
	if (!cell)
		return -ENOMEM;
	ret = prof_profile_marker(profile, PROF_ROOT, MARKER_UNSAMPLED, &node);
	if (!ret)
		ret = profile_add_weight(profile, thread, node, tally->columns.items[column].metric,
					 (struct weight){ .value = raw - before });
	if (!ret)
		cell->unsampled = raw;
	return ret;
}

/* For a remainder that cannot be put down to any one thread. */
static int set_spare(struct tally *tally, struct prof_profile *profile, uint32_t column, double raw)
{
	const struct prof_thread_desc desc = { .size = sizeof(desc), .name = "[any thread]" };

	if (tally->spare_thread == PROF_NONE && fabs(raw) < 1e-9)
		return 0;
	if (tally->spare_thread == PROF_NONE) {
		int ret = prof_profile_add_thread(profile, &desc, &tally->spare_thread);

		if (ret)
			return ret;
		profile->threads.items[tally->spare_thread].members = 0;
	}
	return set_unsampled(tally, profile, tally->spare_thread, column, raw);
}

/*
 * The remainder is worked out for the whole run and then shared among the threads that fall short.
 * A short thread's one sample can outweigh it, and makes up for the many that had none.
 */
static int settle_weights(struct tally *tally, struct prof_profile *profile, uint32_t column,
			  const struct part *parts, double total, bool by_thread)
{
	size_t threads = profile->threads.count;
	int metric = tally->columns.items[column].metric, ret = 0;
	double covered = 0, shortfall = 0, remainder, shrink;

	for (size_t i = 0; i < threads; i++) {
		covered += parts[i].sampled * parts[i].scale;
		shortfall += by_thread ? fmax(0, parts[i].missing) : 0;
	}
	remainder = total - covered >= 0.5 ? total - covered : 0;
	shrink = covered > total ? total / covered : 1;
	for (uint32_t i = 0; !ret && i < threads; i++) {
		double share = shortfall > 0 ? fmax(0, parts[i].missing) / shortfall : 0;

		if (!profile_has_thread(profile, i) || i == tally->spare_thread)
			continue;
		ret = set_unsampled(tally, profile, i, column, remainder * share / parts[i].scale);
		if (!ret)
			ret = profile_scale(profile, i, metric, parts[i].scale * shrink);
	}
	ret = ret ?: set_spare(tally, profile, column, shortfall > 0 ? 0 : remainder);
	if (!ret && tally->spare_thread != PROF_NONE)
		ret = profile_scale(profile, tally->spare_thread, metric, 1);
	return ret;
}

/* Where one row has the slices of all threads, the others only add their exact amounts. */
static struct account whole_account(const struct tally *tally, uint32_t column, bool by_thread)
{
	struct account whole = { 0 }, threads = { 0 };

	array_for_each(row, &tally->rows)
		if (row_cell(row, column))
			account_add_cell(&threads, tally, row, column);
	if (row_cell(&tally->all_threads, column))
		account_add_cell(by_thread ? &threads : &whole, tally, &tally->all_threads, column);
	if (by_thread)
		return threads;
	whole.exact += threads.exact;
	whole.excluded += threads.excluded;
	return whole;
}

/* A thread's single reading shows no spread, so it gets the run's, by its share of the time. */
static void borrow_variance(struct counter_record *detail, const struct counter_record *whole)
{
	if (detail->running_ns < detail->enabled_ns && whole->enabled_ns)
		detail->variance +=
			whole->variance * (double)detail->enabled_ns / (double)whole->enabled_ns;
}

static int apply_counts(struct tally *tally, struct prof_profile *profile, uint32_t index,
			struct part *parts)
{
	const struct column column = tally->columns.items[index];
	bool by_thread = !column.has_sums;
	bool sampled = is_sampled(profile, column.metric);
	struct account whole = whole_account(tally, index, by_thread);
	struct counter_record total = account_record(&whole, column.rotates);
	int ret = profile_set_counter(profile, ALL_THREADS, column.metric, &total);

	for (uint32_t i = 0; !ret && i < profile->threads.count; i++) {
		const struct row *row = thread_row(tally, i, index);
		struct counter_record record;
		struct account own = { 0 };

		parts[i] = (struct part){ .scale = 1 };
		if (!profile_has_thread(profile, i) || i == tally->spare_thread)
			continue;
		if (row)
			account_add_cell(&own, tally, row, index);
		record = account_record(&own, column.rotates);
		if (!by_thread)
			borrow_variance(&record, &total);
		if (record.enabled_ns || (by_thread && record.raw))
			ret = profile_set_counter(profile, i, column.metric, &record);
		if (!sampled)
			continue;
		if (column.rotates) {
			const struct account *basis = by_thread ? &own : &whole;

			parts[i].scale = account_scale(basis, pool_scale_of(&whole));
			if (!ret)
				ret = profile_allow_for_slices(
					profile, i, column.metric, by_thread ? &record : &total,
					basis->settled.slices + basis->pool.sum.slices);
		}
		parts[i].sampled = sampled_weight(tally, profile, i, index);
		parts[i].missing =
			(column.rotates ? (double)record.raw : record.estimate) - parts[i].sampled;
		parts[i].missing *= parts[i].scale;
	}
	/* With no count to go by, the samples stand as they are. */
	if (ret || !sampled || (!total.enabled_ns && !total.raw))
		return ret;
	return settle_weights(tally, profile, index, parts, total.estimate, by_thread);
}

/* Scales the contexts whose weights have a sampling error, and leaves the exact ones. */
static int scale_uncertain(struct prof_profile *profile, int metric, double scale)
{
	enum prof_format format = profile_metric(profile, metric)->format;
	double carry = 0; /* of the rounding, so that integers still add up to the total */
	int ret = 0;

	for (uint32_t i = 0; i < profile->threads.count; i++) {
		struct set_cursor at = profile_sets(profile, i, metric);

		while (!ret && set_next(&at)) {
			double value = at.values[PROF_COMPANION_RAW].real;

			if (at.values[PROF_COMPANION_VARIANCE].real > 0) {
				value = value * scale + carry;
				carry = format == PROF_FORMAT_REAL ? 0 : value - round(value);
				value -= carry;
			}
			ret = prof_profile_apply(profile, i, at.node, metric, PROF_OP_ASSIGN,
						 value_from_double(format, value));
		}
	}
	return ret;
}

static int apply_total(struct tally *tally, struct prof_profile *profile, uint32_t index)
{
	const struct increment total = tally->columns.items[index].total;
	bool real = profile_metric(profile, total.metric)->format == PROF_FORMAT_REAL;
	struct counter_record record = { .measured = true };
	double uncertain = 0, rest;
	int ret;

	record.estimate = rest = real ? total.real : (double)total.integer;
	record.raw = real ? 0 : MAX(total.integer, 0);
	ret = profile_set_counter(profile, ALL_THREADS, total.metric, &record);
	if (ret || !is_sampled(profile, total.metric))
		return ret;

	for (uint32_t i = 0; i < profile->threads.count; i++) {
		struct set_cursor at = profile_sets(profile, i, total.metric);

		while (i != tally->spare_thread && set_next(&at)) {
			if (at.values[PROF_COMPANION_VARIANCE].real > 0)
				uncertain += at.values[PROF_COMPANION_RAW].real;
			else
				rest -= at.values[PROF_COMPANION_RAW].real;
		}
	}
	ret = set_spare(tally, profile, index,
			uncertain == 0 && rest * record.estimate > 0 ? rest : 0);
	if (ret)
		return ret;
	return scale_uncertain(profile, total.metric,
			       uncertain == 0 ? 1 : fmax(0, rest / uncertain));
}

int tally_apply(struct tally *tally, struct prof_profile *profile)
{
	/* One more, for the spare thread. */
	struct part *parts = calloc(profile->threads.count + 1, sizeof(*parts));
	int ret = parts ? 0 : -ENOMEM;

	for (uint32_t i = 0; !ret && i < tally->columns.count; i++) {
		if ((uint32_t)tally->columns.items[i].metric >= profile->metrics.list.count)
			ret = -EINVAL;
		else if (tally->columns.items[i].has_total)
			ret = apply_total(tally, profile, i);
		else
			ret = apply_counts(tally, profile, i, parts);
	}
	free(parts);
	return ret;
}
