// SPDX-License-Identifier: MIT
/* The load map, the frames and the calling context tree. */
#include <errno.h>

#include "base/sized.h"
#include "model/profile.h"

/* Makes room for one more item and enters its id under @key; the caller then fills it in. */
#define enrol(array, map, key, id)                                     \
	({                                                             \
		int enrolled_ = -ENOMEM;                               \
		if ((array)->count >= PROFILE_MAX_ITEMS)               \
			enrolled_ = -E2BIG;                            \
		else if (array_reserve(array, (array)->count + 1))     \
			enrolled_ = map_put(map, key, (array)->count); \
		if (!enrolled_)                                        \
			*(id) = (array)->count++;                      \
		enrolled_;                                             \
	})

int prof_profile_module(struct prof_profile *profile, const char *path, const void *build_id,
			size_t build_id_size, uint32_t *module)
{
	char hex[BUILD_ID_TEXT_SIZE];
	struct module *entry;
	uint64_t key;
	int name, ret;

	if (!profile || !path || !module || build_id_size > BUILD_ID_MAX ||
	    (build_id_size && !build_id))
		return -EINVAL;
	build_id_text(build_id, build_id_size, hex);
	name = strtab_add(&profile->strings, build_id_size ? hex : path);
	if (name < 0)
		return name;
	key = map_key_of_pair(build_id_size, name);
	*module = map_get(&profile->module_ids, key);
	if (*module != MAP_ABSENT)
		return 0;
	path = profile_intern(profile, path);
	ret = path ? enrol(&profile->modules, &profile->module_ids, key, module) : -ENOMEM;
	if (ret)
		return ret;
	entry = &profile->modules.items[*module];
	*entry = (struct module){ .path = path, .build_id_size = build_id_size };
	if (build_id_size)
		memcpy(entry->build_id, build_id, build_id_size);
	return 0;
}

int profile_add_mapping(struct prof_profile *profile, uint32_t module,
			struct module_mapping mapping)
{
	struct module *entry;

	if (module >= profile->modules.count)
		return -EINVAL;
	entry = &profile->modules.items[module];
	array_for_each(known, &entry->mappings) {
		if (known->elf_address == mapping.elf_address) {
			known->size = MAX(known->size, mapping.size);
			return 0;
		}
	}
	if (entry->mappings.count == MODULE_MAX_MAPPINGS)
		return 0;
	return array_append(&entry->mappings, mapping) ? 0 : -ENOMEM;
}

int profile_frame(struct prof_profile *profile, uint32_t module, uint64_t address, uint32_t *frame)
{
	struct map *frames;
	int ret;

	if (module >= profile->modules.count)
		return -EINVAL;
	frames = &profile->modules.items[module].frames;
	*frame = map_get(frames, address);
	if (likely(*frame != MAP_ABSENT))
		return 0;
	ret = enrol(&profile->frames, frames, address, frame);
	if (!ret)
		profile->frames.items[*frame] =
			(struct frame){ .address = address, .module = module };
	return ret;
}

int profile_marker_frame(struct prof_profile *profile, const char *name, uint32_t *frame)
{
	int id = strtab_add(&profile->strings, name), ret;

	if (id < 0)
		return id;
	*frame = map_get(&profile->marker_ids, id);
	if (*frame != MAP_ABSENT)
		return 0;
	ret = enrol(&profile->frames, &profile->marker_ids, id, frame);
	if (!ret)
		profile->frames.items[*frame] = (struct frame){
			.marker = strtab_get(&profile->strings, id),
			.module = PROF_NONE,
		};
	return ret;
}

/* Most calls on a path are the ones that the last path through them made. */
static bool is_recent_child(const struct node *parent, uint32_t frame)
{
	return parent->recent_child != PROF_ROOT && parent->recent_frame == frame;
}

uint32_t profile_find_node(const struct prof_profile *profile, uint32_t parent, uint32_t frame)
{
	const struct node *above = &profile->nodes.items[parent];

	if (is_recent_child(above, frame))
		return above->recent_child;
	return map_get(&profile->children, map_key_of_pair(parent, frame));
}

