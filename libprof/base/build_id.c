// SPDX-License-Identifier: MIT
#include "base/build_id.h"

#include <stdio.h>

void build_id_text(const uint8_t *build_id, size_t size, char text[BUILD_ID_TEXT_SIZE])
{
	*text = '\0';
	for (size_t i = 0; i < size; i++)
		snprintf(text + 2 * i, 3, "%02x", build_id[i]);
}
