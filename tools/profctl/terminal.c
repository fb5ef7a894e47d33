// SPDX-License-Identifier: MIT
/* Colour and the pager. */
#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli.h"
#include "display.h"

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
