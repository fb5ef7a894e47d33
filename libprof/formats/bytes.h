/* SPDX-License-Identifier: MIT */
/* Fields of little-endian files. A failed write shows in ferror(). */
#ifndef FORMATS_BYTES_H
#define FORMATS_BYTES_H

#include <stdint.h>
#include <stdio.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "fields are copied as they are");

/* Writes the low @size bytes of @value. */
static inline void put_integer(FILE *out, uint64_t value, size_t size)
{
	fwrite(&value, size, 1, out);
}

#endif
