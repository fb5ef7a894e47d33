/* SPDX-License-Identifier: MIT */
/* What the commands that show a profile share: numbers, the heading, colour and the pager. */
#ifndef PROFCTL_DISPLAY_H
#define PROFCTL_DISPLAY_H

#include <jansson.h>
#include <stdio.h>

#include "views/outline.h"

/* A short text that is returned by value, to be used within one expression or copied. */
struct label {
	char text[96];
};

struct label label_of(const char *format, ...) PRINTF_LIKE(1, 2);
/* Three digits and a unit, as "1.25 s", "3.10 MiB" and "47.0M". Harmless to print. */
struct label amount_label(const struct prof_metric_desc *desc, double value);
struct label duration_label(double ns);
/* An amount and its interval, or "not measured". */
struct label estimate_label(const struct prof_metric_desc *desc, const struct view_value *value);
/* The harmless name, with "#2" for the second of that name. */
struct label metric_label(const struct prof_profile *profile, uint32_t metric);

/* @part of @whole in percent; 0 if there is no whole. */
double percent_of(uint64_t part, uint64_t whole);

/* The command, then the samples, the backend and the shares lost and partial. */
void print_heading(const struct prof_profile *profile);
void print_notes(const struct prof_profile *profile);
/* A line with the metric's total in @view, its interval and its time on a counter. */
void print_total(const struct view *view, uint32_t metric);

/* A string that is valid whatever bytes @text holds. */
json_t *text_json(const char *text);
/* Appends @item to *@list, which becomes NULL if anything fails, and so fails json_pack(). */
void list_append(json_t **list, json_t *item);
/* Prints and frees @document; NULL stands for a lack of memory. */
int print_json(json_t *document, struct prof_error *err);

/* cli_real() from 0 to @most, where a percent sign may follow. */
bool percent_option(const char *option, const char *text, double most, double *out);

/* The one profile that a command reads. Returns 0, or an exit status after a message. */
int input_path(int argc, char **argv, const char **path);

enum {
	OPT_COLOR = 0x2000,
	OPT_NO_PAGER,
};

/* clang-format off */
#define TERMINAL_OPTIONS					\
	{ "color", required_argument, NULL, OPT_COLOR },	\
	{ "colour", required_argument, NULL, OPT_COLOR },	\
	{ "no-pager", no_argument, NULL, OPT_NO_PAGER }

#define TERMINAL_HELP \
	"      --color WHEN      auto, always or never; auto heeds NO_COLOR\n" \
	"      --no-pager        do not use $PAGER on a terminal\n"
/* clang-format on */

/* All zeros is the default. */
struct terminal {
	int when; /* to use colour */
	bool no_pager;

	bool color;
	unsigned int columns; /* 0 unless standard output is a terminal */
	FILE *pager;
};

enum style {
	STYLE_PLAIN,
	STYLE_FAINT,
	STYLE_HOT,
	STYLE_WARM,
	STYLE_GOOD,
};

/* Takes what getopt_long() returned. False if it is bad, or none of these options. */
bool terminal_option(struct terminal *terminal, int option, const char *argument);
/* From here to terminal_close(), standard output goes through the pager, if there is to be one. */
void terminal_open(struct terminal *terminal);
void terminal_close(struct terminal *terminal);
void terminal_style(const struct terminal *terminal, enum style style);

#define SHARE_WIDTH 23

/* A cell: the amount, its share and the interval, then a mark if it is thin. Returns its width. */
int print_value(const struct terminal *terminal, const struct prof_metric_desc *desc,
		const struct view_value *value, int width);
/* A gap in a tree whose other rows have @width columns of cells. */
void print_gap(const struct outline_row *row, int width);
/* Ends a row of a tree with its indented function, cut to fit what @used columns have left. */
void print_function(const struct terminal *terminal, const struct view *view, uint32_t node,
		    uint32_t depth, int used);

#endif /* PROFCTL_DISPLAY_H */
