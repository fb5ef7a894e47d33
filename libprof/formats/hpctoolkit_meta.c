// SPDX-License-Identifier: MIT
/* meta.db and metrics/default.yaml: the metrics, the names and the context tree. */
#include <errno.h>

#include "formats/hpctoolkit.h"

enum section {
	GENERAL,
	ID_NAMES,
	METRICS,
	CONTEXTS,
	STRINGS,
	MODULES,
	FILES,
	FUNCTIONS,
	SECTIONS,
};

struct hpc_metrics_record {
	uint64_t metrics;
	uint32_t nr_metrics;
	uint8_t metric_size, instance_size, summary_size, padding;
	uint64_t scopes;
	uint16_t nr_scopes;
	uint8_t scope_size, more_padding[5];
};

struct hpc_metric_record {
	uint64_t name, instances, summaries;
	uint16_t nr_instances, nr_summaries;
	uint32_t padding;
};

struct hpc_scope_record {
	uint64_t name;
	uint8_t type, propagation_bit, padding[6];
};

struct hpc_instance_record {
	uint64_t scope;
	uint16_t id, padding[3];
};

struct hpc_summary_record {
	uint64_t scope, formula;
	uint8_t combine, padding; /* 0 is a sum */
	uint16_t id, more_padding[2];
};

/* A load module or a source file. */
struct hpc_path_record {
	uint64_t flags, path;
};

struct hpc_function_record {
	uint64_t name, module, offset, file;
	uint32_t line, flags;
};

struct hpc_span_record {
	uint64_t size, start;
};

struct hpc_entries_record {
	uint64_t entries;
	uint16_t count;
	uint8_t size, padding[5];
};

struct hpc_entry_record {
	struct hpc_span_record children;
	uint32_t id;
	uint16_t type, padding;
	uint64_t name;
};

struct hpc_context_record {
	struct hpc_span_record children;
	uint32_t id;
	uint8_t flags, relation, lexical_type, nr_words;
	uint16_t propagation, padding[3];
	uint64_t words[2];
};

enum {
	HAS_FUNCTION = 1,
	HAS_SOURCE = 2
};
enum {
	RELATION_LEXICAL,
	RELATION_CALL,
	RELATION_INLINED_CALL
};
enum {
	LEXICAL_FUNCTION = 0,
	LEXICAL_LINE = 2
};
enum {
	SCOPE_CUSTOM,
	SCOPE_POINT,
	SCOPE_EXECUTION,
	SCOPE_TRANSITIVE
};

#define NO_BIT 255

static const struct {
	const char *name;
	uint8_t type, propagation_bit;
} scopes[HPC_SCOPES] = {
	[HPC_POINT] = { "point", SCOPE_POINT, NO_BIT },
	[HPC_FUNCTION] = { "function", SCOPE_TRANSITIVE, 0 },
	[HPC_LEX_AWARE] = { "lex_aware", SCOPE_CUSTOM, NO_BIT },
	[HPC_EXECUTION] = { "execution", SCOPE_EXECUTION, NO_BIT },
};

static const char *const entry_names[] = {
	[HPC_UNKNOWN_ENTRY] = "unknown entry",
	[HPC_MAIN_THREAD] = "main thread",
	[HPC_APPLICATION_THREAD] = "application thread",
};

struct writer {
	struct hpc_tree *tree;
	struct hpc_file file;
	uint64_t modules, files, functions; /* where their records start */
	uint64_t next_string;
};

static void put_general(struct hpc_file *file, struct export_job *job)
{
	uint64_t header[2];

	hpc_section_begin(file, sizeof(header));
	header[0] = hpc_append_string(file, hpc_text(job, export_title(job)));
	header[1] = file->bytes.count;
	/* The description is Markdown: indented lines are a block of code, and so stay text. */
	array_for_each(comment, &job->comments) {
		const char *line = hpc_text(job, *comment);

		hpc_append(file, "    ", 4, 1);
		hpc_append(file, line, strlen(line), 1);
		hpc_append(file, "\n", 1, 1);
	}
	hpc_append_string(file, "");
	hpc_section_end(file, GENERAL, header, sizeof(header));
}

static void put_id_names(struct hpc_file *file)
{
	static const char *const names[HPC_ID_KINDS] = { "SUMMARY", "NODE", "RANK", "THREAD" };
	struct hpc_array_record header = { .count = HPC_ID_KINDS };

	hpc_section_begin(file, sizeof(header));
	header.items = hpc_reserve(file, uint64_t, HPC_ID_KINDS);
	for (size_t i = 0; i < HPC_ID_KINDS; i++) {
		uint64_t name = hpc_append_string(file, names[i]);

		hpc_set(file, header.items, i, &name);
	}
	hpc_section_end(file, ID_NAMES, &header, sizeof(header));
}

