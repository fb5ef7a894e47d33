// SPDX-License-Identifier: GPL-2.0
/* Recording while everything else happens at once. */
#include <kselftest_harness.h>
#include <sys/prctl.h>

#include "rig.h"

#define SESSIONS 64
#define STORM_TASKS (600 / slowness())
#define KILLS 25
#define RECORDER_KILLS (slowness() > 1 ? 6 : KILLS)

GUEST_FIXTURE(storm);

/* Starts a shell command, in a process group of its own. With @held it first stops itself. */
static pid_t spawn(const char *command, bool held)
{
	const char *script = text_of("PATH=%s/workloads:$PATH; exec %s", test_directory(), command);
	pid_t child = fork();

	if (!child) {
		setpgid(0, 0);
		if (held)
			raise(SIGSTOP);
		execl("/bin/sh", "sh", "-c", script, NULL);
		_exit(127);
	}
	setpgid(child, child);
	if (held)
		waitpid(child, NULL, WUNTRACED);
	return child;
}

static pid_t spawn_storm(int tasks, uint64_t *random)
{
	return spawn(text_of("storm %d %d", tasks, (int)random_below(random, INT32_MAX)), true);
}

/* Returns the child's wait status, or -EBADMSG. */
static int drain_until_exit(struct rig *rigs, int count, pid_t child)
{
	int status;

	while (!waitpid(child, &status, WNOHANG)) {
		for (int i = 0; i < count; i++)
			if (rig_drain(&rigs[i]))
				return -EBADMSG;
		usleep(5000);
	}
	return status;
}

static void kill_and_reap(pid_t group)
{
	kill(-group, SIGKILL);
	while (waitpid(-group, NULL, 0) > 0)
		;
}

STRESS(storm, sixty_four_sessions_at_once)
{
	struct rig rigs[SESSIONS];
	pid_t children[SESSIONS / 4];

	/* Four sessions follow each program. */
	for (int i = 0; i < SESSIONS; i++) {
		if (i % 4 == 0)
			children[i / 4] = spawn("steady 200", true);
		ASSERT_EQ(0,
			  rig_start(&rigs[i], children[i / 4], i % 2 ? PMUPROF_CONFIG_DEFER : 0));
	}
	for (size_t i = 0; i < ARRAY_SIZE(children); i++)
		kill(children[i], SIGCONT);
	for (size_t i = 0; i < ARRAY_SIZE(children); i++)
		EXPECT_EQ(0, drain_until_exit(rigs, SESSIONS, children[i]));
	for (int i = 0; i < SESSIONS; i++) {
		EXPECT_EQ(0, rig_stop(&rigs[i]));
		EXPECT_GT(rigs[i].samples, 0);
		rig_close(&rigs[i]);
	}
}

STRESS(storm, fork_exec_and_exit)
{
	pid_t child = spawn_storm(STORM_TASKS, &self->random);
	struct rig rigs[2];

	ASSERT_EQ(0, rig_start(&rigs[0], child, 0));
	ASSERT_EQ(0, rig_start(&rigs[1], child, PMUPROF_CONFIG_DEFER));
	kill(child, SIGCONT);
	EXPECT_EQ(0, drain_until_exit(rigs, 2, child));
	for (int i = 0; i < 2; i++) {
		EXPECT_EQ(0, rig_stop(&rigs[i]));
		EXPECT_GT(rigs[i].samples, 0);
		EXPECT_GT(rigs[i].threads, STORM_TASKS / 2);
		EXPECT_EQ(0, rigs[i].total.unmeasured_tasks);
		rig_close(&rigs[i]);
	}
}

STRESS(storm, fork_exec_and_exit_under_profctl)
{
	ASSERT_RUNS("%s storm %d %d", record_command(), STORM_TASKS / 4, (int)self->random);
	EXPECT_GT(weight_of(folded(""), "*;spin;*"), 0);
}

STRESS(storm, sessions_come_and_go)
{
	pid_t child = spawn_storm(INT32_MAX, &self->random);

	kill(child, SIGCONT);
	for (int i = 0; i < 60; i++) {
		struct rig rig;

		EXPECT_EQ(0, rig_start(&rig, child, i % 2 ? PMUPROF_CONFIG_DEFER : 0));
		usleep(random_below(&self->random, 100000));
		if (random_below(&self->random, 2))
			EXPECT_EQ(0, rig_stop(&rig));
		rig_close(&rig);
	}
	EXPECT_EQ(0, waitpid(child, NULL, WNOHANG));
	kill_and_reap(child);
}

