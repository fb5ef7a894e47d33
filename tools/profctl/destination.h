/* SPDX-License-Identifier: MIT */
/* The file that a recording goes to: its name, its checkpoints, and the profile it replaces. */
#ifndef PROFCTL_DESTINATION_H
#define PROFCTL_DESTINATION_H

#include <prof/record.h>

#include "record/launcher.h"

struct destination {
	char *path;
	bool is_stream; /* a device or pipe, which takes one profile only */
	bool earlier_kept;
	pid_t writer; /* of a checkpoint, or 0 */
};

/*
 * Expands %r, %h, %p and %% in @pattern, NULL for the default. Among several ranks a name that
 * would be the same for all gets the rank. @place is NULL outside a launcher. Returns 0, or an
 * exit status after a message.
 */
int destination_name(struct destination *destination, const char *pattern,
		     const struct job_place *place, pid_t pid);

/* Saves the profile so far in the background, unless the last checkpoint is still being written. */
void destination_checkpoint(struct destination *destination, struct prof_recorder *recorder);

/* Saves the final profile and returns it; NULL after a message. */
struct prof_profile *destination_save(struct destination *destination,
				      struct prof_recorder *recorder);

#endif
