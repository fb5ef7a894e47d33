/* SPDX-License-Identifier: MIT */
/* What profctl stat shows: a row for each event and derived metric, and how rows are printed. */
#ifndef PROFCTL_STAT_ROWS_H
#define PROFCTL_STAT_ROWS_H

#include <jansson.h>
#include <stdio.h>

#include "display.h"
#include "events/event.h"
#include "model/formula.h"
#include "model/profile.h"

struct stat_row {
	uint32_t metric;
	size_t position;	      /* of the request that it answers */
	struct counter_record record; /* zeros for a derived metric */
	struct quantity quantity;
};

struct stat_rows {
	const struct prof_profile *profile;
	ARRAY(struct stat_row) list; /* the events as in @asked, then what is derived from them */
};

/*
 * Fills @rows for @thread, or ALL_THREADS. With @since, which holds an earlier result, they cover
 * only the time after it. Returns 0 or -ENOMEM.
 */
int stat_rows_take(struct stat_rows *rows, const struct prof_profile *profile, uint32_t thread,
		   const struct event_list *asked, const struct stat_rows *since);

void stat_print_table(FILE *out, const struct stat_rows *rows);
/* Sets "events" and "derived" in @object. Returns 0 or -1. */
int stat_add_json(json_t *object, const struct stat_rows *rows);

#endif
