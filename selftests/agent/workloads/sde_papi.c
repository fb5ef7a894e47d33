// SPDX-License-Identifier: GPL-2.0
/* Prints PAPI's own reading of each counter that is named, after the letter of its type. */
#include <papi.h>

#include "require.h"
#include "sde_demo.h"

int main(int argc, char **argv)
{
	union {
		long long integer;
		double real;
		long long *integer_item;
		double *real_item;
	} values[40];
	int set = PAPI_NULL;

	require(PAPI_library_init(PAPI_VER_CURRENT) == PAPI_VER_CURRENT);
	demo_start(true);
	require(argc <= 40 && PAPI_create_eventset(&set) == PAPI_OK);
	for (int i = 1; i < argc; i++) {
		char name[64];

		snprintf(name, sizeof(name), "sde:::Demo::%s", argv[i] + 1);
		require(PAPI_add_named_event(set, name) == PAPI_OK);
	}
	require(PAPI_start(set) == PAPI_OK);
	demo_work();
	require(PAPI_stop(set, &values->integer) == PAPI_OK);
	for (int i = 0; i < argc - 1; i++) {
		char type = argv[i + 1][0];

		/* A quantile comes as the address of its item. */
		printf("%g\n", type == 'd' ? values[i].real :
			       type == 'I' ? (double)*values[i].integer_item :
			       type == 'D' ? *values[i].real_item :
					     (double)values[i].integer);
	}
	return 0;
}
