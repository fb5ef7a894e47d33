// SPDX-License-Identifier: GPL-2.0
/* Built twice: the same code at the same offsets, under other names and with other frame sizes. */
#include "lib/spin.h"

#ifndef WORK
#define WORK first_work
#define FRAME_SIZE 1000
#endif

void enter(uint64_t microseconds);

static FRAME void WORK(uint64_t microseconds)
{
	char bytes[FRAME_SIZE];

	__asm__ volatile("" : : "r"(bytes) : "memory");
	spin(microseconds);
}

void enter(uint64_t microseconds)
{
	WORK(microseconds);
}
