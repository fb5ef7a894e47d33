// SPDX-License-Identifier: GPL-2.0
#include <kselftest_harness.h>
#include <prof/flat.h>

#include "base/util.h"
#include "examples.h"
#include "lib/paths.h"
#include "lib/run.h"

#define NO_SAMPLES "no shared/flat-profiles beside the checkout"

/* A file from HPCToolkit's own writer, or NULL. */
static const char *sample_file(const char *name)
{
	for (char *above = text_of("%s", test_directory()), *slash;
	     (slash = strrchr(above, '/'));) {
		const char *path;

		*slash = '\0';
		path = text_of("%s/shared/flat-profiles/%s.hpcrun-flat", above, name);
		if (!access(path, R_OK))
			return path;
	}
	return NULL;
}

static struct prof_flat_histogram histogram_of(const struct prof_flat *flat, uint32_t module,
					       uint32_t event)
{
	struct prof_flat_histogram histogram = { .size = sizeof(histogram) };

	if (prof_flat_get_histogram(flat, module, event, &histogram))
		abort();
	return histogram;
}

static int add_module(struct prof_flat *flat, const char *path, uint64_t start, uint64_t length)
{
	const struct prof_flat_module module = { sizeof(module), path, start, length };

	return prof_flat_add_module(flat, &module);
}

static int add_event(struct prof_flat *flat, const char *name, uint64_t period)
{
	const struct prof_flat_event event = { sizeof(event), name, "about it", period };

	return prof_flat_add_event(flat, &event);
}

FIXTURE(flat)
{
	struct prof_flat *flat, *other;
	struct prof_error err;
};

FIXTURE_SETUP(flat)
{
	enter_scratch();
	ASSERT_EQ(0, prof_flat_new(&self->flat));
}

FIXTURE_TEARDOWN(flat)
{
	prof_flat_free(self->flat);
	prof_flat_free(self->other);
}

TEST_F(flat, the_original_writers_files_give_their_totals)
{
	const char *one = sample_file("one-event"), *two = sample_file("two-events");

	if (!one || !two)
		SKIP(return, NO_SAMPLES);
	EXPECT_EQ(251e6, weight_of(folded(one), ";\\[partial];*;spin+0x*"));
	EXPECT_EQ(6, count_lines(folded(one)));
	EXPECT_EQ(894e6, weight_of(folded(two), "*"));
	two = text_of("-m perf::CPU-CLOCK %s", two);
	EXPECT_EQ(335 * 2e6, weight_of(folded(text_of("--module spin %s", two)), "*"));
	EXPECT_EQ(2 * 2e6, weight_of(folded(text_of("--module 'libc.*' %s", two)), "*"));
}

TEST_F(flat, the_original_writers_files_are_written_back_unchanged)
{
	const char *one = sample_file("one-event"), *two = sample_file("two-events");

	if (!one || !two)
		SKIP(return, NO_SAMPLES);
	ASSERT_EQ(0, prof_flat_open(two, 0, &self->other, NULL));
	EXPECT_EQ(7, histogram_of(self->other, 0, 1).nr_entries);
	ASSERT_EQ(0, prof_flat_save(self->other, "copy", NULL));
	ASSERT_RUNS("cmp copy %s", two);
	ASSERT_RUNS("profctl export -f flat %s | cmp - %s", one, one);
}

TEST_F(flat, counts_what_does_not_fit)
{
	struct prof_flat_histogram histogram;

	ASSERT_EQ(0, add_module(self->flat, "/a", 0x1000, 0x100));
	ASSERT_EQ(0, add_event(self->flat, "cycles", 10));
	EXPECT_EQ(0, prof_flat_count(self->flat, 0, 0, 0x1013, UINT32_MAX));
	EXPECT_EQ(0, prof_flat_count(self->flat, 0, 0, 0x1010, 5));
	EXPECT_EQ(0, prof_flat_count(self->flat, 0, 0, 0x1001, 1));
	EXPECT_EQ(0, prof_flat_count(self->flat, 0, 0, 0xfff, 2));
	EXPECT_EQ(0, prof_flat_count(self->flat, 0, 0, 0x1100, 1));
	EXPECT_EQ(-EINVAL, prof_flat_count(self->flat, 1, 0, 0x1000, 1));
	EXPECT_EQ(-EINVAL, prof_flat_count(self->flat, 0, 1, 0x1000, 1));
	EXPECT_EQ(-EINVAL, add_event(self->flat, "no period", 0));
	histogram = histogram_of(self->flat, 0, 0);
	ASSERT_EQ(2, histogram.nr_entries);
	EXPECT_EQ(0, histogram.entries[0].offset);
	EXPECT_EQ(0x10, histogram.entries[1].offset);
	EXPECT_EQ(UINT32_MAX + 1ULL, histogram.samples);
	EXPECT_EQ(5, histogram.overflows);
	EXPECT_EQ(3, histogram.out_of_range);
}

/* Three modules of one path, and two events. */
static int save_random(struct prof_flat *flat, const char *path, int samples)
{
	uint64_t random = 1;

	for (uint64_t module = 1; module <= 3; module++)
		add_module(flat, "/same/path", module << 20, 0);
	add_event(flat, "first", 1);
	add_event(flat, "second", 1ULL << 40);
	while (samples--)
		prof_flat_count(flat, random_below(&random, 3), random_below(&random, 2),
				(3 << 20) + random_below(&random, 4096), 1);
	return prof_flat_save(flat, path, NULL);
}

