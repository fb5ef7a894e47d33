# SPDX-License-Identifier: GPL-2.0
# Included by each area's Makefile. Every *_test.c becomes a test, and every workloads/NAME.c a
# program $(OUTPUT)/workloads/NAME, unless NAME is in CUSTOM_WORKLOADS.
TOP := $(abspath $(dir $(lastword $(MAKEFILE_LIST)))/..)
KSELFTEST := $(CACHE)/kselftest/tools/testing/selftests

TEST_GEN_PROGS += $(patsubst %.c,%,$(wildcard *_test.c))
TEST_GEN_FILES += $(filter-out $(CUSTOM_WORKLOADS:%=workloads/%), \
			       $(patsubst %.c,%,$(wildcard workloads/*.c)))

OVERRIDE_TARGETS := 1
include $(KSELFTEST)/lib.mk

TEST_CFLAGS += -std=gnu11 -O2 -g -Wall -Wextra -Werror -D_GNU_SOURCE -pthread -I$(TOP)/include \
	       -I$(TOP)/selftests
WORKLOAD_CFLAGS += -fomit-frame-pointer -fno-optimize-sibling-calls
TEST_LIB := $(wildcard $(TOP)/selftests/lib/*.c)
TEST_HEADERS := $(wildcard *.h workloads/*.h $(TOP)/selftests/lib/*.h)

$(OUTPUT)/%_test: %_test.c $(TEST_LIB) $(TEST_HEADERS) $(BUILD)/obj/libprof-internal.a
	$(CC) $(TEST_CFLAGS) -isystem $(KSELFTEST) -I$(TOP)/libprof -I$(BUILD)/gen -o $@ \
		$(filter %.c,$^) $(filter %.a,$^) -Wl,--as-needed $(PROF_LIBS) $(LDLIBS)

$(OUTPUT)/workloads/%: workloads/%.c $(TEST_HEADERS)
	@mkdir -p $(@D)
	$(CC) $(TEST_CFLAGS) $(WORKLOAD_CFLAGS) -o $@ $< $(WORKLOAD_LIBS)
