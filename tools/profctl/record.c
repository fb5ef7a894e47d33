// SPDX-License-Identifier: MIT
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "commands.h"
#include "destination.h"
#include "model/profile.h"
#include "record/readers.h"
#include "session.h"
#include "views/text.h"

/* Checkpoints come ever further apart, as each costs more and saves a smaller share of the run. */
#define FIRST_CHECKPOINT_NS (10 * NS_PER_S)
#define LONGEST_CHECKPOINT_NS (300 * NS_PER_S)
/* A program that obeys a signal this soon needs no checkpoint. */
#define SIGNAL_GRACE_NS (200 * NS_PER_MS)

enum {
	OPTION_CHECKPOINT = SESSION_OPTION_END,
	OPTION_DEBUG_DIR,
	OPTION_DURATION,
	OPTION_NO_INLINE,
	OPTION_PAUSED,
	OPTION_RANK_FRACTION,
	OPTION_READERS,
	OPTION_RING_SIZE,
	OPTION_STACK_SIZE,
	OPTION_TRACE,
};

struct record_command {
	struct session session;
	struct destination destination;
	const char *output;
	double rank_fraction;
	uint64_t duration_ns;
	uint64_t checkpoint_ns; /* 0 for none */
	bool checkpoint_fixed;
	bool help;
};

static const char help[] =
	"Usage: profctl record [OPTION]... -- PROGRAM [ARGUMENT]...\n"
	"  or:  profctl record [OPTION]... -p PID\n"
	"Profile the call paths of a program, its threads and its children.\n"
	"\n"
	"Options:\n"
	"  -e, --event EVENTS     a comma list of EVENT, EVENT@PERIOD or EVENT@fHZ, as\n"
	"                         'profctl list' shows them (default: cputime at about 1 kHz)\n"
	"  -o, --output FILE      %r is the MPI rank, %h the host, %p the process id\n"
	"                         (default: profile.prof, or profile.%r.prof under a launcher)\n" SESSION_HELP
	"      --duration TIME    with -p: stop after this long, as 30s\n"
	"      --trace            keep each sample's time and context, for timelines\n"
	"      --paused           measure nothing until the program asks for it\n"
	"      --no-inline        name functions only: no inlined frames, files or lines\n"
	"      --debug-dir DIRS   more places with separate debug files, joined by colons\n"
	"      --rank-fraction F  record only this share of the ranks, evenly spread, as 0.1\n"
	"      --checkpoint TIME  save this often; 0 for never (default: after 10s, then ever\n"
	"                         further apart, up to 5m)\n"
	"      --readers N        threads that unwind (default: 1, and up to 8 if it falls behind)\n"
	"      --ring-size SIZE   bytes in each ring, as 16M\n"
	"      --stack-size SIZE  the most stack that one sample copies\n"
	"  -h, --help             print this help\n"
	"\n"
	"The exit status is the program's. A profile that is replaced stays as FILE.old.\n";

static bool take_option(struct record_command *command, int option, const char *argument)
{
	struct prof_record_opts *opts = &command->session.opts;

	switch (option) {
	case 'h':
		command->help = true;
		return true;
	case 'o':
		command->output = argument;
		return true;
	case OPTION_CHECKPOINT:
		command->checkpoint_fixed = true;
		return cli_duration("--checkpoint", argument, NS_PER_S, &command->checkpoint_ns);
	case OPTION_DEBUG_DIR:
		opts->debug_dirs = argument;
		return true;
	case OPTION_DURATION:
		return cli_duration("--duration", argument, NS_PER_S, &command->duration_ns);
	case OPTION_NO_INLINE:
		opts->flags |= PROF_RECORD_NO_INLINE;
		return true;
	case OPTION_PAUSED:
		opts->flags |= PROF_RECORD_PAUSED;
		return true;
	case OPTION_TRACE:
		opts->flags |= PROF_RECORD_TRACE;
		return true;
	case OPTION_RANK_FRACTION:
		return cli_real("--rank-fraction", argument, 0, 1, &command->rank_fraction);
	case OPTION_READERS:
		return cli_integer("--readers", argument, 1, MOST_READERS, &opts->readers);
	case OPTION_RING_SIZE:
		return cli_size("--ring-size", argument, &opts->ring_bytes);
	case OPTION_STACK_SIZE:
		return cli_size("--stack-size", argument, &opts->stack_bytes);
	default:
		return session_option(&command->session, option, argument);
	}
}