int profile_node(struct prof_profile *profile, uint32_t parent, uint32_t frame, uint32_t *node)
{
	uint64_t key = map_key_of_pair(parent, frame);
	int ret;

	if (parent >= profile->nodes.count || frame >= profile->frames.count)
		return -EINVAL;
	*node = profile->nodes.items[parent].recent_child;
	if (is_recent_child(&profile->nodes.items[parent], frame))
		return 0;
	*node = map_get(&profile->children, key);
	if (*node == MAP_ABSENT) {
		ret = enrol(&profile->nodes, &profile->children, key, node);
		if (ret)
			return ret;
		profile->nodes.items[*node] = (struct node){ .parent = parent, .frame = frame };
	}
	profile->nodes.items[parent].recent_child = *node;
	profile->nodes.items[parent].recent_frame = frame;
	return 0;
}

int prof_profile_child(struct prof_profile *profile, uint32_t parent, uint32_t module,
		       uint64_t address, uint32_t *node)
{
	uint32_t frame;
	int ret;

	if (!profile || !node || parent >= profile->nodes.count)
		return -EINVAL;
	ret = profile_frame(profile, module, address, &frame);
	if (ret)
		return ret;
	return profile_node(profile, parent, frame, node);
}

int prof_profile_marker(struct prof_profile *profile, uint32_t parent, const char *name,
			uint32_t *node)
{
	uint32_t frame;
	int ret;

	if (!profile || !name || !node || parent >= profile->nodes.count)
		return -EINVAL;
	ret = profile_marker_frame(profile, name, &frame);
	if (ret)
		return ret;
	return profile_node(profile, parent, frame, node);
}

int profile_set_interned_symbols(struct prof_profile *profile, uint32_t frame,
				 const struct prof_symbol *chain, uint32_t length)
{
	size_t first = profile->symbols.count;

	if (frame >= profile->frames.count || profile->frames.items[frame].module == PROF_NONE)
		return -EINVAL;
	if (first + length > PROFILE_MAX_ITEMS)
		return -E2BIG;
	if (!array_extend(&profile->symbols, first + length))
		return -ENOMEM;
	memcpy(profile->symbols.items + first, chain, length * sizeof(*chain));
	profile->frames.items[frame].first_symbol = first;
	profile->frames.items[frame].nr_symbols = length;
	return 0;
}

int profile_set_symbols(struct prof_profile *profile, uint32_t frame,
			const struct prof_symbol *chain, uint32_t length)
{
	struct prof_symbol copies[PROFILE_MAX_INLINED];

	if (length > PROFILE_MAX_INLINED)
		return -E2BIG;
	for (uint32_t i = 0; i < length; i++) {
		copies[i] = chain[i];
		copies[i].function = profile_intern(profile, chain[i].function);
		copies[i].file = profile_intern(profile, chain[i].file);
		if (!copies[i].function || !copies[i].file)
			return -ENOMEM;
	}
	return profile_set_interned_symbols(profile, frame, copies, length);
}

int prof_profile_name_node(struct prof_profile *profile, uint32_t node,
			   const struct prof_symbol *chain, uint32_t length)
{
	if (node >= prof_profile_nr_nodes(profile) || (length && !chain))
		return -EINVAL;
	return profile_set_symbols(profile, profile->nodes.items[node].frame, chain, length);
}

uint32_t prof_profile_nr_nodes(const struct prof_profile *profile)
{
	return profile ? profile->nodes.count : 0;
}

int prof_profile_node(const struct prof_profile *profile, uint32_t node,
		      struct prof_node_desc *desc)
{
	struct prof_node_desc ours = { 0 };
	const struct frame *frame;

	if (node >= prof_profile_nr_nodes(profile))
		return -EINVAL;
	ours.parent = profile->nodes.items[node].parent;
	if (node == PROF_ROOT)
		return sized_copy_out(desc, &ours, sizeof(ours));
	frame = &profile->frames.items[profile->nodes.items[node].frame];
	if (frame->module == PROF_NONE) {
		ours.marker = frame->marker;
	} else {
		ours.module = profile->modules.items[frame->module].path;
		ours.address = frame->address;
		ours.nr_symbols = frame->nr_symbols;
		if (frame->nr_symbols)
			ours.symbols = &profile->symbols.items[frame->first_symbol];
	}
	return sized_copy_out(desc, &ours, sizeof(ours));
}
