/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Running commands as a user would. The harness gives each test a process of its own, so what
 * these return is never freed, and a failure of the machinery itself aborts the test.
 */
#ifndef SELFTESTS_RUN_H
#define SELFTESTS_RUN_H

#include <stdbool.h>

/* The harness's 30 s for a case are too few under emulation on a busy machine. */
#ifdef TEST_TIMEOUT_DEFAULT
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 400
#endif

struct result {
	int status; /* the exit status, or 128 plus the signal */
	const char *out;
	const char *err;
};

/* sprintf() into memory that lasts. */
char *text_of(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Where the running test program is: build/selftests/AREA. */
const char *test_directory(void);

/* Moves into a new, empty directory that goes away with the test's process, and returns it. */
const char *enter_scratch(void);

/* Runs a shell command there, with this build's profctl and this area's workloads in PATH. */
struct result run(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Why "kmod", "perf" or "timer" cannot record here, or NULL if it can. */
const char *backend_missing(const char *backend);

/* In an x86 guest. The arm64 guest's clock counts instructions, and is exact. */
bool has_emulated_clock(void);

int count_lines(const char *text);

#endif
