// SPDX-License-Identifier: MIT
/* <prof/sde.h>, on top of the registry of an agent in our own process. */
#include <dlfcn.h>
#include <math.h>
#include <prof/sde.h>
#include <pthread.h>

#include "agent/sde_tool.h"
#include "base/error.h"
#include "base/sized.h"
#include "base/thread.h"
#include "sources/agent.h"

struct counter {
	struct prof_sde *sde;
	struct sde_info *info;
	int index;
	bool started;		   /* written with the lock held */
	union agent_number origin; /* what a started delta is measured from */
	union agent_number held;   /* a stopped one's value */

	/* Under the lock. */
	prof_sde_overflow_fn handler;
	void *data;
	double threshold;
	union agent_number reported, polled;
};

struct prof_sde {
	const struct sde_tool *tool;
	ARRAY(struct counter *) counters; /* grows under the lock */
	pthread_mutex_t lock;		  /* never held across a callback or a handler */
	pthread_mutex_t polling;	  /* held across a round of polls, handlers included */
	pthread_cond_t wake;
	pthread_t poller;
	bool has_poller, closing;
};

static bool same_object(void *a, void *b)
{
	Dl_info first, second;

	return dladdr(a, &first) && dladdr(b, &second) && first.dli_fbase == second.dli_fbase;
}

static int find_tool(const struct sde_tool **tool, struct prof_error *err)
{
	const struct sde_tool *(*find)(void) = dlsym(RTLD_DEFAULT, SDE_TOOL_SYMBOL);

	if (!find) {
		char *path;
		int ret = agent_find_library(&path, err);
		void *agent = ret ? NULL : dlopen(path, RTLD_NOW | RTLD_GLOBAL);

		free(path);
		if (ret)
			return ret;
		find = agent ? dlsym(agent, SDE_TOOL_SYMBOL) : NULL;
		if (!find)
			return fail(err, -ELIBBAD, "cannot load the agent: %s", dlerror());
	}
	if (!same_object(find, dlsym(RTLD_DEFAULT, "papi_sde_reset_recorder")))
		return fail(
			err, -EALREADY,
			"libsde was loaded first: link with `pkg-config --libs pmuprof-sde` ahead of it");
	*tool = find();
	return 0;
}

int prof_sde_open(struct prof_sde **out, struct prof_error *err)
{
	const struct sde_tool *tool;
	int ret = find_tool(&tool, err);

	*out = ret ? NULL : malloc(sizeof(**out));
	if (!*out)
		return ret ?: fail_nomem(err);
	**out = (struct prof_sde){
		.tool = tool,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.polling = PTHREAD_MUTEX_INITIALIZER,
		.wake = PTHREAD_COND_INITIALIZER,
	};
	return 0;
}

void prof_sde_close(struct prof_sde *sde)
{
	if (!sde)
		return;
	if (sde->has_poller) {
		pthread_mutex_lock(&sde->polling);
		sde->closing = true;
		pthread_cond_signal(&sde->wake);
		pthread_mutex_unlock(&sde->polling);
		pthread_join(sde->poller, NULL);
	}
	array_for_each(counter, &sde->counters) {
		if ((*counter)->handler && (*counter)->info->pushed)
			sde->tool->watch((*counter)->info, NULL, NULL);
		free(*counter);
	}
	array_free(&sde->counters);
	free(sde);
}

int prof_sde_load(struct prof_sde *sde, const char *path, struct prof_error *err)
{
	/* dlopen() would not look for a bare name in the working directory. */
	char *local = realpath(path, NULL);
	void *library = dlopen(local ?: path, RTLD_LAZY | RTLD_NODELETE), *hook;

	free(local);
	if (!library)
		return fail(err, -ELIBACC, "cannot load %s", dlerror());
	hook = dlsym(library, "papi_sde_hook_list_events");
	if (hook)
		sde->tool->list(hook);
	dlclose(library);
	return 0;
}

