// SPDX-License-Identifier: MIT
/* The printf() and scanf() families. Each member forwards to the one that takes a va_list. */
#include <errno.h>
#include <stdarg.h>
#include <wchar.h>

#include "agent/stream.h"

#define UNPACK(...) __VA_ARGS__

/*
 * Defines the member @name with "..." and the member @v_name with a va_list. Both take @parameters
 * before the format, and have @body call v_name with @arguments. The C names are our own, since
 * the headers redirect some of the real ones.
 */
#define FAMILY(name, v_name, character, parameters, arguments, body, file)                       \
	DEFINE_LIBC_NEXT(v_name##_, #v_name);                                                    \
	AGENT_EXPORT int v_name##_(UNPACK parameters const character *format,                    \
				   va_list list) __asm__(#v_name);                               \
	AGENT_EXPORT int name##_(UNPACK parameters const character *format, ...) __asm__(#name); \
                                                                                                 \
	AGENT_INLINE int count_##name(UNPACK parameters const character *format, va_list list)   \
	{                                                                                        \
		body(file, NEXT(v_name##_)(UNPACK arguments format, list));                      \
	}                                                                                        \
                                                                                                 \
	int v_name##_(UNPACK parameters const character *format, va_list list)                   \
	{                                                                                        \
		return count_##name(UNPACK arguments format, list);                              \
	}                                                                                        \
                                                                                                 \
	int name##_(UNPACK parameters const character *format, ...)                              \
	{                                                                                        \
		va_list list;                                                                    \
		int result;                                                                      \
                                                                                                 \
		va_start(list, format);                                                          \
		result = count_##name(UNPACK arguments format, list);                            \
		va_end(list);                                                                    \
		return result;                                                                   \
	}

/* scanf() does not say how much it consumed. */
struct scan {
	off_t position; /* negative for a pipe or a terminal */
	const char *read_at, *read_end;
};

static struct scan scan_state(FILE *stream)
{
	int saved_errno = errno;
	struct scan scan = { ftello(stream), stream->_IO_read_ptr, stream->_IO_read_end };

	errno = saved_errno;
	return scan;
}

static int64_t scanned(const struct scan *before, FILE *stream, int result)
{
	struct scan after = scan_state(stream);

	if (before->position >= 0 && after.position >= before->position)
		return after.position - before->position;
	if (after.read_end == before->read_end &&
	    (after.read_at > before->read_at || (after.read_at == before->read_at && result <= 0)))
		return after.read_at - before->read_at;
	/* The buffer was refilled. Refills before the last leave no trace. */
	return (before->read_end - before->read_at) + (after.read_at - stream->_IO_read_base);
}

#define TO_STREAM(file, expression) STREAM_BODY(file, true, IO_WRITE, expression, result)
#define TO_DESCRIPTOR(file, expression) IO_BODY(IO_WRITE, expression, result)
#define FROM_STREAM(file, expression)                    \
	struct scan before = { 0 };                      \
                                                         \
	if (agent_has(AGENT_IO) && (file)->_fileno >= 0) \
		before = scan_state(file);               \
	STREAM_BODY(file, true, IO_READ, expression, scanned(&before, file, result))

#define PRINTS(letter, character)                                                               \
	FAMILY(letter##printf, v##letter##printf, character, (), (), TO_STREAM, stdout)         \
	FAMILY(f##letter##printf, vf##letter##printf, character, (FILE * stream, ), (stream, ), \
	       TO_STREAM, stream)                                                               \
	FAMILY(__##letter##printf_chk, __v##letter##printf_chk, character, (int level, ),       \
	       (level, ), TO_STREAM, stdout)                                                    \
	FAMILY(__f##letter##printf_chk, __vf##letter##printf_chk, character,                    \
	       (FILE * stream, int level, ), (stream, level, ), TO_STREAM, stream)

#define SCANS(standard, letter, character)                                             \
	FAMILY(standard##letter##scanf, standard##v##letter##scanf, character, (), (), \
	       FROM_STREAM, stdin)                                                     \
	FAMILY(standard##f##letter##scanf, standard##vf##letter##scanf, character,     \
	       (FILE * stream, ), (stream, ), FROM_STREAM, stream)

PRINTS(, char)
PRINTS(w, wchar_t)
FAMILY(dprintf, vdprintf, char, (int fd, ), (fd, ), TO_DESCRIPTOR, NULL)
FAMILY(__dprintf_chk, __vdprintf_chk, char, (int fd, int level, ), (fd, level, ), TO_DESCRIPTOR,
       NULL)

SCANS(, , char)
SCANS(, w, wchar_t)
SCANS(__isoc99_, , char)
SCANS(__isoc99_, w, wchar_t)
SCANS(__isoc23_, , char)
SCANS(__isoc23_, w, wchar_t)
