// SPDX-License-Identifier: GPL-2.0
/* The syntax of -e, and names to attributes. */
#include <errno.h>
#include <locale.h>

#include "kselftest_harness.h"

#include "events/lookup.h"
#include "lib/paths.h"
#include "lib/run.h"

/* As NAME@PERIOD/FREQUENCY#GROUP, with ! for always-on, and | between events. */
static const char *describe(const struct event_list *list)
{
	const char *text = "";

	array_for_each(event, &list->events)
		text = text_of("%s%s%s@%lu/%lu#%u%s", text, *text ? "|" : "", event->name,
			       event->period, event->frequency, event->group,
			       event->always_on ? "!" : "");
	return text;
}

static const char *parsed(const char *text)
{
	struct event_list list = { 0 };
	struct prof_error err;

	return event_list_parse(&list, text, &err) ? text_of("%s", err.message) : describe(&list);
}

/* The message of a failure, or "". */
static const char *resolve(struct event_list *list, const char *text)
{
	static const char *const others[] = { "sysio", NULL };
	struct prof_error err;

	if (event_list_parse(list, text, &err) || event_list_resolve(list, others, &err))
		return text_of("%s", err.message);
	return "";
}

static const char *refusal(const char *text)
{
	return resolve(&(struct event_list){ 0 }, text);
}

TEST(syntax)
{
	EXPECT_STREQ("a@0/0#0|b:u@5/0#0|c@0/99#0", parsed("a,b:u@5,c@f99"));
	EXPECT_STREQ("a:u@0/0#1|b:u@7/0#1|c@0/0#0|d@0/2000#2!",
		     parsed("{a,b@7}:u,c,{d}@2kHz:always"));
	EXPECT_STREQ("a:u@2000000/0#0!|b@1500/0#0|c@1000000/0#0",
		     parsed("a@2M:ALWAYS:u,b@1.5us,c@1e6"));
	EXPECT_STREQ("cpu/event=1,umask=2/u@3/0#0|b@0/0#0", parsed("cpu/event=1,umask=2/u@3,b"));
}

TEST(stray_spaces_and_commas_change_nothing)
{
	EXPECT_STREQ(parsed("{a:u,b}@f9,c"), parsed(" { a : u ,\tb } @ F9 , , c,\r\n"));
}

TEST(a_rate_has_a_decimal_point_in_any_locale)
{
	setenv("LOCPATH", enter_scratch(), 1);
	run("(echo LC_NUMERIC; echo 'decimal_point \",\"'; echo END LC_NUMERIC) >source;"
	    "localedef -c -i ./source ./comma");
	if (!setlocale(LC_NUMERIC, "comma"))
		SKIP(return, "cannot make a locale here");
	ASSERT_STREQ(",", localeconv()->decimal_point);
	EXPECT_STREQ("a@1500/0#0", parsed("a@1.5us"));
}

TEST(other_sources_names_pass_through)
{
	EXPECT_STREQ("sde:My Lib::a/b*@64/0#0|sde:L::always@0/0#0|IO@1/0#0",
		     parsed("sde:My Lib::a/b*@64, sde:L::always,IO@1"));
}

