// SPDX-License-Identifier: MIT
/* What tells how far a profile can be trusted: partial paths and notes. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "model/profile.h"

static const struct reason {
	const char *name, *cure;
} reasons[] = {
	[PROF_PATH_COMPLETE] = { "unknown reason", "a newer profctl may know this reason" },
	[PROF_PARTIAL_SNAPSHOT] = { "snapshot too short", "record with a larger --stack-size" },
	[PROF_PARTIAL_NO_UNWIND_DATA] = { "no unwind data",
					  "install the module's debug data, or build it with "
					  "-fasynchronous-unwind-tables or frame pointers" },
	[PROF_PARTIAL_UNREADABLE] = { "unreadable page", "a page of the stack was not in memory; "
							 "avoid swapping while recording" },
	[PROF_PARTIAL_UNKNOWN_MAPPING] = { "unknown mapping", "the record of a mapping was lost; "
							      "record with a larger --ring-size" },
	[PROF_PARTIAL_OVER_BUDGET] = { "over budget",
				       "sample less often, or record with a larger --ring-size" },
	[PROF_PARTIAL_BAD_FRAME] = { "bad frame",
				     "the module's unwind data does not match its code; "
				     "check the .cfi directives of its assembly" },
	[PROF_PARTIAL_NOT_RECORDED] = { "callers not recorded",
					"the source has no call paths; record with profctl" },
};

static const struct reason *reason_of(uint32_t reason)
{
	return &reasons[reason < ARRAY_SIZE(reasons) ? reason : PROF_PATH_COMPLETE];
}

const char *partial_reason_name(uint32_t reason)
{
	return reason_of(reason)->name;
}

const char *partial_reason_cure(uint32_t reason, const char *backend)
{
	if (reason == PROF_PARTIAL_SNAPSHOT && !strcmp(backend, "perf"))
		return "perf_event copies at most 64 KiB of stack; "
		       "load pmuprof.ko, or record with --backend timer";
	if (reason == PROF_PARTIAL_UNREADABLE && !strcmp(backend, "perf"))
		return "perf_event stops at the first absent stack page; pmuprof.ko copies past it";
	return reason_of(reason)->cure;
}

int profile_partial_root(struct prof_profile *profile, uint32_t reason, uint32_t *node)
{
	char name[64];
	int ret;

	snprintf(name, sizeof(name), "[%s]", partial_reason_name(reason));
	ret = prof_profile_marker(profile, PROF_ROOT, MARKER_PARTIAL, node);
	if (ret)
		return ret;
	return prof_profile_marker(profile, *node, name, node);
}

int profile_count_partial(struct prof_profile *profile, uint32_t reason, uint32_t module,
			  uint64_t samples)
{
	uint64_t key = map_key_of_pair(reason, module);
	uint32_t id = map_get(&profile->partial_ids, key);

	if (module != PROF_NONE && module >= profile->modules.count)
		return -EINVAL;
	if (id == MAP_ABSENT) {
		id = profile->partials.count;
		if (!array_reserve(&profile->partials, (size_t)id + 1) ||
		    map_put(&profile->partial_ids, key, id))
			return -ENOMEM;
		profile->partials.items[profile->partials.count++] =
			(struct partial_count){ reason, module, 0 };
	}
	profile->partials.items[id].samples += samples;
	return 0;
}

uint64_t profile_partial_samples(const struct prof_profile *profile)
{
	uint64_t samples = 0;

	for (size_t i = 0; i < profile->partials.count; i++)
		samples += profile->partials.items[i].samples;
	return samples;
}

int profile_note(struct prof_profile *profile, const char *format, ...)
{
	va_list arguments;
	char *text;
	int id;

	va_start(arguments, format);
	id = vasprintf(&text, format, arguments);
	va_end(arguments);
	if (id < 0)
		return -ENOMEM;
	id = strtab_add(&profile->strings, text);
	free(text);
	if (id < 0)
		return id;
	if (map_get(&profile->note_ids, id) != MAP_ABSENT)
		return 0;
	if (!array_reserve(&profile->notes, profile->notes.count + 1) ||
	    map_put(&profile->note_ids, id, 0))
		return -ENOMEM;
	profile->notes.items[profile->notes.count++] = strtab_get(&profile->strings, id);
	return 0;
}
