// SPDX-License-Identifier: GPL-2.0
#define ON_THE_MODULE
#include "paths_test.c" /* NOLINT(bugprone-suspicious-include) */
