/* SPDX-License-Identifier: MIT */
/* What the wrappers of stdio share. */
#ifndef AGENT_STREAM_H
#define AGENT_STREAM_H

#include <stdio.h>

#include "agent/io.h"

struct stream_call {
	struct io_call io;
	FILE *stream;
	struct stream_mark *mark;
};

/* Returns false if the stream is to be left alone. An untimed call must not be able to block. */
bool stream_enter(struct stream_call *call, FILE *stream, bool timed);
/* Returns whether there is something to count. The stream is NULL if the call closed it. */
bool stream_leave(struct stream_call *call, enum io_direction direction, int64_t bytes);
void stream_pushed_back(struct stream_call *call, size_t bytes);

AGENT_INLINE void stream_finish(struct stream_call *call, enum io_direction direction,
				int64_t bytes)
{
	if (stream_leave(call, direction, bytes))
		io_finish(&call->io, direction);
}

/* As IO_BODY(). */
#define STREAM_BODY(file, timed, direction, expression, bytes) \
	struct stream_call call;                               \
                                                               \
	if (!stream_enter(&call, file, timed))                 \
		return expression;                             \
	__auto_type result = expression;                       \
	stream_finish(&call, direction, bytes);                \
	return result

#define STREAM_WRAPPER(type, name, file, direction, bytes, parameters, arguments) \
	LIBC_WRAPPER(type, name, parameters)                                      \
	{                                                                         \
		STREAM_BODY(file, true, direction, NEXT(name) arguments, bytes);  \
	}

#endif
