// SPDX-License-Identifier: MIT
#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_set(struct prof_error *err, int code, bool add_strerror, const char *format, ...)
{
	/* Apart from @err, as an argument may be its earlier message. */
	char text[sizeof(err->message)];
	char cause[128];
	va_list args;
	size_t length;

	if (!err)
		return;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	length = strlen(text);
	if (add_strerror)
		snprintf(text + length, sizeof(text) - length, ": %s",
			 strerror_r(-code, cause, sizeof(cause)));

	/* Names from users and files end up here: keep it one line, with no terminal escape. */
	for (char *at = text; *at; at++)
		if ((unsigned char)*at < ' ' || *at == '\177')
			*at = '?';
	err->code = code;
	memcpy(err->message, text, strlen(text) + 1);
}
