/* SPDX-License-Identifier: MIT */
/* Interned strings with dense ids from 0. All zeros is an empty table. Strings never move. */
#ifndef BASE_STRTAB_H
#define BASE_STRTAB_H

#include "base/array.h"
#include "base/map.h"

struct strtab {
	ARRAY(char *) strings;
	struct map by_hash;
};

/* The id of @text, which is copied if new, or -ENOMEM. */
int strtab_add(struct strtab *table, const char *text);
/* The id of @text, or -ENOENT. */
int strtab_find(const struct strtab *table, const char *text);
void strtab_free(struct strtab *table);

static inline const char *strtab_get(const struct strtab *table, uint32_t id)
{
	return table->strings.items[id];
}

#endif
