// SPDX-License-Identifier: MIT
#include <math.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli.h"
#include "display.h"
#include "views/text.h"

/* Deeper rows give their depth as a number. */
#define MAX_INDENT 24
#define LEAST_NAME_WIDTH 30

enum {
	WHEN_AUTO,
	WHEN_ALWAYS,
	WHEN_NEVER
};

bool terminal_option(struct terminal *terminal, int option, const char *argument)
{
	static const char *const choices[] = { "auto", "always", "never", NULL };

	if (option == OPT_COLOR)
		return cli_choice("--color", argument, choices, &terminal->when);
	terminal->no_pager |= option == OPT_NO_PAGER;
	return option == OPT_NO_PAGER;
}

static void start_pager(struct terminal *terminal)
{
	const char *pager = getenv("PAGER") ?: "command -v less >/dev/null && exec less; exec cat";

	if (!*pager)
		return;
	/* Quit if it fits the screen, pass colour through, leave the text there. */
	setenv("LESS", "FRX", false);
	terminal->pager = popen(pager, "we"); /* NOLINT(cert-env33-c): $PAGER is a command line */
	if (terminal->pager)
		dup2(fileno(terminal->pager), STDOUT_FILENO);
}

void terminal_open(struct terminal *terminal)
{
	bool capable = isatty(STDOUT_FILENO) && strcmp(getenv("TERM") ?: "dumb", "dumb") != 0;
	struct winsize size;

	terminal->color = terminal->when == WHEN_ALWAYS ||
			  (terminal->when == WHEN_AUTO && capable && !*(getenv("NO_COLOR") ?: ""));
	if (!ioctl(STDOUT_FILENO, TIOCGWINSZ, &size))
		terminal->columns = size.ws_col;
	if (capable && !terminal->no_pager)
		start_pager(terminal);
}

void terminal_close(struct terminal *terminal)
{
	if (!terminal->pager)
		return;
	fflush(stdout);
	close(STDOUT_FILENO);
	/* Ctrl-C is the pager's now: leaving before it would hand the shell a raw terminal. */
	signal(SIGINT, SIG_IGN);
	pclose(terminal->pager);
	terminal->pager = NULL;
}

void terminal_style(const struct terminal *terminal, enum style style)
{
	static const char *const codes[] = {
		[STYLE_PLAIN] = "0", [STYLE_FAINT] = "2", [STYLE_HOT] = "31",
		[STYLE_WARM] = "33", [STYLE_GOOD] = "32",
	};

	if (terminal->color)
		printf("\033[%sm", codes[style]);
}

static enum style style_of_share(double share)
{
	if (fabs(share) >= 0.2)
		return STYLE_HOT;
	return fabs(share) >= 0.05 ? STYLE_WARM : STYLE_PLAIN;
}

static struct label cell_of(const struct prof_metric_desc *desc, const struct view_value *value)
{
	double points = 100 * value->share_ci95;

	if (!value->measured)
		return label_of("-");
	if (isnan(value->share))
		return estimate_label(desc, value);
	if (!value->value)
		return label_of("%-13s", "    .");
	return label_of("%s %5.1f%% %-6s", amount_label(desc, value->value).text,
			100 * value->share,
			!points ? "" : label_of("+-%.*f", points < 99.9, fmax(points, 0.1)).text);
}

int print_value(const struct terminal *terminal, const struct prof_metric_desc *desc,
		const struct view_value *value, int width)
{
	bool thin = value->thin && value->value;
	int used;

	terminal_style(terminal, thin ? STYLE_FAINT : style_of_share(value->share));
	used = printf("%*s%c", width, cell_of(desc, value).text, thin ? '?' : ' ');
	terminal_style(terminal, STYLE_PLAIN);
	return used;
}

static int print_indent(uint32_t depth)
{
	if (depth <= MAX_INDENT)
		return printf("  %*s", 2 * (int)depth, "");
	return printf("  %*s[%u] ", 2 * MAX_INDENT, "", depth);
}

void print_gap(const struct outline_row *row, int width)
{
	printf("%*s", width, "");
	print_indent(row->depth);
	printf("... %u calls ...\n", row->skipped);
}

void print_function(const struct terminal *terminal, const struct view *view, uint32_t node,
		    uint32_t depth, int used)
{
	const struct view_node *entry = &view->nodes.items[node];
	const struct view_function *function = view_function(view, node);
	const char *module = text_basename(function->module);
	int room = (int)terminal->columns - used - print_indent(depth);
	int length = (int)strlen(function->name);
	struct label remarks;

	/* A function is most often in its caller's file, or named after its own. */
	if (view_function(view, entry->parent)->module == function->module ||
	    !strncmp(function->name, module, strlen(module)))
		module = "";
	remarks = label_of("%s%s%s%.*s", entry->inlined ? " (inlined)" : "",
			   entry->recursive ? " (recursive)" : "", *module ? "  " : "",
			   (int)text_prefix(module, 64), module);
	room = MAX(room - (int)strlen(remarks.text), LEAST_NAME_WIDTH);
	if (terminal->columns && length > room)
		printf("%.*s...", (int)text_prefix(function->name, room - 3), function->name);
	else
		fputs(function->name, stdout);
	terminal_style(terminal, STYLE_FAINT);
	fputs(remarks.text, stdout);
	terminal_style(terminal, STYLE_PLAIN);
	putchar('\n');
}
