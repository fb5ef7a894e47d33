// SPDX-License-Identifier: GPL-2.0
/* Prints where its code is mapped, and the address of a function in it. */
#include <stdio.h>
#include <stdlib.h>

#include "lib/spin.h"

int main(void)
{
	unsigned long address = (unsigned long)spin_loops, start = 0;
	FILE *maps = fopen("/proc/self/maps", "re");
	char line[4200];

	if (!maps)
		return 1;
	while (fgets(line, sizeof(line), maps) && strtoul(line, NULL, 16) <= address)
		start = strtoul(line, NULL, 16);
	fclose(maps);
	printf("%lx %lx\n", start, address);
	return 0;
}
