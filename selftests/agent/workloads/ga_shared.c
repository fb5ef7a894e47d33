// SPDX-License-Identifier: GPL-2.0
#include <ga-papi.h>

int main(void)
{
	Integer low = 1, high = 1L << 30, reached = 0;

	pnga_put(1, &low, &high, &reached, NULL);
	pnga_sync();
	return reached != high;
}
