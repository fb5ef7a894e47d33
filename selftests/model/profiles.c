// SPDX-License-Identifier: GPL-2.0
#include "profiles.h"

#include <inttypes.h>
#include <stdio.h>

#include "lib/run.h"
#include "views/text.h"

void must_succeed(int ret, const char *what)
{
	if (!ret)
		return;
	fprintf(stderr, "# %s: %d\n", what, ret);
	abort();
}

uint32_t add_thread(struct prof_profile *profile, const char *name)
{
	struct prof_thread_desc desc = { .size = sizeof(desc), .name = name };
	uint32_t thread;

	desc.pid = 100;
	desc.tid = 100 + profile->threads.count;
	MUST(prof_profile_add_thread(profile, &desc, &thread));
	return thread;
}

struct prof_profile *new_profile(void)
{
	struct prof_profile *profile;
	uint32_t module;

	MUST(prof_profile_new(&profile));
	MUST(prof_profile_module(profile, "/bin/app", "\1\2\3", 3, &module));
	add_thread(profile, "app");
	return profile;
}

uint32_t add_described(struct prof_profile *profile, struct prof_metric_desc desc)
{
	uint32_t metric;

	desc.size = sizeof(desc);
	MUST(prof_metrics_add(&profile->metrics, &desc, &metric, NULL));
	return metric;
}

uint32_t child_at(struct prof_profile *profile, uint32_t parent, uint64_t address)
{
	MUST(prof_profile_child(profile, parent, 0, address, &parent));
	return parent;
}

union prof_value value_at(const struct prof_profile *profile, uint32_t thread, uint32_t node,
			  uint32_t metric)
{
	union prof_value value;

	MUST(prof_profile_value(profile, thread, node, metric, &value));
	return value;
}

static void add_random_metrics(struct prof_profile *profile, uint64_t *state)
{
	static const struct prof_metric_desc descs[] = {
		{ .name = "cputime",
		  .unit = "ns",
		  .period = 1000000,
		  .flags = PROF_METRIC_SAMPLED | PROF_METRIC_TIME },
		{ .name = "cycles", .format = PROF_FORMAT_REAL, .flags = PROF_METRIC_SAMPLED },
		{ .name = "bytes", .kind = "io", .unit = "bytes", .description = "moved" },
		{ .name = "energy", .kind = "io", .format = PROF_FORMAT_REAL },
		{ .name = "least", .kind = "io", .op = PROF_OP_MIN, .flags = PROF_METRIC_HIDDEN },
		{ .name = "most", .op = PROF_OP_MAX, .format = PROF_FORMAT_REAL },
		{ .name = "last", .op = PROF_OP_ASSIGN, .flags = PROF_METRIC_NO_PERCENT },
		{ .name = "where", .op = PROF_OP_ASSIGN, .format = PROF_FORMAT_ADDRESS },
	};
	size_t first = random_below(state, ARRAY_SIZE(descs));

	for (size_t i = 0; i < ARRAY_SIZE(descs); i++)
		add_described(profile, descs[(first + i) % ARRAY_SIZE(descs)]);
	add_metric(profile, .name = "rate", .formula = "bytes / cputime",
		   .print_format = "%.2f/ns");
	add_metric(profile, .name = text_of("array %d", (int)random_below(state, 3)), .kind = "io");
}

/* What is at an address depends on the address alone, as in a real file. */
static void name_frame(struct prof_profile *profile, uint32_t node, uint64_t address)
{
	static const char *const names[] = { "main", "solve", "a;b \"c\"\n", "\xff\x1b[1m", "π" };
	struct prof_symbol chain[3];
	uint32_t length = address % 7 ? 1 + address % 3 : 0;

	for (uint32_t i = 0; i < length; i++)
		chain[i] = (struct prof_symbol){ names[(address / 2 + i) % ARRAY_SIZE(names)],
						 i ? "inline.h" : "app.c", 10 + address % 50, 10 };
	MUST(prof_profile_name_node(profile, node, chain, length));
}

static void add_random_tree(struct prof_profile *profile, uint64_t *state, uint32_t size)
{
	uint32_t modules[3], node = PROF_ROOT;

	MUST(prof_profile_module(profile, "/bin/app", "\1\2\3", 3, &modules[0]));
	MUST(prof_profile_module(profile, "/lib/with space.so", NULL, 0, &modules[1]));
	MUST(prof_profile_module(profile, "[kernel]", "\0\xff", 2, &modules[2]));
	MUST(profile_add_mapping(profile, modules[0],
				 (struct module_mapping){ 0x555555555000, 0x1000, 0x2000 }));
	MUST(profile_partial_root(profile, PROF_PARTIAL_SNAPSHOT, &node));
	for (uint32_t i = 0; i < size; i++) {
		uint32_t module = random_below(state, 3);
		uint64_t address = (module == 2 ? 0xffffffff81000000 : 0) + random_below(state, 9);

		if (!random_below(state, 3))
			node = random_below(state, profile->nodes.count);
		if (!random_below(state, 20)) {
			MUST(prof_profile_marker(profile, node, "[region]", &node));
			continue;
		}
		MUST(prof_profile_child(profile, node, modules[module], address, &node));
		name_frame(profile, node, address);
	}
}

