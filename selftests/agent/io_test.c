// SPDX-License-Identifier: GPL-2.0
#include "common.h"

#define MIB 1048576

static bool emulated(void)
{
	return getenv("PMUPROF_GUEST");
}

static void check_every_call(struct __test_metadata *_metadata, const char *program, int size)
{
	static const char *const writers[] = {
		"out_write",	       "out_pwrite", "out_writev",	  "out_pwritev2",
		"out_dprintf",	       "out_fwrite", "out_fprintf",	  "out_fputc",
		"out_fwrite_unlocked", "out_fputws", "out_putc_unlocked", "out_fputs",
	};
	static const char *const readers[] = {
		"in_read",    "in_pread",      "in_readv",	    "in_preadv",
		"in_fread",   "in_fgets",      "in_fread_unlocked", "in_fscanf",
		"in_getline", "in_getc_twice", "in_getc_unlocked",
	};
	static const char *const copiers[] = { "both_sendfile", "both_copy_file_range",
					       "both_send_peek_recv", "both_messages" };
	const char *in, *out;

	ASSERT_RUNS("profctl record -e io@1 -- %s %d", program, size);
	in = paths_of("io.bytes_read");
	out = paths_of("io.bytes_written");
	for (size_t i = 0; i < ARRAY_SIZE(writers); i++)
		EXPECT_VALUE_OF(writers[i], size, weight_under(out, writers[i]));
	for (size_t i = 0; i < ARRAY_SIZE(readers); i++)
		EXPECT_VALUE_OF(readers[i], size, weight_under(in, readers[i]));
	for (size_t i = 0; i < ARRAY_SIZE(copiers); i++) {
		EXPECT_VALUE_OF(copiers[i], size, weight_under(in, copiers[i]));
		EXPECT_VALUE_OF(copiers[i], size, weight_under(out, copiers[i]));
	}
	EXPECT_EXACTLY(10, weight_under(in, "short_read"));
	EXPECT_EXACTLY(10, weight_under(in, "short_fread"));
	EXPECT_EXACTLY(2, weight_under(paths_of("io.reads"), "failed_read"));
	EXPECT_EXACTLY(size / 64.0, weight_under(paths_of("io.writes"), "out_write"));
	EXPECT_EXACTLY(15.0 * size + 20, total_of("io.bytes_read"));
	EXPECT_EXACTLY(16.0 * size, total_of("io.bytes_written"));
	EXPECT_EXACTLY(100, share_of(out, "*;main;*"));
	EXPECT_EXACTLY(0, info_number(PROFILE, "lost"));
}

TEST(each_call_moves_its_bytes_once)
{
	check_every_call(_metadata, "io_calls", emulated() ? MIB / 128 : MIB);
}

TEST(fortified_and_64_bit_forms_too)
{
	check_every_call(_metadata, "io_fortified", MIB / 128);
}

TEST(cxx_streams_show_up)
{
	ASSERT_RUNS("echo one two | profctl record -e IO@1 -- io_streams");
	EXPECT_EXACTLY(10000, weight_of(paths_of("io.bytes_written"), "*;save*"));
	EXPECT_EXACTLY(10000, weight_of(paths_of("io.bytes_read"), "*;load*"));
	EXPECT_EXACTLY(8, weight_of(paths_of("io.bytes_read"), "*;echo*"));
	EXPECT_EXACTLY(8, weight_of(paths_of("io.bytes_written"), "*;echo*"));
}

TEST(fortran_shows_up)
{
	if (emulated())
		SKIP(return, "the guest has no Fortran runtime");
	NEED_WORKLOAD("io_fortran", "gfortran");
	ASSERT_RUNS("profctl record -e io -- io_fortran");
	EXPECT_EXACTLY(8000, weight_of(paths_of("io.bytes_written"), "*;save*"));
	EXPECT_EXACTLY(8000, weight_of(paths_of("io.bytes_read"), "*;load*"));
}

/* 200,000 calls at one in N: a context's relative error is at most sqrt(N / 200000). */
static void check_sampling(struct __test_metadata *_metadata, const char *event, double period)
{
	double error = 5 * sqrt(period / 200000);
	const char *paths;

	ASSERT_RUNS("profctl record -e %s -- io_patterns mixed", event);
	paths = paths_of("io.bytes_written");
	EXPECT_EXACTLY(80e6 + 20 * MIB, total_of("io.bytes_written"));
	EXPECT_EXACTLY(400020, total_of("io.writes"));
	EXPECT_NEAR(20e6, weight_under(paths, "small"), 20e6 * error);
	EXPECT_NEAR(60e6, weight_under(paths, "medium"), 60e6 * error);
	if (period <= 256)
		EXPECT_EXACTLY(20 * MIB, weight_under(paths, "large"));
	EXPECT_LT(info_number(PROFILE, "samples"), 100000);
}

