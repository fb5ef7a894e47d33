# SPDX-License-Identifier: GPL-2.0
TEST_GEN_FILES := save_examples workloads/where_fixed
TEST_PROGS := readers_test.py browser_test.js
TEST_FILES := hpctoolkit.py install-readers package.json
RUN_ON_flat_test := host deep-arm64
include ../common.mk

$(OUTPUT)/export_test $(OUTPUT)/flat_test: $(OUTPUT)/obj/examples.o

$(OUTPUT)/save_examples: $(OUTPUT)/obj/save_examples.o $(OUTPUT)/obj/examples.o \
			 $(BUILD)/obj/libprof-internal.a
	$(CC) $(SANITIZER_FLAGS) -o $@ $^ -Wl,--as-needed $(PROF_LIBS)

$(OUTPUT)/workloads/where_fixed: workloads/where.c $(TEST_HEADERS)
	@mkdir -p $(@D)
	$(CC) $(TEST_CFLAGS) -no-pie -o $@ $<
