// SPDX-License-Identifier: GPL-2.0
#include <kselftest_harness.h>

#include "formats/native.h"
#include "made.h"
#include "views/merge.h"

/* Shared memory and loopback only. Open MPI does not free all that it allocates. */
#define MPIRUN                                                                        \
	"ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 mpirun --allow-run-as-root -np 4 " \
	"--oversubscribe --bind-to none --mca pml ob1 --mca btl self,vader "          \
	"--mca oob_tcp_if_include lo --mca osc ^ucx --mca mpi_yield_when_idle 1 profmerge-mpi"

/* Ranks that solve 1:2:3:4, each from its own copy of the program. The first alone does IO. */
static void enter_with_ranks(void)
{
	enter_scratch();
	for (uint32_t rank = 0; rank < 4; rank++)
		MAKE(text_of("r%u.prof", rank), .rank = rank,
		     .module = text_of("/node%u/app", rank),
		     .paths = text_of("main;solve %u|main;wait %u%s", 100 * (rank + 1),
				      500 - 100 * rank, rank ? "" : "|main;io 80"));
}

TEST(report_shows_the_spread_of_each_context)
{
	static const char *const modes[] = { "", "--summary" };

	enter_with_ranks();
	for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
		const char *out;

		ASSERT_RUNS("profctl merge %s -o all r?.prof", modes[i]);
		EXPECT_EQ(4, info_number("all", "contexts"));
		EXPECT_EQ(2480, info_number("all", "samples"));
		out = squeezed("profctl report all");
		EXPECT_CONTAINS(out, "100 ms 250 ms 400 ms 3 112 ms 1.60x solve\n");
		EXPECT_CONTAINS(out, " 0 20.0 ms 80.0 ms 0 34.6 ms 4.00x io\n");
		/* Not the sums of its callees' extremes, which would be 300 and 980. */
		EXPECT_CONTAINS(out, "600 ms 620 ms 680 ms 0 34.6 ms 1.10x main");
		EXPECT_CONTAINS(squeezed("profctl report -v flat all"),
				"500 ms 0 112 ms 1.43x wait");
	}
	EXPECT_FAILS("no threads of rank 2", "profctl report --rank 2 all");
	EXPECT_FAILS("--summary", "profctl report --rank 2 all");
	EXPECT_FAILS("--summary", "profctl report --thread app all");
	ASSERT_RUNS("profctl merge -o all r?.prof");
	EXPECT_EQ(300e6, weight_of(folded("--rank 2 all"), "*;solve;"));
	EXPECT_LACKS(squeezed("profctl report --rank 9 all"), "--summary");
	EXPECT_LACKS(squeezed("profctl report --rank 2,3 all"), "imbalance");
}

TEST(other_builds_stay_apart_but_report_by_name)
{
	enter_scratch();
	MAKE("a.prof", .paths = "main;f 10");
	MAKE("b.prof", .paths = "main;f 30", .rank = 1, .build = 1);
	ASSERT_RUNS("profctl merge -o all .");
	EXPECT_EQ(4, info_number("all", "contexts"));
	EXPECT_CONTAINS(squeezed("profctl report all"), "30.0 ms 1 10.0 ms 1.50x f\n");
}

TEST(a_bad_input_is_named_and_the_rest_kept)
{
	struct prof_profile *odd = made_profile((struct recipe){ .paths = "main 1" });
	struct result result;

	enter_with_ranks();
	odd->metrics.list.items[CPUTIME].desc.unit = "ticks";
	made_save(odd, "r4.prof");
	result = run("truncate -s -9 r1.prof; profctl merge -o all r?.prof gone.prof");
	EXPECT_EQ(1, result.status);
	EXPECT_CONTAINS(result.err, "'r1.prof': the profile is cut short");
	EXPECT_CONTAINS(result.err, "'r4.prof': its metric 'cputime' has another unit");
	EXPECT_CONTAINS(result.err, "'gone.prof'");
	EXPECT_EQ(1880e6, metric_total("all", "cputime"));
	EXPECT_CONTAINS(squeezed("profctl report all"), "note: 3 of 6 inputs were left out");

	EXPECT_CONTAINS(run("profctl merge -o all gone.prof").err, "nothing was written");
	EXPECT_CONTAINS(run("mkdir empty; profctl merge -o all empty").err,
			"the directory 'empty' has no *.prof files");
	EXPECT_FAILS("also an input", "profctl merge -o all r0.prof ./all");
	EXPECT_EQ(3, info_number("all", "recordings"));
	EXPECT_FAILS("no/all", "profctl merge -o no/all gone.prof");
	EXPECT_FAILS("-o OUT", "profctl merge r0.prof");
}

