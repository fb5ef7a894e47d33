/* SPDX-License-Identifier: MIT */
/* The places where the name of an event is looked up, and lists of what each of them has. */
#ifndef EVENTS_LOOKUP_H
#define EVENTS_LOOKUP_H

#include "events/event.h"

/* An event, or a unit mask of the event before it. The strings last for the call. */
struct catalog_entry {
	const char *heading; /* "software", "hardware", a PMU's name... */
	const char *name;    /* as -e takes it */
	const char *description;
	bool is_unit_mask;
	bool is_rare;		/* not worth showing where it cannot be counted */
	const char *stands_for; /* NULL, or an event to try in its place, as it may need a mask */
};

/* A list stops at, and returns, the first result that is not 0. */
typedef int (*catalog_visitor)(void *data, const struct catalog_entry *entry);

/*
 * Each *_lookup() takes a name without modifiers in any letter case, and fills in the class,
 * description and attributes of @event. It returns -ENOENT, and leaves @err alone, for a name that
 * is not its own.
 */

/* generic.c: times, perf's generic names, and raw codes. */
int generic_lookup(const char *name, struct event *event);
int generic_list(catalog_visitor visit, void *data);

/* pfm.c: libpfm4's names. */
int libpfm_lookup(const char *name, struct event *event, struct prof_error *err);
int libpfm_list(catalog_visitor visit, void *data);
bool libpfm_knows_cpu(void);

/* sysfs.c: PMU/TERM,.../ and the names that core PMUs publish. A NULL @directory means /sys's. */
struct core_pmus {
	unsigned int count; /* above 1 on a hybrid CPU */
	struct {
		char name[64];
		uint32_t type;
	} items[EVENT_MAX_PMUS];
};

void sysfs_core_pmus(const char *directory, struct core_pmus *cores);
int sysfs_lookup(const char *directory, const char *name, struct event *event,
		 struct prof_error *err);
int sysfs_list(const char *directory, catalog_visitor visit, void *data);

/* ready.c: names that stand for several events and formulas over them. */

/* Appends to @list what @request stands for, or returns -ENOENT. @modifiers is "" or like ":u". */
int ready_set_expand(const char *name, const char *modifiers, const struct event *request,
		     struct event_list *list);
int ready_set_list(catalog_visitor visit, void *data);

/* catalog.c */

/* The CPU's own events: libpfm4's, and the kernel's where libpfm4 does not know the CPU. */
int catalog_list_native(const char *directory, catalog_visitor visit, void *data);
/* The known name that is nearest to @name, to be freed; NULL if none is near. */
char *catalog_nearest(const char *directory, const char *name, const char *const *other_names);

/* list.c */

/* Appends a copy of @like's request under @name. The event moves when the list next grows. */
struct event *event_list_add(struct event_list *list, const char *name, const struct event *like);
void event_list_remove(struct event_list *list, size_t index);
/* A number for a new pair of braces. */
unsigned int event_list_new_group(const struct event_list *list);
/* Returns 0 or -ENOMEM. A repeat is dropped. */
int event_list_note(struct event_list *list, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
