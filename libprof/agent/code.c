// SPDX-License-Identifier: MIT
/* Where the process has code: for signatures, and for a recorder that has no perf_event to ask. */
#include "agent/code.h"

#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/next.h"

uint64_t code_filter[(1 << FILTER_BITS) / 64];

static void mark(uintptr_t start, size_t length)
{
	size_t pages = (start % (1 << PAGE_BITS) + length + (1 << PAGE_BITS) - 1) >> PAGE_BITS;

	for (size_t i = 0; i < pages && i < 1 << FILTER_BITS; i++) {
		uint32_t bit = filter_bit(start + (i << PAGE_BITS));

		__atomic_fetch_or(&code_filter[bit / 64], 1ULL << bit % 64, __ATOMIC_RELAXED);
	}
}

static void copy_build_id(struct agent_mapping *mapping, const struct dl_phdr_info *object)
{
	for (int i = 0; i < object->dlpi_phnum; i++) {
		const Elf64_Phdr *segment = &object->dlpi_phdr[i];
		const char *notes = (const char *)(object->dlpi_addr + segment->p_vaddr);
		size_t mask = segment->p_align == 8 ? 7 : 3, at = 0;

		while (segment->p_type == PT_NOTE && at + sizeof(Elf64_Nhdr) <= segment->p_memsz) {
			const Elf64_Nhdr *note = (const void *)(notes + at);
			size_t data = (at + sizeof(*note) + note->n_namesz + mask) & ~mask;

			at = (data + note->n_descsz + mask) & ~mask;
			if (data + note->n_descsz > segment->p_memsz ||
			    note->n_type != NT_GNU_BUILD_ID || note->n_namesz != sizeof("GNU") ||
			    memcmp(note + 1, "GNU", sizeof("GNU")) != 0 ||
			    note->n_descsz > sizeof(mapping->build_id))
				continue;
			mapping->build_id_size = note->n_descsz;
			memcpy(mapping->build_id, notes + data, note->n_descsz);
			return;
		}
	}
}

/* Writes at most PATH_MAX bytes: the path as /proc/PID/maps would show it, but for links. */
static void copy_path(char *path, const struct dl_phdr_info *object)
{
	const char *name = object->dlpi_name;
	uintptr_t vdso = getauxval(AT_SYSINFO_EHDR);
	ssize_t used = 0;

	if (vdso && (uintptr_t)object->dlpi_phdr - vdso < 1 << PAGE_BITS) {
		name = "[vdso]";
	} else if (!*name) {
		/* Where "ld.so PROGRAM" was run, /proc/self/exe is the loader. */
		if (getauxval(AT_BASE))
			used = readlink("/proc/self/exe", path, PATH_MAX - 1);
		if (used > 0) {
			path[used] = 0;
			return;
		}
		used = 0;
		name = (const char *)getauxval(AT_EXECFN) ?: "";
	}
	if (*name != '/' && *name != '[' && getcwd(path, PATH_MAX - 1)) {
		used = (ssize_t)strlen(path);
		path[used++] = '/';
	}
	*(char *)mempcpy(path + used, name, strnlen(name, PATH_MAX - 1 - used)) = 0;
}

static void copy_path_of_file(char *path, int fd)
{
	char link[32];
	ssize_t length;

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	length = readlink(link, path, PATH_MAX - 1);
	path[length > 0 ? length : 0] = 0;
}

/* The code is of @object, or else of the file @fd, or else generated. */
static void add_code(uintptr_t start, size_t length, uint64_t offset,
		     const struct dl_phdr_info *object, int fd)
{
	size_t slack = start % getauxval(AT_PAGESZ);
	struct agent_mapping *mapping;

	mark(start, length);
	if (!agent.config.send_tasks)
		return;
	mapping = ring_reserve_notice(AGENT_RECORD_MAPPING,
				      sizeof(*mapping) + (object || fd >= 0 ? PATH_MAX : 1));
	if (!mapping)
		return;
	mapping->start = start - slack;
	mapping->length = length + slack;
	mapping->offset = offset - slack;
	mapping->build_id_size = 0;
	mapping->path[0] = 0;
	if (object) {
		copy_build_id(mapping, object);
		copy_path(mapping->path, object);
	} else if (fd >= 0) {
		copy_path_of_file(mapping->path, fd);
	}
	ring_commit(mapping);
}

