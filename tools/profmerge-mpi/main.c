// SPDX-License-Identifier: MIT
/*
 * profctl merge as a tree reduction. It is a program of its own so that profctl, which runs beside
 * every rank of a job, never loads an MPI library. MPI's default handler ends the job on an error.
 */
#include <limits.h>
#include <mpi.h>

#include "../profctl/merge.h"
#include "base/error.h"
#include "formats/native.h"
#include "views/merge.h"

enum {
	TAG_HEADER,
	TAG_PROFILE
};
enum {
	HEADER_SKIPPED,
	HEADER_BYTES,
	HEADER_WORDS
};

static int send_part(const struct merge_part *part, int peer, struct prof_error *err)
{
	uint64_t header[HEADER_WORDS] = { [HEADER_SKIPPED] = part->skipped };
	void *bytes = NULL;
	size_t size = 0;
	int ret = part->profile->merged ? native_encode(part->profile, &bytes, &size, err) : 0;

	if (!ret && size > INT_MAX)
		ret = fail(err, -E2BIG, "a part of the merge is past 2 GiB; try --summary");
	header[HEADER_BYTES] = size;
	if (!ret)
		MPI_Send(header, HEADER_WORDS, MPI_UINT64_T, peer, TAG_HEADER, MPI_COMM_WORLD);
	if (!ret && size)
		MPI_Send(bytes, (int)size, MPI_BYTE, peer, TAG_PROFILE, MPI_COMM_WORLD);
	free(bytes);
	return ret;
}

static int receive_part(struct merge_part *part, int peer, struct prof_error *err)
{
	uint64_t header[HEADER_WORDS];
	struct prof_profile *profile;
	struct prof_error cause;
	void *bytes;
	int ret;

	MPI_Recv(header, HEADER_WORDS, MPI_UINT64_T, peer, TAG_HEADER, MPI_COMM_WORLD,
		 MPI_STATUS_IGNORE);
	part->skipped += header[HEADER_SKIPPED];
	if (!header[HEADER_BYTES])
		return 0;
	bytes = malloc(header[HEADER_BYTES]);
	if (!bytes)
		return fail_nomem(err);
	MPI_Recv(bytes, (int)header[HEADER_BYTES], MPI_BYTE, peer, TAG_PROFILE, MPI_COMM_WORLD,
		 MPI_STATUS_IGNORE);
	ret = native_decode(bytes, header[HEADER_BYTES], &profile, &cause);
	free(bytes);
	ret = ret ?: merge_add(part->profile, profile, part->summary, &cause);
	prof_profile_free(profile);
	if (ret)
		return fail(err, ret, "cannot merge the part of rank %d: %s", peer, cause.message);
	return 0;
}

/* A binomial tree. A rank only ever appends its right neighbours, which keeps the order. */
static int reduce(const struct merge_team *team, struct merge_part *part, struct prof_error *err)
{
	int ret = 0;

	for (size_t step = 1; !ret && step < team->size; step *= 2) {
		if (team->rank & step)
			return send_part(part, (int)(team->rank - step), err);
		if (team->rank + step < team->size)
			ret = receive_part(part, (int)(team->rank + step), err);
	}
	return ret;
}

static void abandon(int status)
{
	MPI_Abort(MPI_COMM_WORLD, status);
}

int main(int argc, char **argv)
{
	struct merge_team team = { .reduce = reduce, .abandon = abandon };
	int rank, size, status;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	team.rank = rank;
	team.size = size;
	status = merge_command(argc, argv, &team);
	MPI_Finalize();
	return status;
}
