// SPDX-License-Identifier: MIT
#include "base/strtab.h"

#include <errno.h>

static uint64_t hash_text(const char *text)
{
	size_t left = strlen(text);
	uint64_t hash = left;

	while (left) {
		size_t take = MIN(left, sizeof(uint64_t));
		uint64_t word = 0;

		memcpy(&word, text, take);
		word ^= hash;
		hash = random_next(&word);
		text += take;
		left -= take;
	}
	return hash;
}

/* A string whose hash is taken uses the next free key. Leaves that key in *@key. */
static int look_up(const struct strtab *table, const char *text, uint64_t *key)
{
	uint32_t id;

	for (*key = hash_text(text); (id = map_get(&table->by_hash, *key)) != MAP_ABSENT; ++*key)
		if (!strcmp(strtab_get(table, id), text))
			return (int)id;
	return -ENOENT;
}

int strtab_find(const struct strtab *table, const char *text)
{
	uint64_t key;

	return look_up(table, text, &key);
}

int strtab_add(struct strtab *table, const char *text)
{
	uint64_t key;
	int id = look_up(table, text, &key);
	char *copy;

	if (id >= 0)
		return id;
	if (table->strings.count == INT_MAX ||
	    !array_reserve(&table->strings, table->strings.count + 1))
		return -ENOMEM;
	id = (int)table->strings.count;
	copy = strdup(text);
	if (!copy || map_put(&table->by_hash, key, id)) {
		free(copy);
		return -ENOMEM;
	}
	table->strings.items[table->strings.count++] = copy;
	return id;
}

void strtab_free(struct strtab *table)
{
	array_for_each(text, &table->strings)
		free(*text);
	array_free(&table->strings);
	map_free(&table->by_hash);
}
