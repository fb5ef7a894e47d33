// SPDX-License-Identifier: MIT
#include <errno.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "commands.h"
#include "destination.h"
#include "events/lookup.h"
#include "session.h"
#include "stat_rows.h"
#include "views/text.h"

#define SHORTEST_INTERVAL_NS (10 * NS_PER_MS)

enum {
	OPTION_DURATION = SESSION_OPTION_END,
	OPTION_JSON,
	OPTION_NO_COVARIATE,
	OPTION_PER_THREAD,
};

struct stat_command {
	struct session session;
	const char *pattern; /* of the output's name */
	uint64_t interval_ns, duration_ns;
	ARRAY(const char *) definitions;
	bool json, no_covariate, help;

	struct event_list asked;
	struct destination destination;
	struct output output;
	FILE *out;
	struct stat_rows rows, so_far;
	uint64_t shown_ns; /* where the last interval ended */
	size_t defined;
	bool bad_definition;
};

static const char help[] =
	"Usage: profctl stat [OPTION]... -- PROGRAM [ARGUMENT]...\n"
	"  or:  profctl stat [OPTION]... -p PID\n"
	"Count events in a program, its threads and its children. More events than the CPU has\n"
	"counters take turns, and each gets an estimate with its 95% interval.\n"
	"\n"
	"Options:\n"
	"  -e, --event EVENTS     a comma list of what 'profctl list' shows (default: summary);\n"
	"                         {A,B} are counted together, and A:always never takes turns\n"
	"  -D, --derive NAME=FORMULA  add a metric, as 'miss-rate=cache-misses/instructions'\n"
	"  -I, --interval TIME    also show the counts of each stretch of this length, as 100ms\n"
	"      --per-thread       also show each thread's totals\n"
	"      --json             write JSON to standard output; with -I, an object on each line\n"
	"  -o, --output FILE      instead of standard error; %r, %h and %p as in record\n" SESSION_HELP
	"      --no-covariate     do not use a spare counter to narrow the intervals\n"
	"      --duration TIME    with -p: stop after this long, as 30s\n"
	"  -h, --help             print this help\n"
	"\n"
	"The exit status is the program's.\n";

static bool take_option(struct stat_command *command, int option, const char *argument)
{
	switch (option) {
	case 'D':
		if (array_append(&command->definitions, argument))
			return true;
		cli_say("out of memory");
		return false;
	case 'h':
		command->help = true;
		return true;
	case 'I':
		if (!cli_duration("--interval", argument, NS_PER_MS, &command->interval_ns))
			return false;
		if (command->interval_ns < SHORTEST_INTERVAL_NS)
			cli_say("--interval takes at least 10ms, not '%s'", argument);
		return command->interval_ns >= SHORTEST_INTERVAL_NS;
	case 'o':
		command->pattern = argument;
		return true;
	case OPTION_DURATION:
		return cli_duration("--duration", argument, NS_PER_S, &command->duration_ns);
	case OPTION_JSON:
		command->json = true;
		return true;
	case OPTION_NO_COVARIATE:
		command->no_covariate = true;
		return true;
	case OPTION_PER_THREAD:
		command->session.opts.flags |= PROF_RECORD_PER_THREAD;
		return true;
	default:
		return session_option(&command->session, option, argument);
	}
}

/* Adds the counters, clocks and ratios that @request stands for; none for another source's. */
static int add_expected(struct prof_metrics *metrics, const struct event *request,
			struct prof_error *err)
{
	struct event_list list = { 0 };
	uint32_t id;
	int ret = 0;

	if (!event_list_add(&list, request->name, request))
		return fail_nomem(err);
	if (event_list_resolve(&list, NULL, NULL))
		event_list_free(&list);
	for (size_t i = 0; !ret && i < list.events.count; i++) {
		struct prof_metric_desc desc = { .name = list.events.items[i].name };

		ret = metrics_add_copy(metrics, &desc, &id, err);
	}
	/* Two ready sets may have a ratio in common. */
	array_for_each(formula, &list.formulas)
		if (!ret && metrics_define(metrics, *formula, &id, NULL) == -ENOMEM)
			ret = fail_nomem(err);
	event_list_free(&list);
	return ret;
}

/* Refuses what no run can put right. An unknown name may yet be one of the program's own. */
static int check_definitions(const struct stat_command *command, struct prof_error *err)
{
	struct prof_metrics expected = { 0 };
	int ret = 0;

	for (size_t i = 0; !ret && i < command->asked.events.count; i++)
		ret = add_expected(&expected, &command->asked.events.items[i], err);
	for (size_t i = 0; !ret && i < command->definitions.count; i++) {
		uint32_t id;

		ret = metrics_define(&expected, command->definitions.items[i], &id, err);
		if (ret == -ENOENT)
			ret = 0;
	}
	metrics_release(&expected);
	return ret;
}

