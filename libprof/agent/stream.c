// SPDX-License-Identifier: MIT
/*
 * The bytes of a stream that no wrapper sees, and the calls that move none.
 *
 * Compilers inline getc_unlocked(), putc_unlocked() and short forms of their relatives into steps
 * of the stream's buffer pointers, which are part of glibc's ABI. So we note the pointers after
 * each call, and the next call is charged with how far they have moved. That needs the stream to
 * stand still meanwhile, and ends once a second thread uses it.
 */
#include "agent/stream.h"

#define IS_FILE_BUFFER 0x2000 /* in _flags; not set for streams to memory */
#define MARKS 1024

struct stream_mark {
	FILE *stream;
	const struct agent_thread *owner;
	bool shared;
	bool inlined; /* the program has shown that it steps the pointers */
	const char *read_at, *write_at;
	size_t pushed_back; /* counted already, and to be read again */
};

static struct stream_mark marks[MARKS];

static bool is_mine(const struct stream_mark *mark)
{
	return relaxed_load(&mark->owner) == &agent_self &&
	       !__atomic_load_n(&mark->shared, __ATOMIC_SEQ_CST);
}

static size_t advance(const char *base, const char *from, const char *to)
{
	return from && base <= from && from <= to ? to - from : 0;
}

static void add_inlined(struct stream_call *call)
{
	const struct stream_mark *mark = call->mark;
	const FILE *stream = call->stream;
	size_t read = advance(stream->_IO_read_base, mark->read_at, stream->_IO_read_ptr);
	size_t written = advance(stream->_IO_write_base, mark->write_at, stream->_IO_write_ptr);

	/* A second thread says so before it moves the pointers, so ask after reading them. */
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	if (is_mine(mark) && stream->_mode <= 0) {
		call->io.read = read;
		call->io.written = written;
	}
}

