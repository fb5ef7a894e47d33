// SPDX-License-Identifier: GPL-2.0
/* Stepping under an emulator is slow, so make check takes just the build that signs most. */
#define HARDENED_ONLY
#include "stepping_test.c" /* NOLINT(bugprone-suspicious-include) */
