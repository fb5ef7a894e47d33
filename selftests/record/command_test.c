// SPDX-License-Identifier: GPL-2.0
/* profctl record as a command: streams, statuses, signals, files and bad input. */
#include <kselftest_harness.h>
#include <math.h>
#include <sys/utsname.h>

#include "lib/paths.h"
#include "lib/run.h"

/* Leaves the recorder's id in $recorder once the workload has printed "ready". */
#define START(arguments) \
	"mkfifo go; profctl record " arguments " >go 2>log & recorder=$!; read word <go; "

#define EXPECT_REFUSED(expected_status, arguments, cause)                 \
	do {                                                              \
		struct result refusal = run("profctl record " arguments); \
		EXPECT_EQ(expected_status, refusal.status);               \
		EXPECT_EQ(1, count_lines(refusal.err));                   \
		EXPECT_CONTAINS(refusal.err, cause);                      \
	} while (0)

TEST(the_program_keeps_its_streams_arguments_and_status)
{
	struct result result = run("echo in | profctl record sh -c 'cat; echo \"$0\"; exit 3' -o");

	EXPECT_EQ(3, result.status);
	EXPECT_STREQ("in\n-o\n", result.out);
	EXPECT_CONTAINS(result.err, " backend");
	EXPECT_STREQ("profile.prof\n", run("ls -A").out);
}

TEST(the_program_inherits_nothing_of_the_recorder)
{
	static const char look[] = "sh -c 'ulimit -n; grep ^Sig[BI] /proc/self/status'";
	static const char prepare[] = "ulimit -Sn 333; trap '' HUP;";

	EXPECT_STREQ(run("%s %s", prepare, look).out,
		     run("%s profctl record %s", prepare, look).out);
	EXPECT_STREQ(run("ls /proc/self/fd").out, run("profctl record ls /proc/self/fd").out);
}

TEST(work_is_split_as_the_program_splits_it)
{
	const char *paths;

	ASSERT_RUNS(
		"profctl record -e ' CPUTIME ' --backend ' Auto' -o 'a b.prof' -- split 450 150");
	paths = folded("'a b.prof'");
	EXPECT_NEAR(75, share_of(paths, ";_start;*;main;major;*"), 4);
	EXPECT_NEAR(25, share_of(paths, ";_start;*;main;minor;*"), 4);
	EXPECT_NEAR(600e6, metric_total("'a b.prof'", "cputime"), 60e6);
}

TEST(bad_input_gets_one_line_and_loses_nothing)
{
	ASSERT_RUNS("echo earlier >profile.prof; echo '#!/no/such/shell' >script; touch plain");
	EXPECT_REFUSED(1, "-e cputmie touch ran", "cputime");
	EXPECT_REFUSED(127, "no-such-program", "no such program");
	EXPECT_REFUSED(126, "./plain", "Permission denied");
	EXPECT_REFUSED(1, "-o missing/a.prof touch ran", "cannot write 'missing/a.prof'");
	EXPECT_REFUSED(1, "-o . touch ran", "Is a directory");
	EXPECT_REFUSED(2, "-o %%x touch ran", "'%x'");
	EXPECT_REFUSED(2, "-o - touch ran", "needs a file");
	EXPECT_REFUSED(2, "--stack-size 64 touch ran", "1K or more");
	EXPECT_REFUSED(2, "--backend pref touch ran", "auto, kmod, perf, timer");
	EXPECT_REFUSED(2, "--ring-size lots touch ran", "--ring-size");
	EXPECT_REFUSED(2, "--no-such-option touch ran", "--no-such-option");
	EXPECT_REFUSED(2, "", "no program");
	EXPECT_REFUSED(2, "-p 1 touch ran", "not both");
	EXPECT_REFUSED(1, "-p 2147483647", "no process");
	ASSERT_RUNS("chmod +x script");
	EXPECT_REFUSED(127, "./script", "interpreter");
	EXPECT_STREQ("earlier\nplain\nprofile.prof\nscript\n", run("cat profile.prof; ls -A").out);
}

TEST(a_crash_leaves_a_whole_profile_and_the_earlier_one)
{
	ASSERT_RUNS("profctl record split 0 100");
	EXPECT_EQ(128 + SIGSEGV, run("ulimit -c 0; profctl record split 100 0 crash").status);
	EXPECT_BETWEEN(80, 100, share_of(folded("profile.prof"), "*;main;major;*"));
	EXPECT_BETWEEN(80, 100, share_of(folded("profile.prof.old"), "*;main;minor;*"));
}