static void add_random_value(struct prof_profile *profile, uint64_t *state, uint32_t thread)
{
	uint32_t metric = random_below(state, profile->metrics.list.count);
	uint32_t node = random_below(state, profile->nodes.count);
	const struct prof_metric_desc *desc = profile_metric(profile, metric);
	int64_t number = (int64_t)random_below(state, 1000) - 100;

	if (desc->formula || desc->flags & PROF_METRIC_COMPANION)
		return;
	if (desc->flags & PROF_METRIC_SAMPLED)
		MUST(prof_profile_sample(profile, thread, node, metric, (double)number + 101));
	else
		MUST(prof_profile_update(profile, thread, node, metric,
					 desc->format == PROF_FORMAT_REAL ? REAL(number / 4.0) :
									    INTEGER(number)));
}

static void add_random_counter(struct prof_profile *profile, uint64_t *state, uint32_t thread)
{
	struct counter_record record = { .enabled_ns = 4000, .measured = random_below(state, 4) };

	if (record.measured) {
		record.raw = random_below(state, 1000);
		record.running_ns = 2000;
		record.estimate = 2.0 * (double)record.raw;
		record.variance = (double)random_below(state, 100);
	}
	MUST(profile_set_counter(profile, thread, prof_metrics_find(&profile->metrics, "cycles"),
				 &record));
}

static void add_random_thread(struct prof_profile *profile, uint64_t *state, uint32_t size)
{
	uint32_t thread = add_thread(profile, random_below(state, 2) ? "worker" : "ma\tin");

	for (uint32_t i = 0; i < 2 * size; i++)
		add_random_value(profile, state, thread);
	MUST(profile_scale(profile, thread, prof_metrics_find(&profile->metrics, "cycles"), 2));
	add_random_counter(profile, state, thread);
	for (uint64_t left = random_below(state, 4), time = 0; left--;) {
		time += random_below(state, 1000);
		MUST(profile_add_trace(profile, thread, time,
				       random_below(state, profile->nodes.count)));
	}
}

struct prof_profile *random_profile(uint64_t seed, uint32_t size)
{
	struct prof_profile *profile;
	uint64_t state = seed;

	MUST(prof_profile_new(&profile));
	profile->run = (struct run){
		.backend = profile_intern(profile, seed % 3 ? "perf" : "kmod"),
		.command = profile_intern(profile, "app 'an argument'"),
		.host = profile_intern(profile, seed % 2 ? "node1" : "node2"),
		.rank = seed,
		.start_ns = 1700000000 * NS_PER_S + random_below(&state, NS_PER_S),
		.duration_ns = NS_PER_S,
	};
	profile->quality = (struct quality){ 1000, 3, 2, 1 };
	add_random_metrics(profile, &state);
	add_random_tree(profile, &state, size);
	for (uint64_t left = 1 + random_below(&state, 3); left--;)
		add_random_thread(profile, &state, size);
	add_random_counter(profile, &state, ALL_THREADS);
	MUST(profile_count_partial(profile, PROF_PARTIAL_SNAPSHOT, 1, 1 + seed % 5));
	MUST(profile_count_partial(profile, PROF_PARTIAL_UNKNOWN_MAPPING, PROF_NONE, 2));
	MUST(profile_note(profile, "note %d of 100%%", (int)(seed % 2)));
	return profile;
}

struct description {
	const struct prof_profile *profile;
	const char **paths; /* by node */
	ARRAY(char *) lines;
};

#define say(description, ...) MUST(!array_append(&(description)->lines, text_of(__VA_ARGS__)))

static const char *describe_frame(const struct prof_profile *profile, const struct frame *frame)
{
	if (frame->module == PROF_NONE)
		return frame->marker;
	return text_of("%s+%" PRIx64, text_basename(profile->modules.items[frame->module].path),
		       frame->address);
}

static void describe_tree(struct description *out)
{
	const struct prof_profile *profile = out->profile;

	array_for_each(module, &profile->modules) {
		const char *build_id = "";

		for (uint32_t i = 0; i < module->build_id_size; i++)
			build_id = text_of("%s%02x", build_id, module->build_id[i]);
		say(out, "module %s %s", module->path, build_id);
		array_for_each(mapping, &module->mappings)
			say(out, "mapping %s %" PRIx64 " %" PRIx64 " %" PRIx64, module->path,
			    mapping->load_address, mapping->elf_address, mapping->size);
	}
	array_for_each(frame, &profile->frames) {
		for (uint32_t i = 0; i < frame->nr_symbols; i++) {
			const struct prof_symbol *symbol =
				&profile->symbols.items[frame->first_symbol + i];

			say(out, "symbol %s %u %s %s:%u from %u", describe_frame(profile, frame), i,
			    symbol->function, symbol->file, symbol->line, symbol->start_line);
		}
	}
	out->paths[PROF_ROOT] = "/";
	for (size_t id = 1; id < profile->nodes.count; id++) {
		const struct node *node = &profile->nodes.items[id];

		out->paths[id] =
			text_of("%s%s/", out->paths[node->parent],
				describe_frame(profile, &profile->frames.items[node->frame]));
		say(out, "node %s", out->paths[id]);
	}
}

