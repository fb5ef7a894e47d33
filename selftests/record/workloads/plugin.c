// SPDX-License-Identifier: GPL-2.0
#include "lib/spin.h"

void plugin_work(long us);

void plugin_work(long us)
{
	spin(us);
}
