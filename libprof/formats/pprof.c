// SPDX-License-Identifier: MIT
/*
 * pprof's profile: a gzipped protobuf message. Messages that follow each other read as one, so it
 * is written in small pieces, and no path is held in memory longer than its sample.
 */
#define ZLIB_CONST
#include <zlib.h>

#include "base/error.h"
#include "formats/export.h"
#include "formats/pprof.pb-c.h"

#define GZIP_WINDOW_BITS (16 + MAX_WBITS)
#define MAX_LABELS 5

struct writer {
	struct export_job *job;
	FILE *out;
	ProtobufCBuffer sink;
	z_stream gzip;

	struct map functions; /* by the ids of the name and the file */
	struct map locations; /* the frames written so far */
	ARRAY(uint64_t) path;

	/* One thread's values: a row for each node that has any, a column for each metric. */
	struct map rows;
	ARRAY(uint32_t) nodes;
	ARRAY(int64_t) values;
};

static void compress_bytes(struct writer *writer, const uint8_t *bytes, size_t size, int flush)
{
	uint8_t block[16384];

	writer->gzip.next_in = bytes;
	writer->gzip.avail_in = size;
	do {
		writer->gzip.next_out = block;
		writer->gzip.avail_out = sizeof(block);
		deflate(&writer->gzip, flush);
		fwrite(block, 1, sizeof(block) - writer->gzip.avail_out, writer->out);
	} while (!writer->gzip.avail_out);
}

static void append(ProtobufCBuffer *sink, size_t size, const uint8_t *bytes)
{
	compress_bytes(container_of(sink, struct writer, sink), bytes, size, Z_NO_FLUSH);
}

/* Writes a piece of the profile in which the repeated @field has one @item. */
#define put_item(writer, field, item)                                     \
	do {                                                              \
		Pprof__Profile piece_ = PPROF__PROFILE__INIT;             \
		__typeof__(*piece_.field) item_ = (item);                 \
		piece_.n_##field = 1;                                     \
		piece_.field = &item_;                                    \
		pprof__profile__pack_to_buffer(&piece_, &(writer)->sink); \
	} while (0)

/* The job's own table becomes the profile's, one place further on: pprof wants "" first. */
static int64_t text_id(struct writer *writer, const char *text)
{
	if (!*text)
		return 0;
	return strtab_find(&writer->job->strings, export_text(writer->job, "%s", text)) + 1;
}

static Pprof__ValueType value_type(struct writer *writer, const struct export_metric *metric)
{
	Pprof__ValueType type = PPROF__VALUE_TYPE__INIT;
	const char *unit = metric->unit;

	if (!strcmp(unit, "ns"))
		unit = "nanoseconds";
	else if (!*unit || !strcmp(unit, "events"))
		unit = "count";
	type.name_text = text_id(writer, metric->name);
	type.unit_text = text_id(writer, unit);
	return type;
}

static void put_header(struct writer *writer)
{
	struct export_job *job = writer->job;
	Pprof__ValueType first = value_type(writer, &job->metrics.items[0]);
	Pprof__Profile header = PPROF__PROFILE__INIT;

	header.start_ns = (int64_t)job->profile->run.start_ns;
	header.duration_ns = (int64_t)job->profile->run.duration_ns;
	header.period_type = &first;
	header.period = (int64_t)job->metrics.items[0].desc->period;
	header.default_value_text = first.name_text;
	pprof__profile__pack_to_buffer(&header, &writer->sink);
	array_for_each(metric, &job->metrics) {
		Pprof__ValueType type = value_type(writer, metric);

		put_item(writer, value_types, &type);
	}
	array_for_each(comment, &job->comments)
		put_item(writer, comment_text, text_id(writer, *comment));
}

/* To pprof, a mapping of the whole address space says that its addresses are ELF addresses. */
static void put_mapping(struct writer *writer, uint32_t id)
{
	const struct module *module = &writer->job->profile->modules.items[id];
	Pprof__Mapping mapping = PPROF__MAPPING__INIT;
	char build_id[BUILD_ID_TEXT_SIZE];

	build_id_text(module->build_id, module->build_id_size, build_id);
	mapping.id = (uint64_t)id + 1;
	mapping.limit = UINT64_MAX;
	mapping.path_text = text_id(writer, module->path);
	mapping.build_id_text = text_id(writer, build_id);
	mapping.has_functions = mapping.has_files = mapping.has_lines = mapping.has_inlining = true;
	put_item(writer, mappings, &mapping);
}

/* With no linkage name, pprof leaves the name as it is. */
static uint64_t function_id(struct writer *writer, const struct prof_symbol *symbol)
{
	Pprof__Function function = PPROF__FUNCTION__INIT;
	uint64_t key;

	function.name_text = text_id(writer, symbol->function);
	function.file_text = text_id(writer, symbol->file);
	function.start_line = symbol->start_line;
	key = map_key_of_pair(function.name_text, function.file_text);
	function.id = map_get(&writer->functions, key);
	if (function.id != MAP_ABSENT)
		return function.id;
	function.id = writer->functions.count + 1;
	writer->job->out_of_memory |= map_put(&writer->functions, key, function.id) != 0;
	put_item(writer, functions, &function);
	return function.id;
}

