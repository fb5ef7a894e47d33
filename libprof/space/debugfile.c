// SPDX-License-Identifier: MIT
#include "space/debugfile.h"

#include <dlfcn.h>
#include <elfutils/libdwelf.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "space/binary.h"

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"

/* A copy left from another build would give wrong names, which is worse than none. */
static bool belongs_to(const struct binary *debug, const struct binary *binary)
{
	GElf_Word crc;

	if (debug->status.st_dev == binary->status.st_dev &&
	    debug->status.st_ino == binary->status.st_ino)
		return false;
	if (binary->build_id_size)
		return binary_has_build_id(debug, binary->build_id, binary->build_id_size);
	return dwelf_elf_gnu_debuglink(binary->elf, &crc) &&
	       crc == crc32_z(0, debug->bytes, debug->size);
}

__attribute__((format(printf, 2, 3))) static void consider(struct binary *binary,
							   const char *format, ...)
{
	struct binary *debug;
	char path[PATH_MAX];
	va_list args;

	if (binary->debug)
		return;
	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	debug = binary_open(path, path);
	if (debug && belongs_to(debug, binary))
		binary->debug = debug;
	else
		binary_close(debug);
}

static void search_dirs(struct binary *binary, const char *dirs, const char *home, const char *link)
{
	char id[BUILD_ID_TEXT_SIZE];

	build_id_text(binary->build_id, binary->build_id_size, id);
	while (*dirs) {
		int length = (int)strcspn(dirs, ":");

		if (binary->build_id_size)
			consider(binary, "%.*s/.build-id/%.2s/%s.debug", length, dirs, id, id + 2);
		if (link) {
			consider(binary, "%.*s%s/%s", length, dirs, home, link);
			consider(binary, "%.*s/%s", length, dirs, link);
		}
		dirs += length + (dirs[length] == ':');
	}
}

struct binary *debugfile_find(struct binary *binary)
{
	const char *path = binary->path ?: "";
	const char *slash = strrchr(path, '/') ?: path;
	char home[PATH_MAX];
	const char *link;
	GElf_Word crc;

	if (binary->tried.debug)
		return binary->debug;
	binary->tried.debug = true;
	snprintf(home, sizeof(home), "%.*s", (int)(slash - path), path);
	link = dwelf_elf_gnu_debuglink(binary->elf, &crc);
	if (link) {
		consider(binary, "%s/%s", home, link);
		consider(binary, "%s/.debug/%s", home, link);
	}
	search_dirs(binary, binary->debug_dirs ?: "", home, link);
	search_dirs(binary, SYSTEM_DEBUG_DIR, home, link);
	return binary->debug;
}

/* Loaded on demand, as libdw does: linking it would add libcurl's start-up to every run. */
static void download(struct binary *binary)
{
	void *library = dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_NODELETE);
	int (*find)(void *client, const unsigned char *id, int size, char **path);
	void *(*begin)(void);
	void (*end)(void *client);
	void *client;

	if (!library)
		return;
	begin = dlsym(library, "debuginfod_begin");
	find = dlsym(library, "debuginfod_find_debuginfo");
	end = dlsym(library, "debuginfod_end");
	client = begin && find && end ? begin() : NULL;
	if (client) {
		char *path;
		int fd = find(client, binary->build_id, (int)binary->build_id_size, &path);

		if (fd >= 0) {
			consider(binary, "%s", path);
			free(path);
			close(fd);
		}
		end(client);
	}
	dlclose(library);
}

struct binary *debugfile_fetch(struct binary *binary)
{
	const char *urls = getenv("DEBUGINFOD_URLS");

	if (!debugfile_find(binary) && !binary->tried.download && binary->build_id_size && urls &&
	    *urls) {
		binary->tried.download = true;
		download(binary);
		/* The symbols may have been read without it. */
		if (binary->debug)
			binary->tried.symtab = false;
	}
	return binary->debug;
}
