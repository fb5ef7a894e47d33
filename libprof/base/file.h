/* SPDX-License-Identifier: MIT */
#ifndef BASE_FILE_H
#define BASE_FILE_H

#include <prof/base.h>
#include <stdio.h>

/*
 * A file that replaces the one at its path only when whole. A symbolic link is followed, and a
 * device or pipe is written in place.
 */
struct output {
	FILE *stream;
	char *path;
	char *temporary; /* NULL when writing in place */
};

int output_open(struct output *output, const char *path, struct prof_error *err);
/* Reports any earlier write error too. Ends @output either way. */
int output_commit(struct output *output, struct prof_error *err);
void output_discard(struct output *output);

/* Whether output_open() would work. Leaves nothing behind. */
int output_check(const char *path, struct prof_error *err);

/* Reads as much of a small file as fits, as a string. Returns 0 or a negative errno. */
int file_read_text(const char *path, char *text, size_t size);
/* Reads a file that holds one integer, such as a sysctl. */
int file_read_long(const char *path, long *value);

#endif