int prof_sde_count(struct prof_sde *sde)
{
	for (;;) {
		size_t count = sde->counters.count;
		struct sde_info *last = count ? sde->counters.items[count - 1]->info : NULL;
		struct sde_info *info =
			last ? __atomic_load_n(&last->next, __ATOMIC_ACQUIRE) : sde->tool->first();
		struct counter *counter = info ? malloc(sizeof(*counter)) : NULL;
		bool added;

		if (!counter)
			return info ? -ENOMEM : (int)count;
		*counter = (struct counter){ .sde = sde, .info = info, .index = (int)count };
		pthread_mutex_lock(&sde->lock);
		added = array_append(&sde->counters, counter);
		pthread_mutex_unlock(&sde->lock);
		if (!added) {
			free(counter);
			return -ENOMEM;
		}
	}
}

static struct counter *counter_at(struct prof_sde *sde, int index)
{
	return index >= 0 && index < prof_sde_count(sde) ? sde->counters.items[index] : NULL;
}

int prof_sde_find(struct prof_sde *sde, const char *name)
{
	int index = prof_sde_count(sde);

	if (index < 0)
		return index;
	while (index--)
		if (name && !strcmp(sde->counters.items[index]->info->name, name))
			return index;
	return -ENOENT;
}

int prof_sde_describe(struct prof_sde *sde, int index, struct prof_sde_info *out)
{
	const struct counter *counter = counter_at(sde, index);
	const struct sde_info *info = counter ? counter->info : NULL;
	struct prof_sde_info ours;

	if (!info)
		return -ENOENT;
	ours = (struct prof_sde_info){
		.name = info->name,
		.description = __atomic_load_n(&info->description, __ATOMIC_ACQUIRE),
		.kind = info->class,
		.type = info->type,
		.format = info->real ? PROF_FORMAT_REAL : PROF_FORMAT_INTEGER,
		.flags = (info->instant ? PROF_SDE_INSTANT : 0) |
			 (info->writable ? PROF_SDE_WRITABLE : 0),
	};
	return sized_copy_out(out, &ours, sizeof(ours));
}

/* What has no value yet counts as 0. */
static union agent_number value_now(const struct counter *counter)
{
	union agent_number value;

	return counter->sde->tool->read(counter->info, &value) ? (union agent_number){ 0 } : value;
}

static void set_started(struct counter *counter, bool started, union agent_number now)
{
	pthread_mutex_lock(&counter->sde->lock);
	counter->started = started;
	counter->reported = counter->polled = now;
	pthread_mutex_unlock(&counter->sde->lock);
}

int prof_sde_start(struct prof_sde *sde, int index)
{
	struct counter *counter = counter_at(sde, index);
	union agent_number now;

	if (!counter || counter->started)
		return counter ? 0 : -ENOENT;
	now = value_now(counter);
	counter->origin = agent_difference(counter->info->real, now, counter->held);
	set_started(counter, true, now);
	pthread_cond_signal(&sde->wake);
	return 0;
}

int prof_sde_stop(struct prof_sde *sde, int index)
{
	struct counter *counter = counter_at(sde, index);
	union agent_number now;

	if (!counter || !counter->started)
		return counter ? 0 : -ENOENT;
	now = value_now(counter);
	counter->held = agent_difference(counter->info->real, now, counter->origin);
	set_started(counter, false, now);
	return 0;
}

int prof_sde_reset(struct prof_sde *sde, int index)
{
	struct counter *counter = counter_at(sde, index);

	if (!counter)
		return -ENOENT;
	counter->origin = value_now(counter);
	counter->held = (union agent_number){ 0 };
	return 0;
}

int prof_sde_read(struct prof_sde *sde, int index, union prof_value *value)
{
	const struct counter *counter = counter_at(sde, index);
	union agent_number number;
	int ret = counter ? sde->tool->read(counter->info, &number) : -ENOENT;

	if (ret)
		return ret;
	if (!counter->info->instant && counter->started)
		number = agent_difference(counter->info->real, number, counter->origin);
	else if (!counter->info->instant)
		number = counter->held;
	value->integer = number.integer; /* or the bits of a real */
	return 0;
}

int prof_sde_write(struct prof_sde *sde, int index, union prof_value value)
{
	const struct counter *counter = counter_at(sde, index);
	union agent_number number = { .integer = value.integer };

	return counter ? sde->tool->write(counter->info, number) : -ENOENT;
}

