// SPDX-License-Identifier: GPL-2.0
#include <jansson.h>

#include "common.h"

#define NEED_SDE() NEED_WORKLOAD("sde_program", "PAPI's libsde")

/* After demo_work(). The letter tells sde_papi the type, or with '-' that PAPI cannot read it. */
static const struct {
	const char *name;
	double value;
} finals[] = {
	{ "iitems", 7 },       { "idepth", -3 },       { "dseconds", 1.5 },  { "dratio", 0.25 },
	{ "idoubled", 14 },    { "icreated", 11 },     { "imany99", 99 },    { "isizes:CNT", 100 },
	{ "Isizes:MIN", 1 },   { "Isizes:Q1", 26 },    { "Isizes:MED", 51 }, { "Isizes:Q3", 76 },
	{ "Isizes:MAX", 100 }, { "Dtimes:MED", 25.5 }, { "-shapes", 99 },    { "ihighest", 9 },
	{ "inested", 14 },     { "-lowest", 5 },
};

#define GROUPS 3 /* the last of them */

static double final_value(const char *counter)
{
	json_t *root = json_load_file("stat.json", 0, NULL), *event;
	const char *name = text_of("sde:Demo::%s", counter);
	double value = NAN;
	size_t i;

	json_array_foreach(json_object_get(root, "events"), i, event) {
		if (!strcmp(name, json_string_value(json_object_get(event, "name"))))
			value = json_number_value(json_object_get(event, "estimate"));
	}
	json_decref(root);
	return value;
}

#define STAT "profctl stat --json -o stat.json -e 'sde:Demo::*' -- "

static void check_finals(struct __test_metadata *_metadata, const char *command, size_t count)
{
	ASSERT_RUNS(STAT "%s", command);
	for (size_t i = 0; i < count; i++)
		EXPECT_VALUE_OF(finals[i].name, finals[i].value, final_value(finals[i].name + 1));
}

TEST(stat_has_every_final_value)
{
	NEED_SDE();
	check_finals(_metadata, "sde_program to_the_end", ARRAY_SIZE(finals));
}

TEST(values_outlast_a_shutdown)
{
	NEED_SDE();
	check_finals(_metadata, "sde_program shuts_down", ARRAY_SIZE(finals) - GROUPS);
}

TEST(values_outlast_a_local_library)
{
	NEED_SDE();
	check_finals(_metadata, "sde_plugin", ARRAY_SIZE(finals));
}

TEST(a_child_adds_only_its_own_changes)
{
	NEED_SDE();
	ASSERT_RUNS(STAT "sde_program forks");
	EXPECT_EXACTLY(1007, final_value("items"));
	EXPECT_EXACTLY(11, final_value("created"));
}

TEST(papi_reads_the_same_in_the_same_run)
{
	const char *names = "";
	struct result result;
	char *reading;

	NEED_SDE();
	for (size_t i = 0; i < ARRAY_SIZE(finals); i++)
		if (finals[i].name[0] != '-')
			names = text_of("%s %s", names, finals[i].name);
	result = run(STAT "sde_papi %s", names);
	ASSERT_EQ(0, result.status) TH_LOG("%s", result.err);
	reading = (char *)result.out;
	for (size_t i = 0; i < ARRAY_SIZE(finals); i++)
		if (finals[i].name[0] != '-')
			EXPECT_EXACTLY(strtod(reading, &reading), final_value(finals[i].name + 1));
}

TEST(increments_are_charged_where_they_happen)
{
	NEED_SDE();
	ASSERT_RUNS("profctl record -e sde:Demo::created,io,cputime -- sde_program split");
	EXPECT_EXACTLY(7007, weight_of(paths_of("sde:Demo::created"),
				       "*;main;*light;demo_count;papi_sde_inc_counter;"));
	EXPECT_EXACTLY(21021, weight_under(paths_of("sde:Demo::created"), "heavy"));
}

TEST(thresholds_charge_the_real_difference)
{
	const char *created, *items;

	NEED_SDE();
	ASSERT_RUNS(
		"profctl record -e sde:Demo::created@100,sde:demo::ite*@5000,sde:Demo::nine@50 -- sde_program split");
	created = paths_of("sde:Demo::created");
	EXPECT_EXACTLY(66 * 105, weight_under(created, "light"));
	EXPECT_EXACTLY(28028 % 105, weight_of(created, ";\\[unsampled];"));
	EXPECT_EXACTLY(28028, total_of("sde:Demo::created"));
	items = paths_of("sde:Demo::items");
	EXPECT_NEAR(25, share_of(items, "*;light;demo_grind;*"), 12);
	EXPECT_NEAR(75, share_of(items, "*;heavy;demo_grind;*"), 12);
	EXPECT_EXACTLY(400000, total_of("sde:Demo::items"));
	EXPECT_NEAR(75, share_of(paths_of("sde:Demo::nine"), "*;heavy;demo_grind;*"), 12);
	EXPECT_EXACTLY(4009, total_of("sde:Demo::nine"));
}

TEST(a_profile_has_what_no_sample_can)
{
	NEED_SDE();
	ASSERT_RUNS("profctl record --backend timer -e sde,cputime -- sde_program to_the_end");
	for (size_t i = 0; i < ARRAY_SIZE(finals); i++)
		EXPECT_VALUE_OF(finals[i].name, finals[i].value,
				total_of(text_of("sde:Demo::%s", finals[i].name + 1)));
}

TEST(seeing_nothing_is_explained)
{
	NEED_SDE();
	EXPECT_CONTAINS(run("profctl record -e sde:Demo::itmes -- sde_program shuts_down").err,
			"matched 'sde:Demo::itmes'");
	EXPECT_CONTAINS(run("profctl stat -e sde -- true").err, "saw no library");
}

TEST(a_library_is_listed_without_a_program)
{
	struct result result;

	NEED_SDE();
	result = run("profctl list --sde '%s/workloads/libsde_demo.so'", test_directory());
	EXPECT_CONTAINS(result.out, "sde:Demo::times:Q3");
	EXPECT_CONTAINS(result.out, "Items that were ground");
	EXPECT_REFUSED("lists no events", "profctl list --sde libm.so.6");
	EXPECT_REFUSED("cannot load", "profctl list --sde ./missing.so");
}

TEST(a_tool_can_do_it_all)
{
	static const char *const scenarios[] = { "describes", "reads", "writes", "walks",
						 "overflows" };

	NEED_SDE();
	/* PAPI's library does not free all the strings that it copies. */
	ASSERT_RUNS("echo leak:libsde.so.1 >leaks");
	for (size_t i = 0; i < ARRAY_SIZE(scenarios); i++)
		ASSERT_RUNS("LSAN_OPTIONS=suppressions=leaks sde_tool %s", scenarios[i]);
}

TEST_HARNESS_MAIN
