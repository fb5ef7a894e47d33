// SPDX-License-Identifier: MIT
#include "views/text.h"

#include <stdlib.h>
#include <string.h>

#include "base/util.h"

static bool is_harmless(uint32_t code)
{
	static const uint32_t harmful[][2] = {
		{ 0, 0x1f },	    { 0x7f, 0x9f },	/* controls */
		{ 0x61c, 0x61c },   { 0x200e, 0x200f }, /* marks of direction */
		{ 0x2028, 0x202e }, { 0x2066, 0x2069 }, /* line breaks, overrides and isolates */
		{ 0xd800, 0xdfff }, { 0xfffe, 0xffff }, /* not characters */
	};

	for (size_t i = 0; i < ARRAY_SIZE(harmful) && code >= harmful[i][0]; i++)
		if (code <= harmful[i][1])
			return false;
	return code <= 0x10ffff;
}

/* The length of the character at @text if it may stay, else 0. mbrtowc() would need a locale. */
static size_t harmless_character(const unsigned char *text)
{
	static const uint32_t least[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	size_t length = *text >= 0xf0 ? 4 : *text >= 0xe0 ? 3 : 2;
	uint32_t code = *text & (0x7f >> length);

	if (*text < 0x80)
		return is_harmless(*text);
	if (*text < 0xc0 || *text > 0xf4)
		return 0;
	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (text[i] & 0x3f);
	}
	return code >= least[length] && is_harmless(code) ? length : 0;
}

static size_t harmless_span(const char *text)
{
	size_t span = 0, length;

	while ((length = harmless_character((const unsigned char *)text + span)))
		span += length;
	return span;
}

void text_write(FILE *out, const char *text)
{
	while (*text) {
		size_t span = harmless_span(text);

		fwrite(text, 1, span, out);
		text += span;
		if (*text)
			fprintf(out, "\\x%02x", (unsigned char)*text++);
	}
}

char *text_sanitize(const char *text)
{
	char *clean = NULL;
	size_t size;
	bool failed;
	FILE *out;

	if (!text[harmless_span(text)])
		return strdup(text);
	out = open_memstream(&clean, &size);
	if (!out)
		return NULL;
	text_write(out, text);
	failed = ferror(out);
	if (!fclose(out) && !failed)
		return clean;
	free(clean);
	return NULL;
}

const char *text_basename(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

size_t text_prefix(const char *text, size_t most)
{
	size_t length = strnlen(text, most);

	while (length && (text[length] & 0xc0) == 0x80)
		length--;
	return length;
}
