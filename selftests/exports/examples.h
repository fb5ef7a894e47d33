/* SPDX-License-Identifier: GPL-2.0 */
/* Made-up profiles whose every number is known. */
#ifndef SELFTESTS_EXAMPLES_H
#define SELFTESTS_EXAMPLES_H

/*
 * Saves one of these as NAME.prof in the current directory, or aborts.
 *
 * solver has two ranks, three threads, a trace, and a metric of each sort, with 1 s of cputime.
 * hostile has each of hostile_names[] as a function, and one bad name in every other place.
 * large has 100,000 contexts of 20,000 functions, and one path of 5,000 frames.
 * crowd has 1,001 ranks with a value of 1 in each of 2,000 contexts.
 * nameless has one symbol, with a file and a line but no function.
 */
void save_example(const char *name);

#endif
