// SPDX-License-Identifier: GPL-2.0
/* For the tests that are not in C: saves the examples named as arguments. */
#include "examples.h"

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		save_example(argv[i]);
	return 0;
}
