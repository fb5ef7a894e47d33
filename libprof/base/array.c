// SPDX-License-Identifier: MIT
#include "base/array.h"

void *array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	size_t grown = MAX(MAX(wanted, 4), *capacity + *capacity / 2);
	void *moved = reallocarray(items, grown, item_size);

	if (moved)
		*capacity = grown;
	return moved;
}
