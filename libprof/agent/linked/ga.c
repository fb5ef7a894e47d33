// SPDX-License-Identifier: MIT
#define GA_LINKED
#include "agent/ga_calls.c" /* NOLINT(bugprone-suspicious-include): built twice */
