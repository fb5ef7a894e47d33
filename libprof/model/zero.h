/* SPDX-License-Identifier: MIT */
#ifndef MODEL_ZERO_H
#define MODEL_ZERO_H

#include "model/profile.h"

/* Whether it is 0 everywhere, or derived only from such metrics. "Not measured" is not 0. */
bool profile_metric_is_zero(const struct prof_profile *profile, uint32_t metric);

/* The first cost that is not 0 everywhere; failing that, metrics_first(). */
uint32_t profile_leading_metric(const struct prof_profile *profile);

#endif /* MODEL_ZERO_H */
