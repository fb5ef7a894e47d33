// SPDX-License-Identifier: MIT
/* Records a program's stacks, then times libunwind, our unwinder and the tree on the same ones. */
#include <err.h>
#include <stdio.h>

#include "model/profile.h"
#include "symbols/symbols.h"
#include "tracee.h"

#define MAX_STACKS 4000
#define PERIOD_US 500
#define MAX_FRAMES 65536
#define ROUNDS 7
#define ROUND_NS (100 * NS_PER_MS)

struct replay {
	struct tracee tracee;
	struct remote *remote;
	struct unwinder *unwinder;
	struct unwind_history history;
	struct prof_profile *profile;
	struct symbolizer *symbolizer;
	ARRAY(uint32_t) frame_of_site;	/* plus 1 */
	uint32_t nodes[MAX_FRAMES + 1]; /* of the last path, after the root */
	uint64_t pcs[MAX_FRAMES];
	uint32_t thread, metric;
};

/* Returns the number of frames. */
typedef size_t (*method)(struct replay *replay, const struct sample *sample);

static void check(int ret, const char *what)
{
	if (ret < 0)
		errx(1, "%s: %s", what, strerror(-ret));
}

static size_t by_libunwind(struct replay *replay, const struct sample *sample)
{
	return tracee_backtrace(&replay->tracee, replay->remote, sample, replay->pcs, MAX_FRAMES);
}

static struct call_path unwind(struct replay *replay, const struct sample *sample,
			       struct unwind_history *history)
{
	struct call_path path;

	check(unwind_sample(replay->unwinder, sample, history, &path), "unwinding");
	return path;
}

static size_t by_rules(struct replay *replay, const struct sample *sample)
{
	return unwind(replay, sample, NULL).depth;
}

static size_t by_rules_and_history(struct replay *replay, const struct sample *sample)
{
	return unwind(replay, sample, &replay->history).depth;
}

static uint32_t frame_of(struct replay *replay, const struct call_path *path, uint32_t id)
{
	uint32_t module, frame;

	if (!array_extend(&replay->frame_of_site, id + 1))
		errx(1, "out of memory");
	if (!replay->frame_of_site.items[id]) {
		check(symbolizer_module(replay->symbolizer, path->sites[id].image, &module),
		      "module");
		check(profile_frame(replay->profile, module, path->sites[id].address, &frame),
		      "frame");
		replay->frame_of_site.items[id] = frame + 1;
	}
	return replay->frame_of_site.items[id] - 1;
}

static size_t into_the_tree(struct replay *replay, const struct sample *sample)
{
	struct call_path path = unwind(replay, sample, &replay->history);
	uint32_t *nodes = replay->nodes, depth = MIN(path.depth, MAX_FRAMES);

	for (uint32_t level = path.unchanged; level < depth; level++)
		check(profile_node(replay->profile, nodes[level],
				   frame_of(replay, &path, path.frames[path.depth - 1 - level]),
				   &nodes[level + 1]),
		      "node");
	check(prof_profile_sample(replay->profile, replay->thread, nodes[depth], replay->metric, 1),
	      "sample");
	return path.depth;
}

struct timing {
	double ns_per_frame, samples_per_s;
};

static struct timing time_passes(struct replay *replay, method run, uint64_t least_ns)
{
	uint64_t start = clock_ns(CLOCK_THREAD_CPUTIME_ID), spent;
	size_t frames = 0, samples = 0;

	do {
		array_for_each(capture, &replay->tracee.captures)
			frames += run(replay, &(*capture)->sample);
		samples += replay->tracee.captures.count;
		spent = clock_ns(CLOCK_THREAD_CPUTIME_ID) - start;
	} while (spent < least_ns);
	return (struct timing){ (double)spent / (double)frames,
				1e9 * (double)samples / (double)spent };
}

static int compare_timings(const void *left, const void *right)
{
	const struct timing *a = left, *b = right;

	return (a->ns_per_frame > b->ns_per_frame) - (a->ns_per_frame < b->ns_per_frame);
}

static void compare_methods(struct replay *replay)
{
	static const struct {
		const char *name;
		method run;
	} methods[] = { { "libunwind, its cache on", by_libunwind },
			{ "rule cache", by_rules },
			{ "rule cache and last path", by_rules_and_history },
			{ "the same, into the tree", into_the_tree } };
	struct timing timings[ARRAY_SIZE(methods)][ROUNDS], cold = time_passes(replay, by_rules, 0);

	printf("%-26s %10s %20s %12s %8s\n", "method", "ns/frame", "(least - most)", "samples/s",
	       "speed-up");
	for (int round = 0; round < ROUNDS; round++) {
		for (size_t i = 0; i < ARRAY_SIZE(methods); i++) {
			unwind_history_release(&replay->history);
			timings[i][round] = time_passes(replay, methods[i].run, ROUND_NS);
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(methods); i++) {
		const struct timing *median = &timings[i][ROUNDS / 2];

		qsort(timings[i], ROUNDS, sizeof(struct timing), compare_timings);
		printf("%-26s %10.1f   (%7.1f - %7.1f) %11.0f %7.0fx\n", methods[i].name,
		       median->ns_per_frame, timings[i][0].ns_per_frame,
		       timings[i][ROUNDS - 1].ns_per_frame, median->samples_per_s,
		       timings[0][ROUNDS / 2].ns_per_frame / median->ns_per_frame);
	}
	printf("%-26s %10.1f %33.0f\n", "rule cache, first pass", cold.ns_per_frame,
	       cold.samples_per_s);
}

static void set_up(struct replay *replay)
{
	struct prof_metric_desc metric = { .size = sizeof(metric),
					   .name = "samples",
					   .flags = PROF_METRIC_SAMPLED };
	struct prof_thread_desc thread = { .size = sizeof(thread), .name = "replay" };

	check(prof_profile_new(&replay->profile), "profile");
	check(prof_profile_add_thread(replay->profile, &thread, &replay->thread), "thread");
	check(prof_metrics_add(prof_profile_metrics(replay->profile), &metric, &replay->metric,
			       NULL),
	      "metric");
	replay->remote = remote_create();
	replay->unwinder = unwinder_create(replay->tracee.space);
	replay->symbolizer = symbolizer_create(replay->tracee.space, replay->profile, 0);
	if (!replay->remote || !replay->unwinder || !replay->symbolizer)
		errx(1, "out of memory");
}

int main(int argc, char **argv)
{
	static struct replay replay;
	size_t frames = 0;
	uint64_t start;

	if (argc < 2)
		errx(2, "give the program to run, and its arguments");
	check(tracee_start(&replay.tracee, argv + 1), argv[1]);
	check(tracee_record(&replay.tracee, MAX_STACKS, PERIOD_US), "recording");
	if (!replay.tracee.captures.count)
		errx(1, "%s ended before the first sample", argv[1]);
	set_up(&replay);
	compare_methods(&replay);
	array_for_each(capture, &replay.tracee.captures)
		frames += by_rules(&replay, &(*capture)->sample);
	start = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	check(symbolizer_run(replay.symbolizer), "naming");
	printf("%zu stacks, %.1f frames each; naming %zu addresses took %.1f ms\n",
	       replay.tracee.captures.count, (double)frames / (double)replay.tracee.captures.count,
	       replay.profile->frames.count,
	       (double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - start) / NS_PER_MS);
	return 0;
}
