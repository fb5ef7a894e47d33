// SPDX-License-Identifier: MIT
/* From the tree of addresses to the tree of function names. */
#include <errno.h>
#include <inttypes.h>

#include "views/internal.h"
#include "views/text.h"

#define FNV_BASIS 0xcbf29ce484222325ULL
#define FNV_PRIME 0x100000001b3ULL

struct namer {
	struct view *view;
	const struct view_opts *opts;
	uint32_t *chain_of; /* by frame: where its functions start in @chains, or 0 as yet */
	ARRAY(uint32_t) chains;
};

const char *frame_name(const struct prof_profile *profile, const struct frame *frame,
		       uint32_t depth, char buffer[FRAME_NAME_SIZE])
{
	if (frame->module == PROF_NONE)
		return *frame->marker ? frame->marker : "[unnamed]";
	if (depth < frame->nr_symbols &&
	    *profile->symbols.items[frame->first_symbol + depth].function)
		return profile->symbols.items[frame->first_symbol + depth].function;
	snprintf(buffer, FRAME_NAME_SIZE, "%.255s+0x%" PRIx64,
		 text_basename(profile->modules.items[frame->module].path), frame->address);
	return buffer;
}

/* FNV-1a, the terminating NUL included. */
static uint64_t hash_text(uint64_t hash, const char *text)
{
	do
		hash = (hash ^ (unsigned char)*text) * FNV_PRIME;
	while (*text++);
	return hash;
}

/* Replaces *text by the view's own, harmless copy. */
static bool adopt(struct view *view, const char **text)
{
	char *clean = text_sanitize(*text);
	int id = clean ? strtab_add(&view->strings, clean) : -ENOMEM;

	free(clean);
	if (id >= 0)
		*text = strtab_get(&view->strings, id);
	return id >= 0;
}

/* The length of @name without the suffixes of a compiler's copies, which vary between builds. */
static size_t original_length(const char *name)
{
	static const char *const suffixes[] = { " [clone .",  ".isra.", ".constprop.", ".part.",
						".lto_priv.", ".llvm.", ".cold" };
	size_t length = strlen(name);

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		const char *found = strstr(name, suffixes[i]);

		if (found && found > name)
			length = MIN(length, (size_t)(found - name));
	}
	return length;
}

static uint64_t key_of(const struct view_opts *opts, const struct view_function *function)
{
	if (opts->by_line && *function->file && function->line)
		return hash_text(FNV_BASIS + function->line * FNV_PRIME, function->file);
	return hash_text(hash_text(FNV_BASIS, function->name),
			 opts->names_only ? "" : text_basename(function->module));
}

static int enter_function(struct namer *namer, struct view_function function, uint32_t *id)
{
	struct view *view = namer->view;

	function.key = key_of(namer->opts, &function);
	*id = map_get(&view->function_ids, function.key);
	if (*id != MAP_ABSENT)
		return 0;
	*id = view->functions.count;
	if (!adopt(view, &function.name) || !adopt(view, &function.module) ||
	    !adopt(view, &function.file) || !array_append(&view->functions, function))
		return -ENOMEM;
	return map_put(&view->function_ids, function.key, *id);
}

static uint32_t chain_length(const struct namer *namer, const struct frame *frame)
{
	return namer->opts->no_inline ? 1 : MAX(frame->nr_symbols, 1);
}

static int name_frame(struct namer *namer, uint32_t id)
{
	const struct prof_profile *profile = namer->view->profile;
	const struct frame *frame = &profile->frames.items[id];
	size_t start = namer->chains.count;
	int ret = 0;

	if (!array_extend(&namer->chains, start + chain_length(namer, frame)))
		return -ENOMEM;
	namer->chain_of[id] = start;
	for (uint32_t depth = 0; !ret && depth < chain_length(namer, frame); depth++) {
		char buffer[FRAME_NAME_SIZE], *original = NULL;
		struct view_function function = {
			.name = frame_name(profile, frame, depth, buffer),
			.module = "",
			.file = "",
			.module_id = frame->module,
		};

		if (frame->module != PROF_NONE)
			function.module = profile->modules.items[frame->module].path;
		if (frame->nr_symbols) {
			const struct prof_symbol *symbol =
				&profile->symbols.items[frame->first_symbol + depth];

			function.file = symbol->file;
			function.line = namer->opts->by_line ? symbol->line : symbol->start_line;
		}
		if (namer->opts->join_clones)
			function.name = original =
				strndup(function.name, original_length(function.name));
		if (!function.name)
			return -ENOMEM;
		ret = enter_function(namer, function, &namer->chains.items[start + depth]);
		free(original);
	}
	return ret;
}

static int name_node(struct namer *namer, uint32_t id)
{
	struct view *view = namer->view;
	const struct node *node = &view->profile->nodes.items[id];
	uint32_t length = chain_length(namer, &view->profile->frames.items[node->frame]);
	uint32_t at = view->node_of[node->parent];
	int ret = namer->chain_of[node->frame] ? 0 : name_frame(namer, node->frame);

	for (uint32_t depth = 0; !ret && depth < length; depth++)
		ret = view_child(view, at,
				 namer->chains.items[namer->chain_of[node->frame] + depth],
				 depth > 0, &at);
	view->node_of[id] = at;
	return ret;
}

static void mark_live(struct view *view, uint32_t node)
{
	if (!view->kept[node])
		return;
	for (; view->node_of[node] == PROF_NONE; node = view->profile->nodes.items[node].parent)
		view->node_of[node] = PROF_ROOT;
}

/* Leaves PROF_NONE in node_of for the nodes that nothing was spent in or under. */
static void find_live_nodes(struct view *view)
{
	const struct prof_profile *profile = view->profile;

	for (size_t node = 1; node < profile->nodes.count; node++)
		view->node_of[node] = PROF_NONE;
	for (uint32_t thread = 0; thread < profile->threads.count; thread++) {
		if (!view->threads[thread])
			continue;
		for (uint32_t metric = 0; metric < view->nr_columns; metric++) {
			struct set_cursor at = profile_sets(profile, thread, metric);

			while (view->columns[metric].wanted && set_next(&at))
				mark_live(view, at.node);
		}
		array_for_each(point, &profile->threads.items[thread].trace)
			mark_live(view, point->node);
	}
}

int view_name_tree(struct view *view, const struct view_opts *opts)
{
	const struct view_function root = { "[all]", "", "", .module_id = PROF_NONE };
	struct namer namer = { .view = view, .opts = opts };
	int ret = -ENOMEM;

	namer.chain_of = calloc(view->profile->frames.count + 1, sizeof(*namer.chain_of));
	if (namer.chain_of && array_extend(&namer.chains, 1) &&
	    array_append(&view->functions, root))
		ret = view_plant(view, KEY_TOP_DOWN);
	find_live_nodes(view);
	for (uint32_t node = 1; !ret && node < view->profile->nodes.count; node++)
		if (view->node_of[node] != PROF_NONE)
			ret = name_node(&namer, node);
	free(namer.chain_of);
	array_free(&namer.chains);
	return ret;
}
