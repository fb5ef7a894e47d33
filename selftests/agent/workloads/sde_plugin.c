// SPDX-License-Identifier: GPL-2.0
/* Loads the library, and libsde with it, in a local scope; and unloads it without a shutdown. */
#include <dlfcn.h>

#include "require.h"
#include "sde_demo.h"

#define CALL(library, name) ((__typeof__(&(name)))dlsym(library, #name))

int main(void)
{
	void *library = dlopen("libsde_demo.so", RTLD_NOW | RTLD_LOCAL);

	require(library);
	CALL(library, demo_start)(true);
	CALL(library, demo_work)();
	require(!dlclose(library) && !dlopen("libsde_demo.so", RTLD_NOW | RTLD_NOLOAD));
	spin(20000);
	return 0;
}
