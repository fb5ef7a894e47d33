// SPDX-License-Identifier: MIT
#include "record/tasks.h"

#include <errno.h>
#include <stdio.h>

#include "model/profile.h"
#include "record/tally.h"
#include "space/space.h"

/*
 * A profile must not grow with the threads that come and go. The first few keep their own values,
 * later ones only if they did real work, and the rest are added up by name.
 */
#define KEEP_ANY_THREADS 256
#define KEEP_BUSY_THREADS 4096
#define BUSY_SAMPLES 100
#define MAX_COLLECTORS 64

struct task *tasks_find(const struct tasks *tasks, uint32_t tid)
{
	uint32_t index = map_get(&tasks->by_tid, tid);

	return index == MAP_ABSENT ? NULL : tasks->all.items[index];
}

static struct task_group *find_group(const struct tasks *tasks, uint32_t pid)
{
	uint32_t index = map_get(&tasks->by_pid, pid);

	return index == MAP_ABSENT ? NULL : tasks->groups.items[index];
}

static struct task_group *get_group(struct tasks *tasks, uint32_t pid)
{
	struct task_group *group = find_group(tasks, pid);

	if (group)
		return group;
	group = malloc(sizeof(*group));
	if (!group || !array_reserve(&tasks->groups, tasks->groups.count + 1) ||
	    map_put(&tasks->by_pid, pid, tasks->groups.count)) {
		free(group);
		return NULL;
	}
	*group = (struct task_group){ .pid = pid, .paused = tasks->start_paused };
	tasks->groups.items[tasks->groups.count++] = group;
	return group;
}

static void leave_group(struct tasks *tasks, struct task_group *group)
{
	uint32_t index = map_get(&tasks->by_pid, group->pid);
	struct task_group *last;

	if (--group->members)
		return;
	last = tasks->groups.items[--tasks->groups.count];
	tasks->groups.items[index] = last;
	map_probe(&tasks->by_pid, last->pid)->value = index;
	map_remove(&tasks->by_pid, group->pid);
	free(group);
}

static void mark_exited(struct tasks *tasks, struct task *task, uint64_t time)
{
	if (task->exited)
		return;
	task->exited = time;
	if (!--task->group->running)
		space_exit(tasks->space, task->pid, time);
}

static int find_collector(struct tasks *tasks, const char *name, uint32_t *thread)
{
	char title[TASK_NAME_SIZE + 32];
	struct prof_thread_desc desc = { .size = sizeof(desc) };
	int ret;

	snprintf(title, sizeof(title), "%s (short threads)", name);
	desc.name = title;
	if (tasks->collectors.count >= MAX_COLLECTORS &&
	    strtab_find(&tasks->profile->strings, title) < 0)
		desc.name = "(other short threads)";
	desc.name = profile_intern(tasks->profile, desc.name);
	if (!desc.name)
		return -ENOMEM;
	*thread = map_get(&tasks->collectors, (uintptr_t)desc.name);
	if (*thread != MAP_ABSENT)
		return 0;
	ret = prof_profile_add_thread(tasks->profile, &desc, thread);
	if (ret)
		return ret;
	tasks->profile->threads.items[*thread].members = 0;
	return map_put(&tasks->collectors, (uintptr_t)desc.name, *thread);
}

static int keep_or_fold(struct tasks *tasks, const struct task *task)
{
	uint32_t limit = task->samples >= BUSY_SAMPLES ? KEEP_BUSY_THREADS : KEEP_ANY_THREADS;
	uint32_t collector;
	int ret;

	if (task->thread == PROF_NONE)
		return 0;
	if (tasks->kept < limit || tasks->profile->threads.items[task->thread].trace.count) {
		tasks->kept++;
		return 0;
	}
	ret = find_collector(tasks, task->name, &collector);
	return ret ?: tally_fold_thread(tasks->tally, tasks->profile, task->thread, collector);
}

static void free_task(struct task *task)
{
	unwind_history_release(&task->last_path.history);
	array_free(&task->last_path.nodes);
	array_free(&task->regions);
	free(task);
}

static int retire(struct tasks *tasks, struct task *task)
{
	uint32_t index = map_get(&tasks->by_tid, task->tid);
	struct task *last = tasks->all.items[--tasks->all.count];
	int ret = keep_or_fold(tasks, task);

	tasks->all.items[index] = last;
	map_probe(&tasks->by_tid, last->tid)->value = index;
	map_remove(&tasks->by_tid, task->tid);
	task->group->running -= !task->exited;
	leave_group(tasks, task->group);
	free_task(task);
	return ret;
}

/* A task that had the same id is gone, whether or not we heard of its exit. */
static struct task *add_task(struct tasks *tasks, uint32_t pid, uint32_t tid)
{
	struct task *task = tasks_find(tasks, tid);
	struct task_group *group;

