# SPDX-License-Identifier: GPL-2.0
# The tests take the best backend there is: perf on the host, the module in a guest.
RUN_ON_follow_test := host x86-6.12 arm64
RUN_ON_runtimes_test := host deep-x86-6.12
RUN_ON_readers_test := host x86-6.12 tsan
RUN_ON_permissions_test := x86-6.1

HAVE_MPI := $(if $(CROSS_COMPILE),,$(shell pkg-config --exists mpi-c && echo yes))
CUSTOM_WORKLOADS := plugin $(if $(HAVE_MPI),,ranks)
TEST_GEN_FILES := workloads/plugin.so $(if $(CROSS_COMPILE),,workloads/churn)

include ../common.mk

$(OUTPUT)/readers_test: $(BUILD)/obj/tools/bench/cost/tape.o

$(OUTPUT)/workloads/ranks: WORKLOAD_LIBS = $(shell pkg-config --cflags --libs mpi-c)

$(OUTPUT)/workloads/plugin.so: workloads/plugin.c $(TEST_HEADERS)
	@mkdir -p $(@D)
	$(CC) $(TEST_CFLAGS) $(WORKLOAD_CFLAGS) -shared -fPIC -o $@ $<

$(OUTPUT)/workloads/churn: workloads/churn.cc
	@mkdir -p $(@D)
	$(CXX) -O2 -g -Wall -Wextra -Werror -pthread -o $@ $<
