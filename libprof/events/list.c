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
		.group = like->group,
		.always_on = like->always_on,
		.optional = like->optional,
	};
	struct event *event = request.name ? array_push(&list->events) : NULL;

	if (event)
		*event = request;
	else
		free(request.name);
	return event;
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
	char *text, **slot;
	va_list args;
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
	slot = array_push(&list->notes);
	if (!slot) {
		free(text);
		return -ENOMEM;
	}
	*slot = text;
	return 0;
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
