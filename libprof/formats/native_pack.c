// SPDX-License-Identifier: MIT
/* From the model to the protobuf message. PROF_NONE plus one is 0, as the format wants it. */
#include "base/error.h"
#include "formats/native.h"
#include "formats/native.pb-c.h"
#include "model/profile.h"

/* Running out of memory is remembered and reported once, at the end. */
struct packer {
	const struct prof_profile *profile;
	ARRAY(void *) allocations;
	ARRAY(ProtobufCBinaryData) strings;
	struct map string_ids;	/* by address, which is enough for interned strings */
	uint32_t *metric_index; /* in the file, where companions have none */
	bool failed;
};

static void *allocate(struct packer *packer, size_t count, size_t size)
{
	void *memory = NULL;

	if (array_reserve(&packer->allocations, packer->allocations.count + 1))
		memory = calloc(count ?: 1, size);
	if (memory)
		packer->allocations.items[packer->allocations.count++] = memory;
	else
		packer->failed = true;
	return memory;
}

/* An array of @count pointers to empty messages. */
static void *allocate_messages(struct packer *packer, const ProtobufCMessageDescriptor *type,
			       size_t count)
{
	void **pointers = allocate(packer, count, sizeof(*pointers));
	char *messages = allocate(packer, count, type->sizeof_message);

	if (!pointers || !messages)
		return NULL;
	for (size_t i = 0; i < count; i++) {
		pointers[i] = messages + i * type->sizeof_message;
		protobuf_c_message_init(type, pointers[i]);
	}
	return pointers;
}

/* Each gives a repeated field @count entries, and yields false if memory has run out. */
#define COLUMN(packer, message, field, count) \
	((message)->n_##field = (count),      \
	 ((message)->field = allocate(packer, count, sizeof(*(message)->field))) != NULL)