static uint64_t location_id(struct writer *writer, uint32_t node)
{
	const struct prof_profile *profile = writer->job->profile;
	uint32_t frame = profile->nodes.items[node].frame;
	Pprof__Line lines[PROFILE_MAX_INLINED], *pointers[PROFILE_MAX_INLINED];
	Pprof__Location location;

	if (map_get(&writer->locations, frame) != MAP_ABSENT)
		return (uint64_t)frame + 1;
	writer->job->out_of_memory |= map_put(&writer->locations, frame, 0) != 0;
	pprof__location__init(&location);
	location.id = (uint64_t)frame + 1;
	if (node != PROF_ROOT && profile->frames.items[frame].module != PROF_NONE) {
		location.mapping_id = (uint64_t)profile->frames.items[frame].module + 1;
		location.address = profile->frames.items[frame].address;
	}
	location.n_lines = export_nr_symbols(writer->job, node);
	location.lines = pointers;
	for (size_t i = 0; i < location.n_lines; i++) {
		struct prof_symbol symbol = export_symbol(writer->job, node, i);

		pprof__line__init(&lines[i]);
		lines[i].function_id = function_id(writer, &symbol);
		lines[i].line = symbol.line;
		pointers[location.n_lines - 1 - i] = &lines[i];
	}
	put_item(writer, locations, &location);
	return location.id;
}

static int gather_values(struct writer *writer, uint32_t thread)
{
	size_t columns = writer->job->metrics.count;

	map_free(&writer->rows);
	writer->nodes.count = writer->values.count = 0;
	for (size_t column = 0; column < columns; column++) {
		struct export_cursor at =
			export_values(writer->job, thread, writer->job->metrics.items[column].id);

		while (export_next(&at)) {
			size_t row = map_get(&writer->rows, at.node);
			union prof_value value = at.set.values[0];

			if (row == MAP_ABSENT) {
				row = writer->nodes.count;
				if (map_put(&writer->rows, at.node, row) ||
				    !array_append(&writer->nodes, at.node) ||
				    !array_extend(&writer->values, (row + 1) * columns))
					return -ENOMEM;
			}
			if (at.format != PROF_FORMAT_INTEGER)
				value = value_from_double(PROF_FORMAT_INTEGER, at.value);
			writer->values.items[row * columns + column] = value.integer;
		}
	}
	return 0;
}

/* Numbers are labelled as text too: pprof drops a numeric label of 0, and scales the others. */
static void label_thread(struct writer *writer, const struct thread *thread, Pprof__Sample *sample)
{
	struct export_job *job = writer->job;
	const char *const pairs[MAX_LABELS][2] = {
		{ "thread", thread->name },
		{ "host", thread->host },
		{ "pid", thread->pid ? export_text(job, "%u", thread->pid) : "" },
		{ "tid", thread->tid ? export_text(job, "%u", thread->tid) : "" },
		{ "rank", thread->rank != PROF_NONE ? export_text(job, "%u", thread->rank) : "" },
	};

	for (size_t i = 0; i < MAX_LABELS; i++) {
		Pprof__Label *label = sample->labels[sample->n_labels];

		pprof__label__init(label);
		label->key_text = text_id(writer, pairs[i][0]);
		label->value_text = text_id(writer, pairs[i][1]);
		sample->n_labels += label->value_text != 0;
	}
}

static int trace_path(struct writer *writer, uint32_t node)
{
	writer->path.count = 0;
	do {
		if (!array_append(&writer->path, location_id(writer, node)))
			return -ENOMEM;
		node = writer->job->profile->nodes.items[node].parent;
	} while (node != PROF_ROOT && node != PROF_NONE);
	return 0;
}

static int put_samples(struct writer *writer, uint32_t thread)
{
	Pprof__Label labels[MAX_LABELS], *pointers[MAX_LABELS];
	Pprof__Sample sample = PPROF__SAMPLE__INIT;

	if (gather_values(writer, thread))
		return -ENOMEM;
	if (!writer->nodes.count)
		return 0;
	for (size_t i = 0; i < MAX_LABELS; i++)
		pointers[i] = &labels[i];
	sample.labels = pointers;
	label_thread(writer, &writer->job->profile->threads.items[thread], &sample);
	sample.n_values = writer->job->metrics.count;
	for (size_t row = 0; row < writer->nodes.count; row++) {
		if (trace_path(writer, writer->nodes.items[row]))
			return -ENOMEM;
		sample.n_location_ids = writer->path.count;
		sample.location_ids = writer->path.items;
		sample.values = &writer->values.items[row * sample.n_values];
		put_item(writer, samples, &sample);
	}
	return 0;
}

static int write_pprof(struct export_job *job, FILE *out, struct prof_error *err)
{
	struct writer writer = { .job = job, .out = out, .sink.append = append };
	int ret = 0;

	if (deflateInit2(&writer.gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS, 8,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		return fail_nomem(err);
	put_header(&writer);
	for (uint32_t module = 0; module < job->profile->modules.count; module++)
		put_mapping(&writer, module);
	for (uint32_t thread = 0; !ret && thread < job->profile->threads.count; thread++)
		ret = put_samples(&writer, thread);
	put_item(&writer, strings, (char *)"");
	array_for_each(text, &job->strings.strings)
		put_item(&writer, strings, *text);
	compress_bytes(&writer, NULL, 0, Z_FINISH);
	deflateEnd(&writer.gzip);
	map_free(&writer.functions);
	map_free(&writer.locations);
	map_free(&writer.rows);
	array_free(&writer.path);
	array_free(&writer.nodes);
	array_free(&writer.values);
	return ret ? fail_nomem(err) : 0;
}

const struct export_format pprof_format = {
	.name = "pprof",
	.sums_only = true,
	.binary = true,
	.write = write_pprof,
};
