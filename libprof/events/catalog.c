// SPDX-License-Identifier: MIT
/* All the names of counters and clocks, and the nearest one to a mistyped name. */
#include <ctype.h>

#include "events/lookup.h"

#define LONGEST_COMPARED 128

int catalog_list_native(const char *directory, catalog_visitor visit, void *data)
{
	int ret = libpfm_list(visit, data);

	if (!ret && (directory || !libpfm_knows_cpu()))
		ret = sysfs_list(directory, visit, data);
	return ret;
}

static bool alike(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b) ||
	       (strchr("-_. ", a) && strchr("-_. ", b));
}

/* Insertions, deletions, replacements and swaps of neighbours. */
static size_t edit_distance(const char *a, const char *b)
{
	size_t a_length = strnlen(a, LONGEST_COMPARED), b_length = strnlen(b, LONGEST_COMPARED);
	size_t rows[3][LONGEST_COMPARED + 1] = { 0 };

	for (size_t i = 0; i <= a_length; i++) {
		size_t *row = rows[i % 3], *above = rows[(i + 2) % 3];
		const size_t *two_above = rows[(i + 1) % 3];

		for (size_t j = 0; j <= b_length; j++) {
			if (!i || !j) {
				row[j] = i + j;
				continue;
			}
			row[j] = MIN(above[j], row[j - 1]) + 1;
			row[j] = MIN(row[j], above[j - 1] + !alike(a[i - 1], b[j - 1]));
			if (i > 1 && j > 1 && alike(a[i - 1], b[j - 2]) &&
			    alike(a[i - 2], b[j - 1]))
				row[j] = MIN(row[j], two_above[j - 2] + 1);
		}
	}
	return rows[a_length % 3][b_length];
}

struct search {
	const char *typed;
	char *nearest;
	size_t distance; /* to beat */
};

static int consider(void *data, const struct catalog_entry *entry)
{
	struct search *search = data;
	size_t distance = edit_distance(search->typed, entry->name);

	/* An abbreviation is as near as two slips. */
	if (strlen(search->typed) >= 4 && strcasestr(entry->name, search->typed))
		distance = MIN(distance, 2);
	if (distance < search->distance) {
		free(search->nearest);
		search->nearest = strdup(entry->name);
		search->distance = distance;
	}
	return 0;
}

char *catalog_nearest(const char *directory, const char *name, const char *const *other_names)
{
	struct search search = { .typed = name, .distance = strlen(name) / 2 + 1 };

	/* Other profilers' names for it, which no spelling leads to. */
	if (!edit_distance(name, "wallclock") || !edit_distance(name, "wall-clock") ||
	    !edit_distance(name, "walltime") || !edit_distance(name, "wall-time"))
		return strdup("realtime");
	/* Words that are over two slips from any one name are more likely several names. */
	if (strchr(name, ' '))
		search.distance = MIN(search.distance, 3);
	generic_list(consider, &search);
	ready_set_list(consider, &search);
	catalog_list_native(directory, consider, &search);
	for (; other_names && *other_names; other_names++)
		consider(&search, &(struct catalog_entry){ .name = *other_names });
	return search.nearest;
}
