// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <prof/user.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "require.h"

static FRAME void unwanted(void)
{
	spin(60000);
	require(write(STDOUT_FILENO, "no\n", 3) == 3);
}

static FRAME void wanted(void)
{
	spin(60000);
	require(write(STDOUT_FILENO, "yes!\n", 5) == 5);
}

static void pauses(void)
{
	unwanted();
	prof_user_start();
	wanted();
	if (!fork())
		execl("/proc/self/exe", "instrumented", "wanted", NULL);
	require(wait(NULL) > 0);
	prof_user_stop();
	unwanted();
}

static FRAME void solving(void)
{
	spin(100000);
}

static FRAME void smoothing(void)
{
	spin(100000);
}

static FRAME void outside(void)
{
	spin(100000);
}

static void regions(void)
{
	prof_user_region_end();
	prof_user_region_begin("solve");
	solving();
	prof_user_region_begin("smooth");
	smoothing();
	prof_user_region_end();
	prof_user_region_end();
	outside();
}

static FRAME void nested_child(void)
{
	prof_user_update(prof_user_metric("cells", NULL, PROF_FORMAT_INTEGER, PROF_OP_ADD), 7);
	_exit(0);
}

static void deep_fork(void)
{
	int status;

	for (int i = 0; i < 1000000; i++)
		prof_user_region_begin("step");
	if (!fork())
		nested_child();
	require(wait(&status) > 0 && !status);
}

static int cells, peak, least, last, energy;

static FRAME void update_all(int64_t value)
{
	prof_user_update(cells, value);
	prof_user_update(peak, value);
	prof_user_update(least, value);
	prof_user_update(last, value);
	prof_user_update_real(energy, (double)value / 4);
}

static FRAME void *rising(void *unused)
{
	for (int i = 0; i < 100000; i++)
		update_all(i);
	return NULL;
}

static FRAME void falling(void)
{
	for (int i = 30; i > 20; i--)
		update_all(i);
}

static void metrics(void)
{
	pthread_t thread;

	errno = EDOM;
	cells = prof_user_metric("cells", "cells", PROF_FORMAT_INTEGER, PROF_OP_ADD);
	peak = prof_user_metric("peak", NULL, PROF_FORMAT_INTEGER, PROF_OP_MAX);
	least = prof_user_metric("least", NULL, PROF_FORMAT_INTEGER, PROF_OP_MIN);
	last = prof_user_metric("last", NULL, PROF_FORMAT_INTEGER, PROF_OP_ASSIGN);
	energy = prof_user_metric("energy", "J", PROF_FORMAT_REAL, PROF_OP_ADD);
	require(cells >= 0 && errno == EDOM);
	require(prof_user_metric("cells", NULL, PROF_FORMAT_INTEGER, PROF_OP_ADD) == cells);
	require(prof_user_metric("cells", NULL, PROF_FORMAT_REAL, PROF_OP_ADD) ==
		(cells ? -EEXIST : 0));
	require(prof_user_metric("", NULL, PROF_FORMAT_REAL, PROF_OP_ADD) == -EINVAL);
	prof_user_update(-EINVAL, 1);
	prof_user_update(1 << 30, 1);

	require(!pthread_create(&thread, NULL, rising, NULL) && !pthread_join(thread, NULL));
	falling();
}

PLAY(SCENARIO(pauses), SCENARIO(wanted), SCENARIO(regions), SCENARIO(deep_fork), SCENARIO(metrics))
