// SPDX-License-Identifier: GPL-2.0
/* Huge and deep input, with 1 GB of address space and a small stack. */
#include <kselftest_harness.h>
#include <sys/resource.h>
#include <zstd.h>

#include "formats/native.h"
#include "lib/paths.h"
#include "lib/run.h"
#include "profiles.h"

#define HEADER_SIZE 20
#define CAPPED "ulimit -v 1000000 && ulimit -s 256 && "

/* A true header and a frame that truly unpacks to @size zeros, made of run-length blocks. */
static void write_bomb(const char *path, uint64_t size)
{
	FILE *file = fopen(path, "w");
	size_t good_size;
	void *good;

	MUST(!file || native_encode(new_profile(), &good, &good_size, NULL));
	fwrite(good, 1, HEADER_SIZE + sizeof(uint32_t), file);
	fputc(0xe4, file); /* one segment, a checksum, and 8 bytes of size */
	fwrite(&size, sizeof(size), 1, file);
	for (uint64_t left = size / ZSTD_BLOCKSIZE_MAX; left--;) {
		uint32_t block = ZSTD_BLOCKSIZE_MAX << 3 | 1 << 1 | !left;

		fwrite(&block, sizeof(block), 1, file); /* its fourth byte is the one repeated */
	}
	fputs("csum", file);
	MUST(fclose(file));
}

/* Refused with one line, and before memory was spent on it. */
static void expect_refusal(struct __test_metadata *_metadata, const char *path, const char *cause)
{
	struct result result = run(CAPPED "profctl info %s", path);
	struct rusage usage;

	EXPECT_EQ(1, result.status);
	EXPECT_EQ(1, count_lines(result.err));
	EXPECT_CONTAINS(result.err, cause);
	MUST(getrusage(RUSAGE_CHILDREN, &usage));
	EXPECT_LT(usage.ru_maxrss, 50000);
}

TEST(decompression_is_bounded)
{
	enter_scratch();
	write_bomb("huge", 64ULL << 30);
	expect_refusal(_metadata, "huge", "limit of 2 GiB");
	write_bomb("dense", 512 << 20);
	expect_refusal(_metadata, "dense", "limit of 200 times its size");
}

TEST(a_huge_or_endless_file_is_not_read)
{
	enter_scratch();
	MUST(prof_profile_save(new_profile(), "huge", NULL));
	MUST(truncate("huge", 3LL << 30));
	expect_refusal(_metadata, "huge", "limit of 2 GiB");
	expect_refusal(_metadata, "/dev/zero", "not a pmuprof profile");
}

TEST(a_true_profile_that_compresses_past_the_ratio_still_opens)
{
	struct prof_profile *profile = new_profile(), *copy;
	size_t size, message_size;
	void *bytes, *message;

	for (uint64_t i = 0; i < 3000000; i++)
		MUST(profile_add_trace(profile, 0, i << 40, PROF_ROOT));
	MUST(native_pack(profile, &message, &message_size, NULL));
	MUST(native_encode(profile, &bytes, &size, NULL));
	ASSERT_GT(message_size, NATIVE_SMALL_MESSAGE);
	EXPECT_BETWEEN(0, HEADER_SIZE + 1, (double)size - (double)message_size / NATIVE_MAX_RATIO);
	ASSERT_EQ(0, native_decode(bytes, size, &copy, NULL));
	EXPECT_EQ(3000000, copy->threads.items[0].trace.count);
}

/* One path of @depth frames, through @functions functions in turn, with a sample in each frame. */
static void save_deep(const char *path, uint32_t depth, uint32_t functions)
{
	struct prof_profile *profile = new_profile();
	uint32_t time = add_metric(profile, .name = "time", .flags = PROF_METRIC_SAMPLED);

	for (uint32_t i = 0, node = PROF_ROOT; i < depth; i++) {
		node = child_at(profile, node, i % functions);
		MUST(prof_profile_sample(profile, 0, node, time, 1));
	}
	MUST(prof_profile_save(profile, path, NULL));
	prof_profile_free(profile);
}

TEST(no_depth_overflows_the_stack)
{
	static const char *const views[] = { "top-down", "bottom-up", "flat" };
	static const uint32_t functions[] = { 1, 3, 60000 };

	enter_scratch();
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++) {
		save_deep("deep", 60000, functions[i]);
		EXPECT_NEAR(60000, metric_total("deep", "time"), 0);
		for (size_t view = 0; view < ARRAY_SIZE(views); view++) {
			struct result result =
				run(CAPPED "profctl report --view %s deep", views[view]);

			EXPECT_EQ(0, result.status) TH_LOG("%s", result.err);
			EXPECT_LT(count_lines(result.out), 60);
		}
	}
}

TEST(running_out_of_memory_is_reported)
{
	enter_scratch();
	save_deep("deep", 500000, 500000);
	for (int megabytes = 40; megabytes <= 120; megabytes += 40) {
		struct result result = run("ulimit -v %d000 && profctl report deep", megabytes);

		EXPECT_EQ(1, result.status);
		EXPECT_CONTAINS(result.err, "out of memory");
	}
}

TEST_HARNESS_MAIN