static int parse_options(struct record_command *command, int argc, char **argv)
{
	static const struct option options[] = {
		SESSION_LONG_OPTIONS,
		{ "checkpoint", required_argument, NULL, OPTION_CHECKPOINT },
		{ "debug-dir", required_argument, NULL, OPTION_DEBUG_DIR },
		{ "duration", required_argument, NULL, OPTION_DURATION },
		{ "help", no_argument, NULL, 'h' },
		{ "no-inline", no_argument, NULL, OPTION_NO_INLINE },
		{ "output", required_argument, NULL, 'o' },
		{ "paused", no_argument, NULL, OPTION_PAUSED },
		{ "rank-fraction", required_argument, NULL, OPTION_RANK_FRACTION },
		{ "readers", required_argument, NULL, OPTION_READERS },
		{ "ring-size", required_argument, NULL, OPTION_RING_SIZE },
		{ "stack-size", required_argument, NULL, OPTION_STACK_SIZE },
		{ "trace", no_argument, NULL, OPTION_TRACE },
		{ 0 },
	};
	int option;

	while ((option = getopt_long(argc, argv, SESSION_SHORT_OPTIONS "ho:", options, NULL)) != -1)
		if (!take_option(command, option, optarg))
			return EXIT_USAGE;
	if (command->help)
		return 0;
	if (command->output && !strcmp(command->output, "-"))
		return cli_usage_error("-o needs a file: standard output is the program's");
	if (command->session.opts.stack_bytes && command->session.opts.stack_bytes < 1024)
		return cli_usage_error("--stack-size takes 1K or more");
	if (command->duration_ns && !command->session.pid)
		return cli_usage_error(
			"--duration goes with -p; to end a program, run it under timeout");
	if (command->session.pid && command->session.opts.flags & PROF_RECORD_PAUSED)
		return cli_usage_error("--paused needs a program to launch, not -p");
	return session_check_target(&command->session, argv + optind);
}

/* Rank 0 always, and then each rank that keeps the share so far at @fraction. */
static bool is_recorded(uint32_t rank, double fraction)
{
	const double rounding = 1e-9;

	return !rank || floor(rank * fraction + rounding) > floor((rank - 1) * fraction + rounding);
}

static int run_unrecorded(char **argv)
{
	int cause;

	if (!*argv)
		return EXIT_SUCCESS;
	execvp(argv[0], argv);
	cause = errno;
	cli_say("cannot run '%s': %s", argv[0], strerror(cause));
	return session_status_of_exec(-cause);
}

static void measure(struct record_command *command)
{
	struct session *session = &command->session;
	uint64_t interval = command->checkpoint_ns;
	uint64_t end = command->duration_ns ? now_ns() + command->duration_ns : UINT64_MAX;
	uint64_t checkpoint = interval ? now_ns() + interval : UINT64_MAX;

	while (session_run(session, MIN(checkpoint, end))) {
		uint64_t now = now_ns();

		if (now >= end) {
			session_stop(session);
			return;
		}
		/* A batch system's SIGKILL may follow. */
		if (session->signalled && interval)
			checkpoint = MIN(checkpoint, now + SIGNAL_GRACE_NS);
		session->signalled = false;
		if (now < checkpoint)
			continue;
		destination_checkpoint(&command->destination, session->recorder);
		if (!command->checkpoint_fixed)
			interval = MIN(2 * interval, LONGEST_CHECKPOINT_NS);
		checkpoint = now_ns() + interval;
	}
}

static void summarise(const struct record_command *command, const struct prof_profile *profile)
{
	const struct quality *quality = &profile->quality;
	uint64_t partial = profile_partial_samples(profile);
	const char *path = command->destination.path;
	const char *plural = text_plural(quality->samples);

	if (quality->lost)
		cli_say("%" PRIu64 " of %" PRIu64
			" samples were lost; where a ring was full, raise --ring-size or lower the rate",
			quality->lost, quality->lost + quality->samples);
	if (!quality->samples && command->session.opts.flags & PROF_RECORD_PAUSED)
		cli_say("wrote %s, with no samples: with --paused, the program must start the measuring",
			path);
	else if (!quality->samples)
		cli_say("wrote %s, with no samples: the program ran too briefly or the events never fired",
			path);
	else if (command->session.quiet)
		return;
	else if (partial)
		cli_say("wrote %s: %" PRIu64 " sample%s, %" PRIu64
			" with partial paths ('profctl info' says why)",
			path, quality->samples, plural, partial);
	else
		cli_say("wrote %s: %" PRIu64 " sample%s, all paths complete", path,
			quality->samples, plural);
}

static int record(struct record_command *command, char **argv)
{
	struct session *session = &command->session;
	const struct prof_profile *profile;
	struct job_place in_job;
	const struct job_place *place = launcher_place(&in_job) ? &in_job : NULL;
	struct prof_error err;
	int status;

	if (place && !is_recorded(place->rank, command->rank_fraction))
		return run_unrecorded(argv);
	/* One rank speaks for the job. */
	session->quiet |= place && place->rank;

	status = destination_name(&command->destination, command->output, place,
				  session->pid ?: getpid());
	if (status)
		return status;
	if (output_check(command->destination.path, &err))
		return cli_fail(&err);
	status = session_start(session, argv);
	if (status)
		return status;
	/* Only now is %p known. */
	status = destination_name(&command->destination, command->output, place,
				  prof_recorder_pid(session->recorder));
	if (status)
		return status;

	measure(command);
	profile = destination_save(&command->destination, session->recorder);
	session_say_notes(session);
	if (!profile)
		return EXIT_FAILURE;
	summarise(command, profile);
	return EXIT_SUCCESS;
}

int cmd_record(int argc, char **argv)
{
	struct record_command command = { .rank_fraction = 1,
					  .checkpoint_ns = FIRST_CHECKPOINT_NS };
	int status = parse_options(&command, argc, argv);

	if (!status && command.help)
		fputs(help, stdout);
	else if (!status)
		status = record(&command, argv + optind);
	free(command.destination.path);
	return session_end(&command.session, status);
}
