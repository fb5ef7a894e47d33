/* SPDX-License-Identifier: MIT */
#ifndef FORMATS_APPEND_H
#define FORMATS_APPEND_H

#include "base/array.h"

#ifndef array_append
/* Appends a copy of @item; false if memory runs out. */
#define array_append(array, item)                                                       \
	({                                                                              \
		__typeof__(*(array)->items) item_ = (item), *slot_ = array_push(array); \
		if (slot_)                                                              \
			*slot_ = item_;                                                 \
		slot_ != NULL;                                                          \
	})
#endif

#endif
