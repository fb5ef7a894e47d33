// SPDX-License-Identifier: GPL-2.0
/*
 * Profiles, past the compression whose checksum would turn nearly every input away. What reads
 * must also write, read again, and go through every view and export.
 */
#include "formats/native.h"
#include "fuzz.h"
#include "model/profile.h"

static void check_round_trip(const struct prof_profile *profile)
{
	struct prof_profile *again;
	void *message;
	size_t size;

	if (native_pack(profile, &message, &size, NULL) ||
	    native_unpack(message, size, &again, NULL))
		abort();
	assert(again->nodes.count == profile->nodes.count);
	assert(again->threads.count == profile->threads.count);
	prof_profile_free(again);
	free(message);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct prof_error err = { 0 };
	struct prof_profile *profile;
	int ret = native_unpack(data, size, &profile, &err);

	check_error(ret, &err);
	if (ret)
		return 0;
	check_round_trip(profile);
	use_profile(profile);
	prof_profile_free(profile);
	return 0;
}

void make_seeds(void)
{
	static const char *const examples[] = { "solver.prof", "hostile.prof" };

	for (size_t i = 0; i < ARRAY_SIZE(examples); i++) {
		struct prof_profile *profile = open_example(examples[i]);
		void *message;
		size_t size;

		if (native_pack(profile, &message, &size, NULL))
			abort();
		add_seed(message, size);
		free(message);
		prof_profile_free(profile);
	}
}
