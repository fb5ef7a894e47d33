// SPDX-License-Identifier: MIT
/*
 * merge-ranks DIRECTORY FIRST END writes the profiles of those ranks, and prints their total.
 * Each has 5,000 contexts, all with a cost: 4,500 that all share, and 500 from a pool of 5,000.
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>

#include "model/profile.h"

#define SHARED 4500
#define OWN 500
#define POOL 5000
#define FUNCTIONS 2000

static void must(int ret)
{
	if (ret)
		errx(EXIT_FAILURE, "%s", strerror(-ret));
}

/* The same @context is the same call in every rank. */
static uint32_t add_context(struct prof_profile *profile, uint32_t context)
{
	uint64_t seed = context;
	uint32_t parent =
		MIN(context, SHARED) / 2 + random_below(&seed, MIN(context, SHARED) / 2 + 1);
	char name[64];
	uint32_t node;

	snprintf(name, sizeof(name), "solver::stage_%" PRIu64 "(mesh&, double)",
		 random_below(&seed, FUNCTIONS));
	must(prof_profile_child(profile, parent, 0, 0x1000 + 16ULL * context, &node));
	must(prof_profile_name_node(
		profile, node, &(struct prof_symbol){ name, "/src/solver.cc", context, 1 }, 1));
	return node;
}

static uint64_t write_rank(const char *directory, uint32_t rank)
{
	struct prof_thread_desc thread = { sizeof(thread), "solver", NULL, rank, rank };
	struct prof_metric_desc cputime = {
		.size = sizeof(cputime),
		.name = "cputime",
		.unit = "ns",
		.flags = PROF_METRIC_SAMPLED | PROF_METRIC_TIME,
	};
	struct prof_profile *profile;
	struct prof_error error;
	uint64_t seed = rank, samples;
	char *path;
	uint32_t id;

	must(prof_profile_new(&profile));
	profile->run.rank = rank;
	must(prof_metrics_add(&profile->metrics, &cputime, &id, NULL));
	must(prof_profile_module(profile, "/opt/solver", "build id", 8, &id));
	must(prof_profile_add_thread(profile, &thread, &id));
	for (uint32_t i = 0; i < SHARED + OWN; i++) {
		uint32_t context = i < SHARED ? i :
						SHARED + (i - SHARED) * (POOL / OWN) +
							random_below(&seed, POOL / OWN);
		uint64_t count = 1 + random_below(&seed, 20);
		double ns = (double)(count * NS_PER_MS);

		must(profile_add_weight(profile, 0, add_context(profile, context), 0,
					(struct weight){ ns, ns * NS_PER_MS, count }));
		profile->quality.samples += count;
	}
	if (asprintf(&path, "%s/%u.prof", directory, rank) < 0)
		err(EXIT_FAILURE, NULL);
	if (prof_profile_save(profile, path, &error))
		errx(EXIT_FAILURE, "%s", error.message);
	samples = profile->quality.samples;
	prof_profile_free(profile);
	free(path);
	return samples * NS_PER_MS;
}

int main(int argc, char **argv)
{
	uint64_t total = 0;

	if (argc != 4)
		errx(EXIT_FAILURE, "usage: merge-ranks DIRECTORY FIRST END");
	for (uint32_t rank = strtoul(argv[2], NULL, 10); rank < strtoul(argv[3], NULL, 10); rank++)
		total += write_rank(argv[1], rank);
	printf("%" PRIu64 "\n", total);
	return EXIT_SUCCESS;
}
