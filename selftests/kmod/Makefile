# SPDX-License-Identifier: GPL-2.0
RUN_ON := x86-6.1 x86-6.12 arm64 debug
RUN_ON_reader_test := host
RUN_ON_programs_test := debug deep-x86-6.1 deep-x86-6.12

include ../common.mk

$(addprefix $(OUTPUT)/,abi_test access_test capture_test follow_test rotation_test): \
	$(OUTPUT)/obj/rig.o

$(OUTPUT)/workloads/mover: WORKLOAD_LIBS += -static