TEST(a_write_that_fails_is_reported_and_leaves_the_earlier_file)
{
	/* Through a pipe, as the limit would cut the message too. */
	struct result result = run("echo earlier >profile.prof; (ulimit -f 0; profctl record true;"
				   " echo status $?) 2>&1 | cat; cat profile.prof");

	EXPECT_CONTAINS(result.out, "profile.prof': File too large\nstatus 1\nearlier\n");
}

TEST(sigterm_ends_the_program_and_writes_the_profile)
{
	EXPECT_EQ(128 + SIGTERM,
		  run(START("split 200 20000") "kill -TERM $recorder; wait $recorder").status);
	EXPECT_NEAR(200e6, weight_of(folded(""), "*;main;major;*"), 40e6);
}

TEST(ctrl_c_on_a_terminal_writes_the_profile)
{
	struct result result =
		run("mkfifo go; (read word <go; printf '\\003') |"
		    " script -qec 'exec profctl record split 200 20000 >go' /dev/null");

	EXPECT_EQ(128 + SIGINT, result.status);
	EXPECT_NEAR(200e6, weight_of(folded(""), "*;main;major;*"), 40e6);
}

TEST(after_sigkill_the_program_runs_on_and_the_checkpoint_opens)
{
	struct result result = run(
		"mkfifo go; profctl record --checkpoint 50ms -- sh -c"
		" 'split 100 0; read word <go; echo survived' | cat & "
		"until profctl export --format folded 2>&1 | grep -q major; do sleep 0.05; done; "
		"kill -KILL $(pgrep -oP $$ -x profctl); echo >go; wait");

	EXPECT_STREQ("ready\nsurvived\n", result.out);
	EXPECT_CONTAINS(run("profctl info").out, "checkpoint");
}

TEST(a_checkpoint_needs_no_room_under_the_programs_limit_on_descriptors)
{
	struct result result =
		run("(ulimit -Sn 8; exec profctl record --checkpoint 50ms split 400 0)");

	EXPECT_EQ(0, result.status);
	EXPECT_EQ(NULL, strstr(result.err, "cannot"));
}

TEST(a_full_ring_is_counted_and_not_blamed_on_the_kernel)
{
	struct result result = run("profctl record --backend perf --ring-size 128K -- sh -c "
				   "'kill -STOP $PPID; split 100 0; kill -CONT $PPID'");

	if (backend_missing("perf"))
		SKIP(return, "%s", backend_missing("perf"));
	EXPECT_BETWEEN(50, 150, info_number("profile.prof", "lost"));
	EXPECT_CONTAINS(result.err, "--ring-size");
	EXPECT_EQ(NULL, strstr(result.err, "no ring was ever full"));
}

TEST(the_output_name_takes_host_and_process)
{
	struct result result = run("profctl record -o '%%h-%%p-100%%%%.prof' sh -c 'printf $$'");
	struct utsname system;

	ASSERT_EQ(0, uname(&system));
	EXPECT_STREQ(text_of("%s-%s-100%%.prof\n", system.nodename, result.out), run("ls").out);
}

TEST(ranks_never_share_a_file)
{
	ASSERT_RUNS("OMPI_COMM_WORLD_RANK=1 SLURM_PROCID=0 profctl record true");
	ASSERT_RUNS("PMI_RANK=2 PMI_SIZE=4 profctl record -o a.prof true");
	ASSERT_RUNS("SLURM_PROCID=3 profctl record -o b%%r true");
	ASSERT_RUNS("SLURM_PROCID=0 SLURM_NTASKS=1 profctl record -o c.prof true");
	EXPECT_STREQ("a.2.prof\nb3\nc.prof\nprofile.1.prof\n", run("ls").out);
}

TEST(a_fraction_of_the_ranks_is_recorded_and_all_run)
{
	struct result result = run("for rank in 0 1 2 3 4 5 6 7; do PMI_RANK=$rank"
				   " profctl record --rank-fraction 0.25 printf $rank; done; ls");

	EXPECT_STREQ("01234567profile.0.prof\nprofile.4.prof\n", result.out);
}

TEST_HARNESS_MAIN
