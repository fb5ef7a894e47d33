// SPDX-License-Identifier: GPL-2.0
/* Linked statically. Each function moves 1 MiB through another system call. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include "lib/spin.h"

#define BLOCK 16384
#define BLOCKS 64

static char block[BLOCK];
static struct iovec halves[] = { { block, BLOCK / 2 }, { block, BLOCK / 2 } };
static int file, sockets[2];

static void expect(ssize_t result, ssize_t wanted)
{
	if (result != wanted)
		abort();
}

static FRAME void by_write(void)
{
	expect(write(file, block, BLOCK), BLOCK);
}

static FRAME void by_writev(void)
{
	expect(writev(file, halves, 2), BLOCK);
}

static FRAME void by_pread(void)
{
	expect(pread(file, block, BLOCK, 0), BLOCK);
}

static FRAME void by_sendfile(void)
{
	expect(sendfile(file, file, &(off_t){ 0 }, BLOCK), BLOCK);
}

static FRAME void by_sendmmsg(void)
{
	struct mmsghdr messages[] = { { .msg_hdr = { .msg_iov = halves, .msg_iovlen = 1 } },
				      { .msg_hdr = { .msg_iov = halves, .msg_iovlen = 1 } } };

	expect(sendmmsg(sockets[0], messages, 2, 0), 2);
}

static FRAME void by_peek_and_recv(void)
{
	expect(recv(sockets[1], block, BLOCK, MSG_PEEK), BLOCK);
	expect(recv(sockets[1], block, BLOCK, 0), BLOCK);
}

static FRAME void short_and_failed_read(void)
{
	expect(pread(file, block, BLOCK, lseek(file, 0, SEEK_END) - 100), 100);
	expect(read(-1, block, BLOCK), -1);
}

/* Its first instructions do the writing, before any worker can have run. */
static FRAME void *in_new_thread(void *unused)
{
	expect(write(file, block, BLOCK), BLOCK);
	return unused;
}

int main(void)
{
	file = fileno(tmpfile());
	expect(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets), 0);
	for (int i = 0; i < BLOCKS; i++) {
		pthread_t thread;

		by_write();
		by_writev();
		by_pread();
		by_sendfile();
		by_sendmmsg();
		by_peek_and_recv();
		expect(pthread_create(&thread, NULL, in_new_thread, NULL), 0);
		expect(pthread_join(thread, NULL), 0);
	}
	short_and_failed_read();
	return 0;
}
