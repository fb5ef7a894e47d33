/* SPDX-License-Identifier: MIT */
/* The threads and processes under measurement, and their threads in the profile. */
#ifndef RECORD_TASKS_H
#define RECORD_TASKS_H

#include "base/map.h"
#include "sources/source.h"
#include "unwind/unwind.h"

struct prof_profile;
struct space;
struct tally;

#define TASK_NAME_SIZE 16

/* A stretch off the CPU. */
struct wait {
	uint64_t since; /* 0 while the thread runs */
	bool preempted;
	uint32_t node; /* where it left the CPU; PROF_NONE if no sample says */
};

/* A thread's last path, of which the next usually shares the outer part. */
struct last_path {
	struct unwind_history history;
	uint32_t base;	       /* the node that it hangs under */
	ARRAY(uint32_t) nodes; /* outermost first */
};

struct task {
	uint32_t pid, tid;
	char name[TASK_NAME_SIZE];
	uint64_t exited; /* when, or 0 */
	bool in_exec;	 /* its registers may still be those of the old program */
	uint32_t thread; /* in the profile; PROF_NONE until it has something to show */
	uint64_t samples;
	struct last_path last_path;
	struct queued *last_queued;  /* of its samples that wait for the readers, or NULL */
	ARRAY(const char *) regions; /* outermost first; interned in the profile */
	struct wait wait;
	struct task_group *group;
};

/* A process. */
struct task_group {
	uint32_t pid;
	uint32_t members; /* tasks that point here */
	uint32_t running; /* of those, the ones that have not exited */
	bool paused;
	bool mappings_known;
};

struct tasks {
	struct prof_profile *profile;
	struct space *space;
	struct tally *tally;
	bool start_paused;

	ARRAY(struct task *) all;
	struct map by_tid; /* to an index in @all */
	ARRAY(struct task_group *) groups;
	struct map by_pid;     /* to an index in @groups */
	uint32_t kept;	       /* exited threads that keep a place of their own in the profile */
	struct map collectors; /* by interned name, to the thread that the others are folded into */
};

/* NULL if unknown. */
struct task *tasks_find(const struct tasks *tasks, uint32_t tid);
/* Finds the task, or adds it as one that nobody announced. NULL if memory runs out. */
struct task *tasks_get(struct tasks *tasks, uint32_t pid, uint32_t tid);
/* Makes sure that task->thread is set. */
int tasks_give_thread(struct tasks *tasks, struct task *task);

/* Follows any change but those of the scheduler. Sets *@out to the task concerned. */
int tasks_apply(struct tasks *tasks, const struct task_record *record, struct task **out);

/* Forgets the threads that exited before @time. */
int tasks_retire(struct tasks *tasks, uint64_t time);
void tasks_free(struct tasks *tasks);

#endif
