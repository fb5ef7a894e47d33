// SPDX-License-Identifier: MIT
#include "sources/proc.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <sys/sysmacros.h>

#include "base/file.h"

struct thread_report {
	struct sink *sink;
	uint64_t time;
	pid_t pid;
};

static int open_failure(void)
{
	return errno == ENOENT ? -ESRCH : -errno;
}

int proc_for_each_thread(pid_t pid, int (*visit)(void *data, pid_t tid), void *data)
{
	struct dirent **entries;
	char path[32];
	int count, ret = 0;

	/* Listed first: a thread born during the visits may have inherited what they set up. */
	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	count = scandir(path, &entries, NULL, NULL);
	if (count < 0)
		return open_failure();
	for (int i = 0; i < count; i++) {
		pid_t tid = (pid_t)strtol(entries[i]->d_name, NULL, 10);

		if (tid && !ret)
			ret = visit(data, tid);
		free(entries[i]);
	}
	free(entries);
	return ret;
}

static int report_thread(void *data, pid_t tid)
{
	const struct thread_report *report = data;
	struct task_record task = {
		.time = report->time,
		.change = TASK_FOUND,
		.pid = report->pid,
		.tid = tid,
	};
	char path[64], line[128], *name, *end;
	int ret;

	/* "TID (NAME) STATE ...", where the name may hold any byte. */
	snprintf(path, sizeof(path), "/proc/%d/task/%d/stat", report->pid, tid);
	if (file_read_text(path, line, sizeof(line)))
		return 0;
	name = strchr(line, '(');
	end = strrchr(line, ')');
	if (!name || !end || !end[1] || end[2] == 'Z' || end[2] == 'X')
		return 0;
	*end = '\0';
	task.name = name + 1;
	ret = report->sink->task(report->sink, &task);
	if (ret || end[2] == 'R')
		return ret;
	task.change = TASK_BLOCKED;
	return report->sink->task(report->sink, &task);
}

int proc_report_threads(pid_t pid, uint64_t time, struct sink *sink)
{
	struct thread_report report = { sink, time, pid };

	return proc_for_each_thread(pid, report_thread, &report);
}

/* "START-END rwxp OFFSET MAJOR:MINOR INODE PATH"; false unless it is executable. */
static bool parse_mapping(char *line, struct mapping_record *mapping)
{
	unsigned long major, minor;
	char *at = line;

	line[strcspn(line, "\n")] = '\0';
	mapping->start = strtoull(at, &at, 16);
	if (*at != '-')
		return false;
	mapping->size = strtoull(at + 1, &at, 16) - mapping->start;
	if (strlen(at) < strlen(" rwxp ") || at[3] != 'x')
		return false;
	mapping->file_offset = strtoull(at + strlen(" rwxp "), &at, 16);
	major = strtoul(at, &at, 16);
	if (*at != ':')
		return false;
	minor = strtoul(at + 1, &at, 16);
	mapping->device = makedev(major, minor);
	mapping->inode = strtoull(at, &at, 10);
	at += strspn(at, " ");
	mapping->path = *at ? at : "//anon";
	return true;
}

/* Returns 1 once done. A thread that has exited, as the first may have, lists no mapping. */
static int report_mappings_of_thread(void *data, pid_t tid)
{
	const struct thread_report *report = data;
	struct mapping_record mapping = { .time = report->time, .pid = report->pid, .tid = tid };
	char path[64], *line = NULL;
	bool listed = false;
	size_t capacity = 0;
	FILE *file;
	int ret = 0;

	snprintf(path, sizeof(path), "/proc/%d/task/%d/maps", report->pid, tid);
	file = fopen(path, "re");
	if (!file)
		return open_failure() == -ESRCH ? 0 : -errno;
	while (!ret && getline(&line, &capacity, file) > 0) {
		listed = true;
		if (parse_mapping(line, &mapping))
			ret = report->sink->mapping(report->sink, &mapping);
	}
	free(line);
	fclose(file);
	return ret ?: listed;
}

int proc_report_mappings(pid_t pid, uint64_t time, struct sink *sink)
{
	struct thread_report report = { sink, time, pid };
	int ret = report_mappings_of_thread(&report, pid);

	if (!ret)
		ret = proc_for_each_thread(pid, report_mappings_of_thread, &report);
	return MIN(ret, 0);
}