/* A statistic has the id of the values that it sums: Hatchet takes that for granted. */
static struct hpc_metric_record put_metric(struct hpc_file *file, const char *name, size_t index,
					   uint64_t scope_records)
{
	struct hpc_metric_record metric = { .nr_instances = HPC_SCOPES,
					    .nr_summaries = HPC_SCOPES };
	uint64_t identity = hpc_append_string(file, "$$");

	metric.name = hpc_append_string(file, name);
	metric.instances = hpc_reserve(file, struct hpc_instance_record, HPC_SCOPES);
	metric.summaries = hpc_reserve(file, struct hpc_summary_record, HPC_SCOPES);
	for (size_t i = 0; i < HPC_SCOPES; i++) {
		uint64_t scope = scope_records + i * sizeof(struct hpc_scope_record);
		uint16_t id = index * HPC_SCOPES + i;
		struct hpc_instance_record instance = { .scope = scope, .id = id };
		struct hpc_summary_record summary = { .scope = scope,
						      .formula = identity,
						      .id = id };

		hpc_set(file, metric.instances, i, &instance);
		hpc_set(file, metric.summaries, i, &summary);
	}
	return metric;
}

static void put_metrics(struct hpc_file *file, struct export_job *job)
{
	struct hpc_metrics_record header = {
		.nr_metrics = job->metrics.count,
		.metric_size = sizeof(struct hpc_metric_record),
		.instance_size = sizeof(struct hpc_instance_record),
		.summary_size = sizeof(struct hpc_summary_record),
		.nr_scopes = HPC_SCOPES,
		.scope_size = sizeof(struct hpc_scope_record),
	};

	hpc_section_begin(file, sizeof(header));
	header.scopes = hpc_reserve(file, struct hpc_scope_record, HPC_SCOPES);
	for (size_t i = 0; i < HPC_SCOPES; i++) {
		struct hpc_scope_record scope = {
			.name = hpc_append_string(file, scopes[i].name),
			.type = scopes[i].type,
			.propagation_bit = scopes[i].propagation_bit,
		};

		hpc_set(file, header.scopes, i, &scope);
	}
	header.metrics = hpc_reserve(file, struct hpc_metric_record, job->metrics.count);
	for (size_t i = 0; i < job->metrics.count; i++) {
		struct hpc_metric_record metric = put_metric(
			file, hpc_metric_name(job, &job->metrics.items[i]), i, header.scopes);

		hpc_set(file, header.metrics, i, &metric);
	}
	hpc_section_end(file, METRICS, &header, sizeof(header));
}

/* In the order in which take_string() is called. Returns where they start. */
static uint64_t put_strings(struct writer *writer)
{
	struct hpc_tree *tree = writer->tree;
	struct hpc_file *file = &writer->file;

	hpc_section_begin(file, 0);
	array_for_each(module, &tree->job->profile->modules)
		hpc_append_string(file, hpc_text(tree->job, module->path));
	array_for_each(path, &tree->files.strings)
		hpc_append_string(file, *path);
	array_for_each(function, &tree->functions)
		hpc_append_string(file, strtab_get(&tree->names, function->name));
	for (uint32_t id = tree->contexts.items[0].first_child; id;
	     id = tree->contexts.items[id].next_sibling)
		hpc_append_string(file, entry_names[tree->contexts.items[id].kind]);
	hpc_section_end(file, STRINGS, NULL, 0);
	return file->section;
}

static uint64_t take_string(struct writer *writer)
{
	uint64_t at = writer->next_string;

	if (!writer->file.out_of_memory)
		writer->next_string += strlen((const char *)writer->file.bytes.items + at) + 1;
	return at;
}

static uint64_t put_paths(struct writer *writer, enum section section, uint32_t count)
{
	struct hpc_array_record header = { 0, count, sizeof(struct hpc_path_record), 0 };

	hpc_section_begin(&writer->file, sizeof(header));
	header.items = hpc_reserve(&writer->file, struct hpc_path_record, count);
	for (uint32_t i = 0; i < count; i++) {
		struct hpc_path_record record = { .path = take_string(writer) };

		hpc_set(&writer->file, header.items, i, &record);
	}
	hpc_section_end(&writer->file, section, &header, sizeof(header));
	return header.items;
}

static uint64_t path_record(uint64_t records, uint32_t index)
{
	return index == PROF_NONE ? 0 : records + index * sizeof(struct hpc_path_record);
}

static uint64_t put_functions(struct writer *writer)
{
	uint32_t count = writer->tree->functions.count;
	struct hpc_array_record header = { 0, count, sizeof(struct hpc_function_record), 0 };

	hpc_section_begin(&writer->file, sizeof(header));
	header.items = hpc_reserve(&writer->file, struct hpc_function_record, count);
	for (uint32_t i = 0; i < count; i++) {
		const struct hpc_function *function = &writer->tree->functions.items[i];
		struct hpc_function_record record = {
			.name = take_string(writer),
			.module = path_record(writer->modules, function->module),
			.file = path_record(writer->files, function->file),
			.line = function->line,
		};

		hpc_set(&writer->file, header.items, i, &record);
	}
	hpc_section_end(&writer->file, FUNCTIONS, &header, sizeof(header));
	return header.items;
}

