// SPDX-License-Identifier: MIT
/* Translates a profile's contexts and names into HPCToolkit's. */
#include <errno.h>

#include "formats/hpctoolkit.h"

#define UNKNOWN_FILE "<unknown file>"

const char *hpc_text(struct export_job *job, const char *text)
{
	const char *clean = export_text(job, "%s", text);
	char *ascii = malloc(4 * strlen(clean) + 1), *at = ascii;

	if (!ascii) {
		job->out_of_memory = true;
		return "";
	}
	for (; *clean; clean++)
		at += sprintf(at, *clean & 0x80 ? "\\x%02x" : "%c", (unsigned char)*clean);
	*at = '\0';
	clean = export_text(job, "%s", ascii);
	free(ascii);
	return clean;
}

double hpc_metric_scale(const struct export_metric *metric)
{
	return strcmp(metric->unit, "ns") != 0 ? 1 : 1e-9;
}

const char *hpc_metric_name(struct export_job *job, const struct export_metric *metric)
{
	const char *name = metric->name;

	if (!strcmp(name, "cputime"))
		name = "CPUTIME";
	else if (!strcmp(name, "realtime"))
		name = "REALTIME";
	return hpc_text(job,
			hpc_metric_scale(metric) < 1 ? export_text(job, "%s (sec)", name) : name);
}

/* Finds or adds a child. @site tells apart the children of one kind. */
static int child_of(struct hpc_tree *tree, struct hpc_context wanted, uint32_t site)
{
	uint64_t key = map_key_of_pair(wanted.parent, site << 3 | wanted.kind);
	uint32_t id = map_get(&tree->children, key);

	if (id != MAP_ABSENT)
		return (int)id;
	id = tree->contexts.count;
	wanted.next_sibling = tree->contexts.items[wanted.parent].first_child;
	if (id == PROFILE_MAX_ITEMS || !array_append(&tree->contexts, wanted) ||
	    map_put(&tree->children, key, id))
		return -ENOMEM;
	tree->contexts.items[wanted.parent].first_child = id;
	return (int)id;
}

static int entry_point(struct hpc_tree *tree, enum hpc_kind kind)
{
	return child_of(tree, (struct hpc_context){ .kind = kind }, 0);
}

static int file_of(struct hpc_tree *tree, const char *path)
{
	return strtab_add(&tree->files, *path ? hpc_text(tree->job, path) : UNKNOWN_FILE);
}

static int function_of(struct hpc_tree *tree, const struct prof_symbol *symbol, uint32_t module)
{
	int name = strtab_add(&tree->names, hpc_text(tree->job, symbol->function));
	int file = *symbol->file ? file_of(tree, symbol->file) : 0;
	struct hpc_function function = { name, module, *symbol->file ? (uint32_t)file : PROF_NONE,
					 symbol->start_line };
	char key[32];
	int id;

	snprintf(key, sizeof(key), "%d %u", name, module);
	id = strtab_add(&tree->keys, key);
	if (name < 0 || file < 0 || id < 0)
		return -ENOMEM;
	if ((size_t)id >= tree->functions.count && !array_append(&tree->functions, function))
		return -ENOMEM;
	return id;
}

static int line_in(struct hpc_tree *tree, uint32_t parent, const struct prof_symbol *symbol)
{
	int file = file_of(tree, symbol->file);
	uint64_t key = map_key_of_pair(file, symbol->line);
	struct hpc_context line = { HPC_LINE, parent, .subject = file, .line = symbol->line };

	if (file < 0 || (map_get(&tree->lines, key) == MAP_ABSENT &&
			 map_put(&tree->lines, key, tree->lines.count)))
		return -ENOMEM;
	return child_of(tree, line, map_get(&tree->lines, key));
}

/* A function and a line in it for each symbol of the node. A marker has no line. */
static int add_node(struct hpc_tree *tree, int context, uint32_t node)
{
	const struct prof_profile *profile = tree->job->profile;
	uint32_t module = profile->frames.items[profile->nodes.items[node].frame].module;
	uint32_t count = export_nr_symbols(tree->job, node);

	for (uint32_t i = 0; context >= 0 && i < count; i++) {
		struct prof_symbol symbol = export_symbol(tree->job, node, i);
		int function = function_of(tree, &symbol, module);
		struct hpc_context call = { i ? HPC_INLINED_CALL : HPC_CALL, context,
					    .subject = function };

		context = function < 0 ? function : child_of(tree, call, function);
		if (context >= 0 && module != PROF_NONE)
			context = line_in(tree, context, &symbol);
	}
	return context;
}

static bool is_partial(const struct prof_profile *profile, uint32_t node)
{
	const struct frame *frame = &profile->frames.items[profile->nodes.items[node].frame];

	return frame->module == PROF_NONE && !strcmp(frame->marker, MARKER_PARTIAL);
}

int hpc_tree_context(struct hpc_tree *tree, uint32_t thread, uint32_t node)
{
	const struct prof_profile *profile = tree->job->profile;
	const struct thread *of = &profile->threads.items[thread];
	enum hpc_kind entry = of->pid == of->tid ? HPC_MAIN_THREAD : HPC_APPLICATION_THREAD;
	uint32_t known = MAP_ABSENT;
	int context;

	/* Climb to a node that has been seen under this entry point, then come down again. */
	for (tree->pending.count = 0; node != PROF_ROOT; node = profile->nodes.items[node].parent) {
		known = map_get(&tree->by_node, map_key_of_pair(entry, node));
		if (known != MAP_ABSENT)
			break;
		if (!array_append(&tree->pending, node))
			return -ENOMEM;
	}
	if (known != MAP_ABSENT)
		context = (int)known;
	else if (tree->pending.count &&
		 is_partial(profile, tree->pending.items[tree->pending.count - 1]))
		context = entry_point(tree, HPC_UNKNOWN_ENTRY);
	else
		context = entry_point(tree, entry);
	while (context >= 0 && tree->pending.count) {
		node = tree->pending.items[--tree->pending.count];
		context = add_node(tree, context, node);
		if (context >= 0 && map_put(&tree->by_node, map_key_of_pair(entry, node), context))
			return -ENOMEM;
	}
	return context;
}

int hpc_tree_init(struct hpc_tree *tree, struct export_job *job)
{
	*tree = (struct hpc_tree){ .job = job };
	/* Hatchet reads nothing unless the main thread's entry point is there. */
	if (!array_extend(&tree->contexts, 1) || entry_point(tree, HPC_MAIN_THREAD) < 0)
		return -ENOMEM;
	return 0;
}

void hpc_tree_release(struct hpc_tree *tree)
{
	array_free(&tree->contexts);
	array_free(&tree->functions);
	array_free(&tree->pending);
	strtab_free(&tree->names);
	strtab_free(&tree->files);
	strtab_free(&tree->keys);
	map_free(&tree->lines);
	map_free(&tree->children);
	map_free(&tree->by_node);
}
