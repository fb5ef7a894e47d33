# SPDX-License-Identifier: GPL-2.0
RUN_ON := deep-x86-6.1

include ../common.mk

$(TEST_GEN_PROGS): $(OUTPUT)/obj/rig.o
