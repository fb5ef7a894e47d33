// SPDX-License-Identifier: GPL-2.0
/*
 * Unwinding and naming over damaged stacks and tables. An input is a sample's registers and stack,
 * then the ELF file that its process has mapped.
 */
#include <elf.h>
#include <limits.h>
#include <unistd.h>

#include "fuzz.h"
#include "sources/stack_use.h"
#include "space/space.h"
#include "symbols/symbols.h"
#include "unwind/unwind.h"

#define CODE_BASE 0x10000
#define STACK_BASE 0x80000
#define STACK_WORDS 48
#define SAMPLES 12

struct snapshot {
	uint64_t regs[REGS_COUNT];
	uint64_t stack[STACK_WORDS];
	uint64_t hole; /* the word that the copy lacks, if it is one of the stack's */
};

static void map_file(struct space *space, const uint8_t *bytes, size_t size)
{
	struct mapping_record mapping = { .pid = getpid(), .start = CODE_BASE, .size = size };
	FILE *file = fopen("damaged.so", "we");
	char path[PATH_MAX];

	if (!file || fwrite(bytes, 1, size, file) != size || fclose(file))
		abort();
	mapping.path = realpath("damaged.so", path);
	if (space_map(space, &mapping))
		abort();
}

static void add_path(struct prof_profile *profile, struct symbolizer *symbolizer,
		     const struct call_path *path)
{
	uint32_t node = PROF_ROOT, module;

	for (uint32_t i = path->depth; i--;) {
		const struct site *site = &path->sites[path->frames[i]];

		if (symbolizer_module(symbolizer, site->image, &module) ||
		    prof_profile_child(profile, node, module, site->address, &node))
			abort();
	}
}

/* The same stack from several instructions in a row, with and without the last path's help. */
static void unwind_all(struct unwinder *unwinder, struct sample *sample,
		       struct prof_profile *profile, struct symbolizer *symbolizer)
{
	struct unwind_history history = { 0 };

	for (int i = 0; i < SAMPLES; i++, sample->regs.value[REGS_PC] += i % 3) {
		struct call_path plain, helped;
		struct stack_use use;

		if (unwind_sample(unwinder, sample, NULL, &plain) ||
		    unwind_sample(unwinder, sample, &history, &helped))
			abort();
		unwind_stack_use(unwinder, &use);
		assert(helped.depth >= 1 && helped.unchanged <= helped.depth);
		assert(helped.depth == plain.depth && helped.ending == plain.ending);
		add_path(profile, symbolizer, &helped);
	}
	unwind_history_release(&history);
}

static struct stack_chunk copy_words(const struct snapshot *snapshot, size_t first, size_t end)
{
	size_t size = (end - first) * sizeof(uint64_t);

	return (struct stack_chunk){ STACK_BASE + first * sizeof(uint64_t), size,
				     exact_copy(&snapshot->stack[first], size),
				     end < STACK_WORDS ? PROF_PARTIAL_UNREADABLE :
							 PROF_PARTIAL_SNAPSHOT };
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct snapshot *snapshot = (const void *)data;
	struct stack_chunk chunks[2] = { 0 };
	struct sample sample = { .pid = getpid(), .regs.valid = REGS_ALL, .chunks = chunks };
	struct symbolizer *symbolizer;
	struct prof_profile *profile;
	struct unwinder *unwinder;
	struct space *space;
	size_t hole;

	if (size < sizeof(*snapshot) || prof_profile_new(&profile))
		return 0;
	space = space_create();
	assert(space);
	unwinder = unwinder_create(space);
	symbolizer = symbolizer_create(space, profile, 0);
	assert(unwinder && symbolizer);
	map_file(space, data + sizeof(*snapshot), size - sizeof(*snapshot));

	memcpy(sample.regs.value, snapshot->regs, sizeof(snapshot->regs));
	hole = snapshot->hole && snapshot->hole < STACK_WORDS - 1 ? snapshot->hole : STACK_WORDS;
	chunks[sample.chunk_count++] = copy_words(snapshot, 0, hole);
	if (hole < STACK_WORDS)
		chunks[sample.chunk_count++] = copy_words(snapshot, hole + 1, STACK_WORDS);
	unwind_all(unwinder, &sample, profile, symbolizer);
	if (symbolizer_run(symbolizer))
		abort();

	symbolizer_destroy(symbolizer);
	unwinder_destroy(unwinder);
	space_destroy(space);
	prof_profile_free(profile);
	for (size_t i = 0; i < ARRAY_SIZE(chunks); i++)
		free((void *)chunks[i].bytes);
	return 0;
}

/* Stacks of addresses in the code and further up the stack. The entry point is the code's start. */
static void add_seeds_of(const char *path, uint64_t stride)
{
	size_t size;
	Elf64_Ehdr *elf = read_whole(path, &size);
	struct snapshot *seed = calloc(1, sizeof(*seed) + size);
	uint64_t random = 1;

	assert(seed);
	memcpy(seed + 1, elf, size);
	for (uint64_t offset = 0; offset < 256; offset += stride) {
		for (size_t i = 0; i < REGS_COUNT; i++)
			seed->regs[i] = STACK_BASE + 8 * (4 + random_below(&random, 8));
		seed->regs[REGS_SP] = STACK_BASE;
		seed->regs[REGS_PC] = CODE_BASE + elf->e_entry + offset;
		for (size_t i = 0; i < STACK_WORDS; i++)
			seed->stack[i] =
				random_below(&random, 3) ?
					CODE_BASE + elf->e_entry + random_below(&random, 256) :
					STACK_BASE + 8 * (i + random_below(&random, 8));
		add_seed(seed, sizeof(*seed) + size);
	}
	free(seed);
	free(elf);
}

void make_seeds(void)
{
	add_seeds_of("specimen.so", 8);
	add_seeds_of("specimen-zlib.so", 128);
	add_seeds_of("specimen-zstd.so", 128);
}
