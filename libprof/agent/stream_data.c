// SPDX-License-Identifier: MIT
/* The calls of stdio that move bytes as they are: blocks, lines and characters. */
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <wchar.h>

#include "agent/stream.h"

#undef fread_unlocked
#undef fwrite_unlocked

/* Asks for bytes rather than items, to learn of the part of an item that was moved. */
#define BLOCKS(name, direction, parameters, ...)                         \
	LIBC_WRAPPER(size_t, name, parameters)                           \
	{                                                                \
		struct stream_call call;                                 \
		size_t bytes;                                            \
                                                                         \
		if (__builtin_mul_overflow(size, n, &bytes) || !bytes || \
		    !stream_enter(&call, stream, true))                  \
			return NEXT(name)(__VA_ARGS__, size, n, stream); \
		bytes = NEXT(name)(__VA_ARGS__, 1, bytes, stream);       \
		stream_finish(&call, direction, bytes);                  \
		return bytes / size;                                     \
	}

/* What fgets() read, even if the line holds a zero byte. */
static size_t line_size(const char *line, int room, FILE *stream)
{
	size_t length = line ? strlen(line) : 0;
	const char *end;

	if (!line || (length && line[length - 1] == '\n') || feof_unlocked(stream) ||
	    ferror_unlocked(stream))
		return length;
	end = memchr(line, '\n', room - 1);
	return end ? end + 1 - line : room - 1;
}

#define READS_LINE(name, parameters, arguments)                                                 \
	STREAM_WRAPPER(char *, name, stream, IO_READ, line_size(result, n, stream), parameters, \
		       arguments)

#define READS_UNTIL(name, parameters, arguments) \
	STREAM_WRAPPER(ssize_t, name, stream, IO_READ, result, parameters, arguments)

#define WRITES_TEXT(name, file, extra, parameters, arguments)                              \
	STREAM_WRAPPER(int, name, file, IO_WRITE, result < 0 ? 0 : strlen(text) + (extra), \
		       parameters, arguments)

/* Reading the clock would cost many times a call that stays within the buffer. */
#define READS_BYTE(name, file, parameters, arguments)                                    \
	LIBC_WRAPPER(int, name, parameters)                                              \
	{                                                                                \
		STREAM_BODY(file, (file)->_IO_read_ptr >= (file)->_IO_read_end, IO_READ, \
			    NEXT(name) arguments, result != EOF);                        \
	}

#define WRITES_BYTE(name, file, parameters, arguments)                                      \
	LIBC_WRAPPER(int, name, parameters)                                                 \
	{                                                                                   \
		STREAM_BODY(file, (file)->_IO_write_ptr >= (file)->_IO_write_end, IO_WRITE, \
			    NEXT(name) arguments, result != EOF);                           \
	}

/* In the locale's encoding. What it cannot encode counts as one byte. */
static size_t wide_size(wchar_t character)
{
	int saved_errno = errno;
	mbstate_t state = { 0 };
	char bytes[MB_LEN_MAX];
	size_t size = wcrtomb(bytes, character, &state);

	errno = saved_errno;
	return size == (size_t)-1 ? 1 : size;
}

static size_t wide_text_size(const wchar_t *text)
{
	size_t size = 0;

	while (text && *text)
		size += wide_size(*text++);
	return size;
}

#define MOVES_WIDE(name, file, direction, parameters, arguments)                              \
	STREAM_WRAPPER(wint_t, name, file, direction, result == WEOF ? 0 : wide_size(result), \
		       parameters, arguments)

#define READS_WIDE_LINE(name, parameters, arguments)                                         \
	STREAM_WRAPPER(wchar_t *, name, stream, IO_READ, wide_text_size(result), parameters, \
		       arguments)

#define WRITES_WIDE_TEXT(name)                                                             \
	STREAM_WRAPPER(int, name, stream, IO_WRITE, result < 0 ? 0 : wide_text_size(text), \
		       (const wchar_t *text, FILE *stream), (text, stream))

/* clang-format off */
BLOCKS(fread, IO_READ, (void *to, size_t size, size_t n, FILE *stream), to)
BLOCKS(fread_unlocked, IO_READ, (void *to, size_t size, size_t n, FILE *stream), to)
BLOCKS(__fread_chk, IO_READ, (void *to, size_t room, size_t size, size_t n, FILE *stream), to, room)
BLOCKS(__fread_unlocked_chk, IO_READ, (void *to, size_t room, size_t size, size_t n, FILE *stream),
       to, room)
BLOCKS(fwrite, IO_WRITE, (const void *from, size_t size, size_t n, FILE *stream), from)
BLOCKS(fwrite_unlocked, IO_WRITE, (const void *from, size_t size, size_t n, FILE *stream), from)

READS_LINE(fgets, (char *to, int n, FILE *stream), (to, n, stream))
READS_LINE(fgets_unlocked, (char *to, int n, FILE *stream), (to, n, stream))
READS_LINE(__fgets_chk, (char *to, size_t room, int n, FILE *stream), (to, room, n, stream))
READS_LINE(__fgets_unlocked_chk, (char *to, size_t room, int n, FILE *stream),
	   (to, room, n, stream))
