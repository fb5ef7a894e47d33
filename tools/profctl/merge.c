// SPDX-License-Identifier: MIT
#include "merge.h"

#include <dirent.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "cli.h"
#include "commands.h"
#include "record/launcher.h"
#include "views/merge.h"
#include "views/text.h"

#define FIRST_PROGRESS_NS NS_PER_S
#define TERMINAL_PROGRESS_NS (200 * NS_PER_MS)
#define LOG_PROGRESS_NS (10 * NS_PER_S)

static const char help[] =
	"Usage: profctl merge -o OUT [OPTION]... FILE|DIRECTORY...\n"
	"Joins the profiles of many ranks or runs, and keeps each context's spread over them.\n"
	"\n"
	"A directory stands for its *.prof files. An input that cannot be used is named and left\n"
	"out; the rest are still written, and the exit status is 1. Under mpirun or srun, only\n"
	"rank 0 merges; profmerge-mpi takes the same arguments and shares the work.\n"
	"\n"
	"Options:\n"
	"  -o, --output OUT      where to write\n"
	"  -s, --summary         keep sums and spreads only, not each rank's threads and traces,\n"
	"                        so that memory and size do not grow with the ranks\n"
	"  -q, --quiet           print only errors\n"
	"  -h, --help            show this help\n";

