// SPDX-License-Identifier: MIT
/* Either kind of file, as either kind of profile. */
#include "base/error.h"
#include "formats/flat.h"
#include "formats/native.h"

int prof_profile_open(const char *path, struct prof_profile **out, struct prof_error *err)
{
	struct prof_flat *flat = NULL;
	int ret;

	*out = NULL;
	if (!flat_file_detect(path))
		return native_load(path, out, err);
	ret = flat_load(path, 0, &flat, err) ?: flat_to_profile(flat, out, err);
	prof_flat_free(flat);
	return ret;
}

int prof_flat_open(const char *path, uint32_t flags, struct prof_flat **out, struct prof_error *err)
{
	struct prof_profile *profile = NULL;
	int ret;

	*out = NULL;
	if (flags & ~PROF_FLAT_EVENTS_ONLY)
		return fail(err, -EINVAL, "unknown flags %#x", flags);
	if (flat_file_detect(path))
		return flat_load(path, flags, out, err);
	ret = native_load(path, &profile, err) ?: flat_from_profile(profile, flags, out, err);
	prof_profile_free(profile);
	return ret;
}
