// SPDX-License-Identifier: MIT
/* Counting IO, and the calls that take a descriptor. */
#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include "agent/io.h"

/* A sample costs about as much as a write of 4 KiB to the page cache. */
#define DEFAULT_PERIOD 512

bool io_count(const struct io_call *call, enum io_direction direction, const void *site,
	      struct capture *capture)
{
	struct call drawn = {
		.site = site,
		.bytes = call->read > call->written ? call->read : call->written,
		.end = call->start ? agent_clock(CLOCK_MONOTONIC) : 0,
	};
	const int64_t amounts[] = {
		[AGENT_IO_BYTES_READ] = (int64_t)call->read,
		[AGENT_IO_BYTES_WRITTEN] = (int64_t)call->written,
		[AGENT_IO_READS] = !!(direction & IO_READ),
		[AGENT_IO_WRITES] = !!(direction & IO_WRITE),
		[AGENT_IO_TIME] = (int64_t)(drawn.end - call->start),
	};
	bool sampled = capture_draw(capture, AGENT_IO, DEFAULT_PERIOD, &drawn);

	for (int metric = AGENT_IO_BYTES_READ; metric <= AGENT_IO_TIME; metric++) {
		if (!amounts[metric])
			continue;
		agent_add_total(metric, amounts[metric]);
		if (sampled)
			capture_add(capture, metric, amounts[metric]);
	}
	return sampled;
}

#define COUNTED(type, name, direction, bytes, parameters, arguments) \
	LIBC_WRAPPER(type, name, parameters)                         \
	{                                                            \
		IO_BODY(direction, NEXT(name) arguments, bytes);     \
	}

#define READS(name, parameters, arguments) \
	COUNTED(ssize_t, name, IO_READ, result, parameters, arguments)
#define WRITES(name, parameters, arguments) \
	COUNTED(ssize_t, name, IO_WRITE, result, parameters, arguments)
#define COPIES(name, parameters, arguments) \
	COUNTED(ssize_t, name, IO_COPY, result, parameters, arguments)
#define RECEIVES(name, room, parameters, arguments) \
	COUNTED(ssize_t, name, IO_READ, received(result, room, flags), parameters, arguments)

/* A peek leaves the bytes to be read again, and MSG_TRUNC reports more than there was room for. */
static ssize_t received(ssize_t result, size_t room, int flags)
{
	if (result < 0 || flags & MSG_PEEK)
		return 0;
	return (size_t)result < room ? result : (ssize_t)room;
}

static size_t room_in(const struct msghdr *message)
{
	size_t room = 0;

	for (size_t i = 0; i < message->msg_iovlen; i++)
		room += message->msg_iov[i].iov_len;
	return room;
}

static ssize_t bytes_in(const struct mmsghdr *messages, int count, int flags)
{
	ssize_t bytes = 0;

	for (int i = 0; i < count; i++)
		bytes += received(messages[i].msg_len, room_in(&messages[i].msg_hdr), flags);
	return bytes;
}

/* clang-format off */
READS(read, (int fd, void *to, size_t n), (fd, to, n))
READS(pread, (int fd, void *to, size_t n, off_t at), (fd, to, n, at))
READS(pread64, (int fd, void *to, size_t n, off_t at), (fd, to, n, at))
READS(__read_chk, (int fd, void *to, size_t n, size_t room), (fd, to, n, room))
READS(__pread_chk, (int fd, void *to, size_t n, off_t at, size_t room), (fd, to, n, at, room))
READS(__pread64_chk, (int fd, void *to, size_t n, off_t at, size_t room), (fd, to, n, at, room))
READS(readv, (int fd, const struct iovec *v, int n), (fd, v, n))
READS(preadv, (int fd, const struct iovec *v, int n, off_t at), (fd, v, n, at))
READS(preadv64, (int fd, const struct iovec *v, int n, off_t at), (fd, v, n, at))
READS(preadv2, (int fd, const struct iovec *v, int n, off_t at, int how), (fd, v, n, at, how))
READS(preadv64v2, (int fd, const struct iovec *v, int n, off_t at, int how), (fd, v, n, at, how))

WRITES(write, (int fd, const void *from, size_t n), (fd, from, n))
WRITES(pwrite, (int fd, const void *from, size_t n, off_t at), (fd, from, n, at))
WRITES(pwrite64, (int fd, const void *from, size_t n, off_t at), (fd, from, n, at))
WRITES(writev, (int fd, const struct iovec *v, int n), (fd, v, n))
WRITES(pwritev, (int fd, const struct iovec *v, int n, off_t at), (fd, v, n, at))
WRITES(pwritev64, (int fd, const struct iovec *v, int n, off_t at), (fd, v, n, at))
WRITES(pwritev2, (int fd, const struct iovec *v, int n, off_t at, int how), (fd, v, n, at, how))
WRITES(pwritev64v2, (int fd, const struct iovec *v, int n, off_t at, int how), (fd, v, n, at, how))

RECEIVES(recv, n, (int fd, void *to, size_t n, int flags), (fd, to, n, flags))
RECEIVES(__recv_chk, n, (int fd, void *to, size_t n, size_t room, int flags),
	 (fd, to, n, room, flags))
RECEIVES(recvfrom, n,
	 (int fd, void *to, size_t n, int flags, __SOCKADDR_ARG peer, socklen_t *size),
	 (fd, to, n, flags, peer, size))
RECEIVES(__recvfrom_chk, n,
	 (int fd, void *to, size_t n, size_t room, int flags, __SOCKADDR_ARG peer, socklen_t *size),
	 (fd, to, n, room, flags, peer, size))
RECEIVES(recvmsg, result < 0 ? 0 : room_in(message), (int fd, struct msghdr *message, int flags),
	 (fd, message, flags))
COUNTED(int, recvmmsg, IO_READ, bytes_in(messages, result, flags),
	(int fd, struct mmsghdr *messages, unsigned int n, int flags, struct timespec *timeout),
	(fd, messages, n, flags, timeout))

WRITES(send, (int fd, const void *from, size_t n, int flags), (fd, from, n, flags))
WRITES(sendto,
       (int fd, const void *from, size_t n, int flags, __CONST_SOCKADDR_ARG peer, socklen_t size),
       (fd, from, n, flags, peer, size))
WRITES(sendmsg, (int fd, const struct msghdr *message, int flags), (fd, message, flags))
COUNTED(int, sendmmsg, IO_WRITE, bytes_in(messages, result, 0),
	(int fd, struct mmsghdr *messages, unsigned int n, int flags), (fd, messages, n, flags))

COPIES(sendfile, (int to, int from, off_t *at, size_t n), (to, from, at, n))
COPIES(sendfile64, (int to, int from, off_t *at, size_t n), (to, from, at, n))
COPIES(splice, (int from, off_t *from_at, int to, off_t *to_at, size_t n, unsigned int flags),
       (from, from_at, to, to_at, n, flags))
COPIES(copy_file_range,
       (int from, off_t *from_at, int to, off_t *to_at, size_t n, unsigned int flags),
       (from, from_at, to, to_at, n, flags))
WRITES(tee, (int from, int to, size_t n, unsigned int flags), (from, to, n, flags))
/* clang-format on */

LIBC_WRAPPER(ssize_t, vmsplice, (int fd, const struct iovec *v, size_t n, unsigned int flags))
{
	/* The kernel, too, takes the direction from the end of the pipe. */
	bool reads = agent_has(AGENT_IO) && (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY;

	IO_BODY(reads ? IO_READ : IO_WRITE, NEXT(vmsplice)(fd, v, n, flags), result);
}
