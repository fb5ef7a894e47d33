/* SPDX-License-Identifier: MIT */
/* The metric table, and arithmetic on values. */
#ifndef MODEL_METRICS_H
#define MODEL_METRICS_H

#include <stdbool.h>

#include <prof/metrics.h>

#include "base/strtab.h"

#define METRICS_MAX 65536

struct metric {
	struct prof_metric_desc desc; /* its strings are the table's; the name is never NULL */
	uint32_t kind;		      /* PROF_NONE if derived */
	uint32_t slot;		      /* its place in the kind's blocks */
};

struct metric_kind {
	const char *name; /* NULL if it is one metric's own */
	uint32_t width;	  /* slots so far */
};

struct prof_metrics {
	ARRAY(struct metric) list;
	ARRAY(struct metric_kind) kinds;
	struct strtab strings;
};

void metrics_release(struct prof_metrics *metrics);

/* prof_metrics_add() for a copy from another table, whose formula may name metrics yet to come. */
int metrics_add_copy(struct prof_metrics *metrics, const struct prof_metric_desc *desc,
		     uint32_t *id, struct prof_error *err);

/* Adds a derived metric as users write it: "NAME=FORMULA". */
int metrics_define(struct prof_metrics *metrics, const char *definition, uint32_t *id,
		   struct prof_error *err);

/* prof_metrics_find() for a name that a user typed: the error lists what there is. */
int metrics_lookup(const struct prof_metrics *metrics, const char *name, uint32_t *id,
		   struct prof_error *err);

/* The first metric that is shown and not derived, or PROF_NONE. */
uint32_t metrics_first(const struct prof_metrics *metrics);

/* Which of the metrics with its name this is, from 1. */
uint32_t metrics_occurrence(const struct prof_metrics *metrics, uint32_t id);

/* The metric that has the name and occurrence of @other in @others, or PROF_NONE. */
uint32_t metrics_counterpart(const struct prof_metrics *metrics, const struct prof_metrics *others,
			     uint32_t other);

/* Whether it is listed unasked: named, not hidden and not a companion. */
static inline bool metric_is_shown(const struct prof_metric_desc *desc)
{
	return desc->name[0] && !(desc->flags & (PROF_METRIC_HIDDEN | PROF_METRIC_COMPANION));
}

static inline uint32_t metric_companions(const struct prof_metric_desc *desc)
{
	return desc->flags & PROF_METRIC_SAMPLED ? PROF_COMPANIONS : 0;
}

/* Whether the parts make up the whole, so that shares and flame graphs make sense. */
static inline bool metric_adds_up(const struct prof_metric_desc *desc)
{
	return !desc->formula && desc->format != PROF_FORMAT_ADDRESS && desc->op != PROF_OP_MIN &&
	       desc->op != PROF_OP_MAX;
}

/* The operation that joins values of different contexts, threads or ranks. */
static inline enum prof_op metric_join_op(const struct prof_metric_desc *desc)
{
	if (metric_adds_up(desc))
		return PROF_OP_ADD;
	return desc->op == PROF_OP_MIN ? PROF_OP_MIN : PROF_OP_MAX;
}

union prof_value value_apply(enum prof_format format, enum prof_op op, union prof_value old,
			     union prof_value operand);
double value_to_double(enum prof_format format, union prof_value value);
/* Rounds to the nearest integer where the format needs one, and saturates. */
union prof_value value_from_double(enum prof_format format, double number);

#endif /* MODEL_METRICS_H */
