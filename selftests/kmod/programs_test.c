// SPDX-License-Identifier: GPL-2.0
/* Real programs, optimised and without frame pointers, on the module. */
#include <kselftest_harness.h>

#include "rig.h"

/* clang-format off */
FIXTURE(program) {};

FIXTURE_VARIANT(program) {
	const char *command;
	const char *expected_path;
};

FIXTURE_VARIANT_ADD(program, cc1plus) {
	"g++ -O2 -S -o /dev/null heavy.cc", "*;main;toplev::main*;execute_one_pass*",
};

FIXTURE_VARIANT_ADD(program, xz) {
	"xz -T2 --block-size=1MiB -k numbers", "*;liblzma*",
};

FIXTURE_VARIANT_ADD(program, python) {
	"/usr/bin/python3 recursive.py", "*;Py_BytesMain;*;_PyEval_EvalFrameDefault;*",
};
/* clang-format on */

FIXTURE_SETUP(program)
{
	NEED_MODULE();
	ASSERT_RUNS("seq 400000 >numbers; printf '%%s\\n' '#include <map>' '#include <string>' "
		    "'int f(std::map<std::string, int> &m) { return m[\"a\"] + m.erase(\"b\"); }' "
		    ">heavy.cc; printf '%%s\\n' 'def f(n):' "
		    "'    return sum(map(f, [n - 1])) if n else sum(range(100000))' "
		    "'for _ in range(100): f(300)' >recursive.py");
}

FIXTURE_TEARDOWN(program)
{
}

TEST_F_TIMEOUT(program, has_whole_named_paths, 600)
{
	double samples, partial;

	ASSERT_RUNS("profctl record --backend kmod -e cputime@f250 -o a.prof -- %s",
		    variant->command);
	samples = info_number("a.prof", "samples");
	partial = info_number("a.prof", "partial");
	TH_LOG("%g samples, %g partial, %g lost", samples, partial, info_number("a.prof", "lost"));
	EXPECT_GE(samples, 200);
	EXPECT_LE(partial, 0.005 * samples);
	EXPECT_GT(share_of(folded("a.prof"), variant->expected_path), 1);
}

TEST_HARNESS_MAIN
