// SPDX-License-Identifier: MIT
/* Names from text files: kallsyms, and the perf map of a runtime that generates code. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "model/profile.h"
#include "space/image.h"
#include "symbols/query.h"

/* KSYM_NAME_LEN, with the address, the type and a module's name. */
#define LONGEST_LINE 640

/* The last symbol seen between a query and the one before it. */
struct nearest {
	uint64_t start;
	char *line; /* "ADDRESS TYPE NAME[\t[MODULE]]", in LONGEST_LINE bytes */
};

/* Few of the many lines matter, so each is only read and swapped into place. */
static int read_kallsyms(const struct batch *batch, FILE *file, struct nearest *nearest)
{
	char *line = NULL;
	bool below_all = false;

	while ((line = line ?: malloc(LONGEST_LINE)) && fgets_unlocked(line, LONGEST_LINE, file)) {
		struct nearest seen = { strtoull(line, NULL, 16), line };
		size_t at = batch_find(batch, seen.start);

		below_all = below_all || (seen.start && !at && !strchr(line, '['));
		/* The core kernel comes first, in order, so the rest need not be formatted. */
		if (at == batch->count && below_all && !strchr(line, '['))
			break;
		if (at < batch->count && seen.start > nearest[at].start) {
			line = nearest[at].line;
			nearest[at] = seen;
		}
	}
	if (!line)
		return -ENOMEM;
	free(line);
	return 0;
}

/* NULL unless the line is that of a function. */
static const char *function_on(char *line)
{
	char *type = line ? strchr(line, ' ') : NULL, *name;

	if (!type || strlen(type) < 4 || !strchr("tTwW", type[1]))
		return NULL;
	name = type + 3;
	name[strcspn(name, "\t\n")] = '\0';
	return strcmp(name, "_etext") != 0 && strcmp(name, "_einittext") != 0 ? name : NULL;
}

int name_by_kallsyms(struct batch *batch, const char *path)
{
	/* Sizes are not listed. An address this far past a symbol is in something unlisted. */
	const uint64_t longest_function = 1 << 17;
	struct nearest *nearest = calloc(batch->count, sizeof(*nearest));
	const struct nearest *last = nearest;
	FILE *file = fopen(path, "re");
	int ret = nearest ? 0 : -ENOMEM;
	char buffer[16 << 10];

	/* /proc suggests reads of 1 KiB. */
	if (file && !ret && !setvbuf(file, buffer, _IOFBF, sizeof(buffer)))
		ret = read_kallsyms(batch, file, nearest);
	for (size_t i = 0; !ret && i < batch->count; i++) {
		struct query *query = &batch->queries[i];
		const char *name;

		last = nearest[i].start ? &nearest[i] : last;
		name = function_on(last->line);
		if (!name || query->address - last->start >= longest_function)
			continue;
		query->function = readable_name(batch->profile, name, "");
		ret = query->function ? 0 : -ENOMEM;
	}
	for (size_t i = 0; nearest && i < batch->count; i++)
		free(nearest[i].line);
	free(nearest);
	if (file)
		fclose(file);
	return ret;
}

/* Anyone can write to /tmp: take only a plain file, and not through a link. */
static FILE *open_perf_map(const struct image *image)
{
	struct stat status;
	char path[64];
	FILE *file = NULL;
	int fd;

	snprintf(path, sizeof(path), "%sperf-%u.map", image->private_tmp < 0 ? "/tmp/" : "",
		 image->inner_pid);
	fd = openat(image->private_tmp < 0 ? AT_FDCWD : image->private_tmp, path,
		    O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	if (fd < 0)
		return NULL;
	if (!fstat(fd, &status) && S_ISREG(status.st_mode))
		file = fdopen(fd, "r");
	if (!file)
		close(fd);
	return file;
}

/* Each line is "START SIZE name", in hexadecimal. Code is replaced, so the last line wins. */
int name_by_perf_map(struct batch *batch, const struct image *image)
{
	FILE *file = open_perf_map(image);
	size_t capacity = 0;
	char *line = NULL;
	int ret = 0;

	if (!file)
		return 0;
	while (!ret && getline(&line, &capacity, file) > 0) {
		char *name;
		uint64_t start = strtoull(line, &name, 16);
		uint64_t size = strtoull(name, &name, 16);

		name += strspn(name, " \t");
		name[strcspn(name, "\r\n")] = '\0';
		for (size_t i = batch_find(batch, start);
		     !ret && *name && i < batch->count && batch->queries[i].address - start < size;
		     i++) {
			batch->queries[i].function = profile_intern(batch->profile, name);
			ret = batch->queries[i].function ? 0 : -ENOMEM;
		}
	}
	free(line);
	fclose(file);
	return ret;
}
