/* SPDX-License-Identifier: MIT */
/* The descriptors behind a rotation: a perf group for each thread, CPU, set of events and PMU. */
#ifndef SOURCES_ROTATION_GROUPS_H
#define SOURCES_ROTATION_GROUPS_H

#include "sources/rotation.h"

/* In place of a set: a placeholder alone, whose running time is that of the threads. */
#define GROUP_CLOCK (-2)

/* What an event has done since it was last taken, over all threads, CPUs and PMUs. */
struct progress {
	uint64_t count;
	uint64_t running_ns;
	uint64_t enabled_ns;
};

struct exit_log;

struct group_member {
	int fd;
	int event; /* its index, or -1 for a leader that counts nothing */
	unsigned int attr;
	bool masked;
	uint64_t count, lost;	/* as last read */
	struct exit_log *exits; /* when counting by thread */
};

struct group {
	int set;
	bool first_cpu; /* enabled time is the same on every CPU, so only one tells it */
	ARRAY(struct group_member) members;
	uint64_t enabled_ns, running_ns; /* as last read */
};

struct groups {
	struct rotation_config config;
	ARRAY(struct group) list;
	struct progress *progress; /* by event */
	uint64_t lost;		   /* samples, since they were last taken */
	bool cannot_count_losses;
};

int groups_init(struct groups *groups, const struct rotation_config *config);
void groups_release(struct groups *groups);

/* Opens every set on @tid. The always-on events and @first_set start; the others wait. */
int groups_add_thread(struct groups *groups, pid_t tid, const int *cpus, size_t cpu_count,
		      int first_set, struct prof_error *err);

/* Each of these reaches the copies in all descendants too. */
void groups_switch(struct groups *groups, int set, bool on);
void groups_stop(struct groups *groups);
/* Takes a member off the counters, or puts it back, for when its set next runs. */
void groups_mask(struct groups *groups, size_t event, bool masked);

/* Adds to the progress of the members that are not masked. */
void group_read(struct groups *groups, struct group *group);
/* The CPU time of all threads so far. */
uint64_t groups_clock(struct groups *groups);
/* When counting by thread, after the last reading: reports the threads that have not exited. */
int groups_finish_threads(struct groups *groups);

#endif
