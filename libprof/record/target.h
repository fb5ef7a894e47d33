/* SPDX-License-Identifier: MIT */
/* The process that is measured: a child held before its exec, or one that was running. */
#ifndef RECORD_TARGET_H
#define RECORD_TARGET_H

#include <prof/base.h>
#include <sys/resource.h>
#include <sys/types.h>

#include "base/util.h"

struct target {
	pid_t pid;
	char *program; /* the file to run */
	int pidfd;     /* readable once it has ended; -1 where a sandbox refuses it */
	int gate;      /* a socket to the held child, or -1 */
	bool is_child;
	bool ended;
	int wait_status;
	struct rusage usage; /* of a child that has ended */
};

#define TARGET_INIT ((struct target){ .pidfd = -1, .gate = -1, .wait_status = -ECHILD })

/* Looks @name up as a shell does. -ENOENT or -ENOEXEC if it cannot be run. */
int target_find_program(struct target *target, const char *name, struct prof_error *err);
/* Forks a child that waits. It gets our environment, overridden by NAME=value @settings. */
int target_fork(struct target *target, char *const argv[], char *const settings[],
		size_t setting_count, struct prof_error *err);
/* Lets the child exec, and returns once it has. */
int target_release(struct target *target, struct prof_error *err);

int target_attach(struct target *target, pid_t pid, struct prof_error *err);

bool target_has_ended(struct target *target);
/* By the scheduler's account; for a child that has ended, with the children it waited for. Or 0. */
uint64_t target_cpu_ns(const struct target *target);
/* A child that is still held ends without running; any other process is left alone. */
void target_close(struct target *target);

#endif
