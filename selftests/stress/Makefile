# SPDX-License-Identifier: GPL-2.0
RUN_ON := debug deep-x86-6.1
RUN_ON_allocation_test := debug

include ../common.mk

$(TEST_GEN_PROGS): $(OUTPUT)/obj/rig.o
