# SPDX-License-Identifier: GPL-2.0
TEST_FILES := version-1.prof version-1.txt
# The file must read the same on both architectures.
RUN_ON_fixture_test := host arm64
# The sanitizers' shadow memory does not fit under a cap on the address space.
NO_ASAN := limits_test

include ../common.mk

$(TEST_GEN_PROGS): $(OUTPUT)/obj/profiles.o
