/* SPDX-License-Identifier: MIT */
#ifndef SPACE_COMPRESSED_H
#define SPACE_COMPRESSED_H

struct binary;

/* Makes the compressed debugging sections read as plain ones, or as absent if they are no use. */
void binary_inflate_sections(struct binary *binary);

#endif
