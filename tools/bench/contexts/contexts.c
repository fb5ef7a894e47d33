// SPDX-License-Identifier: MIT
/* What it costs to build, open and report generated profiles of up to a million contexts. */
#include <err.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "model/profile.h"

#define ROUNDS 3
#define FRAMES 50000
#define FRAMES_PER_FUNCTION 5
#define MAX_DEPTH 60
#define THREADS 8
#define UPDATE_CONTEXTS 100000
#define UPDATE_PATHS 20000
#define UPDATE_SAMPLES 2000000

struct cost {
	double seconds, megabytes;
};

static void must(int ret)
{
	if (ret)
		errx(EXIT_FAILURE, "%s", strerror(-ret));
}

static void name_frames(struct prof_profile *profile)
{
	for (uint32_t id = 0; id < profile->frames.count; id++) {
		uint32_t address = profile->frames.items[id].address;
		char name[64];
		struct prof_symbol symbol = { name, "source.cc", address, 1 };

		snprintf(name, sizeof(name), "space::type<%u>::method(int)",
			 address / FRAMES_PER_FUNCTION);
		must(profile_set_symbols(profile, id, &symbol, 1));
	}
}

/* A random walk of calls and returns; or, if @deep, calls alone. Each context gets a sample. */
static struct prof_profile *generate(uint32_t contexts, bool deep)
{
	const struct prof_metric_desc time = { sizeof(time), "cputime", .unit = "ns",
					       .flags = PROF_METRIC_SAMPLED | PROF_METRIC_TIME };
	uint32_t node = PROF_ROOT, depth = 0, id;
	struct prof_profile *profile;
	uint64_t state = 1;

	must(prof_profile_new(&profile));
	must(prof_metrics_add(&profile->metrics, &time, &id, NULL));
	must(prof_profile_module(profile, "/bin/app", NULL, 0, &id));
	for (int i = 0; i < THREADS; i++)
		must(prof_profile_add_thread(profile, NULL, &id));
	while (profile->nodes.count <= contexts) {
		if (!deep && random_below(&state, MAX_DEPTH) < depth) {
			node = profile->nodes.items[node].parent;
			depth--;
			continue;
		}
		must(prof_profile_child(profile, node, 0, random_below(&state, FRAMES), &node));
		must(prof_profile_sample(profile, random_below(&state, THREADS), node, 0,
					 1e6 + (double)random_below(&state, 1000)));
		profile->quality.samples++;
		depth++;
	}
	name_frames(profile);
	return profile;
}

/* Looks every path up from the root, in random order: the recorder's worst case. */
static void time_updates(void)
{
	static struct path {
		uint32_t depth, frames[MAX_DEPTH]; /* leaf first */
	} paths[UPDATE_PATHS];
	struct prof_profile *profile = generate(UPDATE_CONTEXTS, false);
	uint64_t state = 2, frames = 0, start;

	for (struct path *path = paths; path < paths + UPDATE_PATHS; path++)
		for (uint32_t node = random_below(&state, UPDATE_CONTEXTS); node != PROF_ROOT;
		     node = profile->nodes.items[node].parent)
			path->frames[path->depth++] = profile->nodes.items[node].frame;
	start = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	for (int i = 0; i < UPDATE_SAMPLES; i++) {
		const struct path *path = &paths[random_below(&state, UPDATE_PATHS)];
		uint32_t node = PROF_ROOT;

		for (uint32_t depth = path->depth; depth--;)
			must(profile_node(profile, node, path->frames[depth], &node));
		must(prof_profile_sample(profile, i % THREADS, node, 0, 1e6));
		frames += path->depth;
	}
	printf("\n%.0f samples a second into a tree of %d contexts, %.0f frames each\n",
	       1e9 * UPDATE_SAMPLES / (double)(clock_ns(CLOCK_PROCESS_CPUTIME_ID) - start),
	       UPDATE_CONTEXTS, (double)frames / UPDATE_SAMPLES);
	prof_profile_free(profile);
}

static struct cost wait_for(pid_t child)
{
	struct rusage usage;
	int status;

	if (child < 0 || wait4(child, &status, 0, &usage) < 0 || status)
		errx(EXIT_FAILURE, "a child failed");
	return (struct cost){
		(double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
			(double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6,
		(double)usage.ru_maxrss * 1024 / 1e6,
	};
}

/* In a child, as later children would inherit this process's peak memory. */
static void save(const char *path, uint32_t contexts, bool deep)
{
	pid_t child = fork();

	if (!child)
		_exit(!!prof_profile_save(generate(contexts, deep), path, NULL));
	wait_for(child);
}

static struct cost report(const char *profctl, const char *view, const char *path)
{
	struct cost best = { .seconds = INFINITY };

	for (int round = 0; round < ROUNDS; round++) {
		pid_t child = fork();
		struct cost cost;

		if (!child) {
			if (dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO) >= 0)
				execl(profctl, profctl, "report", "--view", view, path, NULL);
			_exit(EXIT_FAILURE);
		}
		cost = wait_for(child);
		best = cost.seconds < best.seconds ? cost : best;
	}
	return best;
}

int main(int argc, char **argv)
{
	static const char *const views[] = { "top-down", "bottom-up", "flat" };
	static const uint32_t sizes[] = { 100000, 300000, 1000000 };

	if (argc != 3)
		errx(2, "usage: contexts PROFCTL SCRATCH-FILE");
	puts("CPU time and peak memory of profctl report, best of 3\n\n"
	     "| Tree | Contexts | File | top-down | bottom-up | flat |\n|---|---|---|---|---|---|");
	for (size_t i = 0; i < 2 * ARRAY_SIZE(sizes); i++) {
		uint32_t contexts = sizes[i % ARRAY_SIZE(sizes)];
		bool deep = i >= ARRAY_SIZE(sizes);
		struct stat file;

		save(argv[2], contexts, deep);
		if (stat(argv[2], &file))
			err(EXIT_FAILURE, "%s", argv[2]);
		printf("| %s | %u | %.1f MB |", deep ? "one path" : "bushy", contexts,
		       (double)file.st_size / 1e6);
		for (size_t view = 0; view < ARRAY_SIZE(views); view++) {
			struct cost cost = report(argv[1], views[view], argv[2]);

			printf(" %.2f s, %.0f MB |", cost.seconds, cost.megabytes);
		}
		putchar('\n');
		fflush(stdout);
	}
	unlink(argv[2]);
	time_updates();
	return EXIT_SUCCESS;
}