TEST(a_file_named_twice_counts_once)
{
	struct result result;

	enter_with_ranks();
	result = run("profctl merge -o all . r0.prof");
	EXPECT_EQ(0, result.status);
	EXPECT_CONTAINS(result.err, "'r0.prof' repeats an earlier input");
	EXPECT_EQ(2480, info_number("all", "samples"));

	ASSERT_RUNS("ln r1.prof hard && ln -s r1.prof soft && cp r1.prof copy");
	result = run("profctl merge -o all r1.prof r1.prof hard soft copy");
	EXPECT_CONTAINS(result.err, "'r1.prof' and 2 more repeat earlier inputs");
	EXPECT_EQ(2, info_number("all", "recordings"));
	EXPECT_EQ(1200, info_number("all", "samples"));
}

TEST(a_metric_that_some_lack_is_noted)
{
	struct prof_profile *more = made_profile((struct recipe){ .paths = "main 1", .rank = 4 });

	enter_with_ranks();
	made_metric(more, "misses", "events", 10, "main 7");
	made_save(more, "r4.prof");
	ASSERT_RUNS("profctl merge -o all r?.prof");
	EXPECT_EQ(70, metric_total("all", "misses"));
	EXPECT_CONTAINS(squeezed("profctl report all"), "did not measure misses");
}

TEST(metrics_that_differ_only_in_case_stay_apart)
{
	struct prof_profile *one = made_profile((struct recipe){ .paths = "main 1" });
	struct prof_profile *both = made_profile((struct recipe){ .paths = "main 1" });
	struct prof_profile *upper = made_profile((struct recipe){ .paths = "main 1" });

	enter_scratch();
	made_metric(one, "hits", "events", 1, "main 1");
	made_metric(both, "hits", "events", 1, "main 20");
	made_metric(both, "HITS", "events", 1, "main 300");
	made_metric(upper, "HITS", "events", 1, "main 4000");
	made_save(one, "one");
	made_save(both, "both");
	made_save(upper, "upper");
	ASSERT_RUNS("profctl merge -o all one both upper");
	EXPECT_STREQ("main 21\n", folded("-m hits all"));
	EXPECT_STREQ("main 4300\n", folded("-m HITS all"));
	/* With one spelling on each side, there is no doubt. */
	ASSERT_RUNS("profctl merge -o all one upper");
	EXPECT_STREQ("main 4001\n", folded("-m hits all"));
}

#define MERGE_AS_RANK "OMPI_COMM_WORLD_RANK=%d OMPI_COMM_WORLD_SIZE=%d profctl merge -o all ."

TEST(under_a_launcher_only_rank_0_merges)
{
	enter_with_ranks();
	ASSERT_RUNS(MERGE_AS_RANK " 2> log && test ! -s log && test ! -e all", 1, 2);
	EXPECT_CONTAINS(run(MERGE_AS_RANK, 0, 2).err, "profmerge-mpi");
	EXPECT_EQ(4, info_number("all", "recordings"));
	EXPECT_LACKS(run(MERGE_AS_RANK, 0, 1).err, "profmerge-mpi");
}

TEST(long_work_shows_progress)
{
	enter_with_ranks();
	/* The writer gets past its open() only once the merge has begun. */
	ASSERT_RUNS("mkfifo slow; { sleep 1.2; cat r0.prof; } > slow & "
		    "timeout 20 profctl merge -o all slow r1.prof 2> log");
	EXPECT_CONTAINS(run("cat log").out, "merged 1 of 2 profiles\n");
}

static const char *random_paths(uint64_t *seed)
{
	char paths[2048] = "", *end = paths;

	for (uint64_t count = random_below(seed, 20); count--;) {
		for (uint64_t depth = random_below(seed, 7); depth--;)
			end += sprintf(end, "f%d:%d;", (int)random_below(seed, 4),
				       (int)random_below(seed, 2));
		end += sprintf(end, "leaf %d|", 1 + (int)random_below(seed, 4));
	}
	return text_of("%s", paths);
}

/* Its reals are small integers, whose sums do not round. */
static struct prof_profile *random_profile(uint64_t *seed, uint32_t rank)
{
	struct recipe recipe = { random_paths(seed), rank, random_below(seed, 2), NULL };
	struct prof_profile *profile = made_profile(recipe);
	struct counter_record record = { 5, 10, 1 + random_below(seed, 9), 20, 4, true };
	uint32_t metric = made_metric(profile, "misses", "events", 8, random_paths(seed));

