// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "commands.h"

static const struct command {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *summary;
} commands[] = {
	{ "record", cmd_record, "profile a program's call paths" },
	{ "stat", cmd_stat, "count events, with error bars" },
	{ "report", cmd_report, "show a profile" },
	{ "annotate", cmd_annotate, "show cost by source line" },
	{ "info", cmd_info, "show what a profile holds and how far to trust it" },
	{ "diff", cmd_diff, "compare two profiles" },
	{ "merge", cmd_merge, "join the profiles of many ranks or runs" },
	{ "export", cmd_export, "write a profile for another tool" },
	{ "list", cmd_list, "show and search the events" },
	{ "doctor", cmd_doctor, "say what this machine allows" },
};

static void print_usage(FILE *stream)
{
	fputs("Usage: profctl COMMAND [OPTION]...\n\nCommands:\n", stream);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(stream, "  %-10s%s\n", commands[i].name, commands[i].summary);
	fputs("\n'profctl COMMAND --help' describes each; 'profctl --version' prints the release.\n",
	      stream);
}

static int dispatch(int argc, char **argv)
{
	const char *name = argv[0];

	if (!strcmp(name, "--version")) {
		printf("profctl %s\n", prof_version());
		return EXIT_SUCCESS;
	}
	if (!strcasecmp(name, "help") && argc > 1) {
		name = argv[1];
		argv[1] = "--help";
	}
	if (!strcasecmp(name, "help") || !strcmp(name, "--help") || !strcmp(name, "-h")) {
		print_usage(stdout);
		return EXIT_SUCCESS;
	}
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		char title[64];

		if (strcasecmp(name, commands[i].name) != 0)
			continue;
		/* getopt_long() starts its own messages with argv[0]. */
		snprintf(title, sizeof(title), "profctl (see 'profctl %s --help')",
			 commands[i].name);
		argv[0] = title;
		return commands[i].run(argc, argv);
	}
	return cli_usage_error("unknown command '%s'; 'profctl --help' lists them", name);
}

int main(int argc, char **argv)
{
	int status;

	if (argc < 2) {
		print_usage(stderr);
		return EXIT_USAGE;
	}
	status = dispatch(argc - 1, argv + 1);
	if ((fflush(stdout) || ferror(stdout)) && !status) {
		cli_say("cannot write to standard output: %s", strerror(errno));
		return EXIT_FAILURE;
	}
	return status;
}
