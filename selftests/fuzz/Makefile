# SPDX-License-Identifier: GPL-2.0
# The targets need a library built by clang, so fuzz_test.sh builds them itself, by targets.mk.
TEST_PROGS := fuzz_test.sh
RUN_ON := deep-host
include ../common.mk
