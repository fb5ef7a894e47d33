// SPDX-License-Identifier: GPL-2.0
/* split MAJOR_MS MINOR_MS [STATUS|crash]: two phases, with "ready" printed between them. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/spin.h"

static FRAME void major(long ms)
{
	spin(ms * 1000);
}

static FRAME void minor(long ms)
{
	spin(ms * 1000);
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	major(strtol(argv[1], NULL, 10));
	puts("ready");
	fflush(stdout);
	minor(strtol(argv[2], NULL, 10));
	if (argc > 3 && !strcmp(argv[3], "crash"))
		raise(SIGSEGV);
	return argc > 3 ? (int)strtol(argv[3], NULL, 10) : 0;
}