int prof_sde_items(struct prof_sde *sde, int index, prof_sde_item_fn visit, void *data)
{
	const struct counter *counter = counter_at(sde, index);

	return counter ? sde->tool->items(counter->info, visit, data) : -ENOENT;
}

/* Returns the change since the last look, in thresholds. */
static double check_overflow(struct counter *counter)
{
	bool real = counter->info->real, pushed = counter->info->pushed;
	union agent_number now = { 0 }, change;
	prof_sde_overflow_fn handler = NULL;
	double seen;
	void *data;

	if (!pushed)
		now = value_now(counter);
	pthread_mutex_lock(&counter->sde->lock);
	if (pushed) /* under the lock, so that threads report in order */
		now = value_now(counter);
	change = agent_difference(real, now, counter->reported);
	seen = agent_magnitude(real, agent_difference(real, now, counter->polled)) /
	       counter->threshold;
	if (counter->started && agent_magnitude(real, change) >= counter->threshold)
		handler = counter->handler;
	data = counter->data;
	counter->polled = now;
	if (handler)
		counter->reported = now;
	pthread_mutex_unlock(&counter->sde->lock);

	if (handler)
		handler(data, counter->index, (union prof_value){ .integer = change.integer });
	return seen;
}

static void counter_changed(void *counter)
{
	check_overflow(counter);
}

/* The next counter from *@index on that needs polling. */
static struct counter *next_polled(struct prof_sde *sde, size_t *index)
{
	struct counter *found = NULL;

	pthread_mutex_lock(&sde->lock);
	while (!found && *index < sde->counters.count) {
		struct counter *counter = sde->counters.items[(*index)++];

		if (counter->started && counter->handler && !counter->info->pushed)
			found = counter;
	}
	pthread_mutex_unlock(&sde->lock);
	return found;
}

static void *poll_counters(void *argument)
{
	struct prof_sde *sde = argument;
	uint64_t interval = SDE_SHORTEST_POLL_NS;

	pthread_mutex_lock(&sde->polling);
	while (!sde->closing) {
		struct counter *counter;
		struct timespec until;
		double fastest = 0;
		uint64_t due;

		for (size_t index = 0; (counter = next_polled(sde, &index));)
			fastest = fmax(fastest, check_overflow(counter));
		interval = sde_next_poll(interval, fastest);
		due = now_ns() + interval;
		until = (struct timespec){ (time_t)(due / NS_PER_S), (long)(due % NS_PER_S) };
		if (!pthread_cond_clockwait(&sde->wake, &sde->polling, CLOCK_MONOTONIC, &until))
			interval = SDE_SHORTEST_POLL_NS;
	}
	pthread_mutex_unlock(&sde->polling);
	return NULL;
}

static int start_poller(struct prof_sde *sde)
{
	int ret;

	if (sde->has_poller)
		return 0;
	ret = thread_spawn(&sde->poller, poll_counters, sde);
	sde->has_poller = !ret;
	return ret;
}

int prof_sde_on_overflow(struct prof_sde *sde, int index, double threshold,
			 prof_sde_overflow_fn handler, void *data)
{
	struct counter *counter = counter_at(sde, index);
	union agent_number now;
	int ret = 0;

	if (!counter)
		return -ENOENT;
	if (handler && !(threshold > 0))
		return -EINVAL;
	if (counter->info->pushed && !handler != !counter->handler)
		ret = sde->tool->watch(counter->info, handler ? counter_changed : NULL, counter);
	else if (!counter->info->pushed && handler)
		ret = start_poller(sde);
	if (ret)
		return ret;

	now = value_now(counter);
	pthread_mutex_lock(&sde->polling);
	pthread_mutex_lock(&sde->lock);
	counter->handler = handler;
	counter->data = data;
	counter->threshold = threshold;
	counter->reported = counter->polled = now;
	pthread_mutex_unlock(&sde->lock);
	pthread_cond_signal(&sde->wake);
	pthread_mutex_unlock(&sde->polling);
	return 0;
}
