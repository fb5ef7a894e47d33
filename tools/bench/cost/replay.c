// SPDX-License-Identifier: MIT
/*
 * replay PROGRAM...: records the program on the perf backend, and then feeds its samples to the
 * recorder again and again. Prints the samples per second of wall time: as they came, and then as
 * those of 256 threads, with each number of readers up to that of the CPUs.
 */
#include <err.h>
#include <stdio.h>
#include <unistd.h>

#include "model/profile.h"
#include "record/readers.h"
#include "tape.h"

#define REPLAY_NS NS_PER_S
#define THREADS 256
#define READERS_TRIED 8

static void replay(const struct tape *tape)
{
	const struct prof_profile *profile = tape->recorder->profile;
	uint64_t before = profile->quality.samples, start = now_ns(), spent;

	do {
		if (tape_play(tape))
			errx(1, "the replay failed");
		spent = now_ns() - start;
	} while (spent < REPLAY_NS);
	if (profile->quality.samples == before ||
	    profile_partial_samples(profile) > profile->quality.samples / 100)
		errx(1, "the replayed paths are not whole");
	printf("%.0f\n", (double)(profile->quality.samples - before) * 1e9 / (double)spent);
}

int main(int argc UNUSED, char **argv)
{
	struct prof_record_opts opts = { .size = sizeof(opts), .backend = "perf", .readers = 1 };
	long most_readers = MIN(sysconf(_SC_NPROCESSORS_ONLN), READERS_TRIED);
	struct prof_recorder *recorder;
	struct prof_error error;
	struct tape tape;

	if (prof_recorder_new(&opts, &recorder, &error) ||
	    prof_recorder_add_events(recorder, "cputime:u", &error) ||
	    prof_recorder_launch(recorder, argv + 1, &error))
		errx(1, "%s", error.message);
	if (tape_begin(&tape, recorder))
		errx(1, "out of memory");
	if (prof_recorder_poll(recorder, -1, &error))
		errx(1, "%s", error.message);
	tape_end(&tape);

	replay(&tape);
	if (tape_spread(&tape, THREADS))
		errx(1, "out of memory");
	for (unsigned int readers = 1; readers <= most_readers; readers++) {
		if (readers_start(recorder, readers))
			errx(1, "cannot start a reader");
		replay(&tape);
	}
	tape_release(&tape);
	prof_recorder_free(recorder);
	return 0;
}
