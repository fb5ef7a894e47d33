// SPDX-License-Identifier: MIT
#include "space/address_space.h"

#include <errno.h>

#include "base/search.h"
#include "space/image.h"

static size_t first_ending_after(const struct address_space *space, uint64_t address)
{
	return count_leading(at, space->live.count, space->live.items[at].end <= address);
}

static int insert_live(struct address_space *space, size_t at, struct code_mapping mapping)
{
	if (!array_reserve(&space->live, space->live.count + 1))
		return -ENOMEM;
	memmove(space->live.items + at + 1, space->live.items + at,
		(space->live.count++ - at) * sizeof(mapping));
	space->live.items[at] = mapping;
	image_get(mapping.image);
	return 0;
}

/* Makes @address a border between live mappings. */
static int split_at(struct address_space *space, uint64_t address)
{
	size_t at = first_ending_after(space, address);
	struct code_mapping upper;

	if (at == space->live.count || space->live.items[at].start >= address)
		return 0;
	upper = space->live.items[at];
	upper.start = address;
	if (insert_live(space, at + 1, upper))
		return -ENOMEM;
	space->live.items[at].end = address;
	return 0;
}

/* Of two mappings of one range, the later stays live, whichever we heard of first. */
static int contest(struct address_space *space, struct code_mapping *holder,
		   struct code_mapping piece, uint64_t next_version)
{
	struct code_mapping *loser;

	/* Said again: by mprotect(), or by a second look at /proc. */
	if (holder->image == piece.image && holder->bias == piece.bias)
		return 0;
	loser = array_push(&space->dead);
	if (!loser)
		return -ENOMEM;
	image_get(piece.image);
	if (holder->born > piece.born) {
		*loser = piece;
	} else {
		*loser = *holder;
		*holder = piece;
	}
	loser->died = holder->born;
	space->changed_at = MAX(space->changed_at, holder->born);
	space->version = next_version;
	return 0;
}

int address_space_add(struct address_space *space, const struct code_mapping *mapping,
		      uint64_t next_version)
{
	struct code_mapping piece = *mapping;
	int ret = split_at(space, mapping->start) ?: split_at(space, mapping->end);

	for (size_t at = first_ending_after(space, piece.start); !ret && piece.start < mapping->end;
	     at++, piece.start = piece.end) {
		struct code_mapping *next = at < space->live.count ? &space->live.items[at] : NULL;

		if (next && next->start == piece.start) {
			piece.end = next->end;
			ret = contest(space, next, piece, next_version);
		} else {
			piece.end = next ? MIN(next->start, mapping->end) : mapping->end;
			ret = insert_live(space, at, piece);
		}
	}
	return ret;
}

static int inherit(struct address_space *child, const struct code_mapping *mappings, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct code_mapping copy = mappings[i];

		if (copy.born > child->born || copy.died <= child->born)
			continue;
		copy.died = NEVER;
		if (address_space_add(child, &copy, child->version))
			return -ENOMEM;
	}
	return 0;
}

int address_space_inherit(struct address_space *child, const struct address_space *parent)
{
	int ret = inherit(child, parent->live.items, parent->live.count);

	return ret ?: inherit(child, parent->dead.items, parent->dead.count);
}

void address_space_retire(struct address_space *space, uint64_t time)
{
	size_t kept = 0;

	array_for_each(mapping, &space->dead) {
		if (mapping->died > time)
			space->dead.items[kept++] = *mapping;
		else
			image_put(mapping->image);
	}
	space->dead.count = kept;
}

void address_space_free(struct address_space *space)
{
	address_space_retire(space, NEVER);
	array_for_each(mapping, &space->live)
		image_put(mapping->image);
	array_free(&space->live);
	array_free(&space->dead);
	free(space);
}

const struct code_mapping *address_space_find(const struct address_space *space, uint64_t address,
					      uint64_t time)
{
	size_t at = first_ending_after(space, address);
	const struct code_mapping *best;

	if (at == space->live.count || space->live.items[at].start > address)
		return NULL;
	best = &space->live.items[at];
	if (best->born <= time)
		return best;
	/*
	 * The one born last before @time, or else the first after it: a mapping read from /proc is
	 * dated when we looked, not when it was made.
	 */
	for (size_t i = 0; i < space->dead.count; i++) {
		const struct code_mapping *mapping = &space->dead.items[i];

		if (address < mapping->start || address >= mapping->end)
			continue;
		if (best->born > time ? mapping->born < best->born :
					mapping->born > best->born && mapping->born <= time)
			best = mapping;
	}
	return best;
}
