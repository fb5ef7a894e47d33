// SPDX-License-Identifier: GPL-2.0
#include "lib/spin.h"

static FRAME void first(void)
{
	spin(100000);
}

static FRAME void second(void)
{
	spin(100000);
}

int main(void)
{
	first();
	second();
	return 0;
}
