// SPDX-License-Identifier: GPL-2.0
/* Saving and loading, with whole files, damaged files and disks that fill. */
#include <kselftest_harness.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>

#include "formats/native.h"
#include "formats/native.pb-c.h"
#include "lib/paths.h"
#include "lib/run.h"
#include "profiles.h"
#include "views/view.h"

static const char *describe_file(const char *path)
{
	struct prof_profile *profile;

	MUST(prof_profile_open(path, &profile, NULL));
	return describe(profile);
}

TEST(write_then_read_is_the_identity)
{
	for (uint64_t seed = 0; seed < 30; seed++) {
		struct prof_profile *profile = random_profile(seed, 2 * seed), *copy;
		void *bytes;
		size_t size;

		MUST(native_encode(profile, &bytes, &size, NULL));
		MUST(native_decode(bytes, size, &copy, NULL));
		ASSERT_STREQ(describe(profile), describe(copy));
	}
}

TEST(a_recording_is_saved_again_as_it_goes_on)
{
	struct prof_profile *profile;
	uint32_t metric;

	enter_scratch();
	MUST(prof_profile_new(&profile));
	MUST(prof_profile_save(profile, "a b.prof", NULL));
	EXPECT_STREQ(describe(profile), describe_file("a b.prof"));
	metric = add_metric(profile, .flags = PROF_METRIC_SAMPLED);
	for (uint32_t thread = 0; thread < 3; thread++)
		MUST(prof_profile_sample(profile, add_thread(profile, "t"), PROF_ROOT, metric, 5));
	MUST(profile_fold_thread(profile, 0, 2));
	MUST(prof_profile_save(profile, "a b.prof", NULL));
	EXPECT_STREQ(describe(profile), describe_file("a b.prof"));
	EXPECT_STREQ("a b.prof\n", run("ls -A").out);
}

TEST(a_cut_at_any_length_is_named)
{
	struct prof_profile *profile;
	struct prof_error err;
	void *bytes;
	size_t size;

	MUST(native_encode(random_profile(1, 30), &bytes, &size, NULL));
	for (size_t length = 0; length < size; length++) {
		ASSERT_EQ(-EBADMSG, native_decode(bytes, length, &profile, &err));
		EXPECT_CONTAINS(err.message, length ? "cut short" : "empty");
	}
}

TEST(no_flipped_bit_gives_another_profile)
{
	struct prof_profile *profile = random_profile(2, 5);
	const char *expected = describe(profile);
	size_t size, refused = 0;
	void *bytes;

	MUST(native_encode(profile, &bytes, &size, NULL));
	for (size_t bit = 0; bit < 8 * size; bit++) {
		struct prof_error err = { 0 };

		((uint8_t *)bytes)[bit / 8] ^= 1 << bit % 8;
		if (native_decode(bytes, size, &profile, &err)) {
			ASSERT_NE(0, *err.message);
			refused++;
		} else {
			/* zstd's format has bits that nothing reads. */
			ASSERT_STREQ(expected, describe(profile));
		}
		((uint8_t *)bytes)[bit / 8] ^= 1 << bit % 8;
	}
	EXPECT_GT(refused, 7 * size);
}

/* Behind the checksum: what a faulty writer could produce. Whatever is taken must be usable. */
TEST(a_damaged_message_is_refused_or_sound)
{
	size_t size, taken = 0, refused = 0;
	uint64_t state = 1;
	void *message;

	MUST(native_pack(random_profile(3, 20), &message, &size, NULL));
	for (int round = 0; round < 1500; round++) {
		uint8_t *byte = (uint8_t *)message + random_below(&state, size), old = *byte;
		struct view_opts opts = { .shape = round % 3, .fold_recursion = true };
		struct prof_profile *profile;
		struct view *view;

		*byte = random_below(&state, round % 2 ? 256 : 8);
		if (native_unpack(message, size, &profile, NULL)) {
			refused++;
		} else {
			MUST(view_build(profile, &opts, &view, NULL));
			for (uint32_t metric = 0; metric < view->nr_columns; metric++)
				MUST(view_sort(view, metric, VIEW_INCLUSIVE));
			view_free(view);
			prof_profile_free(profile);
			taken++;
		}
		*byte = old;
	}
	EXPECT_GT(taken, 150);
	EXPECT_GT(refused, 150);
}

static Pmuprof__Profile *good_message(void)
{
	void *message;
	size_t size;

	MUST(native_pack(random_profile(4, 20), &message, &size, NULL));
	return pmuprof__profile__unpack(NULL, size, message);
}

static const char *verdict_on(const Pmuprof__Profile *top)
{
	static uint8_t message[1 << 16];
	struct prof_profile *profile;
	struct prof_error err;

	MUST(pmuprof__profile__get_packed_size(top) > sizeof(message));
	if (!native_unpack(message, pmuprof__profile__pack(top, message), &profile, &err))
		return "taken";
	return text_of("%s", err.message);
}

