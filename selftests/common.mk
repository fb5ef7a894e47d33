# SPDX-License-Identifier: GPL-2.0
# Included by each area's Makefile. Every *_test.c becomes a test, and every workloads/NAME.c a
# program $(OUTPUT)/workloads/NAME, unless NAME is in CUSTOM_WORKLOADS.
#
# RUN_ON lists the places where the area's tests run, and RUN_ON_foo_test those of one test:
#   make check        host x86-6.1 x86-6.12 arm64 arm64-pauth
#   make check-deep   debug tsan deep-host deep-x86-6.1 deep-x86-6.12 deep-arm64
# check-deep also repeats every host test under ASan and UBSan, unless it is in NO_ASAN.
TOP := $(abspath $(dir $(lastword $(MAKEFILE_LIST)))/..)
KSELFTEST := $(CACHE)/kselftest/tools/testing/selftests

TEST_GEN_PROGS += $(patsubst %.c,%,$(wildcard *_test.c))
TEST_GEN_FILES += $(filter-out $(CUSTOM_WORKLOADS:%=workloads/%), \
			       $(patsubst %.c,%,$(wildcard workloads/*.c)))

OVERRIDE_TARGETS := 1
include $(KSELFTEST)/lib.mk

TEST_CFLAGS += -std=gnu11 -O2 -g -Wall -Wextra -Werror -D_GNU_SOURCE -pthread -I$(TOP)/include \
	       -I$(TOP)/selftests -fno-strict-aliasing
WORKLOAD_CFLAGS += -fomit-frame-pointer -fno-optimize-sibling-calls
TEST_HEADERS := $(wildcard *.h workloads/*.h $(TOP)/selftests/lib/*.h)
TEST_INCLUDE_FLAGS := -isystem $(KSELFTEST) -I$(TOP)/libprof -I$(BUILD)/gen

$(OUTPUT)/obj/%.o: %.c $(TOP)/selftests/common.mk
	@mkdir -p $(@D)
	$(CCACHE) $(CC) $(TEST_CFLAGS) $(SANITIZER_FLAGS) $(TEST_INCLUDE_FLAGS) \
		-fdebug-prefix-map=$(TOP)=. -MMD -MP -MT $@ -c -o $@ $<

# More sources for a test are more prerequisites: $(OUTPUT)/foo_test: $(OUTPUT)/obj/helper.o
$(OUTPUT)/%_test: $(OUTPUT)/obj/%_test.o $(TEST_LIB) $(BUILD)/obj/libprof-internal.a
	$(CC) $(TEST_CFLAGS) $(SANITIZER_FLAGS) $(TEST_INCLUDE_FLAGS) -o $@ \
		$(filter %.c %.o,$^) $(filter %.a,$^) -Wl,--as-needed $(PROF_LIBS) $(LDLIBS)

$(OUTPUT)/workloads/%: workloads/%.c $(TEST_HEADERS)
	@mkdir -p $(@D)
	$(CC) $(TEST_CFLAGS) $(WORKLOAD_CFLAGS) -o $@ $< $(WORKLOAD_LIBS)

# Scripts and data go beside the programs, which makes the output an installed kselftest tree.
all: copy_files
copy_files:
	@cp -ruL $(or $(wildcard settings),../settings) $(TEST_PROGS) $(TEST_PROGS_EXTENDED) \
		$(TEST_FILES) $(OUTPUT)

RUN_ON ?= host
places = $(or $(RUN_ON_$1),$(RUN_ON))
all_places = $(places) $(if $(filter $1,$(NO_ASAN)),,$(if $(filter host,$(places)),asan))

emit_places:
	@$(foreach test,$(notdir $(TEST_GEN_PROGS) $(TEST_CUSTOM_PROGS) $(TEST_PROGS)), \
		echo $(notdir $(CURDIR)):$(test) $(call all_places,$(test));)

.PHONY: copy_files emit_places
.SECONDARY:
-include $(wildcard $(OUTPUT)/obj/*.d)
