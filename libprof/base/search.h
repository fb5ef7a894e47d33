/* SPDX-License-Identifier: MIT */
#ifndef BASE_SEARCH_H
#define BASE_SEARCH_H

#include <stddef.h>

/*
 * For how many indices @at, from 0 up to @count, @condition holds. It must hold for a leading run
 * and for none after. bsearch() finds only equal items, and through a call for each comparison.
 */
#define count_leading(at, count, condition)                     \
	({                                                      \
		size_t low_ = 0, high_ = (count);               \
		while (low_ < high_) {                          \
			size_t(at) = low_ + (high_ - low_) / 2; \
			if (condition)                          \
				low_ = (at) + 1;                \
			else                                    \
				high_ = (at);                   \
		}                                               \
		low_;                                           \
	})

#endif
