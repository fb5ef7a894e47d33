// SPDX-License-Identifier: GPL-2.0
#include "examples.h"

#include <assert.h>
#include <stdio.h>

#include "model/profile.h"

#define MUST(call)                 \
	do {                       \
		int ret_ = (call); \
		assert(ret_ == 0); \
	} while (0)

#define CYCLES_PERIOD 1000
#define BAD "=\"'</script><img src=x onerror=alert(1)>;\n\033[2J\xff"

static const char *const hostile_names[] = {
	"quote\"'back\\slash",
	"semi;colon, comma",
	"new\nline\r\ttab 17",
	"</script><script>alert(1)</script>",
	"<!--<script>",
	"<img src=x onerror=alert(1)>",
	"=cmd|' /C calc'!A0",
	" @SUM(1+1)",
	"\033]0;title\a\033[31mred",
	"bad\xff\xc0\x80utf8",
	"gr\xc3\xbc\xc3\x9f",
	"%s%n",
};

/* Each letter of a path below is one of these. */
static const struct site {
	char letter;
	uint32_t module;
	uint64_t address;
	struct prof_symbol chain[2];
} sites[] = {
	{ 'S', 0, 0x1010, { { "_start", "", 0, 0 } } },
	{ 'm', 0, 0x1100, { { "main", "/src/main.c", 10, 8 } } },
	{ 'M', 0, 0x1120, { { "main", "/src/main.c", 14, 8 } } },
	{ 'd', 0, 0x1201, { { "solve", "/src/solve.c", 40, 30 }, { "dot", "/src/vec.h", 7, 5 } } },
	{ 's', 0, 0x1230, { { "solve", "/src/solve.c", 44, 30 } } },
	{ 'w', 0, 0x1300, { { "worker", "/src/main.c", 3, 2 } } },
	{ 'e', 1, 0x20100, { { "exp", "", 0, 0 } } },
	{ '?', 1, 0x21000, { { 0 } } },
};

static const struct {
	uint32_t thread;
	const char *path;
	int cputime_samples, cycles_samples;
} solver_samples[] = {
	{ 0, "Smd", 300, 800 }, { 0, "SMd", 100, 0 }, { 0, "Smse", 100, 100 },
	{ 0, "Smsss", 50, 0 },	{ 0, "!?", 20, 0 },   { 1, "wd", 200, 0 },
	{ 2, "Smd", 200, 100 },
};

static const struct {
	uint64_t ms;
	const char *path;
} solver_trace[] = {
	{ 1, "Smd" },  { 3, "SMd" },  { 2, "Smd" },  { 4, "Smse" },
	{ 20, "Smd" }, { 21, "Smb" }, { 90, "Smb" },
};

/* "!" is the top of a partial path, "u" is [unsampled] and "b" is [blocked]. */
static uint32_t node_at(struct prof_profile *profile, const char *path)
{
	uint32_t node = PROF_ROOT;

	for (; *path; path++) {
		const struct site *site = sites;

		if (*path == '!') {
			MUST(profile_partial_root(profile, PROF_PARTIAL_NO_UNWIND_DATA, &node));
		} else if (*path == 'u' || *path == 'b') {
			MUST(prof_profile_marker(profile, node,
						 *path == 'u' ? MARKER_UNSAMPLED : "[blocked]",
						 &node));
		} else {
			while (site->letter != *path)
				site++;
			MUST(prof_profile_child(profile, node, site->module, site->address, &node));
			if (site->chain[0].function)
				MUST(prof_profile_name_node(profile, node, site->chain,
							    site->chain[1].function ? 2 : 1));
		}
	}
	return node;
}

static uint32_t add_metric(struct prof_profile *profile, struct prof_metric_desc desc)
{
	uint32_t id;

	desc.size = sizeof(desc);
	MUST(prof_metrics_add(&profile->metrics, &desc, &id, NULL));
	return id;
}

static uint32_t add_cputime(struct prof_profile *profile)
{
	return add_metric(profile, (struct prof_metric_desc){
					   .name = "cputime",
					   .unit = "ns",
					   .period = NS_PER_MS,
					   .flags = PROF_METRIC_SAMPLED | PROF_METRIC_TIME,
				   });
}

