/* SPDX-License-Identifier: MIT */
/* What the files of profctl report share. */
#ifndef PROFCTL_REPORT_H
#define PROFCTL_REPORT_H

#include "display.h"

struct report {
	struct terminal terminal;
	struct view_opts selection;
	struct outline_opts outline;
	bool both_scopes;
	bool ranks; /* show the first metric's spread over ranks */
};

/* report_table.c */
void report_table(const struct report *report, const struct view *view,
		  const struct outline *outline);

/* report_modules.c */
int report_modules(struct terminal *terminal, const char *path, struct prof_error *err);

#endif /* PROFCTL_REPORT_H */
