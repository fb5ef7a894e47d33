// SPDX-License-Identifier: MIT
/* Getting the agent into a program. */
#include <dlfcn.h>
#include <fcntl.h>
#include <gelf.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/error.h"
#include "sources/agent.h"

/* Of the library or program that holds this code; to be freed. */
static char *own_directory(void)
{
	struct link_map *object = NULL;
	Dl_info info;
	char *path;

	dladdr1(own_directory, &info, (void **)&object, RTLD_DL_LINKMAP);
	path = realpath(object && *object->l_name ? object->l_name : "/proc/self/exe", NULL);
	if (path)
		*strrchr(path, '/') = '\0';
	return path;
}

int agent_find_library(char **path, struct prof_error *err)
{
	static const char *const places[] = { "pmuprof", "../lib/pmuprof" };
	const char *chosen = secure_getenv(AGENT_ENV_PATH);
	char *directory;
	int ret = 0;

	if (chosen && *chosen) {
		*path = realpath(chosen, NULL);
		return *path ? 0 : fail_errno(err, -errno, "%s is '%s'", AGENT_ENV_PATH, chosen);
	}
	directory = own_directory();
	*path = NULL;
	for (size_t i = 0; directory && !*path && i < ARRAY_SIZE(places); i++) {
		char candidate[PATH_MAX];

		snprintf(candidate, sizeof(candidate), "%s/%s/%s", directory, places[i],
			 AGENT_LIBRARY);
		*path = realpath(candidate, NULL);
	}
	if (!*path)
		ret = fail(err, -ELIBACC, "cannot find %s in %s/%s: set %s to its path",
			   AGENT_LIBRARY, directory ?: ".", places[1], AGENT_ENV_PATH);
	free(directory);
	return ret;
}

/* The loader ignores LD_PRELOAD for a program that gains privileges. */
static bool gains_privileges(const char *program)
{
	struct statvfs mount;
	struct stat file;

	if (stat(program, &file) || prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1 ||
	    (!statvfs(program, &mount) && mount.f_flag & ST_NOSUID))
		return false;
	return (file.st_mode & S_ISUID && file.st_uid != getuid()) ||
	       (file.st_mode & S_ISGID && file.st_mode & S_IXGRP && file.st_gid != getgid()) ||
	       (getuid() && getxattr(program, "security.capability", NULL, 0) > 0);
}

static const char *elf_obstacle(Elf *elf, const char *program)
{
	GElf_Phdr segment;

	if (elf_kind(elf) != ELF_K_ELF)
		return NULL; /* a script */
	if (gelf_getclass(elf) != ELFCLASS64)
		return "is a 32-bit program";
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_INTERP)
			return NULL;
	if (!strncmp(basename(program), "ld-", 3) || !strcmp(basename(program), "ld.so"))
		return NULL;
	return "is statically linked";
}

static const char *obstacle(const char *program)
{
	const char *found;
	Elf *elf;
	int fd;

	if (gains_privileges(program))
		return "is setuid, setgid or has file capabilities";
	fd = open(program, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return NULL;
	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	found = elf_obstacle(elf, program);
	elf_end(elf);
	close(fd);
	return found;
}

int agent_check_program(const struct source_context *context, const char *what,
			struct prof_error *err)
{
	const char *advice = strcmp(what, "-e io") ? "" : "; -e sysio needs none, but the module";
	const char *found;

	if (context->attaching)
		return fail(
			err, -EOPNOTSUPP,
			"%s needs a library preloaded, which is too late for a running process%s",
			what, advice);
	found = context->program ? obstacle(context->program) : NULL;
	if (!found)
		return 0;
	return fail(err, -EOPNOTSUPP, "%s needs a library preloaded, but '%s' %s%s", what,
		    context->program, found, advice);
}

/* Sets @name to @item and what it held, in that order if @first. */
static int add_to_list(struct source_context *context, const char *name, const char *item,
		       bool first)
{
	const char *old = getenv(name);
	char *joined;
	int ret;

	if (!old || !*old)
		return source_setenv(context, name, item);
	if (asprintf(&joined, "%s:%s", first ? item : old, first ? old : item) < 0)
		return -ENOMEM;
	ret = source_setenv(context, name, joined);
	free(joined);
	return ret;
}

int agent_preload(struct source_context *context, const char *library)
{
	char *directory;
	/* AddressSanitizer would end a program in which it is not the first library. */
	int ret = add_to_list(context, "ASAN_OPTIONS", "verify_asan_link_order=0", true);

	if (ret || !strchr(library, ' '))
		return ret ?: add_to_list(context, "LD_PRELOAD", library, true);

	/* A space ends a name in LD_PRELOAD, but not in the search path. */
	directory = strndup(library, basename(library) - library);
	ret = directory ? add_to_list(context, "LD_LIBRARY_PATH", directory, false) : -ENOMEM;
	free(directory);
	return ret ?: add_to_list(context, "LD_PRELOAD", basename(library), true);
}