TEST(bad_syntax_is_named_and_adds_nothing)
{
	static const char *const cases[][2] = {
		{ " , ", "empty" },	  { "{a", "'}' is missing" }, { "a}", "without '{'" },
		{ "{a,{b}}", "nest" },	  { "{}", "no event" },	      { "{a}b", "comma" },
		{ "@5", "is missing" },	  { "a@0", "bad rate '@0'" }, { "a@-1", "bad rate" },
		{ "a@", "bad rate" },	  { "a@f", "bad rate" },      { "a@1.5", "bad rate" },
		{ "a@1e30", "bad rate" }, { "a@nan", "bad rate" },    { "a@f5ms", "bad rate" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct event_list list = { 0 };

		EXPECT_CONTAINS(parsed(cases[i][0]), cases[i][1]);
		EXPECT_EQ(-EINVAL, event_list_parse(&list, cases[i][0], NULL));
		EXPECT_EQ(0U, list.events.count);
	}
}

TEST(generic_names_in_any_case)
{
	struct event_list list = { .pmu_directory = "/nonexistent" };
	const struct event *events;

	ASSERT_STREQ("", resolve(&list, "CPUTIME@f100,Cycles:K,l1-DCACHE-load-misses:u@7,R1A8"));
	EXPECT_STREQ(
		"cputime@10000000/0#0|cycles:k@0/997#0|L1-dcache-load-misses:u@7/0#0|r1A8@0/997#0",
		describe(&list));
	events = list.events.items;
	EXPECT_EQ(EVENT_CLOCK, events[0].class);
	EXPECT_STREQ("ns", events[0].unit);
	EXPECT_TRUE(events[1].attrs[0].exclude_user && !events[1].attrs[0].exclude_kernel);
	EXPECT_EQ(PERF_TYPE_HW_CACHE, events[2].attrs[0].type);
	EXPECT_EQ(0x10000U, events[2].attrs[0].config);
	EXPECT_EQ(PERF_TYPE_RAW, events[3].attrs[0].type);
	EXPECT_EQ(0x1a8U, events[3].attrs[0].config);
}

TEST(real_time_is_a_clock_and_the_switches)
{
	struct event_list list = { 0 };

	ASSERT_STREQ("", resolve(&list, "REALTIME@5ms,blocktime"));
	EXPECT_STREQ("realtime@5000000/0#0|realtime@1/0#0|blocktime@1/0#0", describe(&list));
	EXPECT_EQ(EVENT_CLOCK, list.events.items[0].class);
	EXPECT_EQ(EVENT_OFF_CPU, list.events.items[1].class);
	EXPECT_TRUE(list.events.items[1].shares_metric);
}

TEST(a_count_in_braces_overrides_their_time)
{
	struct event_list list = { 0 };

	ASSERT_STREQ("", resolve(&list, "{cputime,faults@5M}@2ms"));
	EXPECT_STREQ("cputime@2000000/0#1|faults@5000000/0#1", describe(&list));
}

TEST(libpfm_names_and_unit_masks)
{
	struct event_list list = { .pmu_directory = "/nonexistent" };
#ifdef __x86_64__
	const char *pmu = "skl", *name = "br_misp_retired:conditional:c=1:u";
	const uint64_t config = 0x10001c5;
#else
	const char *pmu = "arm_n1", *name = "l1d_cache_refill:u";
	const uint64_t config = 3;
#endif

	setenv("LIBPFM_FORCE_PMU", pmu, 1);
	ASSERT_STREQ("", resolve(&list, name));
	EXPECT_EQ(config, list.events.items[0].attrs[0].config);
	EXPECT_TRUE((bool)list.events.items[0].attrs[0].exclude_kernel);
	EXPECT_CONTAINS(refusal(text_of("%s:no_such_mask", name)), "unit masks");
}

TEST(an_unknown_name_gets_the_nearest)
{
	EXPECT_STREQ("unknown event 'cylces'; did you mean 'cycles'?", refusal("cylces:u"));
	EXPECT_CONTAINS(refusal("page_faults"), "'page-faults'");
	EXPECT_CONTAINS(refusal("sysoi"), "'sysio'");
	EXPECT_CONTAINS(refusal("zzzzqqqq"), "profctl list");
}

TEST(ready_sets_share_their_events)
{
	struct event_list list = { 0 };

	ASSERT_STREQ("", resolve(&list, "IPC:u,branch:u"));
	ASSERT_EQ(4U, list.events.count);
	EXPECT_EQ(list.events.items[0].group, list.events.items[1].group);
	ASSERT_EQ(3U, list.formulas.count);
	EXPECT_STREQ("ipc:u=1*\"instructions:u\"/\"cycles:u\"", list.formulas.items[0]);
}

TEST(a_cap_makes_sets_that_respect_braces_and_always)
{
	struct event_list list = { 0 };
	static const int expected[] = { 0, 1, 1, EVENT_SET_ALWAYS, 0, 2 };
	struct prof_error err;

	if (backend_missing("perf"))
		SKIP(return, "%s", backend_missing("perf"));
	ASSERT_STREQ("", resolve(&list, "faults,{faults,cputime},faults:always,faults,faults"));
	ASSERT_EQ(0, event_list_pack(&list, 3, &err));
	EXPECT_EQ(3U, list.set_count);
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++)
		EXPECT_EQ(expected[i], list.events.items[i].set);

	ASSERT_EQ(-ENOSPC, event_list_pack(&list, 2, &err));
	EXPECT_CONTAINS(err.message, "braces");
	ASSERT_EQ(0, event_list_pack(&list, 0, &err));
	EXPECT_EQ(1U, list.set_count);
}

