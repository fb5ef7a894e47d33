// SPDX-License-Identifier: MIT
#include "destination.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "cli.h"
#include "model/profile.h"
#include "record/recorder.h"

/* Returns the first placeholder that does not exist, or NULL. */
static const char *expand(FILE *name, const char *pattern, const char *rank_at, uint32_t rank,
			  pid_t pid)
{
	struct utsname system;

	for (const char *at = pattern;; at++) {
		if (at == rank_at)
			fprintf(name, ".%u", rank);
		if (!*at)
			return NULL;
		if (*at != '%') {
			fputc(*at, name);
			continue;
		}
		switch (*++at) {
		case 'r':
			fprintf(name, "%u", rank);
			break;
		case 'h':
			fputs(uname(&system) ? "unknown" : system.nodename, name);
			break;
		case 'p':
			fprintf(name, "%d", pid);
			break;
		case '%':
			fputc('%', name);
			break;
		default:
			return at - 1;
		}
	}
}

static bool has_placeholder(const char *pattern, char letter)
{
	for (const char *at = pattern; (at = strchr(at, '%')) && at[1]; at += 2)
		if (at[1] == letter)
			return true;
	return false;
}

static const char *extension_of(const char *path)
{
	const char *file = basename(path), *dot = strrchr(file, '.');

	return dot && dot != file ? dot : file + strlen(file);
}

static bool is_stream(const char *path)
{
	struct stat status;

	return !stat(path, &status) && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

int destination_name(struct destination *destination, const char *pattern,
		     const struct job_place *place, pid_t pid)
{
	const char *rank_at = NULL, *unknown;
	size_t length;
	FILE *name;

	if (!pattern)
		pattern = place ? "profile.%r.prof" : DEFAULT_PROFILE;
	if (place && place->size != 1 && !has_placeholder(pattern, 'r') &&
	    !has_placeholder(pattern, 'p') && !is_stream(pattern))
		rank_at = extension_of(pattern);

	free(destination->path);
	destination->path = NULL;
	name = open_memstream(&destination->path, &length);
	unknown = name ? expand(name, pattern, rank_at, place ? place->rank : 0, pid) : NULL;
	if (!name || fclose(name)) {
		cli_say("out of memory");
		return EXIT_FAILURE;
	}
	if (unknown)
		return cli_usage_error("-o knows %%r, %%h, %%p and %%%%, but not '%.2s'", unknown);
	destination->is_stream = is_stream(destination->path);
	return 0;
}

/* A run may yet fail, or turn out to be the wrong one: the profile it replaces stays as .old. */
static void keep_earlier(struct destination *destination)
{
	struct stat status;
	char *old;

	if (destination->earlier_kept || stat(destination->path, &status) ||
	    !S_ISREG(status.st_mode) || !status.st_size ||
	    asprintf(&old, "%s.old", destination->path) < 0) {
		destination->earlier_kept = true;
		return;
	}
	destination->earlier_kept = true;
	/* A link, so that the path is never without a profile. */
	if ((unlink(old) && errno != ENOENT) ||
	    linkat(AT_FDCWD, destination->path, AT_FDCWD, old, AT_SYMLINK_FOLLOW))
		cli_say("cannot keep the earlier profile as '%s': %s", old, strerror(errno));
	free(old);
}

static struct prof_profile *name_and_save(const struct destination *destination,
					  struct prof_recorder *recorder)
{
	struct prof_profile *profile;
	struct prof_error err;

	if (!recorder_name_frames(recorder, &profile, &err) &&
	    !prof_profile_save(profile, destination->path, &err))
		return profile;
	cli_fail(&err);
	return NULL;
}

/* Naming frames can take longer than the rings last, so a copy of this process does it. */
void destination_checkpoint(struct destination *destination, struct prof_recorder *recorder)
{
	struct prof_error err;
	sigset_t all, usual;

	if (destination->is_stream ||
	    (destination->writer && !waitpid(destination->writer, NULL, WNOHANG)))
		return;
	destination->writer = 0;
	if (recorder_settle(recorder, &err)) {
		cli_fail(&err);
		return;
	}
	keep_earlier(destination);

	/* The signal that asks for a checkpoint may go to our whole process group. */
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &usual);
	destination->writer = fork();
	if (!destination->writer) {
		profile_note(recorder->profile, "this is a checkpoint: the run went on after it");
		_exit(!name_and_save(destination, recorder));
	}
	if (destination->writer < 0) {
		cli_say("cannot write a checkpoint: %s", strerror(errno));
		destination->writer = 0;
	}
	sigprocmask(SIG_SETMASK, &usual, NULL);
}

struct prof_profile *destination_save(struct destination *destination,
				      struct prof_recorder *recorder)
{
	struct prof_error err;

	/* Or it could replace the final profile. */
	if (destination->writer)
		waitpid(destination->writer, NULL, 0);
	if (recorder_settle(recorder, &err)) {
		cli_fail(&err);
		return NULL;
	}
	keep_earlier(destination);
	return name_and_save(destination, recorder);
}
