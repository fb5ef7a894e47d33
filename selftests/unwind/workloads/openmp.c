// SPDX-License-Identifier: GPL-2.0
/* Two parallel regions that share one kernel, and work 1:3. */
#include "lib/spin.h"

static FRAME void light(void)
{
#pragma omp parallel num_threads(3)
	spin(25000);
}

static FRAME void heavy(void)
{
#pragma omp parallel num_threads(3)
	spin(75000);
}

int main(void)
{
	light();
	heavy();
	return 0;
}
