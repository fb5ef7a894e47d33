// SPDX-License-Identifier: MIT
/*
 * list  = item { "," item }
 * item  = event | "{" event { "," event } "}" tail
 * event = name tail
 * tail  = { ":" modifier } [ "@" rate ] { ":" modifier }
 */
#include <ctype.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <strings.h>

#include "base/error.h"
#include "events/lookup.h"

#define ALWAYS_MARK ":always"

static bool is_punctuation(char c)
{
	return !c || strchr(",{}@:/=", c);
}

/* Drops white space at the ends and around punctuation. A library's names may hold the rest. */
static void drop_stray_spaces(char *text)
{
	char *to = text;

	for (const char *from = text; *from; from++) {
		if (!isspace((unsigned char)*from)) {
			*to++ = *from;
			continue;
		}
		if (to > text && !is_punctuation(to[-1]) &&
		    !is_punctuation(from[strspn(from, " \t\r\n\v\f")]))
			*to++ = ' ';
	}
	*to = '\0';
}

/* Up to the next comma or brace, but for commas in the terms of PMU/TERM,TERM/. */
static size_t event_length(const char *text)
{
	size_t length = strcspn(text, ",{}@:/");
	const char *terms_end = text[length] == '/' ? strchr(text + length + 1, '/') : NULL;

	if (terms_end)
		length = terms_end - text;
	return length + strcspn(text + length, ",{}");
}

static int parse_rate(const char *name, const char *text, struct event *event,
		      struct prof_error *err)
{
	static const struct {
		const char *suffix;
		double factor;
		bool is_time, is_frequency;
	} units[] = {
		{ "", 1, false, false },     { "k", 1e3, false, false }, { "m", 1e6, false, false },
		{ "g", 1e9, false, false },  { "ns", 1, true, false },	 { "us", 1e3, true, false },
		{ "ms", 1e6, true, false },  { "s", 1e9, true, false },	 { "hz", 1, false, true },
		{ "khz", 1e3, false, true },
	};
	bool marked = tolower((unsigned char)text[0]) == 'f';
	/* Whatever the program's locale: a comma parts the events. */
	locale_t plain = newlocale(LC_NUMERIC_MASK, "C", NULL);
	long double number;
	char *suffix;

	if (!plain)
		return fail_nomem(err);
	number = strtold_l(text + marked, &suffix, plain);
	freelocale(plain);

	suffix += strspn(suffix, " ");
	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		long double value = number * units[i].factor;

		if (strcasecmp(suffix, units[i].suffix) || (marked && units[i].is_time))
			continue;
		if (!(value >= 1 && value < 0x1p63L) || fabsl(value - roundl(value)) > 1e-6L)
			break;
		event->period = event->frequency = 0;
		event->period_is_time = units[i].is_time;
		if (marked || units[i].is_frequency)
			event->frequency = (uint64_t)roundl(value);
		else
			event->period = (uint64_t)roundl(value);
		return 0;
	}
	return fail(
		err, -EINVAL,
		"bad rate '@%s' for '%s': give a whole period above 0 as in @100000, or a frequency as in @f1000%s",
		text, name, strchr(text, ' ') ? "; is a comma missing?" : "");
}

int event_check_count_period(const struct event *event, struct prof_error *err)
{
	if (!event->period_is_time)
		return 0;
	return fail(
		err, -EINVAL,
		"'%s' is not a time, so its period takes no unit of time: give a count, as in @1000",
		event->name);
}

/* Moves the rate, if there is one, from @text to @event. */
static int take_rate(char *text, struct event *event, struct prof_error *err)
{
	char *rate = strrchr(text, '@'), *rest;
	char first_of_rest;
	int ret;

	if (!rate)
		return 0;
	*rate = '\0';
	rest = strchrnul(rate + 1, ':');
	first_of_rest = *rest;
	*rest = '\0';
	ret = parse_rate(text, rate + 1, event, err);
	*rest = first_of_rest;
	memmove(rate, rest, strlen(rest) + 1);
	return ret;
}

