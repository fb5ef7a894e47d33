// SPDX-License-Identifier: GPL-2.0
/* Mappings through time, and the files behind them. */
#include "mapped.h"

#define PAGE 0x1000ULL

FIXTURE(space)
{
	struct space *space;
};

FIXTURE_SETUP(space)
{
	self->space = space_create();
	ASSERT_NE(NULL, self->space);
}

FIXTURE_TEARDOWN(space)
{
	space_destroy(self->space);
}

static const char *path_at(const struct space *space, uint32_t pid, uint64_t time, uint64_t address)
{
	const struct code_mapping *mapping = mapping_at(space, pid, time, address);

	return mapping ? mapping->image->path : "nothing";
}

#define MAP(pid, time, page, pages, path) \
	ASSERT_EQ(0, map_at(self->space, pid, time, BASE + (page)*PAGE, (pages)*PAGE, path))
#define EXPECT_PATH(path, pid, time, page) \
	EXPECT_STREQ(path, path_at(self->space, pid, time, BASE + (page)*PAGE))

TEST_F(space, a_mapping_replaces_only_what_it_overlaps_and_only_from_its_time)
{
	MAP(PID, 10, 0, 3, "/old");
	MAP(PID, 20, 1, 1, "/new");
	EXPECT_PATH("/old", PID, 19, 1);
	EXPECT_PATH("/new", PID, 20, 1);
	EXPECT_PATH("/old", PID, 20, 0);
	EXPECT_PATH("/old", PID, 20, 2);
	EXPECT_PATH("nothing", PID, 20, 3);
	EXPECT_EQ(BASE, mapping_at(self->space, PID, 20, BASE + 2 * PAGE)->bias);
}

TEST_F(space, records_in_any_order_give_the_same_history)
{
	enum {
		RECORDS = 30,
		PAGES = 16
	};
	uint64_t seed = 1, first[RECORDS], count[RECORDS];
	int order[RECORDS];

	for (int i = 0; i < RECORDS; i++) {
		int other = (int)random_below(&seed, i + 1);

		first[i] = random_below(&seed, PAGES);
		count[i] = 1 + random_below(&seed, PAGES - first[i]);
		order[i] = other < i ? order[other] : i;
		order[other] = i;
	}
	for (int i = 0; i < RECORDS; i++)
		MAP(PID, order[i], first[order[i]], count[order[i]], text_of("/%d", order[i]));
	for (uint64_t page = 0; page < PAGES; page++) {
		const char *expected = NULL;

		for (int time = 0; time < RECORDS; time++) {
			if (page - first[time] < count[time])
				expected = text_of("/%d", time);
			if (expected)
				EXPECT_PATH(expected, PID, time, page);
		}
	}
}

TEST_F(space, caches_hold_until_an_address_changes_its_meaning)
{
	uint64_t version;

	MAP(PID, 10, 0, 1, "/a");
	version = address_space_version(space_of(self->space, PID, 10), 10);
	MAP(PID, 20, 1, 1, "/b");
	MAP(PID, 30, 0, 1, "/a");
	EXPECT_EQ(version, address_space_version(space_of(self->space, PID, 30), 30));
	MAP(PID, 40, 0, 1, "/c");
	EXPECT_NE(version, address_space_version(space_of(self->space, PID, 40), 40));
	EXPECT_EQ(0, address_space_version(space_of(self->space, PID, 39), 39));
}

TEST_F(space, fork_exec_and_a_reused_pid)
{
	MAP(PID, 10, 0, 1, "/parent");
	MAP(PID, 25, 0, 1, "/later");
	ASSERT_EQ(0, space_fork(self->space, PID, PID + 1, 20));
	ASSERT_EQ(0, space_exec(self->space, PID + 1, 30));
	MAP(PID + 1, 31, 1, 1, "/child");
	space_exit(self->space, PID + 1, 40);
	ASSERT_EQ(0, space_fork(self->space, PID, PID + 1, 50));
	EXPECT_PATH("/parent", PID + 1, 29, 0);
	EXPECT_PATH("nothing", PID + 1, 35, 0);
	EXPECT_PATH("/child", PID + 1, 35, 1);
	EXPECT_PATH("/later", PID + 1, 50, 0);
	EXPECT_PATH("nothing", PID + 1, 50, 1);
}

static int count_descriptors(void)
{
	return count_lines(run("ls /proc/%d/fd", getpid()).out);
}

TEST_F(space, thousands_of_processes_leave_nothing_behind)
{
	const char *program = workload("stepped");
	int descriptors = count_descriptors();
	uint32_t images = space_image_count(self->space);

	for (uint32_t i = 1; i <= 5000; i++) {
		ASSERT_EQ(0, space_exec(self->space, PID + i, i));
		MAP(PID + i, i, i, 1, program);
		space_exit(self->space, PID + i - 10, i);
		if (i % 100 == 0)
			space_retire(self->space, i);
	}
	EXPECT_EQ(images + 1, space_image_count(self->space));
	EXPECT_EQ(10, space_image(self->space, images)->references);
	EXPECT_EQ(NULL, space_of(self->space, PID + 4990, 4990));
	EXPECT_PATH(program, PID + 4991, 5000, 4991);
	EXPECT_EQ(descriptors, count_descriptors());
}

TEST_F(space, idle_files_are_closed_and_sampled_ones_kept)
{
	uint32_t first = space_image_count(self->space), open = 0;
	const char *scratch = enter_scratch();

	for (uint32_t i = 0; i < 300; i++) {
		char *path = text_of("%s/%u", scratch, i);

		ASSERT_EQ(0, symlink(workload("stepped"), path));
		MAP(PID, i, 0, 1, path);
	}
	image_mark_sampled(space_image(self->space, first));
	space_retire(self->space, 300);
	for (uint32_t i = first; i < space_image_count(self->space); i++)
		open += !!space_image(self->space, i)->binary;
	EXPECT_LT(open, 150);
	EXPECT_NE(NULL, space_image(self->space, first)->binary);
}

TEST_F(space, another_file_at_the_path_is_not_used)
{
	struct mapping_record by_id = {
		.pid = PID, .start = BASE, .size = PAGE, .path = workload("stepped")
	};
	struct mapping_record by_inode = by_id;

	by_id.build_id_size = MAPPING_BUILD_ID_MAX;
	by_inode.inode = UINT64_MAX;
	by_inode.start += PAGE;
	ASSERT_EQ(0, space_map(self->space, &by_id));
	ASSERT_EQ(0, space_map(self->space, &by_inode));
	EXPECT_EQ(NULL, mapping_at(self->space, PID, 0, by_id.start)->image->binary);
	EXPECT_EQ(NULL, mapping_at(self->space, PID, 0, by_inode.start)->image->binary);
}

TEST_HARNESS_MAIN