	if (task && retire(tasks, task))
		return NULL;
	group = get_group(tasks, pid);
	task = malloc(sizeof(*task));
	if (!group || !task || !array_reserve(&tasks->all, tasks->all.count + 1) ||
	    map_put(&tasks->by_tid, tid, tasks->all.count)) {
		free(task);
		return NULL;
	}
	*task = (struct task){
		.pid = pid,
		.tid = tid,
		.thread = PROF_NONE,
		.wait.node = PROF_NONE,
		.group = group,
	};
	group->members++;
	group->running++;
	tasks->all.items[tasks->all.count++] = task;
	return task;
}

struct task *tasks_get(struct tasks *tasks, uint32_t pid, uint32_t tid)
{
	struct task *task = tasks_find(tasks, tid);

	return task && task->pid == pid ? task : add_task(tasks, pid, tid);
}

int tasks_give_thread(struct tasks *tasks, struct task *task)
{
	struct prof_thread_desc desc = {
		.size = sizeof(desc),
		.name = task->name,
		.pid = task->pid,
		.tid = task->tid,
	};

	if (task->thread != PROF_NONE)
		return 0;
	return prof_profile_add_thread(tasks->profile, &desc, &task->thread);
}

static int rename_task(struct tasks *tasks, struct task *task, const char *name)
{
	if (!name)
		return 0;
	snprintf(task->name, sizeof(task->name), "%s", name);
	if (task->thread == PROF_NONE)
		return 0;
	return profile_rename_thread(tasks->profile, task->thread, task->name);
}

static int inherit(struct tasks *tasks, struct task *task, const struct task_record *record)
{
	const struct task *parent = tasks_find(tasks, record->parent_tid);

	if (parent && parent != task)
		memcpy(task->name, parent->name, sizeof(task->name));
	if (record->pid == record->parent_pid)
		return 0;
	if (parent) {
		task->group->paused = parent->group->paused;
		task->group->mappings_known = parent->group->mappings_known;
	}
	return space_fork(tasks->space, record->parent_pid, record->pid, record->time);
}

/* An exec ends every other thread, and the one that made it takes over the first one's id. */
static int execute(struct tasks *tasks, struct task *task, const struct task_record *record)
{
	task->group->running += task->exited != 0;
	task->exited = 0;
	if (task->group->running > 1)
		array_for_each(other, &tasks->all)
			if (*other != task && (*other)->group == task->group)
				mark_exited(tasks, *other, record->time);
	task->in_exec = true;
	task->regions.count = 0;
	task->group->mappings_known = true;
	return space_exec(tasks->space, record->pid, record->time);
}

static int change_region(struct tasks *tasks, struct task *task, const struct task_record *record)
{
	const char *name;

	task->regions.count = MIN(task->regions.count, record->depth);
	if (record->change == TASK_REGION_ENDED)
		return 0;
	name = profile_intern(tasks->profile, record->name);
	return name && array_append(&task->regions, name) ? 0 : -ENOMEM;
}

int tasks_apply(struct tasks *tasks, const struct task_record *record, struct task **out)
{
	struct task *task = tasks_get(tasks, record->pid, record->tid);

	if (task && task->exited &&
	    (record->change == TASK_CREATED || record->change == TASK_FOUND))
		task = add_task(tasks, record->pid, record->tid);
	if (!task)
		return -ENOMEM;
	*out = task;

	switch (record->change) {
	case TASK_CREATED:
		return inherit(tasks, task, record) ?: rename_task(tasks, task, record->name);
	case TASK_EXECUTED:
		return execute(tasks, task, record) ?: rename_task(tasks, task, record->name);
	case TASK_FOUND:
		/* Whoever found it reports its mappings too. */
		task->group->mappings_known = true;
		return rename_task(tasks, task, record->name);
	case TASK_RENAMED:
		return rename_task(tasks, task, record->name);
	case TASK_EXITED:
		mark_exited(tasks, task, record->time);
		return 0;
	case TASK_REGION_BEGUN:
	case TASK_REGION_ENDED:
		return change_region(tasks, task, record);
	case TASK_MEASURING_STOPPED:
	case TASK_MEASURING_STARTED:
		task->group->paused = record->change == TASK_MEASURING_STOPPED;
		return 0;
	default:
		return 0;
	}
}

int tasks_retire(struct tasks *tasks, uint64_t time)
{
	/* Backwards, as retiring moves the last task into the gap. */
	for (size_t i = tasks->all.count; i--;) {
		struct task *task = tasks->all.items[i];
		int ret = task->exited && task->exited < time ? retire(tasks, task) : 0;

		if (ret)
			return ret;
	}
	return 0;
}

void tasks_free(struct tasks *tasks)
{
	array_for_each(task, &tasks->all)
		free_task(*task);
	array_for_each(group, &tasks->groups)
		free(*group);
	array_free(&tasks->all);
	array_free(&tasks->groups);
	map_free(&tasks->by_tid);
	map_free(&tasks->by_pid);
	map_free(&tasks->collectors);
}
