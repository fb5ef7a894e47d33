// SPDX-License-Identifier: GPL-2.0
/* Names for addresses that a sample cannot be made to hit. */
#include "mapped.h"
#include "symbols/query.h"
#include "symbols/symbols.h"

FIXTURE(names)
{
	struct prof_profile *profile;
};

FIXTURE_SETUP(names)
{
	ASSERT_EQ(0, prof_profile_new(&self->profile));
}

FIXTURE_TEARDOWN(names)
{
	prof_profile_free(self->profile);
}

TEST_F(names, read_as_in_the_source)
{
	static const char *const cases[][2] = {
		{ "spin.constprop.0.isra.0", "spin" },
		{ "main.cold", "main" },
		{ "solve._omp_fn.1.cold", "solve._omp_fn.1" },
		{ "runtime.partition", "runtime.partition" },
		{ "memcpy@@GLIBC_2.14", "memcpy" },
		{ "_ZN2ns1fEi.part.0", "ns::f(int)" },
		{ "_Z3maxIiET_S0_S0_", "max<int>(int, int)" },
		{ "_ZN4core3fmt5write17h0123456789abcdefE.llvm.123", "core::fmt::write" },
		{ "__grid_MOD_sweep._omp_fn.0", "grid::sweep._omp_fn.0" },
		{ "_Z", "_Z" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		EXPECT_STREQ(cases[i][1], readable_name(self->profile, cases[i][0], ""));
}

TEST_F(names, kernel_addresses_by_kallsyms)
{
	struct query queries[] = { { .address = 0x0f00 },  { .address = 0x1000 },
				   { .address = 0x10ff },  { .address = 0x1180 },
				   { .address = 0x2010 },  { .address = 0x9010 },
				   { .address = 0x990000 } };
	struct batch batch = { self->profile, queries, ARRAY_SIZE(queries) };

	enter_scratch();
	ASSERT_EQ(0,
		  run("printf '%%s\\n' '0 A zero' '1000 T first' '1100 t second.isra.0' "
		      "'2000 T _etext' '3000 D data' '9100 t late\t[m]' '9000 t early\t[m]' >list")
			  .status);
	ASSERT_EQ(0, name_by_kallsyms(&batch, "list"));
	EXPECT_EQ(NULL, queries[0].function);
	EXPECT_STREQ("first", queries[1].function);
	EXPECT_STREQ("first", queries[2].function);
	EXPECT_STREQ("second", queries[3].function);
	EXPECT_EQ(NULL, queries[4].function);
	EXPECT_STREQ("early", queries[5].function);
	EXPECT_EQ(NULL, queries[6].function);
}

/* How many bytes of a file's linkage tables get the name @name. */
static int plt_bytes_named(struct prof_profile *profile, const char *path, const char *name)
{
	static const char *const tables[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	struct binary *binary = binary_open(path, path);
	uint32_t module, frame;
	GElf_Shdr plt;
	int count = 0;

	if (!binary || prof_profile_module(profile, path, NULL, 0, &module))
		return -1;
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		for (uint64_t at = 0; binary_section(binary, tables[i], &plt) && at < plt.sh_size;
		     at += 4)
			profile_frame(profile, module, plt.sh_addr + at, &frame);
	binary_close(binary);
	if (symbolize_from_files(profile))
		return -1;
	array_for_each(named, &profile->frames)
		if (named->module == module &&
		    !strcmp(profile->symbols.items[named->first_symbol].function, name))
			count += 4;
	return count;
}

TEST_F(names, plt_entries_of_every_layout)
{
	static const char *const builds[] = { "stepped", "stepped-lld", "stepped-hardened",
					      "stepped-fp-stripped" };

	for (size_t i = 0; i < ARRAY_SIZE(builds); i++) {
		int bytes = plt_bytes_named(self->profile, workload(builds[i]), "qsort@plt");

		/* With BTI, arm64's entries are longer. */
		EXPECT_TRUE(bytes == 16 || bytes == 24) TH_LOG("%s: %d", builds[i], bytes);
	}
	EXPECT_GT(plt_bytes_named(self->profile, workload("stepped-static"), "strlen@plt"), 0);
}

TEST_F(names, generated_code_is_named_once_its_runtime_lists_it)
{
	struct space *space = space_create();
	struct symbolizer *symbolizer = symbolizer_create(space, self->profile, 0);
	const char *list = text_of("/tmp/perf-%d.map", getpid());
	const struct prof_profile *profile = self->profile;
	uint32_t module, frame;

	ASSERT_EQ(0, map_at(space, getpid(), 0, BASE, 4096, "//anon"));
	ASSERT_EQ(0, symbolizer_module(symbolizer, space_image_count(space) - 1, &module));
	ASSERT_EQ(0, profile_frame(self->profile, module, BASE + 8, &frame));
	unlink(list);
	ASSERT_EQ(0, symbolizer_run(symbolizer));
	EXPECT_STREQ("[anon]",
		     profile->symbols.items[profile->frames.items->first_symbol].function);
	ASSERT_EQ(0, run("echo %llx 10 compiled >%s", BASE, list).status);
	ASSERT_EQ(0, symbolizer_run(symbolizer));
	unlink(list);
	EXPECT_STREQ("compiled",
		     profile->symbols.items[profile->frames.items->first_symbol].function);
	symbolizer_destroy(symbolizer);
	space_destroy(space);
}

TEST_HARNESS_MAIN
