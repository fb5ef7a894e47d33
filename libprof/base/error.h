/* SPDX-License-Identifier: MIT */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include <errno.h>
#include <prof/base.h>

#include "base/util.h"

void error_set(struct prof_error *err, int code, bool add_strerror, const char *format, ...)
	PRINTF_LIKE(4, 5);

/* A macro, so that the compiler and the analyser see that the result is negative. */
#define fail_with(err, code, add_strerror, ...)                          \
	({                                                               \
		int failure_ = (code);                                   \
		failure_ = failure_ < 0 ? failure_ : -EIO;               \
		error_set((err), failure_, (add_strerror), __VA_ARGS__); \
		failure_;                                                \
	})

/* Describes a failure in @err, which may be NULL, and yields @code, a negative errno. */
#define fail(err, code, ...) fail_with(err, code, false, __VA_ARGS__)
/* The same, with ": " and the errno's text at the end. */
#define fail_errno(err, code, ...) fail_with(err, code, true, __VA_ARGS__)
#define fail_nomem(err) fail(err, -ENOMEM, "out of memory")

#endif
