/* SPDX-License-Identifier: MIT */
/*
 * The HPCToolkit database, version 4.0, after doc/FORMATS.md in HPCToolkit's sources. Structures
 * named hpc_*_record are those of the files, in which a pointer is an offset from the start.
 */
#ifndef FORMATS_HPCTOOLKIT_H
#define FORMATS_HPCTOOLKIT_H

#include "formats/bytes.h"
#include "formats/export.h"

/* The first three are entry points, numbered as in the file. */
enum hpc_kind {
	HPC_UNKNOWN_ENTRY,
	HPC_MAIN_THREAD,
	HPC_APPLICATION_THREAD,
	HPC_CALL,
	HPC_INLINED_CALL,
	HPC_LINE,
};

/* A value's metric id is HPC_SCOPES times its metric's index, plus one of these. */
enum hpc_scope {
	HPC_POINT,
	HPC_FUNCTION,
	HPC_LEX_AWARE,
	HPC_EXECUTION,
	HPC_SCOPES,
};

/* The parts of a thread's identifier. */
enum hpc_id_kind {
	HPC_ID_SUMMARY,
	HPC_ID_NODE,
	HPC_ID_RANK,
	HPC_ID_THREAD,
	HPC_ID_KINDS,
};

/* Names are ids in hpc_tree.names, files in hpc_tree.files. */
struct hpc_function {
	uint32_t name;
	uint32_t module; /* of the profile, or PROF_NONE */
	uint32_t file;	 /* or PROF_NONE */
	uint32_t line;
};

/* Context 0 is the file's global one, and the index of a parent is below its children's. */
struct hpc_context {
	enum hpc_kind kind;
	uint32_t parent, first_child, next_sibling; /* 0 ends the last two */
	uint32_t subject;			    /* a call's function, or a line's file */
	uint32_t line;
};

/* The profile's tree in HPCToolkit's terms: entry point, function, line, function, line... */
struct hpc_tree {
	struct export_job *job;
	ARRAY(struct hpc_context) contexts;
	ARRAY(struct hpc_function) functions;
	struct strtab names, files;
	struct strtab keys; /* of the functions */
	struct map lines, children, by_node;
	ARRAY(uint32_t) pending;
};

/* hpctoolkit_tree.c */

int hpc_tree_init(struct hpc_tree *tree, struct export_job *job);
void hpc_tree_release(struct hpc_tree *tree);
/* Finds or adds the context for a node of the profile in @thread. Returns it, or -ENOMEM. */
int hpc_tree_context(struct hpc_tree *tree, uint32_t thread, uint32_t node);

/* export_text() with \xNN for all that is not ASCII, which Hatchet cannot decode. */
const char *hpc_text(struct export_job *job, const char *text);

/* Times are in seconds, under the names that HPCToolkit gives them. */
const char *hpc_metric_name(struct export_job *job, const struct export_metric *metric);
double hpc_metric_scale(const struct export_metric *metric);

/* hpctoolkit_file.c: a file that is put together in memory, since it points forward. */

struct hpc_file {
	ARRAY(uint8_t) bytes;
	bool out_of_memory;
	uint64_t section; /* where the open one starts */
};

void hpc_file_begin(struct hpc_file *file, const char *format, uint32_t sections);
/* Appends @size bytes, or zeros if @bytes is NULL, and returns where. */
uint64_t hpc_append(struct hpc_file *file, const void *bytes, size_t size, size_t alignment);
uint64_t hpc_append_string(struct hpc_file *file, const char *text);
void hpc_overwrite(struct hpc_file *file, uint64_t at, const void *bytes, size_t size);
/* Starts a section with room for its header, which hpc_section_end() fills in. */
void hpc_section_begin(struct hpc_file *file, size_t header_size);
void hpc_section_end(struct hpc_file *file, uint32_t index, const void *header, size_t header_size);
/* Writes and frees the file. */
int hpc_file_end(struct hpc_file *file, const char *footer, FILE *out);

/* Room for @count records, and the way to fill in one of them. */
#define hpc_reserve(file, type, count) hpc_append(file, NULL, (count) * sizeof(type), 8)
#define hpc_set(file, array, index, record)                                          \
	hpc_overwrite(file, (array) + (uint64_t)(index) * sizeof(*(record)), record, \
		      sizeof(*(record)))

/* Heads several sections. Where the size is one byte in the file, the next one is padding. */
struct hpc_array_record {
	uint64_t items;
	uint32_t count;
	uint16_t item_size;
	uint16_t padding;
};

/* hpctoolkit_meta.c: for a tree that is whole. */

int hpc_write_meta(struct hpc_tree *tree, FILE *out);
void hpc_write_taxonomy(struct export_job *job, FILE *out);

/* hpctoolkit_values.c. Profile 0 is the summary; the threads that are kept follow in order. */

struct hpc_value {
	uint32_t profile, context, metric;
	double value;
};

struct hpc_values {
	ARRAY(struct hpc_value) list;
	ARRAY(uint32_t) threads; /* by profile less 1 */
};

/* Adds the contexts that it needs to @tree. */
int hpc_gather_values(struct hpc_values *values, struct hpc_tree *tree);
/* In this order: the first sorts the values for the second, which adds the summary to them. */
int hpc_write_contexts(struct hpc_values *values, const struct hpc_tree *tree, FILE *out);
int hpc_write_profiles(struct hpc_values *values, const struct hpc_tree *tree, FILE *out);

/* hpctoolkit_trace.c: this too adds contexts to @tree. */
int hpc_write_traces(const struct hpc_values *values, struct hpc_tree *tree, FILE *out);

#endif
