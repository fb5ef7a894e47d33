// SPDX-License-Identifier: GPL-2.0
#include <kselftest_harness.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "base/sized.h"
#include "base/strtab.h"
#include "lib/paths.h"
#include "lib/run.h"

TEST(map_agrees_with_an_array_under_random_changes)
{
	uint32_t expected[512];
	struct map map = { 0 };
	uint64_t random = 1;

	memset(expected, 0xff, sizeof(expected));
	for (uint32_t step = 0; step < 20000; step++) {
		uint64_t key = random_below(&random, ARRAY_SIZE(expected));

		expected[key] = random_below(&random, 2) ? step : MAP_ABSENT;
		if (expected[key] == MAP_ABSENT)
			map_remove(&map, key << 32);
		else
			ASSERT_EQ(0, map_put(&map, key << 32, step));
		for (key = 0; key < ARRAY_SIZE(expected); key++)
			ASSERT_EQ(expected[key], map_get(&map, key << 32));
	}
	map_free(&map);
}

TEST(strings_get_dense_stable_ids)
{
	struct strtab table = { 0 };

	for (int round = 0; round < 2; round++)
		for (int i = 0; i < 1000; i++)
			ASSERT_EQ(i, strtab_add(&table, text_of("function_%d", i)));
	EXPECT_STREQ("function_7", strtab_get(&table, 7));
	EXPECT_EQ(-ENOENT, strtab_find(&table, "function_"));
	strtab_free(&table);
}

TEST(sized_structs_work_across_versions)
{
	struct {
		size_t size;
		uint64_t old, added;
	} newer = { sizeof(newer), 1, 0 };
	struct {
		size_t size;
		uint64_t old;
	} older;

	ASSERT_EQ(0, sized_copy_in(&older, sizeof(older), &newer, NULL));
	EXPECT_EQ(1U, older.old);
	newer.added = 2;
	EXPECT_EQ(-E2BIG, sized_copy_in(&older, sizeof(older), &newer, NULL));
	older.size = sizeof(older);
	older.old = 3;
	ASSERT_EQ(0, sized_copy_out(&newer, &older, sizeof(older)));
	EXPECT_TRUE(newer.size == sizeof(newer) && newer.old == 3 && newer.added == 0);
	older.size = 0;
	EXPECT_EQ(-EINVAL, sized_copy_in(&newer, sizeof(newer), &older, NULL));
}

TEST(a_message_is_one_harmless_line)
{
	struct prof_error err;

	EXPECT_EQ(-ENOENT, fail_errno(&err, -ENOENT, "cannot open '%s'", "a\n\033[2Jb"));
	EXPECT_STREQ("cannot open 'a??[2Jb': No such file or directory", err.message);
}

TEST(an_output_replaces_the_old_file_only_when_committed)
{
	struct output output;

	ASSERT_RUNS("echo old >file && chmod 640 file && ln -s file link");
	ASSERT_EQ(0, output_open(&output, "link", NULL));
	fputs("discarded\n", output.stream);
	output_discard(&output);
	EXPECT_STREQ("old\nfile\nlink\n", run("cat file; ls -A").out);

	ASSERT_EQ(0, output_open(&output, "link", NULL));
	fputs("new\n", output.stream);
	ASSERT_EQ(0, output_commit(&output, NULL));
	EXPECT_STREQ("new\n640\nfile\nlink\n", run("cat file; stat -c %%a file; ls -A").out);
}

TEST(an_output_that_cannot_be_written_says_why)
{
	struct prof_error err;
	struct output output;

	enter_scratch();
	EXPECT_EQ(-ENOENT, output_check("missing/file", NULL));
	EXPECT_EQ(-EISDIR, output_check(".", NULL));
	ASSERT_EQ(0, output_open(&output, "/dev/full", NULL));
	fputs("bytes", output.stream);
	EXPECT_EQ(-ENOSPC, output_commit(&output, &err));
	EXPECT_STREQ("cannot write '/dev/full': No space left on device", err.message);
}

TEST(a_small_file_is_read_as_far_as_it_fits)
{
	char text[6];
	long value = 0;

	ASSERT_RUNS("(echo -12; echo more) >number && echo word >word");
	ASSERT_EQ(0, file_read_text("number", text, sizeof(text)));
	EXPECT_STREQ("-12\nm", text);
	EXPECT_EQ(-ENOENT, file_read_text("missing", text, sizeof(text)));
	EXPECT_EQ(-EISDIR, file_read_text(".", text, sizeof(text)));
	EXPECT_EQ(0, file_read_long("number", &value));
	EXPECT_EQ(-EINVAL, file_read_long("word", &value));
	EXPECT_EQ(-12, value);
}

TEST_HARNESS_MAIN