TEST_F(flat, writing_then_reading_is_the_identity)
{
	struct prof_flat_module module = { .size = sizeof(module) };
	uint64_t samples = 0;

	ASSERT_EQ(0, save_random(self->flat, "file", 5000));
	ASSERT_EQ(0, prof_flat_open("file", 0, &self->other, NULL));
	ASSERT_EQ(3, prof_flat_nr_modules(self->other));
	ASSERT_EQ(0, prof_flat_get_module(self->other, 2, &module));
	EXPECT_STREQ("/same/path", module.path);
	EXPECT_EQ(3 << 20, module.load_address);
	for (uint32_t i = 0; i < 6; i++) {
		struct prof_flat_histogram before = histogram_of(self->flat, i / 2, i % 2);
		struct prof_flat_histogram after = histogram_of(self->other, i / 2, i % 2);

		ASSERT_EQ(before.nr_entries, after.nr_entries);
		EXPECT_EQ(0, memcmp(before.entries, after.entries,
				    after.nr_entries * sizeof(*after.entries)));
		samples += after.samples;
	}
	EXPECT_EQ(5000, samples);
}

TEST_F(flat, the_events_are_read_without_the_rest)
{
	struct prof_flat_event event = { .size = sizeof(event) };

	ASSERT_EQ(0, save_random(self->flat, "file", 0));
	ASSERT_EQ(0, truncate("file", 140));
	ASSERT_EQ(0, prof_flat_open("file", PROF_FLAT_EVENTS_ONLY, &self->other, NULL));
	EXPECT_EQ(0, prof_flat_nr_modules(self->other));
	EXPECT_EQ(2, prof_flat_nr_events(self->other));
	ASSERT_EQ(0, prof_flat_get_event(self->other, 1, &event));
	EXPECT_STREQ("second", event.name);
	EXPECT_STREQ("about it", event.description);
	EXPECT_EQ(1ULL << 40, event.period);
}

TEST_F(flat, a_damaged_file_is_refused_with_its_cause)
{
	static const struct {
		int at;
		const char *bytes, *cause;
	} damages[] = {
		{ 19, "2", "version 02.00l" },
		{ 24, "\\0", "no module" },
		{ 24, "\\2", "follows the last module" },
		{ 27, "\\377", "cut short" },
		{ 31, "\\177", "longer than" },
		{ 33, "\\0", "zero byte" },
		{ 75, "\\0", "no period" },
		{ 100, "\\377", "out of order" },
	};

	ASSERT_EQ(0, save_random(self->flat, "file", 30));
	for (size_t i = 0; i < ARRAY_SIZE(damages); i++) {
		ASSERT_RUNS("cp file bad && printf '%s' | dd of=bad bs=1 seek=%d conv=notrunc",
			    damages[i].bytes, damages[i].at);
		ASSERT_GT(0, prof_flat_open("bad", 0, &self->other, &self->err));
		EXPECT_CONTAINS(self->err.message, damages[i].cause);
	}
	for (long size = strtol(run("wc -c <file").out, NULL, 10) - 1; size >= 18; size--) {
		ASSERT_EQ(0, truncate("file", size));
		ASSERT_EQ(-EBADMSG, prof_flat_open("file", 0, &self->other, &self->err));
		EXPECT_CONTAINS(self->err.message, "cut short");
	}
}

TEST_F(flat, functions_are_named_where_the_binary_is_present)
{
	static const char *const programs[] = { "where", "where_fixed" };

	ASSERT_EQ(0, add_event(self->flat, "cycles", 10));
	for (uint32_t i = 0; i < ARRAY_SIZE(programs); i++) {
		const char *path = text_of("%s/workloads/%s", test_directory(), programs[i]);
		char *next;
		uint64_t start = strtoull(run("%s", programs[i]).out, &next, 16);

		ASSERT_EQ(i, add_module(self->flat, path, start, 0));
		ASSERT_EQ(0, prof_flat_count(self->flat, i, 0, strtoull(next, NULL, 16), i + 1));
	}
	ASSERT_EQ(0, prof_flat_save(self->flat, "file", NULL));
	EXPECT_EQ(10, weight_of(folded("--module where file"), "*;spin_loops;*"));
	EXPECT_EQ(20, weight_of(folded("--module where_fixed file"), "*;spin_loops;*"));
	ASSERT_RUNS("profctl export -f flat file | cmp - file");
}

TEST_F(flat, an_export_keeps_the_totals)
{
	struct prof_flat_module module = { .size = sizeof(module) };
	struct prof_flat_histogram histogram;

	save_example("solver");
	ASSERT_RUNS("profctl export --format flat -o file solver.prof");
	EXPECT_EQ(1e9, weight_of(folded("file"), "*"));
	EXPECT_EQ(10e6, weight_of(folded("file"), "*;\\[unsampled];"));
	EXPECT_EQ(100e6, weight_of(folded("file"), "*;libm.so.6+0x20100;"));
	EXPECT_EQ(1e6, weight_of(folded("-m cycles file"), "*"));
	EXPECT_NEAR(1e10, weight_of(folded("-m io.bytes file"), "*"), 2);

	ASSERT_EQ(0, prof_flat_open("solver.prof", 0, &self->other, NULL));
	ASSERT_EQ(0, prof_flat_save(self->other, "copy", NULL));
	ASSERT_RUNS("cmp copy file");
	EXPECT_EQ(3, prof_flat_nr_events(self->other));
	ASSERT_EQ(0, prof_flat_get_module(self->other, 0, &module));
	EXPECT_EQ(0x55001000, module.load_address);
	histogram = histogram_of(self->other, 0, 0);
	ASSERT_EQ(2, histogram.nr_entries);
	EXPECT_EQ(0x200, histogram.entries[0].offset);
	EXPECT_EQ(800, histogram.entries[0].samples);
}

TEST_HARNESS_MAIN