bool stream_enter(struct stream_call *call, FILE *stream, bool timed)
{
	struct stream_mark *mark;
	FILE *marked;

	/* A stream with callbacks has no descriptor either. What those do is counted there. */
	if (!agent_has(AGENT_IO) || !stream || !(stream->_flags & IS_FILE_BUFFER) ||
	    stream->_fileno < 0)
		return false;

	mark = &marks[stream->_fileno % MARKS];
	*call = (struct stream_call){ .stream = stream, .mark = mark };
	marked = relaxed_load(&mark->stream);
	if (marked != stream && __atomic_compare_exchange_n(&mark->stream, &marked, stream, false,
							    __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
		relaxed_store(&mark->owner, &agent_self);
		mark->pushed_back = 0;
		mark->inlined = false;
	} else if (is_mine(mark)) {
		add_inlined(call);
	} else if (!relaxed_load(&mark->shared)) {
		__atomic_store_n(&mark->shared, true, __ATOMIC_SEQ_CST);
	}
	if (timed)
		call->io.start = agent_clock(CLOCK_MONOTONIC);
	return true;
}

void stream_pushed_back(struct stream_call *call, size_t bytes)
{
	relaxed_add(&call->mark->pushed_back, bytes);
}

bool stream_leave(struct stream_call *call, enum io_direction direction, int64_t bytes)
{
	struct stream_mark *mark = call->mark;
	size_t again = relaxed_load(&mark->pushed_back);

	io_moved(&call->io, direction, bytes);
	again = again < call->io.read ? again : call->io.read;
	if (again) {
		relaxed_add(&mark->pushed_back, -again);
		call->io.read -= again;
	}
	if (call->stream && is_mine(mark)) {
		mark->read_at = call->stream->_IO_read_ptr;
		mark->write_at = call->stream->_IO_write_ptr;
	}
	return agent_measures(AGENT_IO) &&
	       (direction || call->io.start || call->io.read || call->io.written);
}

/* What inlined code calls when the buffer is full or empty. */
LIBC_WRAPPER(int, __overflow, (FILE * stream, int byte))
{
	STREAM_BODY(stream, true, IO_WRITE, NEXT(__overflow)(stream, byte),
		    (call.mark->inlined = true, result != EOF && byte != EOF));
}

LIBC_WRAPPER(int, __uflow, (FILE * stream))
{
	STREAM_BODY(stream, true, IO_READ, NEXT(__uflow)(stream),
		    (call.mark->inlined = true, result != EOF));
}

/* Before glibc flushes every stream. */
static void count_all_inlined(void)
{
	for (size_t i = 0; agent_has(AGENT_IO) && i < MARKS; i++) {
		struct stream_call call;

		if (is_mine(&marks[i]) && marks[i].inlined &&
		    stream_enter(&call, marks[i].stream, false))
			stream_finish(&call, IO_NEITHER, 0);
	}
}

__attribute__((destructor)) static void flush_at_exit(void)
{
	count_all_inlined();
}

static void note_all_flushed(void)
{
	for (size_t i = 0; agent_has(AGENT_IO) && i < MARKS; i++)
		if (is_mine(&marks[i]) && marks[i].inlined)
			marks[i].write_at = marks[i].stream->_IO_write_ptr;
}

#define FLUSHES(name)                                                         \
	LIBC_WRAPPER(int, name, (FILE * stream))                              \
	{                                                                     \
		if (!stream) {                                                \
			int status;                                           \
                                                                              \
			count_all_inlined();                                  \
			status = NEXT(name)(NULL);                            \
			note_all_flushed();                                   \
			return status;                                        \
		}                                                             \
		STREAM_BODY(stream, true, IO_NEITHER, NEXT(name)(stream), 0); \
	}

FLUSHES(fflush)
FLUSHES(fflush_unlocked)

/* Before the stream goes, as another thread may then open one with the same descriptor. */
static void forget(struct stream_call *call)
{
	struct stream_mark *mark = call->mark;

	call->stream = NULL;
	relaxed_store(&mark->owner, NULL);
	relaxed_store(&mark->shared, false);
	relaxed_store(&mark->stream, NULL);
}

#define CLOSES(type, name, timed, parameters, arguments) \
	LIBC_WRAPPER(type, name, parameters)             \
	{                                                \
		struct stream_call call;                 \
		type result;                             \
                                                         \
		if (!stream_enter(&call, stream, timed)) \
			return NEXT(name) arguments;     \
		forget(&call);                           \
		result = NEXT(name) arguments;           \
		stream_finish(&call, IO_NEITHER, 0);     \
		return result;                           \
	}

/* These move the pointers themselves, and drop what was pushed back. */
#define MOVES(name, parameters, arguments)                                   \
	LIBC_WRAPPER(int, name, parameters)                                  \
	{                                                                    \
		STREAM_BODY(stream, false, IO_NEITHER, NEXT(name) arguments, \
			    (relaxed_store(&call.mark->pushed_back, 0), 0)); \
	}

/* clang-format off */
CLOSES(int, fclose, true, (FILE *stream), (stream))
CLOSES(int, pclose, false, (FILE *stream), (stream))
CLOSES(FILE *, freopen, true, (const char *path, const char *mode, FILE *stream),
       (path, mode, stream))
CLOSES(FILE *, freopen64, true, (const char *path, const char *mode, FILE *stream),
       (path, mode, stream))

MOVES(fseek, (FILE *stream, long offset, int whence), (stream, offset, whence))
MOVES(fseeko, (FILE *stream, off_t offset, int whence), (stream, offset, whence))
MOVES(fseeko64, (FILE *stream, off_t offset, int whence), (stream, offset, whence))
MOVES(fsetpos, (FILE *stream, const fpos_t *position), (stream, position))
MOVES(fsetpos64, (FILE *stream, const fpos64_t *position), (stream, position))
MOVES(setvbuf, (FILE *stream, char *buffer, int mode, size_t size), (stream, buffer, mode, size))
/* clang-format on */

LIBC_WRAPPER(void, rewind, (FILE * stream))
{
	struct stream_call call;
	bool counted = stream_enter(&call, stream, false);

	NEXT(rewind)(stream);
	if (counted) {
		relaxed_store(&call.mark->pushed_back, 0);
		stream_finish(&call, IO_NEITHER, 0);
	}
}

LIBC_WRAPPER(int, ungetc, (int byte, FILE *stream))
{
	struct stream_call call;
	int result;

	if (!stream_enter(&call, stream, false))
		return NEXT(ungetc)(byte, stream);
	result = NEXT(ungetc)(byte, stream);
	stream_finish(&call, IO_NEITHER, 0);
	stream_pushed_back(&call, result != EOF);
	return result;
}
