/* SPDX-License-Identifier: GPL-2.0 */
#ifndef WORKLOADS_REQUIRE_H
#define WORKLOADS_REQUIRE_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/spin.h"

#define require(condition)                                                              \
	do {                                                                            \
		if (!(condition)) {                                                     \
			fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition); \
			_Exit(99);                                                      \
		}                                                                       \
	} while (0)

struct scenario {
	const char *name;
	void (*play)(void);
};

#define SCENARIO(function)          \
	{                           \
#function, function \
	}

/* A main() that plays the scenario that its argument names. */
#define PLAY(...)                                                                     \
	int main(int argc, char **argv)                                               \
	{                                                                             \
		static const struct scenario all[] = { __VA_ARGS__ };                 \
                                                                                      \
		for (size_t i = 0; argc > 1 && i < sizeof(all) / sizeof(*all); i++) { \
			if (!strcmp(argv[1], all[i].name)) {                          \
				all[i].play();                                        \
				return 0;                                             \
			}                                                             \
		}                                                                     \
		return 98;                                                            \
	}

#endif
