// SPDX-License-Identifier: MIT
#include "views/diff.h"

#include <math.h>

#include "base/error.h"
#include "model/join.h"

#define FALSE_ALARM_RATE 0.05

static const char *const ordinals[DIFF_SIDES] = { "first", "second" };

static int find_metrics(struct prof_profile *const profiles[DIFF_SIDES], const char *name,
			uint32_t ids[DIFF_SIDES], struct prof_error *err)
{
	const struct prof_metrics *before = &profiles[DIFF_BEFORE]->metrics;
	const struct prof_metric_desc *descs[DIFF_SIDES];
	struct prof_error cause;

	if (!name && metrics_first(before) == PROF_NONE)
		return fail(err, -ENODATA, "the first profile has no metrics");
	name = name ?: prof_metrics_get(before, metrics_first(before))->name;
	for (int side = 0; side < DIFF_SIDES; side++) {
		if (metrics_lookup(&profiles[side]->metrics, name, &ids[side], &cause))
			return fail(err, cause.code, "in the %s profile: %s", ordinals[side],
				    cause.message);
		descs[side] = profile_metric(profiles[side], ids[side]);
		if (!metric_adds_up(descs[side]) || descs[side]->flags & PROF_METRIC_COMPANION)
			return fail(err, -EINVAL, "'%s' is not a cost that adds up over contexts",
				    name);
	}
	if (strcmp(descs[DIFF_BEFORE]->unit ?: "", descs[DIFF_AFTER]->unit ?: "") != 0)
		return fail(err, -EINVAL, "'%s' has different units in the two profiles", name);
	return 0;
}

static int add_side(struct diff *diff, int side, const struct prof_profile *profile,
		    struct prof_error *err)
{
	uint32_t *metric_map = calloc(profile->metrics.list.count, sizeof(*metric_map));
	int ret;

	if (!metric_map)
		return fail_nomem(err);
	ret = profile_join(diff->both, profile, JOIN_APART, 0, metric_map, err);
	diff->metrics[side] = metric_map[diff->metrics[side]];
	free(metric_map);
	return ret;
}

/* Bonferroni's bound: the deviations that any of @count unchanged contexts rarely reaches. */
static double sigmas_for(size_t count)
{
	double low = SIGMAS_95, high = 10;

	while (high - low > 1e-3) {
		double middle = (low + high) / 2;

		if (erfc(middle / M_SQRT2) * (double)count > FALSE_ALARM_RATE)
			low = middle;
		else
			high = middle;
	}
	return high;
}

int diff_build(struct diff *diff, struct prof_profile *const profiles[DIFF_SIDES],
	       const char *metric, const struct view_opts *opts, bool normalize,
	       struct prof_error *err)
{
	struct view_opts ours = *opts;
	int ret;

	*diff = (struct diff){ .normalize = normalize };
	if (prof_profile_new(&diff->both))
		return fail_nomem(err);
	ret = find_metrics(profiles, metric, diff->metrics, err);
	for (int side = 0; !ret && side < DIFF_SIDES; side++)
		ret = add_side(diff, side, profiles[side], err);
	ours.metrics = diff->metrics;
	ours.nr_metrics = DIFF_SIDES;
	ours.names_only = ours.join_clones = true;
	ret = ret ?: view_build(diff->both, &ours, &diff->view, err);
	if (ret)
		return ret;
	for (int side = 0; side < DIFF_SIDES; side++) {
		struct view_value total =
			view_value(diff->view, PROF_ROOT, diff->metrics[side], VIEW_INCLUSIVE);

		if (!total.measured)
			return fail(err, -ENODATA, "the %s profile did not measure the metric",
				    ordinals[side]);
		if (normalize && isnan(total.share))
			return fail(err, -ENODATA, "the %s profile has no shares to compare",
				    ordinals[side]);
		if (side == DIFF_BEFORE)
			diff->total = total.value;
	}
	diff->sigmas = sigmas_for(diff->view->nodes.count);
	return 0;
}

void diff_release(struct diff *diff)
{
	view_free(diff->view);
	prof_profile_free(diff->both);
}

struct diff_value diff_value(const struct diff *diff, uint32_t node, enum view_scope scope)
{
	struct view_value before = view_value(diff->view, node, diff->metrics[DIFF_BEFORE], scope);
	struct view_value after = view_value(diff->view, node, diff->metrics[DIFF_AFTER], scope);
	struct diff_value out = { .before = before.value, .after = after.value };

	/* One side was only counted, and says nothing about any context. */
	if (!before.measured || !after.measured)
		return out;
	out.ci95 = hypot(before.ci95, after.ci95);
	out.change = after.value - before.value;
	if (diff->normalize) {
		out.after = after.share * diff->total;
		out.change = (after.share - before.share) * diff->total;
		out.ci95 = hypot(before.share_ci95, after.share_ci95) * fabs(diff->total);
	}
	out.share = out.change ? out.change / fabs(diff->total) : 0;
	if (fabs(out.change) > out.ci95 * diff->sigmas / SIGMAS_95)
		out.verdict = DIFF_CHANGE;
	else if (fabs(out.change) > out.ci95)
		out.verdict = DIFF_UNCLEAR;
	return out;
}
