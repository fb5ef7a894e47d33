// SPDX-License-Identifier: GPL-2.0
/* Names, however a program was linked, stripped, moved or contained. */
#include "model/profile.h"
#include "profiled.h"

#define SPIN "*;spin;*"
#define CXX_SPIN "*;spin(unsigned long);*"
#define WORK MAIN "work;spin;*"
#define SPLIT "objcopy --only-keep-debug $W/shapes app.debug && strip -o app $W/shapes"
#define BY_ID "id=$(readelf -n app | sed -n 's/.*Build ID: //p')"

/* The source lines that the profile gives for @function. A stray sample may add its first. */
static const char *source_lines_of(const char *function)
{
	struct prof_profile *profile;
	const char *text = "";

	if (prof_profile_open("profile.prof", &profile, NULL))
		abort();
	array_for_each(symbol, &profile->symbols)
		if (symbol->line && !strcmp(symbol->function, function))
			text = text_of(
				"%s%s", text,
				run("sed -n %up $W/%s", symbol->line, basename(symbol->file)).out);
	prof_profile_free(profile);
	return text;
}

#define EXPECT_AS_IF_UNSTRIPPED()                                          \
	do {                                                               \
		EXPECT_ALL(WORK, SPIN);                                    \
		EXPECT_CONTAINS(self->paths, "spin;busy_loop ");           \
		EXPECT_CONTAINS(source_lines_of("work"), "spin(WORK_US)"); \
	} while (0)

TEST_F(on, every_linker_and_kind_of_link)
{
	static const char *const builds[] = { "shapes",		  "shapes-fixed",
					      "shapes-static",	  "shapes-lld",
					      "shapes-lld-fixed", "shapes-lld-static",
					      "shapes-static-pie" };

	for (size_t i = 0; i < ARRAY_SIZE(builds); i++) {
		PROFILE(text_of("-- %s signals", builds[i]));
		EXPECT_ALL(MAIN "signals;*;first_handler;*;second_handler;spin;*", SPIN);
	}
}

TEST_F(on, debug_link_to_compressed_data)
{
	static const char *const methods[] = { "zlib", "zlib-gnu", "zstd" };

	for (size_t i = 0; i < ARRAY_SIZE(methods); i++) {
		ASSERT_RUNS(SPLIT " && objcopy --compress-debug-sections=%s app.debug &&"
				  "objcopy --add-gnu-debuglink=app.debug app",
			    methods[i]);
		PROFILE("-- ./app work");
		EXPECT_AS_IF_UNSTRIPPED();
	}
}

TEST_F(on, debug_link_without_a_build_id)
{
	ASSERT_RUNS(SPLIT " && objcopy -R .note.gnu.build-id --add-gnu-debuglink=app.debug app &&"
			  "mkdir .debug && mv app.debug .debug");
	PROFILE("-- ./app work");
	EXPECT_AS_IF_UNSTRIPPED();
	ASSERT_RUNS("echo >>.debug/app.debug");
	PROFILE("-- ./app work");
	EXPECT_EQ(0, weight_of(self->paths, SPIN));
}

TEST_F(on, debug_data_by_build_id)
{
	ASSERT_RUNS(SPLIT " && " BY_ID " && rest=${id#??} && dir=store/.build-id/${id%%$rest} &&"
			  "mkdir -p $dir && mv app.debug $dir/$rest.debug");
	PROFILE("--debug-dir store -- ./app work");
	EXPECT_AS_IF_UNSTRIPPED();
}

TEST_F(on, debuginfod_only_when_set_up)
{
	ASSERT_RUNS(SPLIT " && " BY_ID " && mkdir -p store/buildid/$id &&"
			  "mv app.debug store/buildid/$id/debuginfo");
	setenv("DEBUGINFOD_CACHE_PATH", text_of("%s/cache", getcwd(NULL, 0)), 1);
	PROFILE("-- ./app work");
	EXPECT_EQ(0, weight_of(self->paths, SPIN));
	EXPECT_NE(0, access("cache", F_OK));
	setenv("DEBUGINFOD_URLS", text_of("file://%s/store", getcwd(NULL, 0)), 1);
	PROFILE("-- ./app work");
	EXPECT_AS_IF_UNSTRIPPED();
}

