/* SPDX-License-Identifier: MIT */
#ifndef BASE_BUILD_ID_H
#define BASE_BUILD_ID_H

#include <stddef.h>
#include <stdint.h>

#define BUILD_ID_MAX 64
#define BUILD_ID_TEXT_SIZE (2 * BUILD_ID_MAX + 1)

/* Writes at most BUILD_ID_MAX bytes in hexadecimal. */
void build_id_text(const uint8_t *build_id, size_t size, char text[BUILD_ID_TEXT_SIZE]);

#endif
