/* SPDX-License-Identifier: MIT */
/* The options that choose a part of a profile, shared by the commands that read one. */
#ifndef PROFCTL_SELECTION_H
#define PROFCTL_SELECTION_H

#include <getopt.h>

#include "views/view.h"

enum {
	OPT_THREAD = 0x1000,
	OPT_RANK,
	OPT_MODULE,
	OPT_FOCUS,
	OPT_IGNORE,
	OPT_NO_INLINE,
};

/* clang-format off */
/* For a command's table of long options. */
#define SELECTION_OPTIONS					\
	{ "thread", required_argument, NULL, OPT_THREAD },	\
	{ "rank", required_argument, NULL, OPT_RANK },		\
	{ "module", required_argument, NULL, OPT_MODULE },	\
	{ "focus", required_argument, NULL, OPT_FOCUS },	\
	{ "ignore", required_argument, NULL, OPT_IGNORE },	\
	{ "no-inline", no_argument, NULL, OPT_NO_INLINE }

#define SELECTION_HELP \
	"      --thread LIST     only these threads: ids, ranges, or globs on their names\n" \
	"      --rank LIST       only these ranks, as in 0,4-7\n" \
	"      --module LIST     only what was spent in these files, as in 'libc*'\n" \
	"      --focus REGEX     only paths through a function that matches\n" \
	"      --ignore REGEX    no paths through a function that matches\n" \
	"      --no-inline       charge inlined code to the function that it is in\n"
/* clang-format on */

/* Takes what getopt_long() returned. False if it is none of these options. */
bool selection_option(struct view_opts *opts, int option, const char *argument);

#endif /* PROFCTL_SELECTION_H */
