// SPDX-License-Identifier: GPL-2.0
/* Multiplexing on hardware counters. */
#include <sys/ioctl.h>

#include "counts.h"
#include "events/lookup.h"

#define PAIR "instructions:u,instructions:k"
/* In the emulator, phases of 1.5 ms each: one round of three slices. */
#define IN_STEP "phases 100 1500000 68000"

/* How many of one event the PMU counts at once; 0 without a PMU. */
static int counters(void)
{
	struct event_list list = { 0 };
	int count = 0;

	if (event_list_parse(&list, repeated("instructions:u", 32), NULL) ||
	    event_list_resolve(&list, NULL, NULL) || event_list_pack(&list, 0, NULL))
		return 0;
	array_for_each(event, &list.events)
		count += event->set == 0;
	event_list_free(&list);
	return count;
}

#define NEED_PMU()                                               \
	do {                                                     \
		if (counters() < 3)                              \
			SKIP(return, "this machine has no PMU"); \
	} while (0)

/* As the NMI watchdog does, on every CPU, from @delay_us until the test ends. False if refused. */
static bool pin_a_counter(unsigned int delay_us)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_INSTRUCTIONS,
		.pinned = 1,
		.disabled = 1,
	};
	ARRAY(int) fds = { 0 };

	for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++) {
		int fd = event_open("pinned", &attr, -1, cpu, -1, NULL);

		if (fd < 0 || !array_append(&fds, fd)) {
			array_free(&fds);
			return false;
		}
	}
	if (!delay_us || !fork()) {
		usleep(delay_us);
		array_for_each(fd, &fds)
			ioctl(*fd, PERF_EVENT_IOC_ENABLE, 0);
		if (delay_us)
			_exit(0);
	}
	array_free(&fds);
	return true;
}

/* User mode is the same in every run. Kernel mode also has the rotation's own instructions. */
static void expect_truth(struct __test_metadata *_metadata, json_t *seen, size_t events,
			 double least_share)
{
	ASSERT_EQ(events, json_array_size(json_object_get(seen, "events")));
	for (size_t i = 0; i < events; i++) {
		const char *name = json_string_value(field(seen, "events", i, "name"));

		EXPECT_BETWEEN(least_share, 1, number(seen, i, "measured"));
		EXPECT_GT(number(seen, i, "estimate"), 0);
		if (!strcmp(name, "instructions:u"))
			EXPECT_NEAR(150e6, number(seen, i, "estimate"),
				    1.2 * FIVE_SIGMA * number(seen, i, "ci95") + 1e6);
	}
}

TEST_F(on, three_times_the_events_in_step_with_the_rotation)
{
	int events = counters() / 2 * 6;
	json_t *seen;

	NEED_PMU();
	seen = counts(variant->backend,
		      text_of("--slice 1ms -e %s -- " IN_STEP, repeated(PAIR, events / 2)));
	expect_truth(_metadata, seen, events, 0.2);
	EXPECT_LT(number(seen, 0, "measured"), 0.5);
	if (getenv("PMUPROF_GUEST"))
		EXPECT_LT(number(seen, 0, "ci95"), 0.3 * 150e6);
}

TEST_F(on, sixty_four_events)
{
	NEED_PMU();
	expect_truth(_metadata,
		     counts(variant->backend, text_of("--slice 500us -e %s -- phases 1 150000000 0",
						      repeated("instructions:u", 64))),
		     64, 0.01);
}

TEST_F(on, a_counter_pinned_beforehand_starves_no_event)
{
	int events = counters();
	json_t *seen;

	NEED_PMU();
	if (!pin_a_counter(0))
		SKIP(return, "pinning a counter on a CPU needs CAP_PERFMON");
	seen = counts(variant->backend,
		      text_of("-e %s -- phases 1 150000000 0", repeated("instructions:u", events)));
	expect_truth(_metadata, seen, events, 0.3);
	EXPECT_LT(number(seen, 0, "measured"), 0.7);
}

TEST_F(on, a_counter_pinned_during_the_run_starves_no_event)
{
	int events = counters();
	json_t *seen;

	NEED_PMU();
	if (!pin_a_counter(100000))
		SKIP(return, "pinning a counter on a CPU needs CAP_PERFMON");
	seen = counts(variant->backend, text_of("-e %s -- phases 1 1500000000 0",
						repeated("instructions:u", events)));
	for (int i = 0; i < events; i++) {
		EXPECT_BETWEEN(0.25, 0.99, number(seen, i, "measured"));
		EXPECT_NEAR(1500e6, number(seen, i, "estimate"),
			    30e6 + FIVE_SIGMA * number(seen, i, "ci95"));
	}
}

TEST_F(on, contexts_keep_their_shares_while_multiplexed)
{
	const char *paths;

	NEED_PMU();
	/* Each change of phase can shift the share by a slice, of up to 20 ms: so few, long ones.
	 */
	ASSERT_RUNS(
		"profctl record --backend %s --stack-size 4K -e %s -- phases 2 1500000000 100000",
		variant->backend, repeated("instructions:u@1000003", 3 * counters()));
	paths = folded("");
	EXPECT_NEAR(75, 100 * weight_of(paths, "*;major;*") / weight_of(paths, "*;work;*"), 3);
	EXPECT_NEAR(3e9, weight_of(paths, "*"), 15e7);
}

TEST_F(on, a_ready_set_gives_its_ratio)
{
	json_t *seen;

	NEED_PMU();
	seen = counts(variant->backend, "-e ipc:u -- phases 1 20000000 0");
	EXPECT_STREQ("ipc:u", json_string_value(field(seen, "derived", 0, "name")));
	EXPECT_NEAR(number(seen, 0, "estimate") / number(seen, 1, "estimate"),
		    json_number_value(field(seen, "derived", 0, "estimate")), 1e-6);
	EXPECT_NEAR(20e6, number(seen, 0, "estimate"), 1e6);
}

TEST_HARNESS_MAIN