#define MESSAGES(packer, message, field, type, count)                                             \
	((message)->n_##field = (count),                                                          \
	 ((message)->field = allocate_messages(packer, &pmuprof__##type##__descriptor, count)) != \
		 NULL)

static uint32_t string_id(struct packer *packer, const char *text)
{
	uint32_t id = text && *text ? map_get(&packer->string_ids, (uintptr_t)text) : 0;
	ProtobufCBinaryData bytes;

	if (id != MAP_ABSENT)
		return id;
	id = packer->strings.count;
	bytes = (ProtobufCBinaryData){ strlen(text), (uint8_t *)text };
	if (!array_append(&packer->strings, bytes) ||
	    map_put(&packer->string_ids, (uintptr_t)text, id)) {
		packer->failed = true;
		return 0;
	}
	return id;
}

static void pack_run(struct packer *packer, Pmuprof__Run *out)
{
	const struct run *run = &packer->profile->run;

	out->backend = string_id(packer, run->backend);
	out->command = string_id(packer, run->command);
	out->host = string_id(packer, run->host);
	out->rank = run->rank + 1;
	out->start_ns = run->start_ns;
	out->duration_ns = run->duration_ns;
	out->merged = packer->profile->merged;
}

static void pack_quality(struct packer *packer, Pmuprof__Quality *out)
{
	const struct prof_profile *profile = packer->profile;

	out->samples = profile->quality.samples;
	out->lost = profile->quality.lost;
	out->thinned = profile->quality.thinned;
	out->throttled = profile->quality.throttled;
	if (!MESSAGES(packer, out, partials, partial, profile->partials.count) ||
	    !COLUMN(packer, out, notes, profile->notes.count))
		return;
	for (size_t i = 0; i < out->n_partials; i++) {
		out->partials[i]->reason = profile->partials.items[i].reason;
		out->partials[i]->module = profile->partials.items[i].module + 1;
		out->partials[i]->samples = profile->partials.items[i].samples;
	}
	for (size_t i = 0; i < out->n_notes; i++)
		out->notes[i] = string_id(packer, profile->notes.items[i]);
}

static void pack_metrics(struct packer *packer, Pmuprof__Profile *out)
{
	uint32_t count = packer->profile->metrics.list.count;

	if (!MESSAGES(packer, out, metrics, metric, count))
		return;
	out->n_metrics = 0;
	for (uint32_t id = 0; id < count; id++) {
		const struct prof_metric_desc *desc = profile_metric(packer->profile, id);
		Pmuprof__Metric *metric = out->metrics[out->n_metrics];

		packer->metric_index[id] = PROF_NONE;
		if (desc->flags & PROF_METRIC_COMPANION)
			continue;
		packer->metric_index[id] = out->n_metrics++;
		metric->name = string_id(packer, desc->name);
		metric->description = string_id(packer, desc->description);
		metric->unit = string_id(packer, desc->unit);
		metric->kind = string_id(packer, desc->kind);
		metric->formula = string_id(packer, desc->formula);
		metric->print_format = string_id(packer, desc->print_format);
		metric->period = desc->period;
		metric->format = desc->format;
		metric->op = desc->op;
		metric->flags = desc->flags;
	}
}

static void pack_module(struct packer *packer, const struct module *module, Pmuprof__Module *out)
{
	size_t count = module->mappings.count;

	out->path = string_id(packer, module->path);
	out->build_id = (ProtobufCBinaryData){ module->build_id_size, (uint8_t *)module->build_id };
	if (!COLUMN(packer, out, load_address, count) || !COLUMN(packer, out, elf_address, count) ||
	    !COLUMN(packer, out, size, count))
		return;
	for (size_t i = 0; i < count; i++) {
		out->load_address[i] = module->mappings.items[i].load_address;
		out->elf_address[i] = module->mappings.items[i].elf_address;
		out->size[i] = module->mappings.items[i].size;
	}
}

static void pack_frames(struct packer *packer, Pmuprof__Frames *out)
{
	const struct prof_profile *profile = packer->profile;
	size_t count = profile->frames.count, symbols = 0, row = 0;

	array_for_each(frame, &profile->frames)
		symbols += frame->nr_symbols;
	if (!COLUMN(packer, out, module, count) || !COLUMN(packer, out, address, count) ||
	    !COLUMN(packer, out, symbols, count) || !COLUMN(packer, out, function, symbols) ||
	    !COLUMN(packer, out, file, symbols) || !COLUMN(packer, out, line, symbols) ||
	    !COLUMN(packer, out, start_line, symbols))
		return;
	for (size_t i = 0; i < count; i++) {
		const struct frame *frame = &profile->frames.items[i];

		out->module[i] = frame->module + 1;
		if (frame->module == PROF_NONE)
			out->address[i] = string_id(packer, frame->marker);
		else
			out->address[i] = frame->address;
		out->symbols[i] = frame->nr_symbols;
		for (uint32_t depth = 0; depth < frame->nr_symbols; depth++, row++) {
			const struct prof_symbol *symbol =
				&profile->symbols.items[frame->first_symbol + depth];

			out->function[row] = string_id(packer, symbol->function);
			out->file[row] = string_id(packer, symbol->file);
			out->line[row] = symbol->line;
			out->start_line[row] = symbol->start_line;
		}
	}
}

static void pack_tree(struct packer *packer, Pmuprof__Tree *out)
{
	const struct node *nodes = packer->profile->nodes.items;
	size_t count = packer->profile->nodes.count - 1;
	uint32_t previous = 0;

	if (!COLUMN(packer, out, parent_distance, count) || !COLUMN(packer, out, frame, count))
		return;
	for (uint32_t node = 1; node <= count; node++) {
		out->parent_distance[node - 1] = node - nodes[node].parent;
		out->frame[node - 1] = (int32_t)(nodes[node].frame - previous);
		previous = nodes[node].frame;
	}
}

static void pack_counters(struct packer *packer, const struct counter_list *list,
			  Pmuprof__Counter **out, size_t *count)
{
	*count = 0;
	array_for_each(entry, &list->entries) {
		Pmuprof__Counter *counter = out[*count];

		if (packer->metric_index[entry->metric] == PROF_NONE)
			continue;
		counter->metric = packer->metric_index[entry->metric];
		counter->measured = entry->record.measured;
		counter->raw = entry->record.raw;
		counter->enabled_ns = entry->record.enabled_ns;
		counter->running_ns = entry->record.running_ns;
		counter->estimate = entry->record.estimate;
		counter->variance = entry->record.variance;
		++*count;
	}
}

static size_t count_values(const struct packer *packer, uint32_t thread, uint32_t metric)
{
	struct set_cursor at = profile_sets(packer->profile, thread, metric);
	size_t count = 0;

	while (packer->metric_index[metric] != PROF_NONE && set_next(&at))
		count++;
	return count;
}

static void pack_values(struct packer *packer, uint32_t thread, uint32_t metric, size_t count,
			Pmuprof__Values *out)
{
	const struct prof_metric_desc *desc = profile_metric(packer->profile, metric);
	struct set_cursor at = profile_sets(packer->profile, thread, metric);
	bool real = desc->format == PROF_FORMAT_REAL, sampled = metric_companions(desc);
	uint32_t previous = 0;

	out->metric = packer->metric_index[metric];
	if (!COLUMN(packer, out, node, count) ||
	    !(real ? COLUMN(packer, out, real, count) : COLUMN(packer, out, integer, count)))
		return;
	if (sampled && (!COLUMN(packer, out, samples, count) || !COLUMN(packer, out, raw, count) ||
			!COLUMN(packer, out, variance, count)))
		return;
	for (size_t row = 0; set_next(&at); row++) {
		out->node[row] = (int32_t)(at.node - previous);
		previous = at.node;
		if (real)
			out->real[row] = at.values->real;
		else
			out->integer[row] = at.values->integer;
		if (sampled) {
			out->samples[row] = at.values[PROF_COMPANION_SAMPLES].integer;
			out->raw[row] = at.values[PROF_COMPANION_RAW].real;
			out->variance[row] = at.values[PROF_COMPANION_VARIANCE].real;
		}
	}
}

static void pack_thread(struct packer *packer, uint32_t id, Pmuprof__Thread *out)
{
	const struct thread *thread = &packer->profile->threads.items[id];
	uint32_t nr_metrics = packer->profile->metrics.list.count;
	uint64_t previous = 0;
	size_t used = 0;

	out->name = string_id(packer, thread->name);
	out->host = string_id(packer, thread->host);
	out->pid = thread->pid;
	out->tid = thread->tid;
	out->rank = thread->rank + 1;
	out->members = thread->members;
	for (uint32_t metric = 0; metric < nr_metrics; metric++)
		used += count_values(packer, id, metric) > 0;
	if (!MESSAGES(packer, out, values, values, used) ||
	    !MESSAGES(packer, out, counters, counter, thread->counters.entries.count) ||
	    !COLUMN(packer, out, trace_time, thread->trace.count) ||
	    !COLUMN(packer, out, trace_node, thread->trace.count))
		return;
	used = 0;
	for (uint32_t metric = 0; metric < nr_metrics; metric++) {
		size_t count = count_values(packer, id, metric);

		if (count)
			pack_values(packer, id, metric, count, out->values[used++]);
	}
	pack_counters(packer, &thread->counters, out->counters, &out->n_counters);
	for (size_t i = 0; i < thread->trace.count; i++) {
		out->trace_time[i] = (int64_t)(thread->trace.items[i].time_ns - previous);
		out->trace_node[i] = thread->trace.items[i].node;
		previous = thread->trace.items[i].time_ns;
	}
}

static Pmuprof__SpreadColumns *pack_spread(struct packer *packer, const struct spread_table *table,
					   bool inclusive)
{
	Pmuprof__SpreadColumns *out = allocate(packer, 1, sizeof(*out));
	size_t count = table->rows.count;

	if (!out)
		return NULL;
	pmuprof__spread_columns__init(out);
	if (!COLUMN(packer, out, ranks, count) || !COLUMN(packer, out, sum, count) ||
	    !COLUMN(packer, out, squares, count) || !COLUMN(packer, out, min, count) ||
	    !COLUMN(packer, out, max, count) || !COLUMN(packer, out, max_rank, count))
		return NULL;
	for (size_t i = 0; i < count; i++) {
		const struct spread_row *row = &table->rows.items[i];
		const struct spread *spread = inclusive ? &row->inclusive : &row->exclusive;

		out->ranks[i] = spread->ranks;
		out->sum[i] = spread->sum;
		out->squares[i] = spread->squares;
		out->min[i] = spread->min;
		out->max[i] = spread->max;
		out->max_rank[i] = spread->max_rank + 1;
	}
	return out;
}

static void pack_spreads(struct packer *packer, Pmuprof__Profile *out)
{
	const struct prof_profile *profile = packer->profile;

	if (!MESSAGES(packer, out, spreads, spreads, profile->spreads.count))
		return;
	out->n_spreads = 0;
	for (uint32_t metric = 0; metric < profile->spreads.count; metric++) {
		const struct spread_table *table = &profile->spreads.items[metric];
		Pmuprof__Spreads *spreads = out->spreads[out->n_spreads];

		if (!table->rows.count || packer->metric_index[metric] == PROF_NONE ||
		    !COLUMN(packer, spreads, key, table->rows.count))
			continue;
		out->n_spreads++;
		spreads->metric = packer->metric_index[metric];
		for (size_t i = 0; i < table->rows.count; i++)
			spreads->key[i] = table->rows.items[i].key;
		spreads->exclusive = pack_spread(packer, table, false);
		spreads->inclusive = pack_spread(packer, table, true);
	}
}

static void pack_profile(struct packer *packer, Pmuprof__Profile *out)
{
	const struct prof_profile *profile = packer->profile;

	packer->metric_index = allocate(packer, profile->metrics.list.count, sizeof(uint32_t));
	if (!packer->metric_index || !array_extend(&packer->strings, 1) ||
	    !MESSAGES(packer, out, modules, module, profile->modules.count) ||
	    !MESSAGES(packer, out, threads, thread, profile->threads.count) ||
	    !MESSAGES(packer, out, counters, counter, profile->counters.entries.count)) {
		packer->failed = true;
		return;
	}
	packer->strings.items[0].data = (uint8_t *)"";
	out->version = NATIVE_VERSION;
	pack_run(packer, out->run);
	pack_quality(packer, out->quality);
	pack_metrics(packer, out);
	for (size_t i = 0; i < profile->modules.count; i++)
		pack_module(packer, &profile->modules.items[i], out->modules[i]);
	pack_frames(packer, out->frames);
	pack_tree(packer, out->tree);
	out->n_threads = 0;
	for (uint32_t thread = 0; thread < profile->threads.count; thread++)
		if (profile_has_thread(profile, thread))
			pack_thread(packer, thread, out->threads[out->n_threads++]);
	pack_counters(packer, &profile->counters, out->counters, &out->n_counters);
	pack_spreads(packer, out);
	out->strings = packer->strings.items;
	out->n_strings = packer->strings.count;
}

static int serialise(const Pmuprof__Profile *top, void **message, size_t *size,
		     struct prof_error *err)
{
	*size = pmuprof__profile__get_packed_size(top);
	if (*size > NATIVE_MAX_MESSAGE)
		return fail(
			err, -E2BIG,
			"the profile takes %zu bytes before compression, past the limit of 2 GiB",
			*size);
	*message = malloc(*size);
	if (!*message)
		return fail_nomem(err);
	pmuprof__profile__pack(top, *message);
	return 0;
}

int native_pack(const struct prof_profile *profile, void **message, size_t *size,
		struct prof_error *err)
{
	Pmuprof__Quality quality = PMUPROF__QUALITY__INIT;
	Pmuprof__Frames frames = PMUPROF__FRAMES__INIT;
	Pmuprof__Profile top = PMUPROF__PROFILE__INIT;
	Pmuprof__Tree tree = PMUPROF__TREE__INIT;
	Pmuprof__Run run = PMUPROF__RUN__INIT;
	struct packer packer = { .profile = profile };
	int ret;

	top.run = &run;
	top.quality = &quality;
	top.frames = &frames;
	top.tree = &tree;
	pack_profile(&packer, &top);
	ret = packer.failed ? fail_nomem(err) : serialise(&top, message, size, err);
	array_for_each(memory, &packer.allocations)
		free(*memory);
	array_free(&packer.allocations);
	array_free(&packer.strings);
	map_free(&packer.string_ids);
	return ret;
}