static const struct option options[] = {
	{ "output", required_argument, NULL, 'o' },
	{ "summary", no_argument, NULL, 's' },
	{ "quiet", no_argument, NULL, 'q' },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

struct merger {
	const struct merge_team *team;
	struct merge_part part;
	const char *output;
	ARRAY(char *) inputs;
	struct strtab files; /* the device and inode of each input */
	size_t repeats;
	char *first_repeat;
	bool quiet;
	uint64_t progress_due_ns;
	bool progress_shown; /* on the terminal's current line */
};

/* Returns 1 if an earlier input is the same file, by whatever name; else 0 or an error. */
static int note_file(struct merger *merger, const char *path)
{
	struct stat status;
	char key[48];

	if (stat(path, &status))
		return 0;
	snprintf(key, sizeof(key), "%jx:%jx", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
	if (strtab_find(&merger->files, key) >= 0)
		return 1;
	return strtab_add(&merger->files, key) < 0 ? -ENOMEM : 0;
}

static int add_input(struct merger *merger, const char *directory, const char *name)
{
	char *path;
	int seen;

	if (asprintf(&path, "%s%s%s", directory, *directory ? "/" : "", name) < 0)
		return -ENOMEM;
	seen = note_file(merger, path);
	if (!seen && array_append(&merger->inputs, path))
		return 0;
	if (seen > 0 && !merger->repeats++)
		merger->first_repeat = path;
	else
		free(path);
	return seen > 0 ? 0 : -ENOMEM;
}

static void say_repeats(const struct merger *merger)
{
	if (merger->repeats == 1)
		cli_say("'%s' repeats an earlier input; each file counts once",
			merger->first_repeat);
	else if (merger->repeats)
		cli_say("'%s' and %zu more repeat earlier inputs; each file counts once",
			merger->first_repeat, merger->repeats - 1);
}

static int is_profile_name(const struct dirent *entry)
{
	return !fnmatch("*.prof", entry->d_name, FNM_PERIOD);
}

/* What is no directory with profiles stays as it is, to be named when it fails to open. */
static int add_argument(struct merger *merger, const char *argument)
{
	struct dirent **entries = NULL;
	int count = scandir(argument, &entries, is_profile_name, versionsort);
	int ret = count > 0 ? 0 : add_input(merger, "", argument);

	for (int i = 0; i < count; i++) {
		ret = ret ?: add_input(merger, argument, entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
	return ret;
}

/* A second "merge -o all.prof *.prof" would count everything twice. */
static int check_output(const struct merger *merger, struct prof_error *err)
{
	struct stat output, input;

	if (!stat(merger->output, &output))
		array_for_each(path, &merger->inputs)
			if (!stat(*path, &input) && input.st_dev == output.st_dev &&
			    input.st_ino == output.st_ino)
				return fail(err, -EINVAL,
					    "the output '%s' is also an input; remove it, or "
					    "choose another name",
					    *path);
	return output_check(merger->output, err);
}

static void clear_progress(struct merger *merger)
{
	if (merger->progress_shown)
		fputs("\r\033[K", stderr);
	merger->progress_shown = false;
}

static void show_progress(struct merger *merger, size_t done, size_t count)
{
	uint64_t now = now_ns();
	bool terminal;

	if (merger->quiet || now < merger->progress_due_ns)
		return;
	terminal = isatty(STDERR_FILENO);
	clear_progress(merger);
	fprintf(stderr, "profctl: merged %zu of %s%zu profiles%s", done,
		merger->team->size > 1 ? "this rank's " : "", count, terminal ? "" : "\n");
	merger->progress_shown = terminal;
	merger->progress_due_ns = now + (terminal ? TERMINAL_PROGRESS_NS : LOG_PROGRESS_NS);
}

static bool is_directory_without_profiles(const char *path)
{
	struct dirent **entries = NULL;
	int count = scandir(path, &entries, is_profile_name, NULL);

	for (int i = 0; i < count; i++)
		free(entries[i]);
	free(entries);
	return !count;
}

static int merge_input(struct merger *merger, const char *path, struct prof_error *err)
{
	struct prof_profile *profile;
	int ret = prof_profile_open(path, &profile, err);

	if (ret && is_directory_without_profiles(path))
		ret = fail(err, -ENOENT, "the directory '%s' has no *.prof files", path);
	if (ret && ret != -ENOMEM) {
		clear_progress(merger);
		cli_say("%s; left out", err->message);
		merger->part.skipped++;
		return 0;
	}
	ret = ret ?: merge_add(merger->part.profile, profile, merger->part.summary, err);
	prof_profile_free(profile);
	if (ret != -EXDEV)
		return ret;
	clear_progress(merger);
	cli_say("cannot merge '%s': %s; left out", path, err->message);
	merger->part.skipped++;
	return 0;
}

/* Each process takes a run of neighbours, so that the team keeps the order of the inputs. */
static int merge_share(struct merger *merger, struct prof_error *err)
{
	const struct merge_team *team = merger->team;
	size_t first = merger->inputs.count * team->rank / team->size;
	size_t end = merger->inputs.count * (team->rank + 1) / team->size;
	int ret = prof_profile_new(&merger->part.profile) ? fail_nomem(err) : 0;

	merger->progress_due_ns = now_ns() + FIRST_PROGRESS_NS;
	for (size_t i = first; !ret && i < end; i++) {
		show_progress(merger, i - first, end - first);
		ret = merge_input(merger, merger->inputs.items[i], err);
	}
	clear_progress(merger);
	return ret ?: (team->reduce ? team->reduce(team, &merger->part, err) : 0);
}

static int save(const struct merger *merger, struct prof_error *err)
{
	struct prof_profile *profile = merger->part.profile;
	uint64_t skipped = merger->part.skipped;
	int ret;

	if (!profile->merged)
		return fail(err, -ENODATA, "no input could be used, so nothing was written");
	if (skipped && profile_note(profile, "%" PRIu64 " of %zu inputs were left out of the merge",
				    skipped, merger->inputs.count))
		return fail_nomem(err);
	ret = prof_profile_save(profile, merger->output, err);
	if (!ret && skipped)
		return fail(err, -EBADMSG, "wrote %s without %" PRIu64 " of its %zu inputs",
			    merger->output, skipped, merger->inputs.count);
	if (!ret && !merger->quiet)
		cli_say("wrote %s: %u recording%s, %zu calling context%s", merger->output,
			profile->merged, text_plural(profile->merged), profile->nodes.count - 1,
			text_plural(profile->nodes.count - 1));
	return ret;
}

static int merge(struct merger *merger, char **arguments)
{
	bool leads = !merger->team->rank;
	struct prof_error err;
	int ret = 0;

	for (; !ret && *arguments; arguments++)
		ret = add_argument(merger, cli_input(*arguments)) ? fail_nomem(&err) : 0;
	if (!ret && leads)
		ret = check_output(merger, &err);
	if (!ret && !merger->quiet)
		say_repeats(merger);
	ret = ret ?: merge_share(merger, &err);
	if (ret) {
		cli_fail(&err);
		if (merger->team->abandon)
			merger->team->abandon(EXIT_FAILURE);
		return EXIT_FAILURE;
	}
	return leads && save(merger, &err) ? cli_fail(&err) : EXIT_SUCCESS;
}

static const char *usage_fault(const struct merger *merger, char **arguments)
{
	if (!merger->output || !*arguments)
		return "merge needs -o OUT and at least one profile";
	if (!strcmp(merger->output, "-"))
		return "merge does not write to standard output: name a file with -o";
	for (; merger->team->size > 1 && *arguments; arguments++)
		if (!strcmp(*arguments, "-"))
			return "the ranks cannot share standard input: name a file";
	return NULL;
}

int merge_command(int argc, char **argv, const struct merge_team *team)
{
	struct merger merger = { .team = team, .quiet = team->rank };
	const char *fault;
	int option, status;

	/* Every process comes to the same end over the options; one of them says so. */
	opterr = !team->rank;
	while ((option = getopt_long(argc, argv, "o:sqh", options, NULL)) != -1) {
		switch (option) {
		case 'o':
			merger.output = optarg;
			break;
		case 's':
			merger.part.summary = true;
			break;
		case 'q':
			merger.quiet = true;
			break;
		case 'h':
			fputs(team->rank ? "" : help, stdout);
			return EXIT_SUCCESS;
		default:
			return team->rank ? EXIT_SUCCESS : EXIT_USAGE;
		}
	}
	fault = usage_fault(&merger, argv + optind);
	if (fault)
		return team->rank ? EXIT_SUCCESS : cli_usage_error("%s", fault);
	if (team->others_idle && !merger.quiet)
		cli_say("only rank 0 merges; profmerge-mpi shares the work among the ranks");
	status = merge(&merger, argv + optind);
	array_for_each(path, &merger.inputs)
		free(*path);
	array_free(&merger.inputs);
	strtab_free(&merger.files);
	free(merger.first_repeat);
	prof_profile_free(merger.part.profile);
	return status;
}

int cmd_merge(int argc, char **argv)
{
	struct merge_team team = { .size = 1 };
	struct job_place place;

	/* Every rank would write the same file. */
	team.others_idle = launcher_place(&place) && place.size != 1;
	return place.rank ? EXIT_SUCCESS : merge_command(argc, argv, &team);
}
