// SPDX-License-Identifier: MIT
/* libsde's calls, which libraries make. */
#include <dlfcn.h>
#include <string.h>

#include "agent/next.h"
#include "agent/sde.h"

#define SDE_WRAPPER(type, name, parameters)           \
	DEFINE_NEXT(papi_sde_##name);                 \
	AGENT_EXPORT type papi_sde_##name parameters; \
	type papi_sde_##name parameters

/* A library that is only being listed may not be linked with libsde at all. */
static bool no_libsde;

#define FORWARD(name, ...) \
	(no_libsde || !NEXT(papi_sde_##name) ? 0 : NEXT(papi_sde_##name)(__VA_ARGS__))

SDE_WRAPPER(void *, init, (const char *name))
{
	struct sde_library *library;
	void *handle;

	agent_start();
	no_libsde = !NEXT(papi_sde_init);
	handle = FORWARD(init, name);
	if (!name || (!handle && !no_libsde))
		return handle;
	if (agent.shared)
		agent_tally(AGENT_SDE_LIBRARIES);
	library = sde_library_add(name, handle);
	return library ? library->handle : handle;
}

SDE_WRAPPER(int, shutdown, (void *handle))
{
	struct sde_library *library = sde_library_find(handle);

	for (struct sde_counter *counter = NULL; (counter = sde_next(counter));)
		if (counter->library == library)
			sde_retire(counter);
	return FORWARD(shutdown, handle);
}

static bool is_on_stack(const void *address)
{
	return (uintptr_t)address >= agent_self.stack_low &&
	       (uintptr_t)address < agent_self.stack_top;
}

static struct sde_counter counter_with_mode(enum sde_class class, int mode, int type)
{
	return (struct sde_counter){
		.info.class = class,
		.info.type = type,
		.info.instant = mode & SDE_MODE_INSTANT,
		.info.writable = mode & SDE_MODE_WRITABLE && class != SDE_CALLBACK,
		.info.pushed = class == SDE_CREATED || class == SDE_RECORDER || class == SDE_SET,
	};
}

static void add_registered(void *handle, const char *event, const struct sde_counter *pattern)
{
	struct sde_library *library = sde_library_find(handle);

	if (pattern->info.type <= SDE_FLOAT && !sde_find(library, event))
		sde_add(library, event, "", pattern);
}

SDE_WRAPPER(int, register_counter,
	    (void *handle, const char *event, int mode, int type, void *variable))
{
	struct sde_counter pattern = counter_with_mode(SDE_VARIABLE, mode, type);
	int status = FORWARD(register_counter, handle, event, mode, type, variable);

	pattern.variable = variable;
	pattern.on_stack = is_on_stack(variable);
	if (!status && variable)
		add_registered(handle, event, &pattern);
	return status;
}

#define CALLBACK_WRAPPER(name)                                                                   \
	SDE_WRAPPER(int, name,                                                                   \
		    (void *handle, const char *event, int mode, int type, sde_callback callback, \
		     void *argument))                                                            \
	{                                                                                        \
		struct sde_counter pattern = counter_with_mode(SDE_CALLBACK, mode, type);        \
		int status = FORWARD(name, handle, event, mode, type, callback, argument);       \
                                                                                                 \
		pattern.callback = callback;                                                     \
		pattern.argument = argument;                                                     \
		pattern.on_stack = is_on_stack(argument);                                        \
		if (!status && callback)                                                         \
			add_registered(handle, event, &pattern);                                 \
		return status;                                                                   \
	}

CALLBACK_WRAPPER(register_counter_cb)
CALLBACK_WRAPPER(register_fp_counter) /* its name in PAPI 6 */

SDE_WRAPPER(int, unregister_counter, (void *handle, const char *event))
{
	struct sde_counter *gone = sde_find(sde_library_find(handle), event);

	/* A recorder's count and quantiles share its items, and go with it. */
	for (struct sde_counter *counter = NULL; (counter = sde_next(counter));)
		if (gone && (counter == gone || (gone->count && counter->items == gone->items)))
			sde_retire(counter);
	return FORWARD(unregister_counter, handle, event);
}

SDE_WRAPPER(int, describe_counter, (void *handle, const char *event, const char *description))
{
	sde_describe(sde_find(sde_library_find(handle), event), description);
	return FORWARD(describe_counter, handle, event, description);
}

SDE_WRAPPER(int, add_counter_to_group,
	    (void *handle, const char *event, const char *group_name, uint32_t op))
{
	int status = FORWARD(add_counter_to_group, handle, event, group_name, op);
	struct sde_library *library = sde_library_find(handle);
	struct sde_counter *member = sde_find(library, event);
	struct sde_counter *group = sde_find(library, group_name);
	struct sde_counter pattern = { .info.class = SDE_GROUP, .op = op };

	if (status || !member || op > SDE_MIN)
		return status;
	pattern.info.type = member->info.real ? SDE_DOUBLE : SDE_LONG_LONG;
	pattern.info.instant = op != SDE_SUM || member->info.instant;
	group = group ?: sde_add(library, group_name, "", &pattern);
	if (group && group->info.class == SDE_GROUP)
		sde_group_add(group, member);
	return status;
}

/* Adds a counter that libsde has just made, and whose handle it has put in @made. */
static struct sde_counter *add_made(void *handle, const char *event, struct sde_counter *pattern,
				    void *made, void **out)
{
	struct sde_counter *counter;

	pattern->handle = made;
	counter = made || no_libsde ? sde_add(sde_library_find(handle), event, "", pattern) : NULL;
	if (out && (made || counter))
		*out = made ?: counter;
	return counter;
}

SDE_WRAPPER(int, create_counter, (void *handle, const char *event, int mode, void **out))
{
	struct sde_counter pattern = counter_with_mode(SDE_CREATED, mode, SDE_LONG_LONG);
	void *made = NULL;
	int status = FORWARD(create_counter, handle, event, mode, &made);

	add_made(handle, event, &pattern, made, out);
	return status;
}

SDE_WRAPPER(int, create_counting_set, (void *handle, const char *event, void **out))
{
	struct sde_counter pattern = counter_with_mode(SDE_SET, SDE_MODE_INSTANT, SDE_LONG_LONG);
	void *made = NULL;
	int status = FORWARD(create_counting_set, handle, event, &made);

	pattern.info.description = "Items in the counting set, with their repeats";
	pattern.items = sde_items_new(0);
	add_made(handle, event, &pattern, made, out);
	return status;
}

/* libsde keeps only the size of an item, but its own comparators tell the type. */
static bool find_item_type(sde_comparator compare, size_t size, struct sde_info *info)
{
	static const char *const comparators[] = {
		[SDE_LONG_LONG] = "papi_sde_compare_long_long",
		[SDE_INT] = "papi_sde_compare_int",
		[SDE_DOUBLE] = "papi_sde_compare_double",
		[SDE_FLOAT] = "papi_sde_compare_float",
	};
	Dl_info symbol;

	info->type = size == 4 ? SDE_INT : SDE_LONG_LONG;
	info->description = "Items of an unknown type, read as integers";
	if (!dladdr(compare, &symbol) || symbol.dli_saddr != compare)
		return size == 4 || size == 8;
	for (int type = SDE_LONG_LONG; type <= SDE_FLOAT; type++) {
		if (!strcmp(symbol.dli_sname, comparators[type])) {
			info->type = type;
			info->description = "";
		}
	}
	return size == (info->type == SDE_INT || info->type == SDE_FLOAT ? 4 : 8);
}

static void add_quantiles(struct sde_counter *recorder, const char *event, size_t size,
			  sde_comparator compare)
{
	static const char *const suffixes[] = { ":MIN", ":Q1", ":MED", ":Q3", ":MAX" };
	struct sde_counter pattern = counter_with_mode(SDE_QUANTILE, SDE_MODE_INSTANT, 0);

	pattern.items = recorder->items;
	pattern.compare = compare;
	if (!compare || !pattern.items || !find_item_type(compare, size, &pattern.info))
		return;
	for (unsigned int i = 0; i < 5; i++) {
		pattern.percent = 25 * i;
		sde_add(recorder->library, event, suffixes[i], &pattern);
	}
}

SDE_WRAPPER(int, create_recorder,
	    (void *handle, const char *event, size_t size, sde_comparator compare, void **out))
{
	struct sde_counter pattern = counter_with_mode(SDE_RECORDER, SDE_MODE_INSTANT, 0);
	void *made = NULL;
	int status = FORWARD(create_recorder, handle, event, size, compare, &made);
	struct sde_counter *recorder;

	pattern.info.description = "Items recorded";
	pattern.items = sde_items_new(size);
	recorder = add_made(handle, event, &pattern, made, out);
	if (!recorder)
		return status;
	pattern.handle = NULL;
	recorder->count = sde_add(recorder->library, event, ":CNT", &pattern);
	add_quantiles(recorder, event, size, compare);
	return status;
}

SDE_WRAPPER(void *, get_counter_handle, (void *handle, const char *event))
{
	if (no_libsde)
		return sde_find(sde_library_find(handle), event);
	return FORWARD(get_counter_handle, handle, event);
}

/* The counter of @class behind a handle, if libsde accepted the call and we have a use for it. */
static struct sde_counter *updated(int status, void *handle, enum sde_class class)
{
	struct sde_counter *counter = status || !sde_is_wanted() ? NULL : sde_find_handle(handle);

	if (!counter || counter->info.class != class)
		return NULL;
	return counter->items || class == SDE_CREATED ? counter : NULL;
}

AGENT_INLINE void push(struct sde_counter *counter, int64_t change)
{
	struct capture capture;

	for (; counter; counter = counter->count)
		if (sde_push(counter, change, &capture))
			capture_here(&capture);
}

SDE_WRAPPER(int, inc_counter, (void *handle, long long change))
{
	int status = FORWARD(inc_counter, handle, change);

	push(updated(status, handle, SDE_CREATED), change);
	return status;
}

SDE_WRAPPER(int, reset_counter, (void *handle))
{
	int status = FORWARD(reset_counter, handle);
	struct sde_counter *counter = updated(status, handle, SDE_CREATED);

	if (counter)
		push(counter, -relaxed_load(&counter->last.integer));
	return status;
}

SDE_WRAPPER(int, record, (void *handle, size_t size, const void *item))
{
	int status = FORWARD(record, handle, size, item);
	struct sde_counter *counter = updated(status, handle, SDE_RECORDER);

	if (counter && sde_record(counter->items, item, size))
		push(counter, 1);
	return status;
}

SDE_WRAPPER(int, reset_recorder, (void *handle))
{
	int status = FORWARD(reset_recorder, handle);
	struct sde_counter *counter = updated(status, handle, SDE_RECORDER);

	if (counter) {
		sde_items_clear(counter->items);
		push(counter, -relaxed_load(&counter->last.integer));
	}
	return status;
}

SDE_WRAPPER(int, counting_set_insert,
	    (void *handle, size_t size, size_t key_size, const void *item, uint32_t type_id))
{
	int status = FORWARD(counting_set_insert, handle, size, key_size, item, type_id);
	struct sde_counter *counter = updated(status, handle, SDE_SET);

	if (counter && sde_set_insert(counter->items, item, size, key_size, type_id))
		push(counter, 1);
	return status;
}

SDE_WRAPPER(int, counting_set_remove,
	    (void *handle, size_t key_size, const void *item, uint32_t type_id))
{
	int status = FORWARD(counting_set_remove, handle, key_size, item, type_id);
	struct sde_counter *counter = updated(status, handle, SDE_SET);

	if (counter && sde_set_remove(counter->items, item, key_size, type_id))
		push(counter, -1);
	return status;
}

/* A library may be unloaded with its counters still registered. */
LIBC_WRAPPER(int, dlclose, (void *object))
{
	int status;

	if (!sde_first() || !sde_is_wanted())
		return NEXT(dlclose)(object);
	sde_before_unload();
	status = NEXT(dlclose)(object);
	sde_after_unload();
	return status;
}

void sde_increment(void *handle, int64_t change)
{
	papi_sde_inc_counter(handle, change);
}

void sde_list_events(void *hook)
{
	/* In the order of libsde's papi_sde_fptr_struct_t. */
	void *calls[] = {
		papi_sde_init,
		papi_sde_shutdown,
		papi_sde_register_counter,
		papi_sde_register_counter_cb,
		papi_sde_unregister_counter,
		papi_sde_describe_counter,
		papi_sde_add_counter_to_group,
		papi_sde_create_counter,
		papi_sde_inc_counter,
		papi_sde_create_recorder,
		papi_sde_create_counting_set,
		papi_sde_counting_set_insert,
		papi_sde_counting_set_remove,
		papi_sde_record,
		papi_sde_reset_recorder,
		papi_sde_reset_counter,
		papi_sde_get_counter_handle,
	};

	((void *(*)(void *))hook)(calls);
}
