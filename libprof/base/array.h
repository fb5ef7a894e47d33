/* SPDX-License-Identifier: MIT */
/* Growing arrays. All zeros is an empty one. Growth moves the items. */
#ifndef BASE_ARRAY_H
#define BASE_ARRAY_H

#include <stdlib.h>
#include <string.h>

#include "base/util.h"

#define ARRAY(type)              \
	struct {                 \
		type *items;     \
		size_t count;    \
		size_t capacity; \
	}

/* Returns the moved items, or NULL with the old ones intact. */
void *array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);

/* Makes room for @wanted items in all; false if memory runs out. */
#define array_reserve(array, wanted)                                                           \
	({                                                                                     \
		size_t wanted_ = (wanted);                                                     \
		bool room_ = (array)->items && wanted_ <= (array)->capacity;                   \
		if (unlikely(!room_)) {                                                        \
			void *moved_ = array_grow((array)->items, &(array)->capacity, wanted_, \
						  sizeof(__typeof__(*(array)->items)));        \
			room_ = moved_ != NULL;                                                \
			if (room_)                                                             \
				(array)->items = moved_;                                       \
		}                                                                              \
		room_;                                                                         \
	})

/* Grows to at least @least items, the new ones zeroed; false if memory runs out. */
#define array_extend(array, least)                                                               \
	({                                                                                       \
		size_t least_ = (least);                                                         \
		bool extended_ = array_reserve(array, least_);                                   \
		if (extended_ && least_ > (array)->count) {                                      \
			memset((array)->items + (array)->count, 0,                               \
			       (least_ - (array)->count) * sizeof(__typeof__(*(array)->items))); \
			(array)->count = least_;                                                 \
		}                                                                                \
		extended_;                                                                       \
	})

/* Appends a zeroed item and yields its address, or NULL if memory runs out. */
#define array_push(array) \
	(array_extend(array, (array)->count + 1) ? &(array)->items[(array)->count - 1] : NULL)

/* Appends a copy of @item; false if memory runs out. */
#define array_append(array, item)                                          \
	({                                                                 \
		__typeof__(*(array)->items) item_ = (item);                \
		bool appended_ = array_reserve(array, (array)->count + 1); \
		if (appended_)                                             \
			(array)->items[(array)->count++] = item_;          \
		appended_;                                                 \
	})

#define array_free(array)                               \
	do {                                            \
		free((array)->items);                   \
		(array)->items = NULL;                  \
		(array)->count = (array)->capacity = 0; \
	} while (0)

/* Declares @item as a pointer to each item in turn. */
#define array_for_each(item, array)                                \
	for (__typeof__(*(array)->items) *(item) = (array)->items; \
	     (item) && (item) < (array)->items + (array)->count; (item)++)

#endif
