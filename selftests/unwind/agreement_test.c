// SPDX-License-Identifier: GPL-2.0
/* On stacks of real programs, the cached unwinder and plain libunwind find the same frames. */
#include "../tools/bench/unwind/tracee.h"
#include "kselftest_harness.h"
#include "lib/run.h"
#include "space/binary.h"

#define STACKS 600
#define MAX_FRAMES 8192

FIXTURE(agreement)
{
	struct tracee tracee;
	struct remote *remote;
	struct unwinder *unwinder;
	struct unwind_history history;
};

FIXTURE_VARIANT(agreement)
{
	const char *prepare, *command;
	size_t least_depth; /* of the deepest stack */
};

/* clang-format off */
FIXTURE_VARIANT_ADD(agreement, cc1plus) {
	"printf '#include <regex>\\nstd::regex r(\"a\");' >a.cc && g++ -E a.cc >a.ii",
	"$(g++ -print-prog-name=cc1plus) -quiet -O2 a.ii", 30 };
FIXTURE_VARIANT_ADD(agreement, python3) {
	"echo 'def f(n): return sum(map(f, [n - 1] * (1 + (n < 8)))) if n else 1\n"
	"while True: f(100)' >a.py",
	"/usr/bin/python3 a.py", 300 };
FIXTURE_VARIANT_ADD(agreement, xz) { "true", "xz -T2 --block-size=1MiB </dev/urandom", 5 };
/* clang-format on */

FIXTURE_SETUP(agreement)
{
	char *argv[] = { "sh", "-c", text_of("exec %s", variant->command), NULL };

	enter_scratch();
	ASSERT_EQ(0, run("%s", variant->prepare).status);
	ASSERT_EQ(0, tracee_start(&self->tracee, argv));
	ASSERT_EQ(0, tracee_record(&self->tracee, STACKS, 1000));
	self->remote = remote_create();
	self->unwinder = unwinder_create(self->tracee.space);
}

FIXTURE_TEARDOWN(agreement)
{
	unwind_history_release(&self->history);
	unwinder_destroy(self->unwinder);
	remote_destroy(self->remote);
	tracee_release(&self->tracee);
}

/* Without tables libunwind has nothing to go by, where we may. */
static bool has_tables(const struct tracee *tracee, const struct site *site)
{
	struct binary *binary = space_image(tracee->space, site->image)->binary;

	return binary && fde_start_covering(binary, site->address);
}

TEST_F(agreement, frame_for_frame)
{
	size_t deepest = 0, whole = 0, reused = 0;
	static uint64_t pcs[MAX_FRAMES];

	array_for_each(capture, &self->tracee.captures) {
		const struct sample *sample = &(*capture)->sample;
		size_t depth =
			tracee_backtrace(&self->tracee, self->remote, sample, pcs, MAX_FRAMES);
		struct call_path path;

		ASSERT_EQ(0, unwind_sample(self->unwinder, sample, &self->history, &path));
		if (!depth || !has_tables(&self->tracee,
					  &path.sites[path.frames[MIN(depth, path.depth) - 1]]))
			continue;
		ASSERT_EQ(depth, path.depth)
		TH_LOG("from %s+%#lx",
		       space_image(self->tracee.space, path.sites[*path.frames].image)->path,
		       path.sites[*path.frames].address);
		for (size_t level = 0; level < depth; level++)
			ASSERT_TRUE(tracee_frame_is(&self->tracee, sample, &path, level,
						    pcs[level] - (level > 0)));
		whole += !path.ending;
		reused += path.unchanged;
		deepest = MAX(deepest, depth);
	}
	printf("# %zu of %zu stacks agree up to the entry point; the deepest has %zu frames\n",
	       whole, self->tracee.captures.count, deepest);
	EXPECT_GE(whole, STACKS * 9 / 10);
	EXPECT_GE(deepest, variant->least_depth);
	EXPECT_GT(reused, 0);
}

TEST_HARNESS_MAIN
