// SPDX-License-Identifier: GPL-2.0
/* More reader threads change nothing but the speed. */
#include <kselftest_harness.h>
#include <sched.h>

#include "../tools/bench/cost/tape.h"
#include "lib/paths.h"
#include "lib/run.h"
#include "lib/spin.h"
#include "model/profile.h"
#include "record/readers.h"

#define SAMPLES 4000

/* Some paths of the workload are cut at this size. */
static const struct prof_record_opts four_readers = {
	.size = sizeof(four_readers),
	.backend = "perf",
	.flags = PROF_RECORD_TRACE,
	.ring_bytes = 16 << 20,
	.stack_bytes = 8 << 10,
	.readers = 4,
};

static void go_on_alone(struct prof_recorder *recorder)
{
	readers_free(recorder->readers);
	recorder->readers = NULL;
	recorder->merge.before_release = NULL;
}

TEST(each_sample_gets_the_context_that_one_reader_gives_it)
{
	char *argv[] = { text_of("%s/workloads/wander", test_directory()), "10000", NULL };
	const char *missing = backend_missing("perf");
	struct prof_recorder *recorder;
	struct prof_profile *profile;
	size_t compared = 0;
	uint64_t partial;
	struct tape tape;

	if (missing)
		SKIP(return, "%s", missing);
	ASSERT_EQ(0, prof_recorder_new(&four_readers, &recorder, NULL));
	ASSERT_EQ(0, prof_recorder_add_events(recorder, "cputime@f4000", NULL));
	ASSERT_EQ(0, prof_recorder_launch(recorder, argv, NULL));
	ASSERT_EQ(0, tape_begin(&tape, recorder));
	profile = recorder->profile;
	/* The readers are called only when many samples wait. */
	while (profile->quality.samples < SAMPLES) {
		usleep(80000);
		ASSERT_EQ(1, prof_recorder_poll(recorder, 0, NULL));
	}
	ASSERT_EQ(0, prof_recorder_stop(recorder, NULL));
	kill(prof_recorder_pid(recorder), SIGKILL);
	tape_end(&tape);
	partial = profile_partial_samples(profile);
	/* A fifth of the paths pass an array. The last poll may have brought many more samples. */
	EXPECT_NEAR(0.2, (double)partial / (double)profile->quality.samples, 0.1);

	go_on_alone(recorder);
	ASSERT_EQ(0, tape_play(&tape));
	array_for_each(task, &recorder->tasks.all) {
		const struct thread *thread;
		size_t half;

		/* The first thread's earliest samples depend on its being in an exec. */
		if ((*task)->tid == (*task)->pid || (*task)->thread == PROF_NONE)
			continue;
		thread = &profile->threads.items[(*task)->thread];
		half = thread->trace.count / 2;
		for (size_t i = 0; i < half; i++, compared++) {
			ASSERT_EQ(thread->trace.items[half + i].time_ns,
				  thread->trace.items[i].time_ns);
			ASSERT_EQ(thread->trace.items[half + i].node, thread->trace.items[i].node);
		}
	}
	EXPECT_BETWEEN(SAMPLES * 0.9, tape.starts.count, compared);
	EXPECT_NEAR(2 * partial, profile_partial_samples(profile), tape.starts.count - compared);
	tape_release(&tape);
	prof_recorder_free(recorder);
}

/* On the module where there is one. A checkpoint forks while the readers exist. */
TEST(profctl_records_with_the_readers_asked_for)
{
	const char *paths;

	enter_scratch();
	ASSERT_RUNS("profctl record --readers 3 --checkpoint 100ms -- sh -c '%s'",
		    "ls /proc/$PPID/task >threads; wander 100");
	EXPECT_LE(3, count_lines(run("cat threads").out));
	paths = folded("");
	EXPECT_CPU_TIME(800e6, weight_of(paths, "*;wander;go_on;*"), 200e6);
	EXPECT_GT(weight_of(paths, "*;wander;go_on;*under_array;go_on;*spin;*"), 0);
}

TEST(too_many_readers_are_refused)
{
	struct prof_record_opts opts = { .size = sizeof(opts), .readers = 1ULL << 32 };
	struct prof_recorder *recorder;

	EXPECT_EQ(-EINVAL, prof_recorder_new(&opts, &recorder, NULL));
	EXPECT_CONTAINS(run("profctl record --readers 0 -- true").err, "--readers");
}

TEST(a_busy_recorder_adds_a_reader_and_an_idle_one_does_not)
{
	struct prof_recorder *recorder;
	uint64_t now = now_ns();
	cpu_set_t allowed;

	ASSERT_EQ(0, sched_getaffinity(0, sizeof(allowed), &allowed));
	if (CPU_COUNT(&allowed) < 2)
		SKIP(return, "there is one CPU");
	ASSERT_EQ(0, prof_recorder_new(NULL, &recorder, NULL));
	readers_keep_up(recorder, now);
	spin(10000);
	readers_keep_up(recorder, now += 10 * NS_PER_S);
	EXPECT_EQ(NULL, recorder->readers);
	spin(10000);
	readers_keep_up(recorder, now + 15 * NS_PER_MS);
	EXPECT_NE(NULL, recorder->readers);
	prof_recorder_free(recorder);
}

TEST_HARNESS_MAIN
