// SPDX-License-Identifier: MIT
/* Events as the kernel's Documentation/ABI/testing/sysfs-bus-event_source-devices-* has them. */
#include <ctype.h>
#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <strings.h>

#include "base/error.h"
#include "base/file.h"
#include "events/lookup.h"

#define PMU_DIRECTORY "/sys/bus/event_source/devices"
#define LINE_BYTES 512

struct pmu {
	const char *directory;
	const char *name;
};

/* The first line of the PMU's file @folder/@name. False if there is no such file. */
static bool read_line(struct pmu pmu, const char *folder, const char *name, char line[LINE_BYTES])
{
	char path[PATH_MAX];

	if (snprintf(path, sizeof(path), "%s/%s/%s/%s", pmu.directory ?: PMU_DIRECTORY, pmu.name,
		     folder, name) >= (int)sizeof(path))
		return false;
	if (file_read_text(path, line, LINE_BYTES))
		return false;
	line[strcspn(line, "\n")] = '\0';
	return true;
}

static bool read_type(struct pmu pmu, uint32_t *type)
{
	char line[LINE_BYTES];

	if (!read_line(pmu, ".", "type", line))
		return false;
	*type = strtoul(line, NULL, 10);
	return true;
}

/* Beside an event's file there may be NAME.scale and the like. */
static int has_no_dot(const struct dirent *entry)
{
	return !strchr(entry->d_name, '.');
}

static void free_names(struct dirent **names, int count)
{
	for (int i = 0; i < count; i++)
		free(names[i]);
	if (count >= 0)
		free(names);
}

void sysfs_core_pmus(const char *directory, struct core_pmus *cores)
{
	struct dirent **names;
	int count = scandir(directory ?: PMU_DIRECTORY, &names, has_no_dot, alphasort);

	cores->count = 0;
	for (int i = 0; i < count && cores->count < EVENT_MAX_PMUS; i++) {
		struct pmu pmu = { directory, names[i]->d_name };
		char line[LINE_BYTES];

		if (strcmp(pmu.name, "cpu") && !(read_line(pmu, ".", "cpus", line) && line[0]))
			continue;
		if (strlen(pmu.name) < sizeof(cores->items[0].name) &&
		    read_type(pmu, &cores->items[cores->count].type))
			memcpy(cores->items[cores->count++].name, pmu.name, strlen(pmu.name) + 1);
	}
	free_names(names, count);
}

static __u64 *config_word(struct perf_event_attr *attr, const char *name, size_t length)
{
	static const char *const names[] = { "config", "config1", "config2" };
	__u64 *const words[] = { &attr->config, &attr->config1, &attr->config2 };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strlen(names[i]) == length && !strncmp(name, names[i], length))
			return words[i];
	return NULL;
}

/* Spreads @value over the bits that @format names, as in "config:0-7,32-35". False if too wide. */
static bool deposit(struct perf_event_attr *attr, char *format, uint64_t value)
{
	char *at = strchrnul(format, ':');
	__u64 *word = config_word(attr, format, at - format);

	while (word && *at) {
		unsigned long bit = strtoul(at + 1, &at, 10);
		unsigned long last = *at == '-' ? strtoul(at + 1, &at, 10) : bit;

		for (; bit <= last && bit < 64; bit++, value >>= 1)
			*word = (*word & ~(1ULL << bit)) | (value & 1) << bit;
	}
	return word && !value;
}

/* @term is NAME=VALUE, or NAME for NAME=1. */
static int apply_term(struct pmu pmu, char *term, struct perf_event_attr *attr,
		      struct prof_error *err)
{
	const char *name = strsep(&term, "=");
	__u64 *word = config_word(attr, name, strlen(name));
	char format[LINE_BYTES], *end = NULL;
	uint64_t value = 1;

	errno = 0;
	if (term)
		value = strtoull(term, &end, strncmp(term, "0x", 2) ? 10 : 16);
	if (term && (!isdigit((unsigned char)*term) || *end || errno))
		return fail(err, -EINVAL, "'%s' of PMU %s needs a number, not '%s'", name, pmu.name,
			    term);
	if (word)
		*word = value;
	else if (!name[0] || !read_line(pmu, "format", name, format))
		return fail(err, -EINVAL, "PMU %s has no event or term '%s'", pmu.name, name);
	else if (!deposit(attr, format, value))
		return fail(err, -EINVAL, "%#llx does not fit in '%s' of PMU %s",
			    (unsigned long long)value, name, pmu.name);
	return 0;
}

