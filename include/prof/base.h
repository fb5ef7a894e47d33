/* SPDX-License-Identifier: MIT */
/*
 * What all of libprof shares.
 *
 * A function that can fail returns 0, or a count or id, on success and a negative errno on
 * failure. A struct that starts with `size` may grow: set it to sizeof the struct and zero what
 * you do not use. A handle serves one thread at a time; different handles are independent.
 */
#ifndef PROF_BASE_H
#define PROF_BASE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PROF_API __attribute__((visibility("default")))

/* The cause of a failure. Wherever a function takes one, it may be NULL. */
struct prof_error {
	int code;	    /* the negative errno that the call returned */
	char message[1020]; /* one line for the user */
};

/* Why a call path stops short of an entry point. Stored in profiles; later versions add more. */
enum prof_partial {
	PROF_PATH_COMPLETE = 0,
	PROF_PARTIAL_SNAPSHOT = 1, /* the copy of the stack was too short */
	PROF_PARTIAL_NO_UNWIND_DATA = 2,
	PROF_PARTIAL_UNREADABLE = 3, /* a page of the stack could not be read */
	PROF_PARTIAL_UNKNOWN_MAPPING = 4,
	PROF_PARTIAL_OVER_BUDGET = 5,  /* the stack was left out to bound the cost */
	PROF_PARTIAL_BAD_FRAME = 6,    /* the unwind data and the stack contradict each other */
	PROF_PARTIAL_NOT_RECORDED = 7, /* the source has no call paths, as a flat profile */
};

/* The library's release, such as "0.1.0". */
PROF_API const char *prof_version(void);

#ifdef __cplusplus
}
#endif
#endif
