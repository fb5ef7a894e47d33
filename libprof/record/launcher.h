/* SPDX-License-Identifier: MIT */
/* What mpirun, srun and their like tell a process of its place in the job. */
#ifndef RECORD_LAUNCHER_H
#define RECORD_LAUNCHER_H

#include "base/util.h"

struct job_place {
	uint32_t rank;
	uint32_t size; /* 0 if the launcher does not say */
};

/* False outside a launcher. */
bool launcher_place(struct job_place *place);

#endif