READS_UNTIL(getline, (char **to, size_t *room, FILE *stream), (to, room, stream))
READS_UNTIL(getdelim, (char **to, size_t *room, int end, FILE *stream), (to, room, end, stream))
READS_UNTIL(__getdelim, (char **to, size_t *room, int end, FILE *stream), (to, room, end, stream))
WRITES_TEXT(fputs, stream, 0, (const char *text, FILE *stream), (text, stream))
WRITES_TEXT(fputs_unlocked, stream, 0, (const char *text, FILE *stream), (text, stream))
WRITES_TEXT(puts, stdout, 1, (const char *text), (text))

READS_BYTE(fgetc, stream, (FILE *stream), (stream))
READS_BYTE(fgetc_unlocked, stream, (FILE *stream), (stream))
READS_BYTE(getc, stream, (FILE *stream), (stream))
READS_BYTE(getc_unlocked, stream, (FILE *stream), (stream))
READS_BYTE(_IO_getc, stream, (FILE *stream), (stream))
READS_BYTE(getchar, stdin, (void), ())
READS_BYTE(getchar_unlocked, stdin, (void), ())
WRITES_BYTE(fputc, stream, (int byte, FILE *stream), (byte, stream))
WRITES_BYTE(fputc_unlocked, stream, (int byte, FILE *stream), (byte, stream))
WRITES_BYTE(putc, stream, (int byte, FILE *stream), (byte, stream))
WRITES_BYTE(putc_unlocked, stream, (int byte, FILE *stream), (byte, stream))
WRITES_BYTE(_IO_putc, stream, (int byte, FILE *stream), (byte, stream))
WRITES_BYTE(putchar, stdout, (int byte), (byte))
WRITES_BYTE(putchar_unlocked, stdout, (int byte), (byte))

STREAM_WRAPPER(int, getw, stream, IO_READ,
	       feof_unlocked(stream) || ferror_unlocked(stream) ? 0 : sizeof(int),
	       (FILE *stream), (stream))
STREAM_WRAPPER(int, putw, stream, IO_WRITE, result ? 0 : sizeof(int), (int word, FILE *stream),
	       (word, stream))

MOVES_WIDE(fgetwc, stream, IO_READ, (FILE *stream), (stream))
MOVES_WIDE(fgetwc_unlocked, stream, IO_READ, (FILE *stream), (stream))
MOVES_WIDE(getwc, stream, IO_READ, (FILE *stream), (stream))
MOVES_WIDE(getwc_unlocked, stream, IO_READ, (FILE *stream), (stream))
MOVES_WIDE(getwchar, stdin, IO_READ, (void), ())
MOVES_WIDE(getwchar_unlocked, stdin, IO_READ, (void), ())
MOVES_WIDE(fputwc, stream, IO_WRITE, (wchar_t wide, FILE *stream), (wide, stream))
MOVES_WIDE(fputwc_unlocked, stream, IO_WRITE, (wchar_t wide, FILE *stream), (wide, stream))
MOVES_WIDE(putwc, stream, IO_WRITE, (wchar_t wide, FILE *stream), (wide, stream))
MOVES_WIDE(putwc_unlocked, stream, IO_WRITE, (wchar_t wide, FILE *stream), (wide, stream))
MOVES_WIDE(putwchar, stdout, IO_WRITE, (wchar_t wide), (wide))
MOVES_WIDE(putwchar_unlocked, stdout, IO_WRITE, (wchar_t wide), (wide))
READS_WIDE_LINE(fgetws, (wchar_t *to, int n, FILE *stream), (to, n, stream))
READS_WIDE_LINE(fgetws_unlocked, (wchar_t *to, int n, FILE *stream), (to, n, stream))
READS_WIDE_LINE(__fgetws_chk, (wchar_t *to, size_t room, int n, FILE *stream),
		(to, room, n, stream))
READS_WIDE_LINE(__fgetws_unlocked_chk, (wchar_t *to, size_t room, int n, FILE *stream),
		(to, room, n, stream))
WRITES_WIDE_TEXT(fputws)
WRITES_WIDE_TEXT(fputws_unlocked)
/* clang-format on */

LIBC_WRAPPER(wint_t, ungetwc, (wint_t wide, FILE *stream))
{
	STREAM_BODY(stream, false, IO_NEITHER, NEXT(ungetwc)(wide, stream),
		    (stream_pushed_back(&call, result == WEOF ? 0 : wide_size(wide)), 0));
}

LIBC_WRAPPER(void, perror, (const char *text))
{
	int error = errno, saved_errno;
	struct stream_call call;
	bool counted = stream_enter(&call, stderr, true);
	char buffer[64];
	size_t size;

	NEXT(perror)(text);
	if (!counted)
		return;
	saved_errno = errno;
	size = strlen(strerror_r(error, buffer, sizeof(buffer))) + strlen("\n");
	if (text && *text)
		size += strlen(text) + strlen(": ");
	stream_finish(&call, IO_WRITE, ferror_unlocked(stderr) ? 0 : (int64_t)size);
	errno = saved_errno;
}
