// SPDX-License-Identifier: GPL-2.0
/* Random stacks over randomly damaged files. Seeded: $DAMAGE_ROUNDS makes the run longer. */
#include "mapped.h"
#include "sources/stack_use.h"
#include "symbols/symbols.h"
#include "unwind/unwind.h"

#define STACK 0x7ffe00000000ULL
#define STACK_WORDS 256
#define SAMPLES 200

FIXTURE(damage)
{
	struct binary *original;
	GElf_Shdr text;
	uint64_t seed;
	size_t stepped; /* samples that got past their first frame */
};

FIXTURE_VARIANT(damage)
{
	const char *file, *section; /* all of the file if there is no such section */
};

/* clang-format off */
FIXTURE_VARIANT_ADD(damage, stack_only) { "stepped", ".comment" };
FIXTURE_VARIANT_ADD(damage, eh_frame) { "stepped", ".eh_frame" };
FIXTURE_VARIANT_ADD(damage, eh_frame_hdr) { "stepped", ".eh_frame_hdr" };
FIXTURE_VARIANT_ADD(damage, debug_frame) { "stepped-debug-frame", ".debug_frame" };
FIXTURE_VARIANT_ADD(damage, debug_info) { "languages", ".debug_info" };
FIXTURE_VARIANT_ADD(damage, symbols) { "stepped-fp", ".symtab" };
FIXTURE_VARIANT_ADD(damage, anything) { "stepped-fp-stripped", "" };
/* clang-format on */

FIXTURE_SETUP(damage)
{
	enter_scratch();
	self->original = binary_open(workload(variant->file), "");
	ASSERT_NE(NULL, self->original);
	ASSERT_NE(NULL, binary_section(self->original, ".text", &self->text));
}

FIXTURE_TEARDOWN(damage)
{
	binary_close(self->original);
}

static void write_damaged(const struct binary *original, const char *section, const char *path,
			  uint64_t *seed)
{
	FILE *file = fopen(path, "w");
	GElf_Shdr where;

	if (!*section || !binary_section(original, section, &where)) {
		/* Most of a small file is padding. Its headers are at the two ends. */
		where.sh_size = 2048;
		where.sh_offset = random_below(seed, 2) * (original->size - where.sh_size);
	}
	fwrite(original->bytes, 1, original->size, file);
	for (uint64_t left = 1 + random_below(seed, 12); left; left--) {
		fseek(file, (long)(where.sh_offset + random_below(seed, where.sh_size)), SEEK_SET);
		fputc((int)random_below(seed, 256), file);
	}
	fclose(file);
}

/* Mostly what leads an unwinder on: addresses of code and of the stack. */
static uint64_t random_word(const GElf_Shdr *text, uint64_t *seed)
{
	switch (random_below(seed, 8)) {
	case 0:
		return random_next(seed);
	case 1:
	case 2:
		return STACK + 8 * random_below(seed, STACK_WORDS);
	default:
		return BASE + text->sh_offset - 256 + random_below(seed, text->sh_size + 256);
	}
}

static int try_one_stack(FIXTURE_DATA(damage) * self, struct unwinder *unwinder,
			 struct unwind_history *history, struct call_path *path)
{
	uint64_t words[STACK_WORDS];
	struct stack_chunk chunk = { STACK, random_below(&self->seed, sizeof(words)), words, 0 };
	struct sample sample = {
		.pid = PID, .regs.valid = REGS_ALL, .chunks = &chunk, .chunk_count = 1
	};
	struct stack_use use;

	for (size_t i = 0; i < STACK_WORDS; i++)
		words[i] = random_word(&self->text, &self->seed);
	for (size_t i = 0; i < REGS_COUNT; i++)
		sample.regs.value[i] = random_word(&self->text, &self->seed);
	if (random_below(&self->seed, 16))
		sample.regs.value[REGS_SP] = STACK;
	if (unwind_sample(unwinder, &sample, history, path))
		return -1;
	unwind_stack_use(unwinder, &use);
	self->stepped += path->depth > 1;
	return 0;
}

TEST_F_TIMEOUT(damage, never_crashes_or_hangs, 300)
{
	long rounds = strtol(getenv("DAMAGE_ROUNDS") ?: "60", NULL, 10);
	const char *file = text_of("%s/damaged", getcwd(NULL, 0));

	for (long round = 0; round < rounds; round++) {
		struct space *space = space_create();
		struct unwinder *unwinder = unwinder_create(space);
		struct unwind_history history = {};
		struct symbolizer *symbolizer;
		struct prof_profile *profile;

		write_damaged(self->original, variant->section, file, &self->seed);
		ASSERT_EQ(0, prof_profile_new(&profile));
		symbolizer = symbolizer_create(space, profile, 0);
		ASSERT_EQ(0, map_at(space, PID, 0, BASE, self->original->size, file));
		for (int i = 0; i < SAMPLES; i++) {
			struct call_path path = {};
			uint32_t module, frame;

			ASSERT_EQ(0, try_one_stack(self, unwinder, &history, &path));
			ASSERT_TRUE(path.depth >= 1 && path.depth <= 4 * STACK_WORDS);
			ASSERT_EQ(0, symbolizer_module(symbolizer, path.sites[*path.frames].image,
						       &module));
			ASSERT_EQ(0, profile_frame(profile, module,
						   path.sites[*path.frames].address, &frame));
		}
		ASSERT_EQ(0, symbolizer_run(symbolizer));
		array_for_each(frame, &profile->frames)
			ASSERT_GT(frame->nr_symbols, 0);
		symbolizer_destroy(symbolizer);
		prof_profile_free(profile);
		unwind_history_release(&history);
		unwinder_destroy(unwinder);
		space_destroy(space);
	}
	EXPECT_GT(self->stepped, 0);
}

/* Whether 16 MiB of zeros can be read once @method has compressed them. */
static bool zeros_inflate(const char *method)
{
	struct binary *binary;
	GElf_Shdr header;
	bool inflated;

	run("head -c 16M /dev/zero >zeros && objcopy --update-section .debug_str=zeros '%s' app &&"
	    "objcopy --compress-debug-sections=%s app",
	    workload("shapes"), method);
	binary = binary_open("app", "app");
	if (!binary || !binary_section(binary, ".debug_str", &header) || !binary_dwarf(binary))
		abort();
	inflated = binary_section(binary, ".debug_str", &header);
	binary_close(binary);
	return inflated;
}

TEST(a_section_may_grow_no_more_than_deflate_can_shrink_it)
{
	enter_scratch();
	EXPECT_TRUE(zeros_inflate("zlib"));
	EXPECT_FALSE(zeros_inflate("zstd"));
}

TEST_HARNESS_MAIN
