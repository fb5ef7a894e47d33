// SPDX-License-Identifier: GPL-2.0
#include "agent/protocol.h"
#include "common.h"

/* The inclusive value, also of a metric that does not add up. */
static double value_in(const char *metric, const char *function)
{
	return strtod(run("profctl export --format csv -m %s | sed -n '/,\"%s\",/s/.*,//p'", metric,
			  function)
			      .out,
		      NULL);
}

FIXTURE(backend){};

FIXTURE_VARIANT(backend)
{
	const char *name;
};

/* The module, where it is loaded. */
FIXTURE_VARIANT_ADD(backend, best){ "auto" };
FIXTURE_VARIANT_ADD(backend, timer){ "timer" };

FIXTURE_SETUP(backend)
{
}

FIXTURE_TEARDOWN(backend)
{
}

TEST_F(backend, a_pause_gates_every_event)
{
	const char *paths;

	ASSERT_RUNS("profctl record --backend %s --paused -e cputime,io -- instrumented pauses",
		    variant->name);
	paths = paths_of("cputime");
	EXPECT_EXACTLY(0, weight_under(paths, "unwanted"));
	EXPECT_GT(weight_under(paths, "pauses;wanted"), 20e6);
	EXPECT_GT(weight_under(paths, "main;wanted"), 20e6);
	EXPECT_EXACTLY(10, total_of("io.bytes_written"));
}

TEST_F(backend, regions_nest)
{
	static const struct {
		const char *root, *function;
	} places[] = { { ";solve;", "solving" },
		       { ";solve;smooth;", "smoothing" },
		       { ";", "outside" } };
	const char *paths;

	ASSERT_RUNS("profctl record --backend %s -- instrumented regions", variant->name);
	paths = paths_of("cputime");
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		double weight = weight_under(paths, places[i].function);

		EXPECT_GT(weight, 0);
		EXPECT_VALUE_OF(places[i].function, weight,
				weight_of(paths, text_of("%s_start;*;%s;*", places[i].root,
							 places[i].function)));
	}
}

TEST_F(backend, a_child_inherits_only_the_regions_that_are_kept)
{
	const char *root = "";

	ASSERT_RUNS("profctl record --backend %s -- instrumented deep_fork", variant->name);
	for (int i = 0; i < AGENT_MAX_REGIONS; i++)
		root = text_of("%s;step", root);
	EXPECT_EXACTLY(7,
		       weight_of(paths_of("cells"), text_of("%s;_start;*;nested_child;*", root)));
}

TEST_F(backend, metrics_take_every_operation)
{
	ASSERT_RUNS("profctl record --backend %s -- instrumented metrics", variant->name);
	EXPECT_EXACTLY(4999950000, weight_under(paths_of("cells"), "rising"));
	EXPECT_EXACTLY(
		255, weight_of(paths_of("cells"), "*;main;*falling;update_all;prof_user_update;"));
	EXPECT_EXACTLY(99999, value_in("peak", "rising"));
	EXPECT_EXACTLY(30, value_in("peak", "falling"));
	EXPECT_EXACTLY(21, value_in("least", "falling"));
	EXPECT_EXACTLY(0, total_of("least"));
	EXPECT_EXACTLY(21, value_in("last", "falling"));
	EXPECT_EXACTLY(4999950255 / 4.0, total_of("energy"));
}

TEST(a_formula_may_name_what_the_program_defines)
{
	struct result result =
		run("profctl stat --json -e cputime -D x=peak+1 -D y=x*3 -- instrumented metrics");

	EXPECT_EQ(0, result.status);
	EXPECT_CONTAINS(result.out, "\"estimate\": 300000.0");
}

TEST(without_a_recorder_the_calls_do_nothing)
{
	struct result result = run(
		"instrumented metrics && PMUPROF_AGENT=/gone PMUPROF_RING=1:2 instrumented pauses");

	EXPECT_EQ(0, result.status);
	EXPECT_STREQ("no\nyes!\nyes!\nno\n", result.out);
	EXPECT_STREQ("", result.err);
}

TEST(a_pause_that_never_ends_is_explained)
{
	EXPECT_CONTAINS(run("profctl record --paused -- true").err, "never called prof_user_start");
}

TEST_HARNESS_MAIN
