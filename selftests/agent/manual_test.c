// SPDX-License-Identifier: GPL-2.0
/*
 * The examples of the manual. A block of C that begins with its file's name is saved. In a console
 * block the lines after "$ " are run, and must print the other lines.
 */
#include "common.h"
#include "mpirun.h"

static const char split_page[] =
	"/^```/ { block = $0; file = \"\"; next }"
	"block == \"```c\" && !file { file = $2 }"
	"block == \"```c\" { print > file }"
	"block == \"```console\" { if (sub(/^\\$ /, \"\")) print > \"commands\"; else print }";

static void follow(struct __test_metadata *_metadata, const char *page)
{
	struct result expected = run("awk '%s' '%s/%s'", split_page, test_directory(), page);
	struct result seen = run(LOCAL_MPI "export PKG_CONFIG_PATH='%s/../../lib/pkgconfig' "
					   "LD_LIBRARY_PATH='%s/../../lib'; set -e; . ./commands",
				 test_directory(), test_directory());

	ASSERT_GT(count_lines(expected.out), 0);
	ASSERT_EQ(0, seen.status) TH_LOG("%s", seen.err);
	EXPECT_STREQ(expected.out, seen.out);
}

TEST(io)
{
	follow(_metadata, "io.md");
}

TEST(timer)
{
	follow(_metadata, "timer.md");
}

TEST(instrumenting)
{
	follow(_metadata, "instrumenting.md");
}

TEST(global_arrays)
{
	NEED_WORKLOAD("ga_traffic", "Global Arrays");
	follow(_metadata, "global-arrays.md");
}

TEST(software_defined_events)
{
	NEED_WORKLOAD("sde_program", "PAPI's libsde");
	follow(_metadata, "sde.md");
}

TEST_HARNESS_MAIN