static int parse_options(struct stat_command *command, int argc, char **argv)
{
	static const struct option options[] = {
		SESSION_LONG_OPTIONS,
		{ "derive", required_argument, NULL, 'D' },
		{ "duration", required_argument, NULL, OPTION_DURATION },
		{ "help", no_argument, NULL, 'h' },
		{ "interval", required_argument, NULL, 'I' },
		{ "json", no_argument, NULL, OPTION_JSON },
		{ "no-covariate", no_argument, NULL, OPTION_NO_COVARIATE },
		{ "output", required_argument, NULL, 'o' },
		{ "per-thread", no_argument, NULL, OPTION_PER_THREAD },
		{ 0 },
	};
	struct prof_error err;
	int option;

	while ((option = getopt_long(argc, argv, SESSION_SHORT_OPTIONS "D:hI:o:", options, NULL)) !=
	       -1)
		if (!take_option(command, option, optarg))
			return EXIT_USAGE;
	if (command->help)
		return 0;
	if (command->duration_ns && !command->session.pid)
		return cli_usage_error(
			"--duration goes with -p; to end a program, run it under timeout");
	if (!command->session.events.count && !session_option(&command->session, 'e', "summary"))
		return EXIT_FAILURE;
	array_for_each(events, &command->session.events)
		if (event_list_parse(&command->asked, *events, &err))
			return cli_fail(&err);
	if (command->definitions.count && check_definitions(command, &err))
		return cli_fail(&err);
	if (!command->no_covariate && !session_option(&command->session, 'e', EVENT_COVARIATE))
		return EXIT_FAILURE;
	return session_check_target(&command->session, argv + optind);
}

/* A program's metrics appear as it runs, so a name is unknown only if it still is at the end. */
static void define_metrics(struct stat_command *command, struct prof_profile *profile, bool last)
{
	for (; command->defined < command->definitions.count; command->defined++) {
		struct prof_error err;
		uint32_t id;

		if (!metrics_define(&profile->metrics, command->definitions.items[command->defined],
				    &id, &err))
			continue;
		if (!last)
			return;
		command->bad_definition = cli_fail(&err);
	}
}

/* Shows the command's rows: in @object, or else as a table. */
static int show_rows(struct stat_command *command, json_t *object)
{
	if (command->json)
		return stat_add_json(object, &command->rows) ? -ENOMEM : 0;
	stat_print_table(command->out, &command->rows);
	return 0;
}

/* The ranks of a job share one terminal, so each table says whose it is. */
static void begin_heading(struct stat_command *command, const struct prof_profile *profile)
{
	if (profile->run.rank == PROF_NONE)
		fputc('\n', command->out);
	else
		fprintf(command->out, "\nRank %u: ", profile->run.rank);
}

static void write_json(struct stat_command *command, const json_t *object)
{
	json_dumpf(object, command->out,
		   JSON_REAL_PRECISION(15) |
			   (command->interval_ns ? JSON_COMPACT : JSON_INDENT(2)));
	fputc('\n', command->out);
}

static int show_interval(struct stat_command *command, const struct prof_profile *profile)
{
	uint64_t begin = command->shown_ns, end = profile->run.duration_ns;
	json_t *object = json_pack("{s{sI sI}}", "interval", "begin_ns", (json_int_t)begin,
				   "end_ns", (json_int_t)end);
	int ret;

	if (!command->json) {
		begin_heading(command, profile);
		fprintf(command->out, "From %.3f to %.3f s\n", (double)begin / NS_PER_S,
			(double)end / NS_PER_S);
	}
	ret = stat_rows_take(&command->rows, profile, ALL_THREADS, &command->asked,
			     &command->so_far);
	if (!ret)
		ret = show_rows(command, object);
	if (!ret)
		ret = stat_rows_take(&command->so_far, profile, ALL_THREADS, &command->asked, NULL);
	if (!ret && command->json)
		write_json(command, object);
	json_decref(object);
	fflush(command->out);
	command->shown_ns = end;
	return ret;
}

static int show_thread(struct stat_command *command, const struct prof_profile *profile,
		       uint32_t id, json_t *list)
{
	const struct thread *thread = &profile->threads.items[id];
	json_t *object = json_pack("{sI sI so sI}", "pid", (json_int_t)thread->pid, "tid",
				   (json_int_t)thread->tid, "name", text_json(thread->name),
				   "members", (json_int_t)thread->members);
	int ret;

	if (json_array_append_new(list, object))
		return -ENOMEM;
	if (!command->json) {
		begin_heading(command, profile);
		if (thread->tid)
			fprintf(command->out, "Thread %u of process %u, ", thread->tid,
				thread->pid);
		else
			fprintf(command->out, "%u threads, ", thread->members);
		text_write(command->out, thread->name);
		fputc('\n', command->out);
	}
	ret = stat_rows_take(&command->rows, profile, id, &command->asked, NULL);
	return ret ?: show_rows(command, object);
}

