// SPDX-License-Identifier: MIT
/* The directory of an HPCToolkit database. It is built beside its place, and then moved there. */
#include "formats/hpctoolkit.h"

#include <dirent.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"

#define MAX_METRICS (UINT16_MAX / HPC_SCOPES)
#define SUBDIRECTORY "metrics"

/* In the order of writing: a trace may add contexts. */
enum member {
	TRACES,
	CONTEXTS,
	PROFILES,
	META,
	TAXONOMY,
	MEMBERS
};

static const char *const members[MEMBERS] = {
	"trace.db", "cct.db", "profile.db", "meta.db", (SUBDIRECTORY "/default.yaml"),
};

/* Empty, so that any use of it fails, if it would be too long. */
static const char *join(char path[PATH_MAX], const char *directory, const char *name)
{
	return snprintf(path, PATH_MAX, "%s/%s", directory, name) < PATH_MAX ? path : "";
}

static int write_content(enum member member, struct hpc_tree *tree, struct hpc_values *values,
			 FILE *out)
{
	switch (member) {
	case TRACES:
		return hpc_write_traces(values, tree, out);
	case CONTEXTS:
		return hpc_write_contexts(values, tree, out);
	case PROFILES:
		return hpc_write_profiles(values, tree, out);
	case META:
		return hpc_write_meta(tree, out);
	default:
		hpc_write_taxonomy(tree->job, out);
		return 0;
	}
}

static int write_member(const char *directory, enum member member, struct hpc_tree *tree,
			struct hpc_values *values)
{
	struct output output;
	char path[PATH_MAX];
	int ret = output_open(&output, join(path, directory, members[member]), NULL);

	if (ret)
		return ret;
	if (!write_content(member, tree, values, output.stream) && !tree->job->out_of_memory)
		return output_commit(&output, NULL);
	output_discard(&output);
	return -ENOMEM;
}

static bool has_trace(const struct export_job *job)
{
	for (size_t i = 0; i < job->profile->threads.count; i++)
		if (job->view->threads[i] && job->profile->threads.items[i].trace.count)
			return true;
	return false;
}

static int write_database(struct export_job *job, const char *directory)
{
	struct hpc_values values = { 0 };
	struct hpc_tree tree;
	char path[PATH_MAX];
	int ret;

	if (mkdir(directory, ACCESSPERMS) ||
	    mkdir(join(path, directory, SUBDIRECTORY), ACCESSPERMS))
		return -errno;
	ret = hpc_tree_init(&tree, job) ?: hpc_gather_values(&values, &tree);
	for (int member = has_trace(job) ? TRACES : CONTEXTS; !ret && member < MEMBERS; member++)
		ret = write_member(directory, member, &tree, &values);
	hpc_tree_release(&tree);
	array_free(&values.list);
	array_free(&values.threads);
	return ret;
}

static void remove_database(const char *directory)
{
	char path[PATH_MAX];

	for (int member = 0; member < MEMBERS; member++)
		unlink(join(path, directory, members[member]));
	rmdir(join(path, directory, SUBDIRECTORY));
	rmdir(directory);
}

static int count_entries(const char *directory)
{
	DIR *list = opendir(directory);
	struct dirent *entry;
	int count = 0;

	if (!list)
		return 0;
	while ((entry = readdir(list)))
		count += strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
	closedir(list);
	return count;
}

/* Whether remove_database() would leave nothing of it. */
static bool holds_only_a_database(const char *directory)
{
	char path[PATH_MAX];
	struct stat status;
	int others = count_entries(directory);

	if (!lstat(join(path, directory, SUBDIRECTORY), &status) && S_ISDIR(status.st_mode))
		others += count_entries(path) - 1;
	for (int member = 0; member < MEMBERS; member++)
		others -= !lstat(join(path, directory, members[member]), &status) &&
			  S_ISREG(status.st_mode);
	return !others && !access(directory, R_OK);
}

/* Two renames, since the file systems of clusters cannot exchange two names in one. */
static int replace(const char *fresh, const char *target, const char *aside)
{
	int ret;

	if (rename(target, aside) && errno != ENOENT)
		return -errno;
	if (!rename(fresh, target)) {
		remove_database(aside);
		return 0;
	}
	ret = -errno;
	rename(aside, target);
	return ret;
}

static int write_hpctoolkit(struct export_job *job, const char *path, struct prof_error *err)
{
	char target[PATH_MAX], work[PATH_MAX + 16], fresh[PATH_MAX], aside[PATH_MAX];
	struct stat status;
	int ret;

	if (job->metrics.count > MAX_METRICS)
		return fail(err, -E2BIG, "an HPCToolkit database holds at most %d metrics",
			    MAX_METRICS);
	if (!realpath(path, target))
		snprintf(target, sizeof(target), "%s", path);
	for (size_t end = strlen(target); end > 1 && target[end - 1] == '/'; end--)
		target[end - 1] = '\0';
	if (!stat(target, &status) && !(S_ISDIR(status.st_mode) && holds_only_a_database(target)))
		return fail(err, -EEXIST, "'%s' exists, and is more than an earlier export", path);
	snprintf(work, sizeof(work), "%s.XXXXXX", target);
	if (!mkdtemp(work))
		return fail_errno(err, -errno, "cannot write '%s'", path);
	ret = write_database(job, join(fresh, work, "new"));
	if (!ret)
		ret = replace(fresh, target, join(aside, work, "old"));
	if (ret)
		remove_database(fresh);
	rmdir(work);
	return ret ? fail_errno(err, ret, "cannot write '%s'", path) : 0;
}

const struct export_format hpctoolkit_format = {
	.name = "hpctoolkit",
	.sums_only = true,
	.write_directory = write_hpctoolkit,
};
