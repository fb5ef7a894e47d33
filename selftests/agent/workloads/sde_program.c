// SPDX-License-Identifier: GPL-2.0
#include <sys/wait.h>
#include <unistd.h>

#include "require.h"
#include "sde_demo.h"

static void to_the_end(void)
{
	demo_start(true);
	demo_work();
}

static void shuts_down(void)
{
	demo_start(false);
	demo_work();
	demo_stop();
}

static void forks(void)
{
	to_the_end();
	if (!fork()) {
		demo_grind(1000);
		exit(0);
	}
	require(wait(NULL) > 0);
}

static FRAME void light(void)
{
	for (int i = 0; i < 1001; i++)
		demo_count(7);
	demo_grind(100000);
}

static FRAME void heavy(void)
{
	for (int i = 0; i < 3003; i++)
		demo_count(7);
	demo_grind(300000);
}

static void split(void)
{
	demo_start(false);
	light();
	heavy();
}

PLAY(SCENARIO(to_the_end), SCENARIO(shuts_down), SCENARIO(forks), SCENARIO(split))