static void describe_counters(struct description *out, const char *who,
			      const struct counter_list *list)
{
	array_for_each(entry, &list->entries) {
		const struct counter_record *record = &entry->record;

		say(out, "counter %s %s %d %" PRIu64 " %" PRIu64 "/%" PRIu64 " %.17g %.17g", who,
		    profile_metric(out->profile, entry->metric)->name, record->measured,
		    record->raw, record->running_ns, record->enabled_ns, record->estimate,
		    record->variance);
	}
}

static void describe_thread(struct description *out, uint32_t id)
{
	const struct thread *thread = &out->profile->threads.items[id];
	const char *who = text_of("%d:%u", (int)thread->rank, thread->tid);

	say(out, "thread %s %u %s %s x%u", who, thread->pid, thread->name, thread->host,
	    thread->members);
	describe_counters(out, who, &thread->counters);
	array_for_each(point, &thread->trace)
		say(out, "trace %s %" PRIu64 " %s", who, point->time_ns, out->paths[point->node]);
	for (uint32_t metric = 0; metric < out->profile->metrics.list.count; metric++) {
		const struct prof_metric_desc *desc = profile_metric(out->profile, metric);

		for (struct set_cursor at = profile_sets(out->profile, id, metric); set_next(&at);)
			say(out, "value %s %s %s %s", who, desc->name, out->paths[at.node],
			    desc->format == PROF_FORMAT_REAL ?
				    text_of("%.17g", at.values->real) :
				    text_of("%" PRId64, at.values->integer));
	}
}

static const char *describe_spread(const struct spread *spread)
{
	if (!spread->ranks)
		return "none";
	return text_of("%u:%.17g,%.17g,%.17g,%.17g@%d", spread->ranks, spread->sum, spread->squares,
		       spread->min, spread->max, (int)spread->max_rank);
}

static void describe_metric(struct description *out, uint32_t id)
{
	const struct prof_metric_desc *desc = profile_metric(out->profile, id);

	say(out, "metric %s|%s|%s|%s|%s|%s|%" PRIu64 " %u %u %u", desc->name,
	    desc->description ?: "", desc->unit ?: "", desc->kind ?: "", desc->formula ?: "",
	    desc->print_format ?: "", desc->period, desc->format, desc->op, desc->flags);
	if (id >= out->profile->spreads.count)
		return;
	array_for_each(row, &out->profile->spreads.items[id].rows)
		say(out, "spread %s %016" PRIx64 " %s %s", desc->name, row->key,
		    describe_spread(&row->exclusive), describe_spread(&row->inclusive));
}

static void describe_run(struct description *out)
{
	const struct prof_profile *profile = out->profile;

	say(out, "run %s|%s|%s|%d %" PRIu64 "+%" PRIu64 " of %u", profile->run.backend,
	    profile->run.command, profile->run.host, (int)profile->run.rank, profile->run.start_ns,
	    profile->run.duration_ns, profile->merged);
	say(out, "quality %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64, profile->quality.samples,
	    profile->quality.lost, profile->quality.thinned, profile->quality.throttled);
	array_for_each(partial, &profile->partials)
		say(out, "partial %u %s %" PRIu64, partial->reason,
		    partial->module == PROF_NONE ? "-" :
						   profile->modules.items[partial->module].path,
		    partial->samples);
	array_for_each(note, &profile->notes)
		say(out, "note %s", *note);
	describe_counters(out, "all", &profile->counters);
}

static int by_text(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

const char *describe(const struct prof_profile *profile)
{
	struct description out = { profile, calloc(profile->nodes.count, sizeof(char *)), { 0 } };
	char *text;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	if (!stream || !out.paths)
		abort();
	describe_run(&out);
	describe_tree(&out);
	for (uint32_t metric = 0; metric < profile->metrics.list.count; metric++)
		describe_metric(&out, metric);
	for (uint32_t thread = 0; thread < profile->threads.count; thread++)
		if (profile_has_thread(profile, thread))
			describe_thread(&out, thread);
	qsort(out.lines.items, out.lines.count, sizeof(char *), by_text);
	array_for_each(line, &out.lines) {
		text_write(stream, *line);
		fputc('\n', stream);
	}
	MUST(fclose(stream));
	array_free(&out.lines);
	free(out.paths);
	return text;
}
