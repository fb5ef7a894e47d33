// SPDX-License-Identifier: MIT
/* The libraries and counters of this process. Without memory, one goes unseen. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/sde.h"

#define BUCKETS 1024

pthread_mutex_t sde_lock = PTHREAD_MUTEX_INITIALIZER;

static struct sde_library *libraries;
static struct sde_info *counters, **counters_end = &counters;
/* Newest first, since libsde may reuse the address of a counter that has gone. */
static struct sde_counter *by_handle[BUCKETS];

#define acquire(pointer) __atomic_load_n(pointer, __ATOMIC_ACQUIRE)
#define release(pointer, value) __atomic_store_n(pointer, value, __ATOMIC_RELEASE)

bool sde_tool_present;

struct sde_info *sde_first(void)
{
	return acquire(&counters);
}

struct sde_counter *sde_next(const struct sde_counter *counter)
{
	return sde_counter_of(acquire(counter ? &counter->info.next : &counters));
}

static void lock(void)
{
	pthread_mutex_lock(&sde_lock);
}

static void unlock(void)
{
	pthread_mutex_unlock(&sde_lock);
}

static void guard_forks(void)
{
	pthread_atfork(lock, unlock, unlock);
}

struct sde_library *sde_library_find(void *handle)
{
	struct sde_library *library = acquire(&libraries);

	while (library && library->handle != handle)
		library = library->next;
	return library;
}

struct sde_library *sde_library_add(const char *name, void *handle)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct sde_library *library;

	pthread_once(&once, guard_forks);
	for (library = acquire(&libraries); library; library = library->next)
		if (!strcmp(library->name, name) && library->handle == (handle ?: library))
			return library;

	library = malloc(sizeof(*library) + strlen(name) + 1);
	if (!library)
		return NULL;
	memcpy(library->name, name, strlen(name) + 1);
	library->handle = handle ?: library;
	lock();
	library->next = libraries;
	release(&libraries, library);
	unlock();
	return library;
}

static struct sde_counter **bucket_of(const void *handle)
{
	return &by_handle[agent_hash(0, (uintptr_t)handle) % BUCKETS];
}

struct sde_counter *sde_find_handle(const void *handle)
{
	struct sde_counter *counter = acquire(bucket_of(handle));

	while (counter && counter->handle != handle)
		counter = counter->same_bucket;
	return counter && !relaxed_load(&counter->retired) ? counter : NULL;
}

struct sde_counter *sde_find(const struct sde_library *library, const char *event)
{
	size_t prefix;

	if (!library || !event)
		return NULL;
	prefix = strlen(library->name) + strlen("::");
	for (struct sde_counter *counter = NULL; (counter = sde_next(counter));)
		if (counter->library == library && !relaxed_load(&counter->retired) &&
		    !strcmp(counter->info.name + prefix, event))
			return counter;
	return NULL;
}

struct sde_counter *sde_add(struct sde_library *library, const char *event, const char *suffix,
			    const struct sde_counter *pattern)
{
	struct sde_counter *counter = library && event ? malloc(sizeof(*counter)) : NULL;
	char *name;

	if (!counter || asprintf(&name, "%s::%s%s", library->name, event, suffix) < 0) {
		free(counter);
		return NULL;
	}
	*counter = *pattern;
	counter->library = library;
	counter->handle = counter->handle ?: counter;
	counter->info.name = name;
	counter->info.description = counter->info.description ?: "";
	counter->info.real = counter->info.type >= SDE_DOUBLE;
	counter->valid = counter->info.pushed;
	sde_select(counter);

	lock();
	counter->same_bucket = *bucket_of(counter->handle);
	release(bucket_of(counter->handle), counter);
	release(counters_end, &counter->info);
	counters_end = &counter->info.next;
	unlock();
	return counter;
}

void sde_describe(struct sde_counter *counter, const char *description)
{
	const char *copy = counter && description ? strdup(description) : NULL;

	if (!copy)
		return;
	release(&counter->info.description, copy); /* a reader may still hold the old one */
	if (counter->metric >= 0)
		snprintf(agent_name(counter->metric)->description,
			 sizeof(agent_name(0)->description), "%s", copy);
}

void sde_group_add(struct sde_counter *group, struct sde_counter *member)
{
	struct sde_member *link = malloc(sizeof(*link));

	if (!link)
		return;
	link->counter = member;
	lock();
	link->next = group->members;
	release(&group->members, link);
	unlock();
}

void sde_retire(struct sde_counter *counter)
{
	union agent_number value;

	if (relaxed_load(&counter->retired))
		return;
	/* Also for one that the recorder did not ask for: it may be in a group that it did. */
	if (sde_is_wanted())
		sde_read(counter, SDE_IN_CALL, &value);
	release(&counter->retired, true);
	sde_publish(counter, SDE_IN_CALL);
}

/* What a counter needs of its library, or NULL. */
static void *code_or_data(const struct sde_counter *counter)
{
	if (relaxed_load(&counter->retired))
		return NULL;
	return counter->variable ?: (void *)counter->callback ?: (void *)counter->compare;
}

void sde_before_unload(void)
{
	union agent_number value;
	Dl_info object;

	for (struct sde_counter *counter = NULL; (counter = sde_next(counter));) {
		counter->in_object =
			code_or_data(counter) && dladdr(code_or_data(counter), &object);
		if (counter->in_object)
			sde_read(counter, SDE_IN_CALL, &value);
	}
}

void sde_after_unload(void)
{
	Dl_info object;

	for (struct sde_counter *counter = NULL; (counter = sde_next(counter));) {
		if (!counter->in_object || !code_or_data(counter) ||
		    dladdr(code_or_data(counter), &object))
			continue;
		release(&counter->retired, true);
		sde_publish(counter, SDE_IN_CALL);
	}
}