static void add_thread(struct prof_profile *profile, const char *name, uint32_t rank, uint32_t pid,
		       uint32_t tid)
{
	struct prof_thread_desc desc = { sizeof(desc), name, NULL, pid, tid };
	uint32_t thread;

	MUST(prof_profile_add_thread(profile, &desc, &thread));
	profile->threads.items[thread].rank = rank;
}

static void add_module(struct prof_profile *profile, const char *path, const char *build_id)
{
	uint32_t module;

	MUST(prof_profile_module(profile, path, build_id, strlen(build_id), &module));
}

static void add_samples(struct prof_profile *profile, uint32_t thread, uint32_t node,
			uint32_t metric, int count)
{
	double period = (double)profile_metric(profile, metric)->period;

	profile->quality.samples += count;
	while (count--)
		MUST(prof_profile_sample(profile, thread, node, metric, period));
}

static void add_other_metrics(struct prof_profile *profile)
{
	const struct counter_record never_ran = { .enabled_ns = NS_PER_S };
	const struct prof_metric_desc descs[] = {
		{ .name = "misses", .period = 100, .flags = PROF_METRIC_SAMPLED },
		{ .name = "io.bytes", .unit = "bytes" },
		{ .name = "peak", .op = PROF_OP_MAX },
		{ .name = "cycles_per_ms", .formula = "cycles / (cputime / 1e6)" },
	};
	uint32_t misses = add_metric(profile, descs[0]), bytes = add_metric(profile, descs[1]);
	uint32_t peak = add_metric(profile, descs[2]);

	add_metric(profile, descs[3]);
	MUST(profile_set_counter(profile, ALL_THREADS, misses, &never_ran));
	MUST(prof_profile_update(profile, 0, node_at(profile, "SM"), bytes,
				 (union prof_value){ .integer = 10000000000 }));
	MUST(prof_profile_update(profile, 0, node_at(profile, "Smd"), peak,
				 (union prof_value){ .integer = 7 }));
	MUST(prof_profile_update(profile, 1, node_at(profile, "wd"), peak,
				 (union prof_value){ .integer = 9 }));
}

static void build_solver(struct prof_profile *profile)
{
	struct counter_record rotated = { 250000, NS_PER_S, NS_PER_S / 4, 1e6, 4e8, true };
	uint32_t cputime = add_cputime(profile);
	uint32_t cycles = add_metric(profile, (struct prof_metric_desc){
						      .name = "cycles",
						      .unit = "events",
						      .period = CYCLES_PERIOD,
						      .flags = PROF_METRIC_SAMPLED,
					      });

	profile->run.command = profile_intern(profile, "./solver --steps 10");
	profile->run.start_ns = 1700000000 * NS_PER_S;
	profile->quality.lost = 7;
	add_module(profile, "/opt/example/solver", "\x12\xab");
	add_module(profile, "/opt/example/libm.so.6", "");
	MUST(profile_add_mapping(profile, 0,
				 (struct module_mapping){ 0x55001000, 0x1000, 0x1000 }));
	add_thread(profile, "solver", 0, 100, 100);
	add_thread(profile, "helper", 0, 100, 101);
	add_thread(profile, "solver", 1, 200, 200);
	for (size_t i = 0; i < ARRAY_SIZE(solver_samples); i++) {
		uint32_t thread = solver_samples[i].thread;
		uint32_t node = node_at(profile, solver_samples[i].path);

		add_samples(profile, thread, node, cputime, solver_samples[i].cputime_samples);
		add_samples(profile, thread, node, cycles, solver_samples[i].cycles_samples);
	}
	MUST(profile_count_partial(profile, PROF_PARTIAL_NO_UNWIND_DATA, 1, 20));
	MUST(profile_add_weight(profile, 0, node_at(profile, "u"), cputime,
				(struct weight){ .value = 10e6 }));
	MUST(profile_add_weight(profile, 0, node_at(profile, "Smb"), cputime,
				(struct weight){ .value = 20e6 }));
	for (size_t i = 0; i < ARRAY_SIZE(solver_trace); i++)
		MUST(profile_add_trace(profile, 0, solver_trace[i].ms * NS_PER_MS,
				       node_at(profile, solver_trace[i].path)));
	MUST(profile_set_counter(profile, ALL_THREADS, cycles, &rotated));
	rotated.estimate = 9e5;
	rotated.variance = 9e8;
	MUST(profile_set_counter(profile, 0, cycles, &rotated));
	add_other_metrics(profile);
}