/* Adds to @event what @text says: terms, and names of events that stand for terms. */
static int add_attr(struct pmu pmu, const char *text, struct event *event, struct prof_error *err)
{
	struct perf_event_attr *attr = &event->attrs[event->attr_count];
	char copy[LINE_BYTES], line[LINE_BYTES], *rest = copy;
	int ret = 0;

	if (!read_type(pmu, &attr->type))
		return fail(err, -EINVAL, "event '%s': this machine has no PMU '%s'", event->name,
			    pmu.name);
	snprintf(copy, sizeof(copy), "%s", text);
	while (!ret && rest) {
		char *terms = strsep(&rest, ",");

		if (terms[0] && !strchr(terms, '.') && read_line(pmu, "events", terms, line))
			terms = line;
		while (!ret && terms)
			ret = apply_term(pmu, strsep(&terms, ","), attr, err);
	}
	event->attr_count++;
	return ret;
}

/* Adds an attribute for each core PMU that has the event. */
static int find_in_cores(const char *directory, const char *name, struct event *event,
			 struct prof_error *err)
{
	struct core_pmus cores;
	int ret = 0;

	sysfs_core_pmus(directory, &cores);
	for (unsigned int i = 0; !ret && !strchr(name, '.') && i < cores.count; i++) {
		struct pmu pmu = { directory, cores.items[i].name };
		char line[LINE_BYTES];

		if (read_line(pmu, "events", name, line))
			ret = add_attr(pmu, name, event, err);
	}
	return ret || event->attr_count ? ret : -ENOENT;
}

int sysfs_lookup(const char *directory, const char *name, struct event *event,
		 struct prof_error *err)
{
	char text[LINE_BYTES], *rest = text;
	const char *first, *terms;
	int ret;

	if (snprintf(text, sizeof(text), "%s", name) >= (int)sizeof(text))
		return -ENOENT;
	for (char *c = text; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	first = strsep(&rest, "/");
	terms = strsep(&rest, "/");
	if (!terms)
		ret = find_in_cores(directory, first, event, err);
	else if (!rest || *rest)
		ret = fail(err, -EINVAL, "event '%s' is not of the form PMU/TERM,.../", name);
	else
		ret = add_attr((struct pmu){ directory, first }, terms, event, err);
	if (ret)
		return ret;
	event->description = strdup("PMU event, as the kernel describes it");
	return event->description ? 0 : -ENOMEM;
}

static int list_pmu(struct pmu pmu, bool hybrid, catalog_visitor visit, void *data)
{
	char path[PATH_MAX], heading[128];
	struct dirent **names;
	int count, ret = 0;

	snprintf(path, sizeof(path), "%s/%s/events", pmu.directory ?: PMU_DIRECTORY, pmu.name);
	snprintf(heading, sizeof(heading), "%s (sysfs)", pmu.name);
	count = scandir(path, &names, has_no_dot, alphasort);
	for (int i = 0; !ret && i < count; i++) {
		char line[LINE_BYTES], full_name[LINE_BYTES];
		const char *name = names[i]->d_name;

		snprintf(full_name, sizeof(full_name), "%s/%s/", pmu.name, name);
		if (read_line(pmu, "events", name, line))
			ret = visit(data, &(struct catalog_entry){
						  .heading = heading,
						  .name = hybrid ? full_name : name,
						  .description = line,
					  });
	}
	free_names(names, count);
	return ret;
}

int sysfs_list(const char *directory, catalog_visitor visit, void *data)
{
	struct core_pmus cores;
	int ret = 0;

	sysfs_core_pmus(directory, &cores);
	for (unsigned int i = 0; !ret && i < cores.count; i++)
		ret = list_pmu((struct pmu){ directory, cores.items[i].name }, cores.count > 1,
			       visit, data);
	return ret;
}
