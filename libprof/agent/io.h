/* SPDX-License-Identifier: MIT */
/*
 * What the wrappers of descriptors and of streams share. glibc's stdio makes its system calls
 * without passing through the former, so no byte is counted twice.
 */
#ifndef AGENT_IO_H
#define AGENT_IO_H

#include "agent/capture.h"
#include "agent/next.h"

enum io_direction {
	IO_NEITHER,
	IO_READ,
	IO_WRITE,
	IO_COPY = IO_READ | IO_WRITE,
};

struct io_call {
	uint64_t start; /* 0 if it is not timed */
	uint64_t read, written;
};

static inline void io_moved(struct io_call *call, enum io_direction direction, int64_t bytes)
{
	if (bytes > 0 && direction & IO_READ)
		call->read += bytes;
	if (bytes > 0 && direction & IO_WRITE)
		call->written += bytes;
}

/* Adds to the totals, and returns whether @capture is to be sent. */
bool io_count(const struct io_call *call, enum io_direction direction, const void *site,
	      struct capture *capture);

AGENT_INLINE void io_finish(const struct io_call *call, enum io_direction direction)
{
	struct capture capture;

	if (io_count(call, direction, __builtin_return_address(0), &capture))
		capture_here(&capture);
}

/* The body of a wrapper that returns @expression, which moves @bytes: a function of `result`. */
#define IO_BODY(direction, expression, bytes)      \
	struct io_call call = { 0 };               \
                                                   \
	if (!agent_measures(AGENT_IO))             \
		return expression;                 \
	call.start = agent_clock(CLOCK_MONOTONIC); \
	__auto_type result = expression;           \
	io_moved(&call, direction, bytes);         \
	io_finish(&call, direction);               \
	return result

#endif
