// SPDX-License-Identifier: MIT
#include "base/sized.h"

#include <string.h>

#include "base/error.h"

/* No public struct comes near this: a larger size was never initialised. */
#define LARGEST_SIZE 4096

static size_t size_of(const void *theirs)
{
	size_t size = *(const size_t *)theirs;

	return size >= sizeof(size) && size <= LARGEST_SIZE ? size : 0;
}

int sized_copy_in(void *ours, size_t our_size, const void *theirs, struct prof_error *err)
{
	memset(ours, 0, our_size);
	if (theirs) {
		size_t their_size = size_of(theirs);

		if (!their_size)
			return fail(err, -EINVAL, "a struct's size field is not set to its sizeof");
		for (size_t at = our_size; at < their_size; at++)
			if (((const char *)theirs)[at])
				return fail(err, -E2BIG, "an option needs a newer libprof than %s",
					    prof_version());
		memcpy(ours, theirs, MIN(our_size, their_size));
	}
	*(size_t *)ours = our_size;
	return 0;
}

int sized_copy_out(void *theirs, const void *ours, size_t our_size)
{
	size_t their_size = theirs ? size_of(theirs) : 0;

	if (!their_size)
		return -EINVAL;
	memset(theirs, 0, their_size);
	memcpy(theirs, ours, MIN(our_size, their_size));
	*(size_t *)theirs = their_size;
	return 0;
}
