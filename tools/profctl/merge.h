/* SPDX-License-Identifier: MIT */
/* The merge command, as one process or as a team of them. */
#ifndef PROFCTL_MERGE_H
#define PROFCTL_MERGE_H

#include "model/profile.h"

/* What one process has merged so far. */
struct merge_part {
	struct prof_profile *profile;
	uint64_t skipped; /* inputs that could not be used */
	bool summary;
};

struct merge_team {
	size_t rank, size;
	bool others_idle; /* a launcher started further processes, which take no part */
	/* Leaves all the parts, in the order of their ranks, in that of rank 0. */
	int (*reduce)(const struct merge_team *team, struct merge_part *part,
		      struct prof_error *err);
	/* Ends all the processes, when one has failed and others may be waiting for it. */
	void (*abandon)(int status);
};

int merge_command(int argc, char **argv, const struct merge_team *team);

#endif /* PROFCTL_MERGE_H */