static int count_object(struct dl_phdr_info *object, size_t size, void *count)
{
	++*(long long *)count;
	return 0;
}

static int add_object(struct dl_phdr_info *object, size_t size, void *old)
{
	if ((*(long long *)old)-- > 0)
		return 0;
	for (int i = 0; i < object->dlpi_phnum; i++) {
		const Elf64_Phdr *segment = &object->dlpi_phdr[i];

		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
			add_code(object->dlpi_addr + segment->p_vaddr, segment->p_memsz,
				 segment->p_offset, object, -1);
	}
	return 0;
}

/* Runs under the loader's lock, which is recursive: the list stands still, and we are alone. */
static int scan_locked(struct dl_phdr_info *first, size_t size, void *unused)
{
	static unsigned long long adds_seen;
	long long old = 0;

	if (first->dlpi_adds == adds_seen)
		return 1;
	/* New objects are the last of the list. */
	dl_iterate_phdr(count_object, &old);
	old = adds_seen ? old - (long long)(first->dlpi_adds - adds_seen) : 0;
	dl_iterate_phdr(add_object, &old);
	adds_seen = first->dlpi_adds;
	return 1;
}

void code_scan(void)
{
	int saved_errno = errno;

	dl_iterate_phdr(scan_locked, NULL);
	errno = saved_errno;
}

/*
 * The _init of every object calls this hook of gprof's, if it exists: once the object is mapped,
 * and before its constructors. A wrapper of dlopen() would come too late for those, miss what
 * libc loads for itself, and change whose RUNPATH is searched.
 */
AGENT_EXPORT void object_loaded(void) __asm__("__gmon_start__");
void object_loaded(void)
{
	agent_start();
	if (agent.shared)
		code_scan();
}

static void add_mapped_code(void *start, size_t length, int protection, int fd, off_t offset)
{
	int saved_errno = errno;

	if (agent.shared && protection & PROT_EXEC)
		add_code((uintptr_t)start, length, offset, NULL, fd);
	errno = saved_errno;
}

/* An allocator may call these before we start, when dlsym() would call it back. */
#define NEXT_OR_SYSCALL(name, number, ...)                                     \
	(relaxed_load(&next_##name.function) ? (long)NEXT(name)(__VA_ARGS__) : \
					       syscall(number, __VA_ARGS__))

#define MMAP_WRAPPER(name)                                                                         \
	LIBC_WRAPPER(void *, name,                                                                 \
		     (void *hint, size_t length, int protection, int flags, int fd, off_t at))     \
	{                                                                                          \
		void *start = (void *)NEXT_OR_SYSCALL(name, SYS_mmap, hint, length, protection,    \
						      flags, fd, at);                              \
                                                                                                   \
		if (start != MAP_FAILED)                                                           \
			add_mapped_code(start, length, protection, flags &MAP_ANONYMOUS ? -1 : fd, \
					at);                                                       \
		return start;                                                                      \
	}

MMAP_WRAPPER(mmap)
MMAP_WRAPPER(mmap64)

LIBC_WRAPPER(int, mprotect, (void *start, size_t length, int protection))
{
	int ret = (int)NEXT_OR_SYSCALL(mprotect, SYS_mprotect, start, length, protection);

	if (ret || !agent.shared || !(protection & PROT_EXEC))
		return ret;
	/* Code that is only being patched keeps its name. */
	if (code_contains((uintptr_t)start) && code_contains((uintptr_t)start + length - 1))
		mark((uintptr_t)start, length);
	else
		add_mapped_code(start, length, protection, -1, 0);
	return 0;
}
