// SPDX-License-Identifier: GPL-2.0
/* The syntax of -e alone, which is far quicker than looking its names up. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size);
	struct event_list list = { 0 };
	struct prof_error err = { 0 };
	int ret = event_list_parse(&list, text, &err);

	check_error(ret, &err);
	assert(ret || (list.events.count && list.events.count <= EVENT_LIST_MAX));
	for (size_t i = 0; !ret && i < list.events.count; i++) {
		const struct event *event = &list.events.items[i];

		assert(*event->name && !(event->period && event->frequency));
	}
	event_list_free(&list);
	free(text);
	return 0;
}

void make_seeds(void)
{
	static const char seed[] =
		"CPUTIME@f1000, {cycles:u@500009,a:k},cpu/event=0x1c2,umask=1/u,sde:Library::b*@10";

	add_seed(seed, strlen(seed));
}
