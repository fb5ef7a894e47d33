// SPDX-License-Identifier: MIT
#include "base/file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

static bool is_written_in_place(const char *path)
{
	struct stat status;

	return !stat(path, &status) && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

/* Not mkstemp(), whose mode 0600 would ignore the umask. */
static int open_temporary(struct output *output)
{
	const char *slash = strrchr(output->path, '/');
	int directory_length = slash ? (int)(slash + 1 - output->path) : 0;
	unsigned long long tag;
	struct stat old;
	bool replaces = !stat(output->path, &old);
	char *name;

	if (!*output->path)
		return -ENOENT;
	if (replaces && S_ISDIR(old.st_mode))
		return -EISDIR;
	if (faccessat(AT_FDCWD, output->path, W_OK, AT_EACCESS) && errno != ENOENT)
		return -errno;
	if (getrandom(&tag, sizeof(tag), 0) != sizeof(tag))
		return -errno;
	if (asprintf(&name, "%.*s.prof-%016llx", directory_length, output->path, tag) < 0)
		return -ENOMEM;
	output->stream = fopen(name, "wxe");
	if (!output->stream) {
		int ret = -errno;

		free(name);
		return ret;
	}
	output->temporary = name;
	if (replaces)
		fchmod(fileno(output->stream), old.st_mode & ACCESSPERMS);
	return 0;
}

int output_open(struct output *output, const char *path, struct prof_error *err)
{
	bool in_place = is_written_in_place(path);
	int ret;

	*output = (struct output){ .path = in_place ? NULL : realpath(path, NULL) };
	if (!output->path)
		output->path = strdup(path);
	if (!output->path)
		return fail_nomem(err);
	if (in_place) {
		output->stream = fopen(path, "we");
		ret = output->stream ? 0 : -errno;
	} else {
		ret = open_temporary(output);
	}
	if (!ret)
		return 0;
	output_discard(output);
	return fail_errno(err, ret, "cannot write '%s'", path);
}

static int finish(struct output *output)
{
	FILE *stream = output->stream;

	/* After an earlier failed write, errno still holds its cause. */
	if (fflush(stream) || ferror(stream))
		return errno ? -errno : -EIO;
	if (output->temporary && fdatasync(fileno(stream)) && errno != EINVAL)
		return -errno;
	output->stream = NULL;
	if (fclose(stream) || (output->temporary && rename(output->temporary, output->path)))
		return -errno;
	free(output->temporary);
	output->temporary = NULL;
	return 0;
}

int output_commit(struct output *output, struct prof_error *err)
{
	int ret = finish(output);

	if (ret)
		ret = fail_errno(err, ret, "cannot write '%s'", output->path);
	output_discard(output);
	return ret;
}

void output_discard(struct output *output)
{
	if (output->stream)
		fclose(output->stream);
	if (output->temporary)
		unlink(output->temporary);
	free(output->temporary);
	free(output->path);
	*output = (struct output){ 0 };
}

int output_check(const char *path, struct prof_error *err)
{
	struct output output;
	int ret;

	/* Opening and closing a pipe would end its reader. */
	if (is_written_in_place(path))
		return access(path, W_OK) ? fail_errno(err, -errno, "cannot write '%s'", path) : 0;
	ret = output_open(&output, path, err);
	if (!ret)
		output_discard(&output);
	return ret;
}

int file_read_text(const char *path, char *text, size_t size)
{
	FILE *file = fopen(path, "re");
	int ret;

	text[0] = '\0';
	if (!file)
		return -errno;
	text[fread(text, 1, size - 1, file)] = '\0';
	ret = ferror(file) ? -errno : 0;
	fclose(file);
	return ret;
}

int file_read_long(const char *path, long *value)
{
	char text[32], *end;
	int ret = file_read_text(path, text, sizeof(text));
	long number;

	if (ret)
		return ret;
	number = strtol(text, &end, 0);
	if (end == text)
		return -EINVAL;
	*value = number;
	return 0;
}