static void put_context(struct writer *writer, uint32_t id, struct hpc_span_record children)
{
	const struct hpc_context *context = &writer->tree->contexts.items[id];
	struct hpc_context_record record = { .children = children, .id = id };

	if (context->kind == HPC_LINE) {
		record.flags = HAS_SOURCE;
		record.relation = RELATION_LEXICAL;
		record.lexical_type = LEXICAL_LINE;
		record.propagation = 1 << scopes[HPC_FUNCTION].propagation_bit;
		record.words[record.nr_words++] = path_record(writer->files, context->subject);
		record.words[record.nr_words++] = context->line;
	} else {
		record.flags = HAS_FUNCTION;
		record.relation = context->kind == HPC_CALL ? RELATION_CALL : RELATION_INLINED_CALL;
		record.lexical_type = LEXICAL_FUNCTION;
		record.words[record.nr_words++] =
			writer->functions + context->subject * sizeof(struct hpc_function_record);
	}
	hpc_append(&writer->file, &record,
		   offsetof(struct hpc_context_record, words) + record.nr_words * sizeof(uint64_t),
		   8);
}

/* From the leaves up, so that each context can point at its children. */
static int put_contexts(struct writer *writer)
{
	const struct hpc_context *contexts = writer->tree->contexts.items;
	struct hpc_span_record *spans = calloc(writer->tree->contexts.count, sizeof(*spans));
	struct hpc_entries_record header = { .size = sizeof(struct hpc_entry_record) };
	struct hpc_file *file = &writer->file;

	if (!spans)
		return -ENOMEM;
	hpc_section_begin(file, sizeof(header));
	for (size_t parent = writer->tree->contexts.count - 1; parent; parent--) {
		uint64_t start = file->bytes.count;

		for (uint32_t id = contexts[parent].first_child; id; id = contexts[id].next_sibling)
			put_context(writer, id, spans[id]);
		if (contexts[parent].first_child)
			spans[parent] =
				(struct hpc_span_record){ file->bytes.count - start, start };
	}
	header.entries = file->bytes.count;
	for (uint32_t id = contexts[0].first_child; id; id = contexts[id].next_sibling) {
		struct hpc_entry_record entry = { spans[id], id, contexts[id].kind, 0,
						  take_string(writer) };

		hpc_append(file, &entry, sizeof(entry), 8);
		header.count++;
	}
	hpc_section_end(file, CONTEXTS, &header, sizeof(header));
	free(spans);
	return 0;
}

int hpc_write_meta(struct hpc_tree *tree, FILE *out)
{
	struct writer writer = { .tree = tree };
	int ret;

	hpc_file_begin(&writer.file, "meta", SECTIONS);
	put_general(&writer.file, tree->job);
	put_id_names(&writer.file);
	put_metrics(&writer.file, tree->job);
	writer.next_string = put_strings(&writer);
	writer.modules = put_paths(&writer, MODULES, tree->job->profile->modules.count);
	writer.files = put_paths(&writer, FILES, tree->files.strings.count);
	writer.functions = put_functions(&writer);
	ret = put_contexts(&writer);
	return hpc_file_end(&writer.file, "_meta.db", out) ?: ret;
}

/* A JSON string is a YAML string too. */
static void put_yaml_field(struct export_job *job, FILE *out, const char *key, const char *text)
{
	fputs(key, out);
	export_json(job, out, json_string(text));
	putc('\n', out);
}

void hpc_write_taxonomy(struct export_job *job, FILE *out)
{
	fputs("version: 0\ninputs:\n", out);
	for (size_t i = 0; i < job->metrics.count; i++) {
		for (int scope = HPC_FUNCTION; scope < HPC_SCOPES; scope++) {
			fprintf(out, "  - &m%zu-%s\n", i, scopes[scope].name);
			put_yaml_field(job, out, "    metric: ",
				       hpc_metric_name(job, &job->metrics.items[i]));
			fprintf(out, "    scope: %s\n    formula: $$\n    combine: sum\n",
				scopes[scope].name);
		}
	}
	fputs("roots:\n", out);
	for (size_t i = 0; i < job->metrics.count; i++) {
		const struct export_metric *metric = &job->metrics.items[i];

		put_yaml_field(job, out, "  - name: ", hpc_metric_name(job, metric));
		put_yaml_field(job, out, "    description: ", hpc_text(job, metric->description));
		fprintf(out,
			"    variants:\n"
			"      Sum:\n"
			"        render: [number, percent]\n"
			"        formula:\n"
			"          inclusive:\n"
			"            standard: *m%zu-execution\n"
			"          exclusive:\n"
			"            custom: *m%zu-lex_aware\n"
			"            standard: *m%zu-function\n",
			i, i, i);
	}
}