static uint32_t add_call(struct prof_profile *profile, uint32_t parent, uint64_t address,
			 const char *function, const char *file)
{
	const struct prof_symbol symbol = { function, file, 2, 1 };
	uint32_t node;

	MUST(prof_profile_child(profile, parent, 0, address, &node));
	MUST(prof_profile_name_node(profile, node, &symbol, 1));
	return node;
}

static void build_hostile(struct prof_profile *profile)
{
	uint32_t metric = add_metric(profile, (struct prof_metric_desc){
						      .name = "ga.bytes[" BAD "]",
						      .description = BAD,
						      .unit = BAD,
						      .period = 1,
						      .flags = PROF_METRIC_SAMPLED,
					      });
	uint32_t top;

	profile->run.command = profile->run.backend = profile->run.host =
		profile_intern(profile, BAD);
	MUST(profile_note(profile, "%s", BAD));
	add_module(profile, BAD, "");
	add_thread(profile, BAD, PROF_NONE, 1, 1);
	add_thread(profile, BAD, PROF_NONE, 1, 2);
	MUST(profile_count_partial(profile, PROF_PARTIAL_BAD_FRAME, 0, 1));
	top = add_call(profile, PROF_ROOT, 0, "main", BAD);
	for (size_t i = 0; i < ARRAY_SIZE(hostile_names); i++) {
		uint32_t node = add_call(profile, top, 4 * (i + 1), hostile_names[i], BAD);

		add_samples(profile, 0, node, metric, 100 - (int)i);
		MUST(profile_add_trace(profile, 0, i * NS_PER_MS, node));
	}
}

static void build_large(struct prof_profile *profile)
{
	const uint32_t contexts = 100000, functions = 20000, deepest = 5000;
	uint32_t cputime = add_cputime(profile), node = PROF_ROOT;
	uint64_t random = 1;

	add_module(profile, "/opt/example/large", "");
	add_thread(profile, "large", PROF_NONE, 1, 1);
	while (profile->nodes.count <= deepest)
		node = add_call(profile, node, functions, "descend", "");
	add_samples(profile, 0, node, cputime, 50000);
	add_call(profile, PROF_ROOT, functions + 1, "main", "");
	while (profile->nodes.count <= contexts) {
		uint32_t parent =
			deepest + 1 + random_below(&random, profile->nodes.count - deepest - 1);
		uint64_t function = random_below(&random, functions);
		char name[32];

		snprintf(name, sizeof(name), "function_%u", (unsigned int)function);
		add_samples(profile, 0, add_call(profile, parent, function, name, ""), cputime, 1);
	}
}

static void build_crowd(struct prof_profile *profile)
{
	uint32_t metric = add_metric(profile, (struct prof_metric_desc){ .name = "calls" });

	add_module(profile, "/opt/example/crowd", "");
	while (profile->nodes.count <= 2000)
		add_call(profile, PROF_ROOT, profile->nodes.count, "work", "");
	for (uint32_t rank = 0; rank <= 1000; rank++) {
		add_thread(profile, "crowd", rank, 1, 1);
		for (uint32_t node = 1; node < profile->nodes.count; node++)
			MUST(prof_profile_update(profile, rank, node, metric,
						 (union prof_value){ .integer = 1 }));
	}
}

static void build_nameless(struct prof_profile *profile)
{
	uint32_t cputime = add_cputime(profile);

	add_module(profile, "/opt/example/app", "");
	add_thread(profile, "app", PROF_NONE, 1, 1);
	add_samples(profile, 0, add_call(profile, PROF_ROOT, 0x40, NULL, "start.S"), cputime, 1);
}

void save_example(const char *name)
{
	struct prof_profile *profile;
	char path[64];

	MUST(prof_profile_new(&profile));
	profile->run.backend = profile_intern(profile, "perf");
	if (!strcmp(name, "solver"))
		build_solver(profile);
	else if (!strcmp(name, "hostile"))
		build_hostile(profile);
	else if (!strcmp(name, "crowd"))
		build_crowd(profile);
	else if (!strcmp(name, "nameless"))
		build_nameless(profile);
	else
		build_large(profile);
	snprintf(path, sizeof(path), "%s.prof", name);
	MUST(prof_profile_save(profile, path, NULL));
	prof_profile_free(profile);
}
