/* SPDX-License-Identifier: MIT */
/* Messages and option values, the same for every command. */
#ifndef PROFCTL_CLI_H
#define PROFCTL_CLI_H

#include <getopt.h>
#include <prof/base.h>

#include "base/util.h"

#define EXIT_USAGE 2
#define DEFAULT_PROFILE "profile.prof"

/* One line on stderr, after "profctl: ". */
void cli_say(const char *format, ...) PRINTF_LIKE(1, 2);
/* These say their line and return the exit status for it. */
int cli_fail(const struct prof_error *err);
int cli_usage_error(const char *format, ...) PRINTF_LIKE(1, 2);

/* The path of an input, where "-" is standard input. */
const char *cli_input(const char *argument);

/*
 * Each reads the value @text of @option, in any letter case and with spaces around it. Returns
 * false after saying what is wrong.
 */
bool cli_integer(const char *option, const char *text, uint64_t least, uint64_t most,
		 uint64_t *out);
bool cli_real(const char *option, const char *text, double least, double most, double *out);
/* Bytes, or with K, M or G. */
bool cli_size(const char *option, const char *text, uint64_t *bytes);
/* With ns, us, ms, s, m or h; a bare number is in units of @default_unit_ns. */
bool cli_duration(const char *option, const char *text, uint64_t default_unit_ns, uint64_t *ns);
/* The index among @choices, which end with NULL. */
bool cli_choice(const char *option, const char *text, const char *const *choices, int *out);

#endif
