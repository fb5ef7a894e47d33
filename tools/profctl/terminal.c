// SPDX-License-Identifier: MIT
#include <math.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli.h"
#include "display.h"
#include "views/text.h"

/* Deeper rows give their depth as a number. */
#define MAX_INDENT 32
#define LEAST_NAME_WIDTH 30

enum { WHEN_AUTO, WHEN_ALWAYS, WHEN_NEVER };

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

enum style style_of_share(double share)
{
	if (fabs(share) >= 0.2)
		return STYLE_HOT;
	return fabs(share) >= 0.05 ? STYLE_WARM : STYLE_PLAIN;
}

int print_indent(uint32_t depth)
{
	return depth <= MAX_INDENT ? printf("  %*s", (int)depth, "") :
				     printf("  %*s[%u] ", MAX_INDENT, "", depth);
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
	if (view_function(view, entry->parent)->module_id == function->module_id ||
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
