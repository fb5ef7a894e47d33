// SPDX-License-Identifier: GPL-2.0
/* Event names, with their modifiers and terms, against a made-up sysfs. No event is opened. */
#include <sys/stat.h>

#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const other_names[] = { "io", NULL };
	struct event_list list = { .pmu_directory = "pmus" };
	char *text = strndup((const char *)data, size);
	struct prof_error err = { 0 };
	int ret = event_list_parse(&list, text, &err);

	ret = ret ?: event_list_resolve(&list, other_names, &err);
	check_error(ret, &err);
	for (size_t i = 0; !ret && i < list.events.count; i++) {
		const struct event *event = &list.events.items[i];
		struct perf_event_attr attr;

		assert(*event->name && event->attr_count && event->attr_count <= EVENT_MAX_PMUS);
		event_attr(event, 0, 8192, &attr);
		assert(attr.sample_period);
	}
	event_list_free(&list);
	free(text);
	return 0;
}

static void make_sysfs(void)
{
	static const char *const tree[][2] = {
		{ "pmus" },
		{ "pmus/cpu" },
		{ "pmus/cpu/type", "4" },
		{ "pmus/cpu/format" },
		{ "pmus/cpu/format/event", "config:0-7,32-35" },
		{ "pmus/cpu/format/umask", "config:8-15" },
		{ "pmus/cpu/format/ldlat", "config1:0-15" },
		{ "pmus/cpu/events" },
		{ "pmus/cpu/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(tree); i++) {
		FILE *file = tree[i][1] ? fopen(tree[i][0], "we") : NULL;

		if (file) {
			fprintf(file, "%s\n", tree[i][1]);
			fclose(file);
		} else {
			mkdir(tree[i][0], ACCESSPERMS);
		}
	}
}

void make_seeds(void)
{
	static const char *const seeds[] = {
		"CPUTIME@f1000, realtime,blocktime",
		"{cycles:u@500009,instructions:k},page-faults@1,L1-dcache-load-misses",
		"r1a8,cpu/event=0x1c2,umask=1/u,cpu/mem-loads,ldlat=30/,mem-loads",
		"ipc,cache,branch,perf::PERF_COUNT_SW_CPU_CLOCK:u=1",
	};

	make_sysfs();
	for (size_t i = 0; i < ARRAY_SIZE(seeds); i++)
		add_seed(seeds[i], strlen(seeds[i]));
}
