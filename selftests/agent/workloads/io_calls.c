// SPDX-License-Identifier: GPL-2.0
/* Functions that each move the same amount by one call of libc, and some that fall short. */
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>
#include <wchar.h>

#include "require.h"

#define PIECE 64

static char line[PIECE + 1], buffer[PIECE + 1];
static volatile size_t piece = PIECE; /* unknown to the compiler, so that it checks at run time */
static struct iovec halves[] = { { buffer, PIECE / 2 }, { buffer + PIECE / 2, PIECE / 2 } };
static struct mmsghdr message = { .msg_hdr = { .msg_iov = halves, .msg_iovlen = 2 } };
static int pair[2], sink;
static long total = 1 << 20;

#define MOVES(name, size, moved)                                 \
	static FRAME void name(FILE *stream)                     \
	{                                                        \
		int fd __attribute__((unused)) = fileno(stream); \
                                                                 \
		for (long at = 0; at < total; at += (size))      \
			require(moved);                          \
		fflush(stream);                                  \
	}

MOVES(out_write, PIECE, write(fd, line, piece) == PIECE)
MOVES(out_pwrite, PIECE, pwrite(fd, line, piece, at) == PIECE)
MOVES(out_writev, PIECE, writev(fd, halves, 2) == PIECE)
MOVES(out_pwritev2, PIECE, pwritev2(fd, halves, 2, at, 0) == PIECE)
MOVES(out_dprintf, PIECE, dprintf(fd, "%.63s\n", line) == PIECE)
MOVES(out_fwrite, PIECE, fwrite(line, 8, piece / 8, stream) == PIECE / 8)
MOVES(out_fwrite_unlocked, PIECE, fwrite_unlocked(line, 1, piece, stream) == PIECE)
MOVES(out_fprintf, PIECE, fprintf(stream, "%63ld\n", at) == PIECE)
MOVES(out_fputs, PIECE, fputs(line, stream) >= 0)
MOVES(out_fputc, 1, fputc('x', stream) == 'x')
MOVES(out_putc_unlocked, 1, putc_unlocked('x', stream) == 'x')
MOVES(out_fputws, 8, fputws(L"\u00e9\u00e9\u20ac\n", stream) >= 0)

MOVES(in_read, PIECE, read(fd, buffer, piece) == PIECE)
MOVES(in_pread, PIECE, pread(fd, buffer, piece, at) == PIECE)
MOVES(in_readv, PIECE, readv(fd, halves, 2) == PIECE)
MOVES(in_preadv, PIECE, preadv(fd, halves, 2, at) == PIECE)
MOVES(in_fread, PIECE, fread(buffer, 8, piece / 8, stream) == PIECE / 8)
MOVES(in_fread_unlocked, PIECE, fread_unlocked(buffer, 1, piece, stream) == PIECE)
MOVES(in_fgets, PIECE, fgets(buffer, (int)piece + 1, stream))
MOVES(in_fscanf, PIECE, fscanf(stream, "%63s%*c", buffer) == 1)
MOVES(in_getc_unlocked, 1, getc_unlocked(stream) != EOF)
MOVES(in_getc_twice, 1, ungetc(getc(stream), stream) != EOF && getc(stream) != EOF)

MOVES(both_sendfile, PIECE, sendfile(sink, fd, NULL, piece) == PIECE)
MOVES(both_copy_file_range, PIECE, copy_file_range(fd, NULL, sink, NULL, piece, 0) == PIECE)
MOVES(both_send_peek_recv, PIECE,
      send(pair[0], line, piece, 0) == PIECE && recv(pair[1], buffer, piece, MSG_PEEK) == PIECE &&
	      recv(pair[1], buffer, piece, 0) == PIECE)
MOVES(both_messages, 2L * PIECE,
      sendmsg(pair[0], &message.msg_hdr, 0) == PIECE && sendmmsg(pair[0], &message, 1, 0) == 1 &&
	      recvmsg(pair[1], &message.msg_hdr, 0) == PIECE &&
	      recvmmsg(pair[1], &message, 1, 0, NULL) == 1)

static FRAME void in_getline(FILE *stream)
{
	size_t room = 0;
	char *text = NULL;

	while (getline(&text, &room, stream) > 0)
		;
	free(text);
}

static FRAME void short_read(FILE *stream)
{
	require(pread(fileno(stream), buffer, piece, total - 10) == 10);
}

static FRAME void short_fread(FILE *stream)
{
	require(!fseek(stream, -10, SEEK_END) && fread(buffer, 8, 2, stream) == 1);
}

static FRAME void failed_read(FILE *stream)
{
	require(read(-1, buffer, piece) == -1 && errno == EBADF);
	errno = EDOM;
	require(pread(fileno(stream), buffer, piece, total) == 0 && errno == EDOM);
}

static FRAME void to_memory(FILE *unused)
{
	FILE *stream = fmemopen(buffer, sizeof(buffer), "w");

	require(stream && fputs("no IO", stream) >= 0 && !fclose(stream));
}

static void with_file(const char *path, const char *mode, void (*use)(FILE *stream))
{
	FILE *stream = fopen(path, mode);

	require(stream);
	use(stream);
	require(!fclose(stream));
}

int main(int argc, char **argv)
{
	void (*const writers[])(FILE *) = {
		out_write,	     out_pwrite, out_writev,	    out_pwritev2,
		out_dprintf,	     out_fwrite, out_fprintf,	    out_fputc,
		out_fwrite_unlocked, out_fputws, out_putc_unlocked, out_fputs,
	};
	void (*const readers[])(FILE *) = {
		in_read,
		in_pread,
		in_readv,
		in_preadv,
		in_fread,
		in_fgets,
		in_fread_unlocked,
		in_fscanf,
		in_getline,
		in_getc_twice,
		in_getc_unlocked,
		both_sendfile,
		both_messages,
		short_read,
		both_copy_file_range,
		both_send_peek_recv,
		short_fread,
		failed_read,
		to_memory,
	};

	if (argc > 1)
		total = strtol(argv[1], NULL, 10);
	memset(line, 'x', PIECE - 1);
	line[PIECE - 1] = '\n';
	sink = open("sink", O_WRONLY | O_CREAT | O_TRUNC, 0600);
	require(sink >= 0 && !socketpair(AF_UNIX, SOCK_DGRAM, 0, pair));
	require(setlocale(LC_CTYPE, "C.UTF-8"));
	for (size_t i = 0; i < sizeof(writers) / sizeof(*writers); i++)
		with_file("data", "w", writers[i]);
	for (size_t i = 0; i < sizeof(readers) / sizeof(*readers); i++)
		with_file("data", "r", readers[i]);
	return 0;
}