static void take_always_mark(char *text, struct event *event)
{
	for (char *mark = text; (mark = strcasestr(mark, ALWAYS_MARK)); mark++) {
		const char *rest = mark + strlen(ALWAYS_MARK);

		/* After "::" it is a name, of a library's counter. */
		if ((*rest && *rest != ':') || (mark > text && mark[-1] == ':'))
			continue;
		memmove(mark, rest, strlen(rest) + 1);
		event->always_on = true;
		return;
	}
}

/* @shared and @modifiers are what the braces around it say, if there are any. */
static int add_event(struct event_list *list, const char *text, size_t length,
		     const struct event *shared, const char *modifiers, struct prof_error *err)
{
	struct event request = *shared;
	char *name;
	int ret;

	if (list->events.count >= EVENT_LIST_MAX)
		return fail(err, -E2BIG, "more than %d events", EVENT_LIST_MAX);
	if (asprintf(&name, "%.*s%s", (int)length, text, modifiers) < 0)
		return fail_nomem(err);
	ret = take_rate(name, &request, err);
	take_always_mark(name, &request);
	if (!ret && (!name[0] || name[0] == ':'))
		ret = fail(err, -EINVAL, "the name of an event is missing in '%.*s'", (int)length,
			   text);
	if (!ret && !event_list_add(list, name, &request))
		ret = fail_nomem(err);
	free(name);
	return ret;
}

/* Adds the events from *@cursor up to a brace or the end. Spare commas do no harm. */
static int add_events(struct event_list *list, char **cursor, const struct event *shared,
		      const char *modifiers, struct prof_error *err)
{
	for (;;) {
		size_t length;
		int ret;

		*cursor += strspn(*cursor, ",");
		length = event_length(*cursor);
		if (!length)
			return 0;
		ret = add_event(list, *cursor, length, shared, modifiers, err);
		if (ret)
			return ret;
		*cursor += length;
	}
}

static int add_braces(struct event_list *list, char **cursor, struct prof_error *err)
{
	struct event shared = { .group = event_list_new_group(list) };
	char *inside = *cursor + 1, *closing = inside + strcspn(inside, "{}"), *tail;
	size_t before = list->events.count;
	int ret;

	if (*closing != '}')
		return fail(err, -EINVAL, "%s in '%s'",
			    *closing ? "braces cannot nest" : "'}' is missing", *cursor);
	*closing = '\0';
	*cursor = closing + 1 + strcspn(closing + 1, ",{}");
	tail = strndup(closing + 1, *cursor - closing - 1);
	if (!tail)
		return fail_nomem(err);
	ret = take_rate(tail, &shared, err);
	take_always_mark(tail, &shared);
	if (!ret && tail[0] && tail[0] != ':')
		ret = fail(err, -EINVAL, "a comma is missing before '%s'", tail);
	if (!ret)
		ret = add_events(list, &inside, &shared, tail, err);
	if (!ret && list->events.count == before)
		ret = fail(err, -EINVAL, "no event between the braces");
	free(tail);
	return ret;
}

static int add_items(struct event_list *list, char *text, struct prof_error *err)
{
	for (char *cursor = text;;) {
		int ret = add_events(list, &cursor, &(struct event){ 0 }, "", err);

		if (ret || !*cursor)
			return ret;
		if (*cursor == '}')
			return fail(err, -EINVAL, "'}' without '{' in the list of events");
		ret = add_braces(list, &cursor, err);
		if (ret)
			return ret;
	}
}

int event_list_parse(struct event_list *list, const char *text, struct prof_error *err)
{
	size_t before = list->events.count;
	char *copy = strdup(text);
	int ret;

	if (!copy)
		return fail_nomem(err);
	drop_stray_spaces(copy);
	ret = add_items(list, copy, err);
	free(copy);
	if (!ret && list->events.count == before)
		ret = fail(err, -EINVAL, "the list of events is empty");
	while (ret && list->events.count > before)
		event_list_remove(list, list->events.count - 1);
	return ret;
}
