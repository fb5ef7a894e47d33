// SPDX-License-Identifier: MIT
#include <prof/base.h>

const char *prof_version(void)
{
	return "0.1.0";
}
