// SPDX-License-Identifier: GPL-2.0
/* Debian's GA is static only. This stands in for a shared one: a vector of doubles. */
#include <ga-papi.h>

void pnga_inquire(Integer g_a, Integer *type, Integer *ndim, Integer *dims)
{
	*type = C_DBL;
	*ndim = 1;
	*dims = 1L << 40;
}

void pnga_inquire_name(Integer g_a, char **array_name)
{
	*array_name = "huge";
}

void pnga_sync(void)
{
}

void pnga_put(Integer g_a, Integer *lo, Integer *hi, void *buf, Integer *ld)
{
	pnga_sync();
	*(Integer *)buf = *hi;
}
