/* SPDX-License-Identifier: MIT */
#ifndef RECORD_DESCRIBE_H
#define RECORD_DESCRIBE_H

#include <sys/types.h>

struct prof_profile;

/* Stores the host, the rank, the date and the command: @argv, or if that is NULL, @pid's. */
int describe_run(struct prof_profile *profile, char *const argv[], pid_t pid);

#endif