#define EXPECT_VERDICT(verdict, change)                    \
	do {                                               \
		Pmuprof__Profile *top = good_message();    \
		change;                                    \
		EXPECT_CONTAINS(verdict_on(top), verdict); \
	} while (0)

TEST(contradictions_are_named)
{
	EXPECT_VERDICT("in its tree", top->tree->parent_distance[3] = 0);
	EXPECT_VERDICT("in its tree", top->tree->parent_distance[3] = 5);
	EXPECT_VERDICT("in its tree", top->tree->frame[0] = -1);
	EXPECT_VERDICT("in its tree", top->tree->n_frame--);
	EXPECT_VERDICT("in its frames", top->frames->function[0] = 9999);
	EXPECT_VERDICT("in its frames", top->frames->module[2] = 9);
	EXPECT_VERDICT("in its modules", top->modules[1] = top->modules[0]);
	EXPECT_VERDICT("in its metrics", top->metrics[0]->op = 9);
	EXPECT_VERDICT("in its threads", top->threads[0]->values[0]->node[0] = 9999);
	EXPECT_VERDICT("in its threads", top->threads[0]->values[0]->metric = 99);
	EXPECT_VERDICT("in its quality", top->quality->partials[0]->module = 99);
	EXPECT_VERDICT("past a limit", top->frames->symbols[2] = PROFILE_MAX_INLINED + 1);
}

TEST(what_a_later_release_may_add_is_passed_over)
{
	ProtobufCMessageUnknownField field = { 99, PROTOBUF_C_WIRE_TYPE_VARINT, 1,
					       (uint8_t *)"\1" };

	EXPECT_VERDICT("taken",
		       (top->base.n_unknown_fields = 1, top->base.unknown_fields = &field));
	EXPECT_VERDICT("taken", top->metrics[0]->flags |= 1 << 20);
	EXPECT_VERDICT("taken", top->quality->partials[0]->reason = 99);
}

TEST(profctl_says_in_one_line_what_is_wrong_with_a_file)
{
	static const char *const cases[][2] = {
		{ "true", "No such file" },
		{ "mkdir bad", "Is a directory" },
		{ ": >bad", "empty" },
		{ "echo some text >bad", "not a pmuprof profile" },
		{ "echo PERFILE2 and more >bad", "perf's files" },
		{ "head -c 500 good >bad", "cut short" },
		{ "cat good good >bad", "follow its end" },
		{ "{ head -c 16 good; printf '\\2'; tail -c +18 good; } >bad", "format version 2" },
	};

	enter_scratch();
	MUST(prof_profile_save(random_profile(5, 100), "good", NULL));
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct result result = run("rm -rf bad; %s; profctl info bad", cases[i][0]);

		EXPECT_EQ(1, result.status);
		EXPECT_STREQ("", result.out);
		EXPECT_EQ(1, count_lines(result.err));
		EXPECT_CONTAINS(result.err, "'bad'");
		EXPECT_CONTAINS(result.err, cases[i][1]);
	}
}

TEST(a_profile_is_read_from_a_pipe)
{
	enter_scratch();
	MUST(prof_profile_save(random_profile(5, 100), "good", NULL));
	EXPECT_STREQ(run("profctl info --json good").out,
		     run("cat good | profctl info --json /dev/stdin").out);
}

static void expect_earlier_file_to_survive(struct __test_metadata *_metadata, int code)
{
	struct prof_profile *small = random_profile(6, 10);
	struct prof_error err;

	MUST(prof_profile_save(small, "a.prof", NULL));
	EXPECT_EQ(-code, prof_profile_save(random_profile(7, 20000), "a.prof", &err));
	EXPECT_CONTAINS(err.message, strerror(code));
	EXPECT_STREQ(describe(small), describe_file("a.prof"));
	EXPECT_STREQ("a.prof\n", run("ls -A").out);
}

TEST(a_limit_on_file_size_leaves_the_earlier_file_whole)
{
	enter_scratch();
	signal(SIGXFSZ, SIG_IGN);
	MUST(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 64 << 10, 64 << 10 }));
	expect_earlier_file_to_survive(_metadata, EFBIG);
}

TEST(a_full_disk_leaves_the_earlier_file_whole)
{
	const char *scratch = enter_scratch();

	if (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) ||
	    mount("small", scratch, "tmpfs", 0, "size=64k"))
		SKIP(return, "cannot mount a small tmpfs in a private namespace: %m");
	MUST(chdir(scratch));
	expect_earlier_file_to_survive(_metadata, ENOSPC);
	MUST(umount2(scratch, MNT_DETACH));
}

TEST_HARNESS_MAIN
