// SPDX-License-Identifier: MIT
/* What recorders and counting sets hold. */
#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "agent/sde.h"

struct sde_items {
	size_t item_size, count, capacity;
	char *recorded; /* in their order */
	void *set;	/* a tsearch() tree of struct element */
};

struct element {
	const void *bytes;
	size_t size, key_size;
	uint32_t type_id;
	uint64_t count;
};

struct sde_items *sde_items_new(size_t item_size)
{
	struct sde_items *items = calloc(1, sizeof(*items));

	if (items)
		items->item_size = item_size;
	return items;
}

static bool make_room(struct sde_items *items)
{
	size_t capacity = items->capacity ? 2 * items->capacity : 256;
	char *moved = reallocarray(items->recorded, capacity, items->item_size ?: 1);

	if (moved) {
		items->recorded = moved;
		items->capacity = capacity;
	}
	return moved;
}

bool sde_record(struct sde_items *items, const void *item, size_t size)
{
	bool room;

	pthread_mutex_lock(&sde_lock);
	room = items->count < items->capacity || make_room(items);
	if (room) {
		char *slot = items->recorded + items->count++ * items->item_size;

		memset(slot, 0, items->item_size);
		memcpy(slot, item, size < items->item_size ? size : items->item_size);
	}
	pthread_mutex_unlock(&sde_lock);
	return room;
}

void sde_items_clear(struct sde_items *items)
{
	pthread_mutex_lock(&sde_lock);
	items->count = 0;
	pthread_mutex_unlock(&sde_lock);
}

/* The library's comparator and a tool's visitor work on a copy, outside the lock. */
static char *copy_recorded(struct sde_items *items, size_t *count)
{
	char *copy;

	pthread_mutex_lock(&sde_lock);
	*count = items->count;
	copy = *count ? malloc(*count * items->item_size + 1) : NULL;
	if (copy)
		memcpy(copy, items->recorded, *count * items->item_size);
	pthread_mutex_unlock(&sde_lock);
	return copy;
}

bool sde_quantile(const struct sde_counter *quantile, union agent_number *value)
{
	struct sde_items *items = quantile->items;
	unsigned int percent = quantile->percent;
	size_t count, rank;
	char *sorted = copy_recorded(items, &count);

	if (!sorted)
		return false;
	qsort(sorted, count, items->item_size, quantile->compare);
	rank = percent < 100 ? count * percent / 100 : count - 1;
	*value = sde_decode(quantile->info.type, sorted + rank * items->item_size);
	free(sorted);
	return true;
}

static int compare_elements(const void *left, const void *right)
{
	const struct element *a = left, *b = right;

	if (a->type_id != b->type_id)
		return a->type_id < b->type_id ? -1 : 1;
	if (a->key_size != b->key_size)
		return a->key_size < b->key_size ? -1 : 1;
	return memcmp(a->bytes, b->bytes, a->key_size);
}

static struct element *add_element(struct sde_items *items, const struct element *key)
{
	struct element *element = malloc(sizeof(*element) + key->size);

	if (!element)
		return NULL;
	*element = *key;
	element->bytes = memcpy(element + 1, key->bytes, key->size);
	if (tsearch(element, &items->set, compare_elements))
		return element;
	free(element);
	return NULL;
}

bool sde_set_insert(struct sde_items *items, const void *item, size_t size, size_t key_size,
		    uint32_t type_id)
{
	struct element key = { item, size > key_size ? size : key_size, key_size, type_id, 0 };
	struct element **found, *element;

	pthread_mutex_lock(&sde_lock);
	found = tfind(&key, &items->set, compare_elements);
	element = found ? *found : add_element(items, &key);
	if (element)
		element->count++;
	pthread_mutex_unlock(&sde_lock);
	return element;
}

bool sde_set_remove(struct sde_items *items, const void *item, size_t key_size, uint32_t type_id)
{
	struct element key = { item, key_size, key_size, type_id, 0 };
	struct element **found, *element;
	bool present;

	pthread_mutex_lock(&sde_lock);
	found = tfind(&key, &items->set, compare_elements);
	element = found ? *found : NULL;
	present = element;
	if (element && !--element->count) {
		tdelete(&key, &items->set, compare_elements);
		free(element);
	}
	pthread_mutex_unlock(&sde_lock);
	return present;
}

struct walk {
	sde_item_visitor visit;
	void *data;
	int result;
};

static void visit_element(const void *node, VISIT when, void *data)
{
	const struct element *element = *(struct element *const *)node;
	struct walk *walk = data;

	if (!walk->result && (when == postorder || when == leaf))
		walk->result = walk->visit(walk->data, element->bytes, element->size,
					   element->type_id, element->count);
}

int sde_items_visit(struct sde_items *items, sde_item_visitor visit, void *data)
{
	struct walk walk = { visit, data, 0 };
	size_t count;
	char *copy = copy_recorded(items, &count);

	if (count && !copy)
		return -ENOMEM;
	for (size_t i = 0; i < count && !walk.result; i++)
		walk.result = visit(data, copy + i * items->item_size, items->item_size, 0, 1);
	free(copy);

	pthread_mutex_lock(&sde_lock);
	twalk_r(items->set, visit_element, &walk);
	pthread_mutex_unlock(&sde_lock);
	return walk.result;
}