TEST_F(on, debug_frame_in_the_debug_file)
{
	ASSERT_RUNS("objcopy --only-keep-debug $W/shapes-debug-frame app.debug &&"
		    "objcopy -S --add-gnu-debuglink=app.debug $W/shapes-debug-frame app");
	PROFILE("-- ./app work");
	EXPECT_AS_IF_UNSTRIPPED();
}

TEST_F(on, a_stale_copy_is_refused_and_functions_go_by_offset)
{
	const char *start = run("nm $W/shapes | sed -n 's/^0*\\(.*\\) t spin$/\\1/p'").out;
	const char *spin = text_of("*;app+0x%.*s;", (int)strcspn(start, "\n"), start);

	ASSERT_RUNS("objcopy --only-keep-debug $W/shapes-lld app.debug &&"
		    "objcopy -S --add-gnu-debuglink=app.debug $W/shapes app");
	PROFILE("-- ./app work");
	EXPECT_SHARE(90, 100, spin, "*;app+0x*;app+0x*;app+0x*;");
	EXPECT_ALL(";app+0x*", spin);
	EXPECT_EQ(0, weight_of(self->paths, "*;main;*"));
}

TEST_F(on, an_exported_symbol_names_only_its_own_code)
{
	ASSERT_RUNS("strip -o lib.so $W/first.so");
	PROFILE("-- loader ./lib.so");
	EXPECT_ALL(MAIN "enter;lib.so+0x*", "*;enter;*;*");
	EXPECT_ALL(MAIN "enter;lib.so+0x*;lib.so+0x*", "*;enter;*;*;*");
}

TEST_F(on, another_file_at_the_same_path_in_a_container)
{
	const char *contain = "unshare --map-root-user --mount --pid --fork --mount-proc";

	if (run("%s true", contain).status)
		SKIP(return, "namespaces cannot be created");
	ASSERT_RUNS("mkdir box && cp $W/openmp box/app");
	PROFILE(text_of("-- %s sh -c 'mount -t tmpfs none box && cp $W/shapes box/app &&"
			"box/app work'",
			contain));
	EXPECT_AS_IF_UNSTRIPPED();
	PROFILE(text_of("-- %s sh -c 'cd $W && mount -t tmpfs none /tmp && ./shapes listed'",
			contain));
	EXPECT_ALL(MAIN "listed;run_generated;stub;spin;*", SPIN);
}

TEST_F(on, a_program_that_is_rebuilt_and_then_deleted)
{
	PROFILE("-- sh -c 'cp $W/shapes app; ./app work; cp $W/languages app; ./app; rm app'");
	EXPECT_ALL(WORK, SPIN);
	EXPECT_ALL(MAIN "*;physics::advance;spin(*", CXX_SPIN);
}

/* Too large to have been copied, so its names are lost. Reading it would be a bus error. */
TEST_F(on, a_large_program_that_is_truncated)
{
	PROFILE("-- sh -c 'cp $W/shapes-static app; ./app work; sleep 0.2; : >app'");
	EXPECT_GT(weight_of(self->paths, ";app+0x*") + weight_of(self->paths, WORK), 0);
}

/* Under another name, so that the recorder cannot notice before it reads the file. */
TEST_F(on, a_large_program_that_is_moved_and_truncated)
{
	PROFILE("-- sh -c 'cp $W/shapes-static app; ./app work; sleep 0.2; mv app old; : >old'");
	EXPECT_GT(weight_of(self->paths, ";app+0x*") + weight_of(self->paths, WORK), 0);
}

TEST_F(on, cxx_rust_and_fortran_names_with_inlining)
{
	static const char *const builds[] = { "languages", "languages-dwarf4" };

	for (size_t i = 0; i < ARRAY_SIZE(builds); i++) {
		PROFILE(text_of("-- %s", builds[i]));
		EXPECT_ALL(MAIN
			   "demo::Solver<double>::run(double);demo::Solver<double>::relax(double);"
			   "*{lambda()#1}::operator()() const;demo::solver::step;"
			   "demo::grid::sweep;physics::advance;spin(*",
			   CXX_SPIN);
		EXPECT_CONTAINS(source_lines_of("demo::Solver<double>::run(double)"),
				"inlined call");
		EXPECT_CONTAINS(source_lines_of("demo::Solver<double>::relax(double)"), "lambda's");
	}
}

TEST_HARNESS_MAIN
