/* SPDX-License-Identifier: MIT */
/* Reading the lines of a source file that a profile names. */
#ifndef PROFCTL_LISTING_H
#define PROFCTL_LISTING_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct listing {
	FILE *stream; /* NULL if the file was not found */
	uint64_t modified_ns;
	char *text;
	size_t room;
	uint32_t line; /* that @text holds */
};

/* Looks under @directory, unless it is NULL, for ever shorter ends of @path; then at @path. */
void listing_open(struct listing *listing, const char *path, const char *directory);
void listing_close(struct listing *listing);

/* Moves forward to @line. False if the file has none. */
bool listing_seek(struct listing *listing, uint32_t line);
/* Prints that line as harmless text, with its tabs expanded and without its end. */
void listing_print(struct listing *listing);

#endif /* PROFCTL_LISTING_H */
