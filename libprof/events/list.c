// SPDX-License-Identifier: MIT
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "events/lookup.h"

struct event *event_list_add(struct event_list *list, const char *name, const struct event *like)
{
	struct event request = {
		.name = strdup(name),
		.period = like->period,
		.frequency = like->frequency,
		.period_is_time = like->period_is_time,
		.group = like->group,
		.always_on = like->always_on,
		.optional = like->optional,
	};

	if (request.name && array_append(&list->events, request))
		return &list->events.items[list->events.count - 1];
	free(request.name);
	return NULL;
}

void event_list_remove(struct event_list *list, size_t index)
{
	struct event *event = &list->events.items[index];

	free(event->name);
	free(event->description);
	memmove(event, event + 1, (--list->events.count - index) * sizeof(*event));
}

unsigned int event_list_new_group(const struct event_list *list)
{
	unsigned int highest = 0;

	array_for_each(event, &list->events)
		highest = MAX(highest, event->group);
	return highest + 1;
}

int event_list_note(struct event_list *list, const char *format, ...)
{
	va_list args;
	char *text;
	int length;

	va_start(args, format);
	length = vasprintf(&text, format, args);
	va_end(args);
	if (length < 0)
		return -ENOMEM;
	array_for_each(note, &list->notes) {
		if (!strcmp(*note, text)) {
			free(text);
			return 0;
		}
	}
	if (array_append(&list->notes, text))
		return 0;
	free(text);
	return -ENOMEM;
}

void event_list_free(struct event_list *list)
{
	array_for_each(event, &list->events) {
		free(event->name);
		free(event->description);
	}
	array_for_each(formula, &list->formulas)
		free(*formula);
	array_for_each(note, &list->notes)
		free(*note);
	array_free(&list->events);
	array_free(&list->formulas);
	array_free(&list->notes);
	list->set_count = 0;
}
