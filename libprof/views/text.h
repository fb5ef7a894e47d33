/* SPDX-License-Identifier: MIT */
/* Names are data. Whatever prints one passes it through here first. */
#ifndef VIEWS_TEXT_H
#define VIEWS_TEXT_H

#include <stdint.h>
#include <stdio.h>

/*
 * Writes \xNN for each byte of a control character (C0, DEL, C1), of a character that breaks or
 * reorders a line, and of what is not UTF-8. The result is one line of valid UTF-8, which a second
 * pass leaves as it is. Quoting for a format is still the caller's job.
 */
void text_write(FILE *out, const char *text);

/* The same in a new string, to be freed; NULL when out of memory. */
char *text_sanitize(const char *text);

/* The length of the longest start of clean @text that has whole characters and @most bytes. */
size_t text_prefix(const char *text, size_t most);

/* What follows the last slash. */
const char *text_basename(const char *path);

/* What follows a regular noun, for @count of it. */
static inline const char *text_plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

#endif /* VIEWS_TEXT_H */
