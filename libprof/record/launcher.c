// SPDX-License-Identifier: MIT
#include "record/launcher.h"

#include <stdlib.h>

/* Slurm comes last: mpirun inside a batch job inherits its variables, the same on every rank. */
static const struct {
	const char *rank, *size;
} variables[] = {
	{ "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE" },
	{ "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE" },
	{ "PMI_RANK", "PMI_SIZE" },
	{ "PALS_RANKID", NULL },
	{ "PMIX_RANK", NULL },
	{ "SLURM_PROCID", "SLURM_NTASKS" },
};

static bool read_number(const char *name, uint32_t *out)
{
	const char *text = name ? getenv(name) : NULL;
	unsigned long value;
	char *end;

	if (!text)
		return false;
	value = strtoul(text, &end, 10);
	if (end == text || value > INT32_MAX)
		return false;
	*out = value;
	return true;
}

bool launcher_place(struct job_place *place)
{
	*place = (struct job_place){ 0 };
	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		if (read_number(variables[i].rank, &place->rank)) {
			read_number(variables[i].size, &place->size);
			return true;
		}
	}
	return false;
}