/* The files of an Alder Lake's two core PMUs, as arch/x86/events/intel/core.c defines them. */
static const char *hybrid_tree(void)
{
	const char *directory = enter_scratch();

	run("mkdir -p cpu_core/events cpu_core/format cpu_atom/events cpu_atom/format uncore &&"
	    "echo 4 >cpu_core/type && echo 0-15 >cpu_core/cpus &&"
	    "echo 10 >cpu_atom/type && echo 16-23 >cpu_atom/cpus &&"
	    "echo 12 >uncore/type && echo 0 >uncore/cpumask &&"
	    "for pmu in cpu_core cpu_atom; do"
	    "  echo config:0-7 >$pmu/format/event; echo config:8-15 >$pmu/format/umask;"
	    "  echo config:18 >$pmu/format/edge; echo config1:0-15 >$pmu/format/ldlat;"
	    "done &&"
	    "echo event=0xcd,umask=0x1,ldlat=3 >cpu_core/events/mem-loads &&"
	    "echo event=0xd0,umask=0x5,ldlat=3 >cpu_atom/events/mem-loads &&"
	    "echo event=0x00,umask=0x4 >cpu_core/events/slots");
	return directory;
}

TEST(a_hybrid_cpu_gets_the_event_on_each_kind_of_core)
{
	struct event_list list = { .pmu_directory = hybrid_tree() };
	const struct event *events;

	ASSERT_STREQ("", resolve(&list, "instructions,rc0,Mem-Loads"));
	events = list.events.items;
	for (size_t i = 0; i < 3; i++) {
		ASSERT_EQ(2U, events[i].attr_count);
		EXPECT_EQ(10U, events[i].pmus[0]);
		EXPECT_EQ(4U, events[i].pmus[1]);
		EXPECT_FALSE(events[i].some_cores);
	}
	EXPECT_EQ(10ULL << 32 | PERF_COUNT_HW_INSTRUCTIONS, events[0].attrs[0].config);
	EXPECT_EQ(4ULL << 32 | PERF_COUNT_HW_INSTRUCTIONS, events[0].attrs[1].config);
	EXPECT_EQ(10U, events[1].attrs[0].type);
	EXPECT_EQ(0x5d0U, events[2].attrs[0].config);
	EXPECT_EQ(0x1cdU, events[2].attrs[1].config);
	EXPECT_EQ(3U, events[2].attrs[1].config1);
	/* Summed over both, it ran all the time that it was on: a shortfall is real. */
	EXPECT_EQ(70U, event_measured_ns(&events[0], 70, 100));
}

TEST(time_on_the_other_kind_of_core_is_not_scaled_up)
{
	struct event_list list = { .pmu_directory = hybrid_tree() };

	ASSERT_STREQ("", resolve(&list, "slots,cpu_atom/event=0x3c,edge/u"));
	array_for_each(event, &list.events) {
		EXPECT_EQ(1U, event->attr_count);
		EXPECT_EQ(100U, event_measured_ns(event, 30, 100));
	}
	EXPECT_EQ(0x4003cU, list.events.items[1].attrs[0].config);
	EXPECT_TRUE((bool)list.events.items[1].attrs[0].exclude_kernel);
}

static int append_name(void *data, const struct catalog_entry *entry)
{
	*(char **)data = text_of("%s %s", *(char **)data, entry->name);
	return 0;
}

TEST(sysfs_events_are_listed_and_their_terms_checked)
{
	static const char *const cases[][2] = {
		{ "cpu_core/event=0x100/", "does not fit" },
		{ "cpu_core/colour=1/", "no event or term" },
		{ "cpu_core/event=x/", "needs a number" },
		{ "gpu/event=1/", "no PMU 'gpu'" },
		{ "cpu_core/event=1", "of the form" },
		{ "cpu_core//", "no event or term" },
	};
	const char *directory = hybrid_tree(), *names = "";

	ASSERT_EQ(0, sysfs_list(directory, append_name, &names));
	EXPECT_STREQ(" cpu_atom/mem-loads/ cpu_core/mem-loads/ cpu_core/slots/", names);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		EXPECT_CONTAINS(
			resolve(&(struct event_list){ .pmu_directory = directory }, cases[i][0]),
			cases[i][1]);
}

TEST_HARNESS_MAIN
