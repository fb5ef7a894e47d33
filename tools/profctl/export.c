// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli.h"
#include "commands.h"
#include "formats/export.h"
#include "selection.h"

enum {
	OPT_BY_FUNCTION = 256,
};

static const char help[] =
	"Usage: profctl export --format FORMAT [-m LIST]... [-o OUT] [OPTION]... [FILE]\n"
	"Writes a profile (" DEFAULT_PROFILE " by default) for another tool.\n"
	"\n"
	"Formats:\n"
	"  folded                a line for each call path, for flame graph tools\n"
	"  pprof                 for pprof and the services that read its files\n"
	"  speedscope            for speedscope, with timelines after record --trace\n"
	"  html                  one page that works offline: flame graph and tables\n"
	"  csv                   a row for each context, for pandas and spreadsheets\n"
	"  flat                  hpcrun-flat: samples by module and address\n"
	"  hpctoolkit            an HPCToolkit database, version 4; OUT is a directory\n"
	"\n"
	"Options:\n"
	"  -f, --format FORMAT   one of the above\n"
	"  -m, --metric LIST     only these metrics; may be repeated. By default, the first for\n"
	"                        folded and speedscope, and all that fit for the others\n"
	"  -o, --output OUT      where to write, instead of standard output\n"
	"      --by-function     csv: a row for each function\n" SELECTION_HELP
	"  -h, --help            show this help\n";

static const struct option options[] = {
	{ "format", required_argument, NULL, 'f' },
	{ "metric", required_argument, NULL, 'm' },
	{ "output", required_argument, NULL, 'o' },
	{ "by-function", no_argument, NULL, OPT_BY_FUNCTION },
	SELECTION_OPTIONS,
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

/* NULL after saying what is wrong. */
static const struct export_format *choose_format(const char *text)
{
	const char *names[EXPORT_FORMATS + 1] = { NULL };
	int index;

	for (size_t i = 0; i < EXPORT_FORMATS; i++)
		names[i] = export_formats[i]->name;
	return cli_choice("--format", text, names, &index) ? export_formats[index] : NULL;
}

static bool is_same_file(const char *one, const char *other)
{
	struct stat a, b;

	return !stat(one, &a) && !stat(other, &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static int export_file(const char *input, const char *output, const struct export_format *format,
		       const struct prof_export_opts *opts)
{
	struct prof_profile *profile;
	struct prof_error err;
	int ret;

	if (!output && format->write_directory)
		return cli_usage_error("%s writes a directory: name it with -o", format->name);
	if (!output && format->binary && isatty(STDOUT_FILENO))
		return cli_usage_error("%s is a binary format: name a file with -o", format->name);
	if (output && is_same_file(input, output))
		return cli_usage_error("the export would replace the profile '%s' itself", input);
	if (prof_profile_open(input, &profile, &err))
		return cli_fail(&err);
	if (output)
		ret = prof_export(profile, opts, output, &err);
	else
		ret = prof_export_stream(profile, opts, stdout, &err);
	prof_profile_free(profile);
	return ret ? cli_fail(&err) : EXIT_SUCCESS;
}

/* @metrics has room for every argument. */
static int run(int argc, char **argv, const char **metrics)
{
	struct prof_export_opts opts = { .size = sizeof(opts), .metrics = metrics };
	struct view_opts selection = { 0 };
	const char *output = NULL;
	const struct export_format *format = NULL;
	int option;

	while ((option = getopt_long(argc, argv, "f:m:o:h", options, NULL)) != -1) {
		switch (option) {
		case 'f':
			format = choose_format(optarg);
			if (!format)
				return EXIT_USAGE;
			break;
		case 'm':
			*metrics++ = optarg;
			break;
		case 'o':
			output = strcmp(optarg, "-") != 0 ? optarg : NULL;
			break;
		case OPT_BY_FUNCTION:
			opts.flags |= PROF_EXPORT_BY_FUNCTION;
			break;
		case 'h':
			fputs(help, stdout);
			return EXIT_SUCCESS;
		default:
			if (!selection_option(&selection, option, optarg))
				return EXIT_USAGE;
		}
	}
	if (!format)
		return cli_usage_error("export needs --format; see 'profctl export --help'");
	if (argc - optind > 1)
		return cli_usage_error(
			"export reads one profile; join several with 'profctl merge'");
	opts.format = format->name;
	opts.threads = selection.filter.threads;
	opts.ranks = selection.filter.ranks;
	opts.modules = selection.filter.modules;
	opts.focus = selection.filter.focus;
	opts.ignore = selection.filter.ignore;
	opts.flags |= selection.no_inline ? PROF_EXPORT_NO_INLINE : 0;
	return export_file(optind < argc ? cli_input(argv[optind]) : DEFAULT_PROFILE, output,
			   format, &opts);
}

int cmd_export(int argc, char **argv)
{
	const char **metrics = calloc(argc, sizeof(*metrics));
	int status;

	if (!metrics) {
		cli_say("out of memory");
		return EXIT_FAILURE;
	}
	status = run(argc, argv, metrics);
	free(metrics);
	return status;
}
