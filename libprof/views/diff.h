/* SPDX-License-Identifier: MIT */
/* Two profiles as one view, with a column for each, so that contexts match by name. */
#ifndef VIEWS_DIFF_H
#define VIEWS_DIFF_H

#include "views/view.h"

enum diff_side {
	DIFF_BEFORE,
	DIFF_AFTER,
	DIFF_SIDES
};

enum diff_verdict {
	DIFF_NOISE,   /* within its 95% interval */
	DIFF_UNCLEAR, /* outside it, as one in twenty unchanged contexts is */
	DIFF_CHANGE,  /* more than chance would give any of this many contexts */
};

struct diff {
	struct prof_profile *both;
	struct view *view;
	uint32_t metrics[DIFF_SIDES];
	bool normalize;
	double total;  /* before */
	double sigmas; /* that a change must reach */
};

struct diff_value {
	double before, after; /* when normalizing, @after is scaled to the total before */
	double change, ci95;
	double share; /* the change as a part of the total before; infinite if that is 0 */
	enum diff_verdict verdict;
};

/*
 * @metric is a name, or NULL for the first of the profile before. With @normalize, shares are
 * compared, not amounts. The profiles may be freed afterwards; the diff must be, even on failure.
 */
int diff_build(struct diff *diff, struct prof_profile *const profiles[DIFF_SIDES],
	       const char *metric, const struct view_opts *opts, bool normalize,
	       struct prof_error *err);
void diff_release(struct diff *diff);

struct diff_value diff_value(const struct diff *diff, uint32_t node, enum view_scope scope);

#endif /* VIEWS_DIFF_H */
