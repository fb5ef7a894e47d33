// SPDX-License-Identifier: MIT
/* Ready sets: one name for several events and the ratios between them. */
#include <errno.h>
#include <stdio.h>
#include <strings.h>

#include "events/lookup.h"

#define NAME_BYTES 64

/* With no name it only asks for the numerator. */
struct ratio {
	const char *name;
	const char *numerator, *denominator;
	unsigned int factor;
};

static const struct ready_set {
	const char *name, *description;
	struct ratio ratios[8];
} ready_sets[] = {
	{ "summary",
	  "Time, faults, switches, IPC and branch misses: the default of profctl stat",
	  { { .numerator = "cputime" },
	    { .numerator = "page-faults" },
	    { .numerator = "context-switches" },
	    { .numerator = "cpu-migrations" },
	    { "ipc", "instructions", "cycles", 1 },
	    { "branch-miss-percent", "branch-misses", "branches", 100 } } },
	{ "ipc", "Instructions per cycle", { { "ipc", "instructions", "cycles", 1 } } },
	{ "cache",
	  "Miss rates of the caches and the data TLB",
	  { { "cache-miss-percent", "cache-misses", "cache-references", 100 },
	    { "L1-dcache-miss-percent", "L1-dcache-load-misses", "L1-dcache-loads", 100 },
	    { "LLC-miss-percent", "LLC-load-misses", "LLC-loads", 100 },
	    { "dTLB-miss-percent", "dTLB-load-misses", "dTLB-loads", 100 },
	    { "cache-mpki", "cache-misses", "instructions", 1000 } } },
	{ "branch",
	  "Mispredicted branches, per branch and per thousand instructions",
	  { { "branch-miss-percent", "branch-misses", "branches", 100 },
	    { "branch-mpki", "branch-misses", "instructions", 1000 } } },
};

/* Sets that share an event count it once. */
static int add_member(struct event_list *list, const char *name, const char *modifiers,
		      const struct event *request)
{
	char full_name[NAME_BYTES];

	snprintf(full_name, sizeof(full_name), "%s%s", name, modifiers);
	array_for_each(event, &list->events)
		if (!strcasecmp(event->name, full_name))
			return 0;
	return event_list_add(list, full_name, request) ? 0 : -ENOMEM;
}

static int add_formula(struct event_list *list, const struct ratio *ratio, const char *modifiers)
{
	char formula[4 * NAME_BYTES], *copy;

	snprintf(formula, sizeof(formula), "%s%s=%u*\"%s%s\"/\"%s%s\"", ratio->name, modifiers,
		 ratio->factor, ratio->numerator, modifiers, ratio->denominator, modifiers);
	array_for_each(old, &list->formulas)
		if (!strcmp(*old, formula))
			return 0;
	copy = strdup(formula);
	if (copy && array_append(&list->formulas, copy))
		return 0;
	free(copy);
	return -ENOMEM;
}

static int expand(const struct ready_set *set, const char *modifiers, const struct event *request,
		  struct event_list *list)
{
	struct event member = *request;
	int ret = 0;

	member.optional = true;
	for (const struct ratio *ratio = set->ratios; !ret && ratio->numerator; ratio++) {
		/*
		 * The two sides of a ratio are best counted together. Numbers from the top of the
		 * range cannot clash with those of braces that are yet to be resolved.
		 */
		if (!request->group)
			member.group = MAX(event_list_new_group(list), 2 * EVENT_LIST_MAX);
		ret = add_member(list, ratio->numerator, modifiers, &member);
		if (!ret && ratio->name)
			ret = add_member(list, ratio->denominator, modifiers, &member);
		if (!ret && ratio->name)
			ret = add_formula(list, ratio, modifiers);
	}
	return ret;
}

int ready_set_expand(const char *name, const char *modifiers, const struct event *request,
		     struct event_list *list)
{
	for (size_t i = 0; i < ARRAY_SIZE(ready_sets); i++)
		if (!strcasecmp(name, ready_sets[i].name))
			return expand(&ready_sets[i], modifiers, request, list);
	return -ENOENT;
}

int ready_set_list(catalog_visitor visit, void *data)
{
	int ret = 0;

	for (size_t i = 0; !ret && i < ARRAY_SIZE(ready_sets); i++)
		ret = visit(data, &(struct catalog_entry){
					  .heading = "ready sets",
					  .name = ready_sets[i].name,
					  .description = ready_sets[i].description,
				  });
	return ret;
}
