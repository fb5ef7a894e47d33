// SPDX-License-Identifier: GPL-2.0
/* A tool that is linked as the manual says, and checks what <prof/sde.h> tells it. */
#include <errno.h>
#include <prof/sde.h>
#include <unistd.h>

#include "require.h"
#include "sde_demo.h"

static struct prof_sde *sde;

static void begin(void)
{
	demo_start(false);
	require(!prof_sde_open(&sde, NULL));
}

static union prof_value value_of(const char *name)
{
	union prof_value value;

	require(!prof_sde_read(sde, prof_sde_find(sde, name), &value));
	return value;
}

static void describes(void)
{
	struct prof_sde_info info = { .size = sizeof(info) };
	union prof_value value;

	begin();
	require(prof_sde_count(sde) == 9 + 2 * 7 + 1 + DEMO_MANY);
	require(!prof_sde_describe(sde, 0, &info) && !strcmp(info.name, "Demo::items"));
	require(!strcmp(info.description, "Items that were ground") && !info.flags);
	require(!prof_sde_describe(sde, prof_sde_find(sde, "Demo::ratio"), &info));
	require(info.type == PROF_SDE_FLOAT && info.format == PROF_FORMAT_REAL);
	require(info.kind == PROF_SDE_VARIABLE && info.flags == PROF_SDE_INSTANT);
	require(prof_sde_find(sde, "Demo::none") == -ENOENT && prof_sde_start(sde, -1) == -ENOENT);
	require(prof_sde_read(sde, prof_sde_find(sde, "Demo::sizes:MED"), &value) == -ENODATA);
	prof_sde_close(sde);
}

static void reads(void)
{
	int items = 0;

	begin();
	demo_work();
	for (int i = 0; i < prof_sde_count(sde); i++)
		require(!prof_sde_start(sde, i));
	demo_work();
	require(value_of("Demo::items").integer == 7 && value_of("Demo::doubled").integer == 14);
	require(value_of("Demo::seconds").real == 1.5 && value_of("Demo::depth").integer == -3);
	require(value_of("Demo::many99").integer == 99 && value_of("Demo::times:MAX").real == 50);

	require(!prof_sde_stop(sde, items));
	demo_work();
	require(value_of("Demo::items").integer == 7 && !prof_sde_start(sde, items));
	demo_work();
	require(value_of("Demo::items").integer == 14 && !prof_sde_reset(sde, items));
	demo_work();
	demo_stop();
	require(value_of("Demo::items").integer == 7);
	prof_sde_close(sde);
}

static void writes(void)
{
	union prof_value value = { .integer = 42 };
	int knob;

	begin();
	knob = prof_sde_find(sde, "Demo::knob");
	require(!prof_sde_write(sde, knob, value) && demo_knob() == 42);
	require(prof_sde_write(sde, prof_sde_find(sde, "Demo::depth"), value) == -EPERM);
	demo_stop();
	require(prof_sde_write(sde, knob, value) == -ESTALE);
	prof_sde_close(sde);
}

static int count_shape(void *counts, const void *item, size_t size, uint32_t type, uint64_t count)
{
	require(size == 2 * sizeof(int) && type == 7);
	((uint64_t *)counts)[*(const int *)item] += count;
	return 0;
}

static int second_size(void *seen, const void *item, size_t size, uint32_t type, uint64_t count)
{
	return (*(int *)seen)++ ? (int)*(const long long *)item : 0;
}

static void walks(void)
{
	uint64_t counts[3] = { 0 };
	int seen = 0;

	begin();
	demo_work();
	require(!prof_sde_items(sde, prof_sde_find(sde, "Demo::shapes"), count_shape, counts));
	require(counts[0] == 33 && counts[1] == 33 && counts[2] == 33);
	require(prof_sde_items(sde, prof_sde_find(sde, "Demo::sizes"), second_size, &seen) == 38);
	require(prof_sde_items(sde, 0, second_size, &seen) == -EINVAL);
	prof_sde_close(sde);
}

static void add_change(void *sum, int counter, union prof_value change)
{
	require(change.integer >= 1000);
	__atomic_fetch_add((int64_t *)sum, change.integer, __ATOMIC_RELAXED);
}

static void overflows(void)
{
	int64_t created_sum = 0, polled_sum = 0;
	int created, items = 0;

	begin();
	created = prof_sde_find(sde, "Demo::created");
	require(prof_sde_on_overflow(sde, created, 0, add_change, NULL) == -EINVAL);
	require(!prof_sde_on_overflow(sde, created, 1000, add_change, &created_sum));
	require(!prof_sde_on_overflow(sde, items, 1000, add_change, &polled_sum));
	demo_count(5000);
	require(!created_sum && !prof_sde_start(sde, created) && !prof_sde_start(sde, items));
	demo_count(999);
	require(!created_sum);
	demo_count(7);
	require(created_sum == 1006);

	demo_grind(50000);
	for (int i = 0; __atomic_load_n(&polled_sum, __ATOMIC_RELAXED) <= 49000; i++)
		require(i < 10000 && !usleep(1000));
	prof_sde_close(sde);
	demo_count(5000);
	require(polled_sum <= 50000 && created_sum == 1006);
}

PLAY(SCENARIO(describes), SCENARIO(reads), SCENARIO(writes), SCENARIO(walks), SCENARIO(overflows))