static int show_threads(struct stat_command *command, const struct prof_profile *profile,
			json_t *object)
{
	json_t *list = json_array();
	int ret = json_object_set_new(object, "threads", list) ? -ENOMEM : 0;

	for (uint32_t i = 0; !ret && i < profile->threads.count; i++)
		if (profile_has_thread(profile, i) &&
		    profile->threads.items[i].counters.entries.count)
			ret = show_thread(command, profile, i, list);
	return ret;
}

static int show_totals(struct stat_command *command, const struct prof_profile *profile)
{
	const struct run *run = &profile->run;
	json_t *notes = json_array();
	json_t *object = json_pack("{so so sI so}", "backend", text_json(run->backend), "command",
				   text_json(run->command), "elapsed_ns",
				   (json_int_t)run->duration_ns, "notes", notes);
	int ret = object ? 0 : -ENOMEM;

	array_for_each(note, &profile->notes)
		if (!ret && json_array_append_new(notes, text_json(*note)))
			ret = -ENOMEM;
	if (!ret && command->session.opts.flags & PROF_RECORD_PER_THREAD)
		ret = show_threads(command, profile, object);
	if (!command->json) {
		begin_heading(command, profile);
		fprintf(command->out, "In all, over %.3f s of ",
			(double)run->duration_ns / NS_PER_S);
		text_write(command->out, run->command);
		fputc('\n', command->out);
	}
	if (!ret)
		ret = stat_rows_take(&command->rows, profile, ALL_THREADS, &command->asked, NULL);
	if (!ret)
		ret = show_rows(command, object);
	if (!ret && command->json)
		write_json(command, object);
	json_decref(object);
	return ret;
}

static int show(struct stat_command *command, bool last, struct prof_error *err)
{
	struct prof_profile *profile;
	int ret = prof_recorder_profile(command->session.recorder, &profile, err);

	if (ret)
		return ret;
	session_say_notes(&command->session);
	define_metrics(command, profile, last);
	if (command->interval_ns)
		ret = show_interval(command, profile);
	if (!ret && last)
		ret = show_totals(command, profile);
	return ret ? fail_errno(err, ret, "cannot show the counts") : 0;
}

static int measure(struct stat_command *command, struct prof_error *err)
{
	uint64_t now = now_ns();
	uint64_t end = command->duration_ns ? now + command->duration_ns : UINT64_MAX;
	uint64_t next = command->interval_ns ? now + command->interval_ns : UINT64_MAX;
	int ret = 0;

	while (session_run(&command->session, MIN(next, end))) {
		now = now_ns();
		if (now >= end) {
			session_stop(&command->session);
			break;
		}
		if (now < next)
			continue;
		next += ((now - next) / command->interval_ns + 1) * command->interval_ns;
		if (!ret)
			ret = show(command, false, err);
	}
	return ret ?: show(command, true, err);
}

static int name_output(struct stat_command *command, pid_t pid)
{
	struct job_place place;

	return destination_name(&command->destination, command->pattern,
				launcher_place(&place) ? &place : NULL, pid);
}

static int count_into_file(struct stat_command *command, char **argv)
{
	struct session *session = &command->session;
	struct prof_error err;
	int status = name_output(command, session->pid ?: getpid());

	if (!status && output_check(command->destination.path, &err))
		status = cli_fail(&err);
	if (!status)
		status = session_start(session, argv);
	/* Only now is %p known. */
	if (!status)
		status = name_output(command, prof_recorder_pid(session->recorder));
	if (status)
		return status;
	if (output_open(&command->output, command->destination.path, &err)) {
		status = cli_fail(&err);
		return measure(command, &err) ? cli_fail(&err) : status;
	}
	command->out = command->output.stream;
	if (measure(command, &err)) {
		output_discard(&command->output);
		return cli_fail(&err);
	}
	return output_commit(&command->output, &err) ? cli_fail(&err) : 0;
}

static int count(struct stat_command *command, char **argv)
{
	struct prof_error err;
	int status;

	command->session.opts.flags |= PROF_RECORD_COUNT_ONLY;
	command->out = command->json ? stdout : stderr;
	if (command->pattern && !strcmp(command->pattern, "-"))
		command->out = stdout;
	else if (command->pattern)
		return count_into_file(command, argv);
	status = session_start(&command->session, argv);
	return !status && measure(command, &err) ? cli_fail(&err) : status;
}

int cmd_stat(int argc, char **argv)
{
	struct stat_command command = { 0 };
	int status = parse_options(&command, argc, argv);

	if (!status && command.help)
		fputs(help, stdout);
	else if (!status)
		status = count(&command, argv + optind) ?: command.bad_definition;
	array_free(&command.definitions);
	array_free(&command.rows.list);
	array_free(&command.so_far.list);
	event_list_free(&command.asked);
	free(command.destination.path);
	return session_end(&command.session, status);
}
