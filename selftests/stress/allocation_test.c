// SPDX-License-Identifier: GPL-2.0
/* Makes each allocation and each copy of an argument under the module's code fail in turn. */
#include <kselftest_harness.h>

#include "base/file.h"
#include "rig.h"

/* The module area of x86-64. The debug guest has no other module. */
#define MODULES_START "0xffffffffa0000000"
#define MODULES_END "0xffffffffff000000"
#define MOST_FAULTS 2000

struct injector {
	const char *name;
	int error;     /* that its faults should come back as */
	long interval; /* see fail_nth() */
};

GUEST_FIXTURE(fault);

static const char *knob(const struct injector *injector, const char *name)
{
	return text_of("/sys/kernel/debug/%s/%s", injector->name, name);
}

/* kmemleak follows each allocation with one of its own, and survives its failure. */
static int spare_kmemleak(const struct injector *injector)
{
	const char *lines = run("grep -m1 -A1 ' kmemleak_alloc$' /proc/kallsyms").out;
	int ret;

	if (count_lines(lines) != 2)
		return 0;
	ret = write_file(knob(injector, "reject-start"), text_of("0x%.16s", lines));
	if (ret)
		return ret;
	return write_file(knob(injector, "reject-end"),
			  text_of("0x%.16s", strchr(lines, '\n') + 1));
}

static int aim_at_module(const struct injector *injector)
{
	static const char *const settings[][2] = {
		{ "verbose", "0" },
		{ "times", "0" },
		{ "stacktrace-depth", "32" },
		{ "require-start", MODULES_START },
		{ "require-end", MODULES_END },
		{ "probability", "100" },
	};
	int ret = spare_kmemleak(injector);

	/* Not every injector has these. */
	write_file(knob(injector, "ignore-gfp-wait"), "N");
	write_file(knob(injector, "ignore-gfp-highmem"), "N");
	write_file(knob(injector, "min-order"), "0");
	for (size_t i = 0; !ret && i < ARRAY_SIZE(settings); i++)
		ret = write_file(knob(injector, settings[i][0]), settings[i][1]);
	return ret;
}

/*
 * Runs @action with its @nth call failing, and says whether it made that many. /proc/self/fail-nth
 * would miss the workers. An injector fails every interval-th call, by a count that starts at boot
 * and stands still while it has no times left. So after a failure the count equals the interval,
 * and adding N to that selects the Nth call from then on. An interval of 1 does not count.
 */
static bool fail_nth(struct injector *injector, int nth, int (*action)(void), int *ret)
{
	long interval = injector->interval + nth, times = 1;

	write_file(knob(injector, "interval"), text_of("%ld", interval));
	write_file(knob(injector, "times"), "1");
	*ret = action();
	file_read_long(knob(injector, "times"), &times);
	write_file(knob(injector, "times"), "0");
	if (!times && interval > 1)
		injector->interval = interval;
	return !times;
}

static int load_and_unload(void)
{
	return load_module() ?: unload_module();
}

static int count_bytes(void)
{
	struct pmuprof_event bytes = { .kind = PMUPROF_EVENT_BYTES_READ,
				       .set = PMUPROF_SET_ALWAYS,
				       .ticket = open_ticket(0, PERF_COUNT_SW_DUMMY, 1) };
	int fd = open(PMUPROF_DEVICE, O_RDWR | O_CLOEXEC);
	int ret = fd < 0 || ioctl(fd, PMUPROF_IOC_ADD_EVENT, &bytes) < 0 ? -errno : 0;

	close(bytes.ticket);
	if (fd >= 0)
		close(fd);
	return ret;
}

/* Every call, a new task, and the workers that serve them. */
static int record_a_family(void)
{
	struct pmuprof_advice advice = { .thread = 1, .window_bytes = 4096 };
	struct rig rig;
	int ret = rig_start(&rig, 0, 0);

	if (!ret && ioctl(rig.fd, PMUPROF_IOC_ADVISE, &advice))
		ret = -errno;
	if (!ret && !fork()) {
		usleep(50000); /* for its counters to be made */
		_exit(0);
	}
	wait(NULL);
	if (!ret)
		ret = rig_stop(&rig);
	if (!ret && rig.total.unmeasured_tasks)
		ret = -ENOMEM;
	rig_close(&rig);
	return ret;
}

static int use_everything(void)
{
	return count_bytes() ?: record_a_family();
}

/* Returns how many of the faults @action reported. */
static int fail_each(struct __test_metadata *_metadata, struct injector *injector,
		     int (*action)(void))
{
	int nth = 1, reported = 0, ret;

	for (; nth < MOST_FAULTS && fail_nth(injector, nth, action, &ret); nth++) {
		/* Some of the kernel's own functions turn a lack of memory into another error. */
		if (ret && ret != -ENOENT && ret != -EINVAL)
			EXPECT_EQ(injector->error, ret) TH_LOG("with call %d failing", nth);
		reported += ret != 0;
	}
	TH_LOG("%s: %d calls failed in turn, of which %d were reported", injector->name, nth - 1,
	       reported);
	EXPECT_LT(nth, MOST_FAULTS);
	EXPECT_EQ(0, ret);
	/* The last round left the count short of the interval. This one makes up for that. */
	EXPECT_TRUE(fail_nth(injector, nth, action, &ret));
	return reported;
}

static void try_injector(struct __test_metadata *_metadata, struct injector injector,
			 int least_in_use, int least_in_loading)
{
	if (access(knob(&injector, "require-start"), W_OK))
		SKIP(return, "the kernel has no %s with a stack filter", injector.name);
	ASSERT_EQ(0, write_file("/sys/kernel/rcu_expedited", "1"));
	ASSERT_EQ(0, aim_at_module(&injector));

	EXPECT_GE(fail_each(_metadata, &injector, use_everything), least_in_use);
	if (least_in_loading) {
		ASSERT_EQ(0, unload_module());
		EXPECT_GE(fail_each(_metadata, &injector, load_and_unload), least_in_loading);
		ASSERT_EQ(0, load_module());
	}

	EXPECT_EQ(0, write_file(knob(&injector, "probability"), "0"));
	EXPECT_EQ(0, write_file("/sys/kernel/rcu_expedited", "0"));
	EXPECT_EQ(0, record_self());
}

STRESS(fault, each_slab_allocation)
{
	try_injector(_metadata, (struct injector){ "failslab", -ENOMEM, 0 }, 15, 10);
}

STRESS(fault, each_page_allocation)
{
	try_injector(_metadata, (struct injector){ "fail_page_alloc", -ENOMEM, 0 },
		     RIG_RING_BYTES / 4096, 0);
}

STRESS(fault, each_copy_of_an_argument)
{
	try_injector(_metadata, (struct injector){ "fail_usercopy", -EFAULT, 0 }, 8, 0);
}

TEST_HARNESS_MAIN