TEST(sampling_is_unbiased_and_totals_are_exact)
{
	check_sampling(_metadata, "io@20", 20);
	if (!emulated())
		check_sampling(_metadata, "io", 512);
}

TEST(threads_share_a_stream)
{
	ASSERT_RUNS("profctl record -e io@1,cputime -- io_patterns threads");
	EXPECT_EXACTLY(4 * 10000 * 105, weight_under(paths_of("io.bytes_written"), "write_some"));
	EXPECT_GT(total_of("cputime"), 0);
}

TEST(fork_closed_descriptors_exec_and_sigkill_lose_nothing)
{
	for (int timer = 0; timer < 2; timer++) {
		const char *paths;

		ASSERT_RUNS("profctl record --backend %s -e io -- io_patterns family",
			    timer ? "timer" : "auto");
		paths = paths_of("io.bytes_written");
		EXPECT_EXACTLY(100, weight_of(paths, "*;main;*family;small;put;write;"));
		EXPECT_EXACTLY(300, weight_of(paths, "*;main;*family;medium;put;write;"));
		EXPECT_EXACTLY(MIB, weight_of(paths, "*;main;*killed;large;put;write;"));
	}
}

TEST(handlers_may_interrupt_the_agent)
{
	struct result result = run("profctl record -e io@1 -- io_patterns signals");
	const char *paths = paths_of("io.bytes_written");

	ASSERT_EQ(0, result.status);
	EXPECT_EXACTLY(strtod(result.out, NULL), weight_under(paths, "main"));
	EXPECT_EXACTLY(0, fmod(weight_under(paths, "on_alarm"), MIB));
}

TEST(a_fibre_has_its_own_path)
{
	ASSERT_RUNS("profctl record -e io -- io_patterns fibre");
	EXPECT_EXACTLY(300, weight_of(paths_of("io.bytes_written"), "*;medium;put;write;"));
}

TEST(what_a_stopped_reader_misses_is_counted)
{
	double lost;

	ASSERT_RUNS("profctl record --ring-size 256K -e io@1 -- io_patterns unread");
	lost = info_number(PROFILE, "lost");
	EXPECT_GT(lost, 1000);
	EXPECT_EXACTLY(2000, lost + info_number(PROFILE, "samples"));
	EXPECT_EXACTLY(200000, total_of("io.bytes_written"));
	EXPECT_EXACTLY(100 * lost, weight_of(paths_of("io.bytes_written"), ";\\[unsampled];"));
}

TEST(the_program_outlives_the_recorder)
{
	struct result result = run(
		"profctl record --backend timer --ring-size 256K -e io@1,cputime -- io_patterns orphaned | cat");

	EXPECT_STREQ("carried on\n", result.out);
}

TEST(stat_has_the_totals)
{
	struct result result = run(
		"profctl stat --json -e io -o stat.json -- io_patterns family && cat stat.json");

	EXPECT_CONTAINS(result.out, text_of("%d", MIB + 400));
}

TEST(the_agent_is_found_under_a_path_with_spaces)
{
	ASSERT_RUNS("mkdir -p 'a b/bin' 'a b/lib' && cp \"$(command -v profctl)\" 'a b/bin'");
	EXPECT_REFUSED("cannot find libpmuprof-agent.so", "'a b/bin/profctl' record -e io -- true");
	ASSERT_RUNS("cp -r '%s/../../lib/pmuprof' 'a b/lib'", test_directory());
	ASSERT_RUNS("'a b/bin/profctl' record -e io -- io_patterns fibre");
	EXPECT_EXACTLY(300, total_of("io.bytes_written"));
}

TEST(what_cannot_be_preloaded_is_refused)
{
	EXPECT_REFUSED("statically linked", "profctl record -e io -- io_static");
	EXPECT_REFUSED("running process", "profctl record -e io -p $$");
	EXPECT_REFUSED("number of calls", "profctl record -e io@f100 -- true");
	EXPECT_REFUSED("two rates", "profctl record -e io@1,io@2 -- true");
}

TEST(a_setuid_program_is_refused)
{
	if (run("cp /bin/true other && chown 65534 other && chmod u+s other").status ||
	    !run("findmnt -no OPTIONS -T . | grep -q nosuid").status)
		SKIP(return, "cannot make a setuid program here");
	EXPECT_REFUSED("setuid", "profctl record -e io -- ./other");
}

TEST_HARNESS_MAIN
