/* SPDX-License-Identifier: MIT */
#ifndef AGENT_CODE_H
#define AGENT_CODE_H

#include "agent/agent.h"

/* A bit for each page that ever held code. Pages 4 GiB apart may share one, which is harmless. */
#define PAGE_BITS 12
#define FILTER_BITS 20
extern __attribute__((visibility("hidden"))) uint64_t code_filter[(1 << FILTER_BITS) / 64];

static inline uint32_t filter_bit(uintptr_t address)
{
	uint64_t page = address >> PAGE_BITS;

#ifdef __aarch64__
	page &= (1ULL << (48 - PAGE_BITS)) - 1; /* a signed return address is code too */
#endif
	return (page ^ page >> FILTER_BITS) & ((1 << FILTER_BITS) - 1);
}

static inline bool code_contains(uintptr_t address)
{
	uint32_t bit = filter_bit(address);

#ifdef __x86_64__
	if (address >> 56)
		return false;
#endif
	return address >> PAGE_BITS && relaxed_load(&code_filter[bit / 64]) >> bit % 64 & 1;
}

/* Looks for new objects. Takes the dynamic loader's lock. */
void code_scan(void);

#endif
