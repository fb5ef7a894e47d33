// SPDX-License-Identifier: MIT
/* libpfm4's names. It takes a millisecond to initialise, so that waits until a name needs it. */
#include "events/lookup.h" /* the kernel's perf_event.h must come before libpfm4's copy */

#include <perfmon/pfmlib_perf_event.h>
#include <pthread.h>
#include <stdio.h>

#include "base/error.h"

static void initialise(void)
{
	/* After a failure every call says PFM_ERR_NOINIT. */
	pfm_initialize();
}

static void need_libpfm(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, initialise);
}

int libpfm_lookup(const char *name, struct event *event, struct prof_error *err)
{
	struct perf_event_attr attr = { .size = sizeof(attr) };
	pfm_perf_encode_arg_t encoding = { .attr = &attr, .size = sizeof(encoding) };
	pfm_event_info_t info = { .size = sizeof(info) };
	int ret;

	need_libpfm();
	ret = pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &encoding);
	if (ret == PFM_ERR_NOTFOUND || ret == PFM_ERR_NOINIT)
		return -ENOENT;
	if (ret == PFM_SUCCESS)
		ret = pfm_get_event_info(encoding.idx, PFM_OS_PERF_EVENT, &info);
	if (ret != PFM_SUCCESS)
		return fail(err, -EINVAL, "event '%s': %s; `profctl list` shows its unit masks",
			    name, pfm_strerror(ret));

	event->attrs[0] = (struct perf_event_attr){
		.type = attr.type,
		.config = attr.config,
		.config1 = attr.config1,
		.config2 = attr.config2,
		.exclude_user = attr.exclude_user,
		.exclude_kernel = attr.exclude_kernel,
	};
	event->attr_count = 1;
	event->description = strdup(info.desc ? info.desc : "");
	return event->description ? 0 : -ENOMEM;
}

/* Other PMUs count for a whole socket, and cannot follow a thread. */
static bool get_core_pmu(pfm_pmu_t id, pfm_pmu_info_t *pmu)
{
	*pmu = (pfm_pmu_info_t){ .size = sizeof(*pmu) };
	return pfm_get_pmu_info(id, pmu) == PFM_SUCCESS && pmu->is_present &&
	       pmu->type == PFM_PMU_TYPE_CORE;
}

static int list_event(const pfm_pmu_info_t *pmu, int index, catalog_visitor visit, void *data)
{
	struct catalog_entry entry = { .heading = pmu->name, .stands_for = "cycles:u" };
	pfm_event_info_t event = { .size = sizeof(event) };
	int ret;

	if (pfm_get_event_info(index, PFM_OS_PERF_EVENT, &event) != PFM_SUCCESS)
		return 0;
	entry.name = event.name;
	entry.description = event.desc ?: "";
	ret = visit(data, &entry);
	entry.is_unit_mask = true;
	for (int i = 0; !ret && i < event.nattrs; i++) {
		pfm_event_attr_info_t mask = { .size = sizeof(mask) };
		char name[256];

		if (pfm_get_event_attr_info(index, i, PFM_OS_PERF_EVENT, &mask) != PFM_SUCCESS ||
		    mask.type != PFM_ATTR_UMASK)
			continue;
		snprintf(name, sizeof(name), "%s:%s", event.name, mask.name);
		entry.name = name;
		entry.description = mask.desc ?: "";
		ret = visit(data, &entry);
	}
	return ret;
}

int libpfm_list(catalog_visitor visit, void *data)
{
	pfm_pmu_info_t pmu;
	int ret = 0;

	need_libpfm();
	for (pfm_pmu_t id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++) {
		if (!get_core_pmu(id, &pmu))
			continue;
		for (int at = pmu.first_event; !ret && at != -1; at = pfm_get_event_next(at))
			ret = list_event(&pmu, at, visit, data);
	}
	return ret;
}

bool libpfm_knows_cpu(void)
{
	pfm_pmu_info_t pmu;

	need_libpfm();
	/* Any Intel CPU has the few architectural events. */
	for (pfm_pmu_t id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++)
		if (id != PFM_PMU_INTEL_X86_ARCH && get_core_pmu(id, &pmu))
			return true;
	return false;
}