	profile->run.start_ns = 1000 + random_below(seed, 1000);
	profile->run.duration_ns = random_below(seed, 1000);
	profile->quality.lost = random_below(seed, 9);
	MUST(profile_set_counter(profile, ALL_THREADS, metric, &record));
	MUST(profile_set_counter(profile, 0, metric, &record));
	MUST(profile_count_partial(profile, 1 + random_below(seed, 3), 0, 1));
	MUST(profile_add_trace(profile, 0, 7, random_below(seed, profile->nodes.count)));
	MUST(profile_note(profile, "note %d", (int)random_below(seed, 3)));
	return profile;
}

/* Merges the profiles in order, but first each run of them between two set bits of @cuts. */
static struct prof_profile *merge_in_groups(struct prof_profile **profiles, size_t count,
					    uint64_t cuts, bool summary)
{
	struct prof_profile *whole, *group = NULL;

	MUST(prof_profile_new(&whole));
	for (size_t i = 0; i < count; i++) {
		if (!group)
			MUST(prof_profile_new(&group));
		MUST(merge_add(group, profiles[i], summary, NULL));
		if (i + 1 < count && !(cuts >> i & 1))
			continue;
		MUST(merge_add(whole, group, summary, NULL));
		prof_profile_free(group);
		group = NULL;
	}
	return whole;
}

TEST(an_unknown_start_gives_way)
{
	struct prof_profile *dated = made_profile((struct recipe){ .paths = "main 1" });
	struct prof_profile *undated = made_profile((struct recipe){ .paths = "main 1" });
	struct prof_profile *inputs[] = { dated, undated, dated };

	dated->run.start_ns = 1700000000 * NS_PER_S;
	dated->run.duration_ns = 500;
	MUST(profile_add_trace(dated, 0, 7, 1));
	for (size_t first = 0; first < 2; first++) {
		struct prof_profile *merged = merge_in_groups(inputs + first, 2, 0, false);

		EXPECT_EQ(dated->run.start_ns, merged->run.start_ns);
		EXPECT_EQ(500, merged->run.duration_ns);
		EXPECT_EQ(7, merged->threads.items[first].trace.items[0].time_ns);
		prof_profile_free(merged);
	}
	prof_profile_free(dated);
	prof_profile_free(undated);
}

TEST(merging_is_associative)
{
	for (uint64_t round = 0; round < 200; round++) {
		struct prof_profile *inputs[7], *merged[2];
		uint64_t seed = round;
		size_t sizes[2];
		void *bytes[2];

		for (uint32_t rank = 0; rank < ARRAY_SIZE(inputs); rank++)
			inputs[rank] = random_profile(&seed, rank);
		for (int way = 0; way < 2; way++) {
			merged[way] = merge_in_groups(inputs, ARRAY_SIZE(inputs),
						      way ? random_next(&seed) : 0, round & 1);
			MUST(native_pack(merged[way], &bytes[way], &sizes[way], NULL));
		}
		ASSERT_TRUE(sizes[0] == sizes[1] && !memcmp(bytes[0], bytes[1], sizes[0]))
		TH_LOG("with seed %d", (int)round);
		/* A trace keeps its time of day. */
		array_for_each(thread, &merged[1]->threads)
			array_for_each(point, &thread->trace)
				ASSERT_EQ(inputs[thread->rank]->run.start_ns + 7,
					  merged[1]->run.start_ns + point->time_ns);
		for (size_t i = 0; i < ARRAY_SIZE(inputs); i++)
			prof_profile_free(inputs[i]);
		for (int way = 0; way < 2; way++) {
			prof_profile_free(merged[way]);
			free(bytes[way]);
		}
	}
}

FIXTURE(mpi){};

FIXTURE_SETUP(mpi)
{
	uint64_t seed = 1;

	enter_scratch();
	if (run("command -v profmerge-mpi && mpirun --version | grep 'Open MPI'").status)
		SKIP(return, "needs Open MPI");
	for (uint32_t rank = 0; rank < 11; rank++)
		made_save(random_profile(&seed, rank), text_of("r%u.prof", rank));
}

FIXTURE_TEARDOWN(mpi)
{
}

TEST_F_TIMEOUT(mpi, four_ranks_write_the_same_bytes_as_one_process, 120)
{
	struct result result;

	ASSERT_RUNS("profctl merge -o serial . && " MPIRUN
		    " -o parallel . r3.prof && cmp serial parallel");

	/* Fewer inputs than ranks, and one of them damaged. */
	ASSERT_RUNS("truncate -s 40 r2.prof; ! profctl merge -s -o serial r[0-2].prof");
	result = run(MPIRUN " -s -o parallel r[0-2].prof");
	EXPECT_EQ(1, result.status);
	EXPECT_CONTAINS(result.err, "'r2.prof'");
	ASSERT_RUNS("cmp serial parallel");
	EXPECT_EQ(2, info_number("parallel", "recordings"));
}

TEST_HARNESS_MAIN
