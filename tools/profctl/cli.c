// SPDX-License-Identifier: MIT
#include "cli.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

struct unit {
	const char *suffix;
	double scale;
};

static PRINTF_LIKE(1, 0) void say(const char *format, va_list args)
{
	struct prof_error line;
	char text[sizeof(line.message)];

	vsnprintf(text, sizeof(text), format, args);
	/* For its guarantee of one harmless line. */
	error_set(&line, 0, false, "%s", text);
	fprintf(stderr, "profctl: %s\n", line.message);
}

void cli_say(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say(format, args);
	va_end(args);
}

int cli_fail(const struct prof_error *err)
{
	cli_say("%s", err->message);
	return EXIT_FAILURE;
}

int cli_usage_error(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	say(format, args);
	va_end(args);
	return EXIT_USAGE;
}

const char *cli_input(const char *argument)
{
	return strcmp(argument, "-") != 0 ? argument : "/dev/stdin";
}

static const char *skip_spaces(const char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

static bool is_word(const char *text, const char *word)
{
	text = skip_spaces(text);
	return !strncasecmp(text, word, strlen(word)) && !*skip_spaces(text + strlen(word));
}

bool cli_integer(const char *option, const char *text, uint64_t least, uint64_t most, uint64_t *out)
{
	char *end;

	errno = 0;
	*out = strtoull(text, &end, 10);
	if (isdigit((unsigned char)*skip_spaces(text)) && !errno && is_word(end, "") &&
	    *out >= least && *out <= most)
		return true;
	cli_say("%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'", option, least,
		most, text);
	return false;
}

bool cli_real(const char *option, const char *text, double least, double most, double *out)
{
	char *end;

	*out = strtod(text, &end);
	if (end != text && is_word(end, "") && *out >= least && *out <= most)
		return true;
	cli_say("%s takes a number from %g to %g, not '%s'", option, least, most, text);
	return false;
}

static bool read_quantity(const char *text, const struct unit *units, size_t count, uint64_t *out)
{
	char *end;
	double number = strtod(text, &end);

	for (size_t i = 0; i < count && end != text; i++) {
		double value = number * units[i].scale;

		if (is_word(end, units[i].suffix) && value >= 0 && value < 0x1p62) {
			*out = (uint64_t)(value + 0.25);
			return true;
		}
	}
	return false;
}

bool cli_size(const char *option, const char *text, uint64_t *bytes)
{
	static const struct unit units[] = {
		{ "", 1 },	   { "b", 1 },	     { "k", 0x1p10 },	{ "kb", 0x1p10 },
		{ "kib", 0x1p10 }, { "m", 0x1p20 },  { "mb", 0x1p20 },	{ "mib", 0x1p20 },
		{ "g", 0x1p30 },   { "gb", 0x1p30 }, { "gib", 0x1p30 },
	};

	if (read_quantity(text, units, ARRAY_SIZE(units), bytes))
		return true;
	cli_say("%s takes a size such as 64K or 8M, not '%s'", option, text);
	return false;
}

bool cli_duration(const char *option, const char *text, uint64_t default_unit_ns, uint64_t *ns)
{
	const struct unit units[] = {
		{ "", (double)default_unit_ns },
		{ "ns", 1 },
		{ "us", 1e3 },
		{ "µs", 1e3 },
		{ "ms", 1e6 },
		{ "s", 1e9 },
		{ "m", 60e9 },
		{ "min", 60e9 },
		{ "h", 3600e9 },
	};

	if (read_quantity(text, units, ARRAY_SIZE(units), ns))
		return true;
	cli_say("%s takes a time such as 500us, 20ms or 5s, not '%s'", option, text);
	return false;
}

bool cli_choice(const char *option, const char *text, const char *const *choices, int *out)
{
	char list[256] = "";

	for (int i = 0; choices[i]; i++) {
		size_t used = strlen(list);

		if (is_word(text, choices[i])) {
			*out = i;
			return true;
		}
		snprintf(list + used, sizeof(list) - used, "%s%s", i ? ", " : "", choices[i]);
	}
	cli_say("%s takes one of %s, not '%s'", option, list, text);
	return false;
}
