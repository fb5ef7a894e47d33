// SPDX-License-Identifier: MIT
/* Names from text files: the kernel's kallsyms, and the perf map of a runtime that generates code.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "model/profile.h"
#include "space/image.h"
#include "symbols/query.h"

/* The last symbol seen between a query and the one before it. */
struct nearest {
	uint64_t start;
	char *name; /* NULL if it is not a function */
};

static int read_kallsyms(const struct batch *batch, FILE *file, struct nearest *nearest)
{
	const uint64_t lowest = batch->queries[0].address;
	const uint64_t highest = batch->queries[batch->count - 1].address;
	bool below_all = false;
	char line[1024];

	while (fgets(line, sizeof(line), file)) {
		char *rest;
		uint64_t start = strtoull(line, &rest, 16);
		size_t at = batch_find(batch, start);
		bool is_code;

		if (strlen(rest) < 4 || !start)
			continue;
		/* The core kernel comes first, in order. Formatting the rest is most of the cost.
		 */
		below_all |= start <= lowest && !strchr(rest, '[');
		if (below_all && start > highest && !strchr(rest, '['))
			break;
		if (at == batch->count || start <= nearest[at].start)
			continue;
		rest[3 + strcspn(rest + 3, "\t\n")] = '\0';
		is_code = strchr("tTwW", rest[1]) && strcmp(rest + 3, "_etext") != 0 &&
			  strcmp(rest + 3, "_einittext") != 0;
		free(nearest[at].name);
		nearest[at] = (struct nearest){ start, is_code ? strdup(rest + 3) : NULL };
		if (is_code && !nearest[at].name)
			return -ENOMEM;
	}
	return 0;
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

		last = nearest[i].start ? &nearest[i] : last;
		if (!last->name || query->address - last->start >= longest_function)
			continue;
		query->function = readable_name(batch->profile, last->name, "");
		ret = query->function ? 0 : -ENOMEM;
	}
	for (size_t i = 0; nearest && i < batch->count; i++)
		free(nearest[i].name);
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
