// SPDX-License-Identifier: GPL-2.0
#include "sde_demo.h"

#include <sde_lib.h>

#include "require.h"

static papi_handle_t library;
static long long items = 1000, five = 5, nine = 9, many[DEMO_MANY];
static int depth, knob;
static double seconds;
static float ratio;
static void *created, *sizes, *times, *shapes;

static long long twice(void *number)
{
	return 2 * *(long long *)number;
}

papi_handle_t papi_sde_hook_list_events(papi_sde_fptr_struct_t *fptr_struct)
{
	const papi_sde_fptr_struct_t *sde = fptr_struct;
	const int instant = PAPI_SDE_RO | PAPI_SDE_INSTANT, delta = PAPI_SDE_RO | PAPI_SDE_DELTA;

	library = sde->init("Demo");
	sde->register_counter(library, "items", delta, PAPI_SDE_long_long, &items);
	sde->describe_counter(library, "items", "Items that were ground");
	sde->register_counter(library, "depth", instant, PAPI_SDE_int, &depth);
	sde->register_counter(library, "knob", PAPI_SDE_RW | PAPI_SDE_INSTANT, PAPI_SDE_int, &knob);
	sde->register_counter(library, "seconds", delta, PAPI_SDE_double, &seconds);
	sde->register_counter(library, "ratio", instant, PAPI_SDE_float, &ratio);
	sde->register_counter(library, "five", instant, PAPI_SDE_long_long, &five);
	sde->register_counter(library, "nine", instant, PAPI_SDE_long_long, &nine);
	sde->register_counter_cb(library, "doubled", delta, PAPI_SDE_long_long, twice, &items);
	sde->create_counter(library, "created", delta, &created);
	sde->create_recorder(library, "sizes", sizeof(long long), papi_sde_compare_long_long,
			     &sizes);
	sde->create_recorder(library, "times", sizeof(double), papi_sde_compare_double, &times);
	return library;
}

void demo_start(bool groups)
{
	papi_sde_fptr_struct_t sde;

	POPULATE_SDE_FPTR_STRUCT(sde);
	papi_sde_hook_list_events(&sde);
	papi_sde_create_counting_set(library, "shapes", &shapes);
	for (int i = 0; i < DEMO_MANY; i++) {
		char name[16];

		snprintf(name, sizeof(name), "many%d", i);
		papi_sde_register_counter(library, name, PAPI_SDE_DELTA, PAPI_SDE_long_long,
					  &many[i]);
	}
	if (!groups)
		return;
	papi_sde_add_counter_to_group(library, "five", "lowest", PAPI_SDE_MIN);
	papi_sde_add_counter_to_group(library, "nine", "lowest", PAPI_SDE_MIN);
	papi_sde_add_counter_to_group(library, "five", "highest", PAPI_SDE_MAX);
	papi_sde_add_counter_to_group(library, "nine", "highest", PAPI_SDE_MAX);
	papi_sde_add_counter_to_group(library, "highest", "nested", PAPI_SDE_SUM);
	papi_sde_add_counter_to_group(library, "five", "nested", PAPI_SDE_SUM);
}

void demo_count(long long amount)
{
	papi_sde_inc_counter(created, amount);
}

void demo_work(void)
{
	items += 7;
	depth = -3;
	seconds += 1.5;
	ratio = 0.25F;
	demo_count(11);
	for (int i = 0; i < DEMO_MANY; i++)
		many[i] += i;
	for (long long i = 0; i < 100; i++) {
		long long size = i * 37 % 100 + 1;
		double time = (double)size / 2;
		int shape[] = { (int)i % 3, (int)i };

		papi_sde_record(sizes, sizeof(size), &size);
		papi_sde_record(times, sizeof(time), &time);
		papi_sde_counting_set_insert(shapes, sizeof(shape), sizeof(int), shape, 7);
	}
	papi_sde_counting_set_remove(shapes, sizeof(int), &(int){ 0 }, 7);
}

void demo_grind(long microseconds)
{
	for (long done = 0; done < microseconds; done += 100) {
		spin(100);
		__atomic_store_n(&items, items + 100, __ATOMIC_RELAXED);
		nine++;
	}
}

int demo_knob(void)
{
	return knob;
}

void demo_stop(void)
{
	papi_sde_shutdown(library);
	items = depth = 0;
}
