// SPDX-License-Identifier: GPL-2.0
/* What doctor says is true, and the commands that it gives do what it promises. */
#include <jansson.h>
#include <kselftest_harness.h>

#include "lib/paths.h"
#include "lib/run.h"

#define AS_USER "setpriv --reuid 1000 --regid 1000 --clear-groups"

struct finding {
	bool ok;
	const char *text, *command;
};

/* Runs doctor after the shell words @prefix. */
static struct finding examine(const char *prefix, const char *name)
{
	const char *out = run("cp \"$(command -v profctl)\" . && chmod 755 . && "
			      "%s ./profctl doctor --json",
			      prefix)
				  .out;
	json_t *root = json_loads(out, 0, NULL), *check;
	struct finding finding = { .text = "(missing)" };
	size_t i;

	json_array_foreach(json_object_get(root, "checks"), i, check) {
		const char *command = json_string_value(json_object_get(check, "command"));

		if (strcmp(name, json_string_value(json_object_get(check, "name"))))
			continue;
		finding.ok = json_is_true(json_object_get(check, "ok"));
		finding.text = text_of("%s", json_string_value(json_object_get(check, "finding")));
		finding.command = text_of("%s", command ?: "");
	}
	json_decref(root);
	return finding;
}

static int follow(struct finding finding)
{
	return run("sudo() { \"$@\"; }; %s", finding.command).status;
}

TEST(names_the_backend_that_record_takes)
{
	const char *text = examine("", "backend").text;

	ASSERT_RUNS("profctl record -- true");
	EXPECT_CONTAINS(run("profctl info --json").out,
			text_of("\"%.*s\"", (int)strcspn(text, ":"), text));
}

TEST(knows_whether_cycles_can_be_counted)
{
	const char *text = examine("", "pmu").text;

	EXPECT_EQ(!run("profctl stat -e cycles:u -- true").status, !strncmp(text, "present", 7));
}

TEST(refuses_arguments)
{
	struct result result = run("profctl doctor now");

	EXPECT_EQ(2, result.status);
	EXPECT_EQ(1, count_lines(result.err));
}

/* One case, since each step builds on the settings of the last. */
TEST(its_commands_lead_a_user_to_the_module)
{
	const char *paranoid = "/proc/sys/kernel/perf_event_paranoid";
	struct finding finding;
	const char *restore;

	if (!getenv("PMUPROF_GUEST"))
		SKIP(return, "changes the kernel's settings, so it runs only in guests");
	restore = text_of("echo %d >%s; chown 0:0 /dev/pmuprof; chmod 660 /dev/pmuprof",
			  atoi(run("cat %s", paranoid).out), paranoid);
	ASSERT_RUNS("echo 3 >%s; chown 0:0 /dev/pmuprof; chmod 600 /dev/pmuprof", paranoid);

	EXPECT_CONTAINS(examine(AS_USER, "backend").text, "timer:");
	EXPECT_EQ(0, follow(examine(AS_USER, "paranoid")));
	EXPECT_CONTAINS(examine(AS_USER, "backend").text, "perf:");
	EXPECT_EQ(0, follow(examine(AS_USER, "module")));
	EXPECT_CONTAINS(examine(AS_USER, "backend").text, "kmod:");

	finding = examine(AS_USER, "kernel-symbols");
	EXPECT_FALSE(finding.ok);
	EXPECT_EQ(0, follow(finding));
	EXPECT_TRUE(examine(AS_USER, "kernel-symbols").ok);
	EXPECT_TRUE(examine(AS_USER, "paranoid").ok);

	finding = examine("ulimit -l 64 && " AS_USER, "locked-memory");
	EXPECT_FALSE(finding.ok);
	EXPECT_CONTAINS(finding.command, "limits.d");
	finding = examine("prlimit --memlock=65536:unlimited " AS_USER, "locked-memory");
	EXPECT_FALSE(finding.ok);
	EXPECT_TRUE(examine(text_of("ulimit -l unlimited; %s && " AS_USER, finding.command),
			    "locked-memory")
			    .ok);

	ASSERT_RUNS("%s; rmmod pmuprof", restore);
	EXPECT_CONTAINS(examine("", "module").command, "modprobe pmuprof");
	ASSERT_RUNS("insmod \"$PMUPROF_MODULE\"");
}

TEST_HARNESS_MAIN