STRESS(storm, program_killed_at_random)
{
	for (int i = 0; i < KILLS; i++) {
		pid_t child = spawn_storm(INT32_MAX, &self->random);
		struct rig rig;

		EXPECT_EQ(0, rig_start(&rig, child, i % 2 ? PMUPROF_CONFIG_DEFER : 0));
		kill(child, SIGCONT);
		usleep(random_below(&self->random, 400000));
		kill_and_reap(child);
		EXPECT_EQ(0, rig_stop(&rig));
		rig_close(&rig);
	}
}

STRESS(storm, recorder_killed_at_random)
{
	const char *record = text_of("%s storm 20 1 2>/dev/null", record_command());
	uint64_t began = now_ns(), length;
	int survivors = 0;

	/* The moments are spread evenly over however long a whole recording takes here. */
	ASSERT_RUNS("%s", record);
	length = now_ns() - began;
	ASSERT_EQ(0, prctl(PR_SET_CHILD_SUBREAPER, 1));

	for (int i = 0; i < RECORDER_KILLS; i++) {
		pid_t recorder = spawn(record, false), pid;
		int status;

		usleep((i * length + random_below(&self->random, length)) / RECORDER_KILLS /
		       NS_PER_US);
		kill(recorder, SIGKILL);
		/* Some of the storm's tasks kill themselves; no other signal may end one. */
		while ((pid = wait(&status)) > 0) {
			if (WIFSIGNALED(status))
				EXPECT_EQ(SIGKILL, WTERMSIG(status));
			survivors += pid != recorder && !status;
		}
	}
	EXPECT_GT(survivors, 0);
	ASSERT_EQ(0, unload_module());
	ASSERT_EQ(0, load_module());
	EXPECT_GT(info_number("profile.prof", "samples"), 0);
}

STRESS(storm, cpus_go_offline)
{
	const char *online = "/sys/devices/system/cpu/cpu1/online";
	pid_t children[] = { spawn("steady 1000000", true), spawn_storm(INT32_MAX, &self->random) };
	struct rig rigs[2];

	for (int i = 0; i < 2; i++) {
		ASSERT_EQ(0, rig_start(&rigs[i], children[i], i ? PMUPROF_CONFIG_DEFER : 0));
		kill(children[i], SIGCONT);
	}
	for (int change = 0; change < 16; change++) {
		uint64_t before = 0;

		EXPECT_EQ(0, write_file(online, change % 2 ? "1" : "0"));
		/* Empty the ring, then see that new samples still come. */
		for (int look = 0; look < 2; look++) {
			before = rigs[0].samples;
			for (int tries = 0; tries < 500 && rigs[0].samples == before; tries++) {
				usleep(random_below(&self->random, 50000));
				EXPECT_EQ(0, rig_drain(&rigs[0]) ?: rig_drain(&rigs[1]));
			}
		}
		EXPECT_GT(rigs[0].samples, before);
	}
	for (int i = 0; i < 2; i++) {
		EXPECT_EQ(0, rig_stop(&rigs[i]));
		rig_close(&rigs[i]);
		kill_and_reap(children[i]);
	}
}

STRESS(storm, loaded_while_a_cpu_is_offline)
{
	const char *online = "/sys/devices/system/cpu/cpu1/online";

	ASSERT_EQ(0, write_file(online, "0"));
	EXPECT_EQ(0, unload_module());
	EXPECT_EQ(0, load_module());
	ASSERT_EQ(0, write_file(online, "1"));
	ASSERT_RUNS("taskset -c 1 %s steady 200", record_command());
	EXPECT_GT(weight_of(folded(""), "*;work;spin;*"), 0);
}

STRESS(storm, perf_at_the_same_time)
{
	struct result samples;

	ASSERT_RUNS("perf record -q -N -a -g -F 200 -e cpu-clock -- %s "
		    "perf stat -e task-clock,context-switches -o counts steady 1000",
		    record_command());
	EXPECT_GT(weight_of(folded(""), "*;work;spin;*"), 1.0 * NS_PER_S);
	EXPECT_CONTAINS(run("cat counts").out, "msec task-clock");
	samples = run("perf script -G -F comm | grep -c steady");
	EXPECT_GT(atoi(samples.out), 50);
}

TEST_HARNESS_MAIN
