// SPDX-License-Identifier: MIT
#include "listing.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/util.h"
#include "views/text.h"

#define TAB_WIDTH 8
#define MAX_SOURCE_BYTES (256 << 20)

/* The name comes from a profile, and may be that of a pipe or a device. */
static bool try_path(struct listing *listing, const char *path)
{
	struct stat status;

	if (stat(path, &status) || !S_ISREG(status.st_mode) || !status.st_size ||
	    status.st_size > MAX_SOURCE_BYTES)
		return false;
	listing->stream = fopen(path, "re");
	listing->modified_ns = status.st_mtim.tv_sec * NS_PER_S + status.st_mtim.tv_nsec;
	return listing->stream;
}

void listing_open(struct listing *listing, const char *path, const char *directory)
{
	*listing = (struct listing){ 0 };
	for (const char *end = path; directory && *end; end = strchrnul(end + 1, '/')) {
		char moved[PATH_MAX];

		if (snprintf(moved, sizeof(moved), "%s/%s", directory, end) < PATH_MAX &&
		    try_path(listing, moved))
			return;
	}
	try_path(listing, path);
}

void listing_close(struct listing *listing)
{
	if (listing->stream)
		fclose(listing->stream);
	free(listing->text);
}

bool listing_seek(struct listing *listing, uint32_t line)
{
	if (!listing->stream || !line)
		return false;
	for (; listing->line < line; listing->line++)
		if (getline(&listing->text, &listing->room, listing->stream) < 0)
			return false;
	return true;
}

void listing_print(struct listing *listing)
{
	char *rest = listing->text;

	rest[strcspn(rest, "\r\n")] = '\0';
	while (rest) {
		const char *piece = strsep(&rest, "\t");

		text_write(stdout, piece);
		if (rest)
			printf("%*s", (int)(TAB_WIDTH - strlen(piece) % TAB_WIDTH), "");
	}
}
