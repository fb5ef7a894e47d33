/* SPDX-License-Identifier: MIT */
/*
 * PAPI's software-defined events. We see a library's calls to libsde, forward them, and keep a
 * registry of our own: libsde tells a tool neither type nor mode, and forgets all at shutdown.
 *
 * The lists only grow, so they are read without a lock, also in the timer's handler. sde_lock
 * orders additions and guards the items of recorders and sets. No callback runs under it.
 */
#ifndef AGENT_SDE_H
#define AGENT_SDE_H

#include <pthread.h>

#include "agent/capture.h"
#include "agent/sde_tool.h"

/* libsde's numbers. */
#define SDE_MODE_WRITABLE 0x01
#define SDE_MODE_INSTANT 0x10
enum sde_group_op {
	SDE_SUM,
	SDE_MAX,
	SDE_MIN
};

typedef long long (*sde_callback)(void *argument);
typedef int (*sde_comparator)(const void *a, const void *b);

struct sde_library {
	struct sde_library *next;
	void *handle; /* libsde's, or this struct if there is no libsde */
	char name[];
};

struct sde_member {
	struct sde_member *next;
	struct sde_counter *counter;
};

struct sde_items;

struct sde_counter {
	struct sde_info info;
	struct sde_library *library;
	void *handle; /* by which the library updates it */
	struct sde_counter *same_bucket;
	bool retired;		 /* unregistered: `last` is its value for good */
	bool valid;		 /* `last` has been read */
	union agent_number last; /* the live value of a pushed counter */
	union agent_number base; /* at registration, for a delta */

	void *variable;
	bool on_stack;	/* so it is gone by the time of exit() */
	bool in_object; /* so it goes with dlclose() */
	sde_callback callback;
	void *argument;
	struct sde_member *members;
	enum sde_group_op op;
	struct sde_items *items; /* of a recorder or set, or those that a quantile is of */
	sde_comparator compare;
	unsigned int percent;
	struct sde_counter *count; /* a recorder's :CNT */

	int metric; /* or -1 if the recorder has not asked for it */
	uint64_t threshold;
	bool busy;		      /* somebody is publishing it */
	union agent_number published; /* what the metric's total has had */
	union agent_number sampled;   /* what the samples have had */

	void (*changed)(void *data);
	void *changed_data;
	unsigned int calls_in_flight;
};

static inline struct sde_counter *sde_counter_of(struct sde_info *info)
{
	return (struct sde_counter *)info;
}

extern pthread_mutex_t sde_lock;
extern bool sde_tool_present;

/* Else we are loaded for another source, and must neither call a callback nor keep an item. */
static inline bool sde_is_wanted(void)
{
	return !agent.shared || agent_has(AGENT_SDE) || relaxed_load(&sde_tool_present);
}

/* sde_calls.c: as if a library had made the call */
void sde_increment(void *handle, int64_t change);
/* Hands a library's papi_sde_hook_list_events() our wrappers. */
void sde_list_events(void *hook);

/* sde_registry.c */
struct sde_info *sde_first(void);
/* The counter registered after @counter, or with NULL the first. */
struct sde_counter *sde_next(const struct sde_counter *counter);
/* @handle may be NULL. Returns NULL if memory runs out. */
struct sde_library *sde_library_add(const char *name, void *handle);
struct sde_library *sde_library_find(void *handle);
/* Makes a copy of @pattern known as the library's @event, with @suffix. */
struct sde_counter *sde_add(struct sde_library *library, const char *event, const char *suffix,
			    const struct sde_counter *pattern);
struct sde_counter *sde_find(const struct sde_library *library, const char *event);
struct sde_counter *sde_find_handle(const void *handle);
void sde_describe(struct sde_counter *counter, const char *description);
void sde_group_add(struct sde_counter *group, struct sde_counter *member);
void sde_retire(struct sde_counter *counter);
void sde_before_unload(void);
void sde_after_unload(void);

/* sde_value.c */
enum sde_context {
	SDE_IN_HANDLER, /* no callback, no lock, and no trust in addresses */
	SDE_IN_CALL,
	SDE_AT_EXIT,
};

bool sde_read(struct sde_counter *counter, enum sde_context context, union agent_number *value);
void sde_write(struct sde_counter *counter, union agent_number value);
union agent_number sde_decode(enum sde_type type, const void *bytes);

/* sde_items.c */
struct sde_items *sde_items_new(size_t item_size);
bool sde_record(struct sde_items *items, const void *item, size_t size);
void sde_items_clear(struct sde_items *items);
bool sde_quantile(const struct sde_counter *quantile, union agent_number *value);
bool sde_set_insert(struct sde_items *items, const void *item, size_t size, size_t key_size,
		    uint32_t type_id);
bool sde_set_remove(struct sde_items *items, const void *item, size_t key_size, uint32_t type_id);
int sde_items_visit(struct sde_items *items, sde_item_visitor visit, void *data);

/* sde_publish.c: from counters to the recorder's metrics */
void sde_select(struct sde_counter *counter);
/* Changes a pushed counter. Returns whether @capture is to be sent. */
bool sde_push(struct sde_counter *counter, int64_t change, struct capture *capture);
void sde_publish(struct sde_counter *counter, enum sde_context context);
void sde_publish_all(void);
/* From the timer's handler. Returns the next interval. */
uint64_t sde_poll(const struct agent_regs *regs, uint64_t interval);

#endif
