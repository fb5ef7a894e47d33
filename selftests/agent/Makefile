# SPDX-License-Identifier: GPL-2.0
RUN_ON_guest_test := arm64
RUN_ON_io_test := host deep-arm64
RUN_ON_ring_test := host deep-arm64
RUN_ON_sde_test := host tsan
RUN_ON_user_test := host deep-x86-6.12
# Its examples link with the libraries as a user would, without a sanitizer.
NO_ASAN := manual_test

installed = $(if $(CROSS_COMPILE),,$(shell command -v $1))
HAVE_GA := $(wildcard $(BUILD)/lib/pkgconfig/pmuprof-ga.pc)
HAVE_SDE := $(if $(CROSS_COMPILE),,$(wildcard /usr/include/sde_lib.h))
HAVE_FORTRAN := $(call installed,gfortran)

GA_WORKLOADS := ga_traffic ga_unlinked ga_shared $(if $(HAVE_FORTRAN),ga_fortran)
SDE_WORKLOADS := libsde_demo.so sde_program sde_plugin sde_papi sde_tool
CUSTOM_WORKLOADS := ga_traffic ga_shared ga_imitation sde_demo sde_program sde_plugin sde_papi \
		    sde_tool
TEST_GEN_FILES := $(addprefix workloads/,io_fortified io_static io_streams throws \
		    $(if $(CROSS_COMPILE),,timed_asan) \
		    $(if $(HAVE_FORTRAN),io_fortran) $(if $(HAVE_GA),$(GA_WORKLOADS)) \
		    $(if $(HAVE_SDE),$(SDE_WORKLOADS)))
TEST_FILES := $(addprefix ../../Documentation/,io.md timer.md instrumenting.md global-arrays.md \
		sde.md)

include ../common.mk

# Many functions here are callbacks, whose parameters are not ours to choose.
TEST_CFLAGS += -Wno-unused-parameter

W := $(OUTPUT)/workloads
flags_of = $(shell PKG_CONFIG_PATH=$(BUILD)/lib/pkgconfig pkg-config --cflags --libs $1)
COMPILE = mkdir -p $(@D) && $(CC) $(TEST_CFLAGS) $(WORKLOAD_CFLAGS) -o $@ $<
FORTRAN = mkdir -p $(@D) && $1 -O2 -g $(WORKLOAD_CFLAGS) -J$(@D) -o $@ $<
BESIDE := -L$(W) -Wl,-rpath,'$$ORIGIN'

$(OUTPUT)/ring_test: $(BUILD)/obj/libprof/agent/ring.o

# Each call is to reach libc under the name that it has in the source.
$(W)/io_calls: WORKLOAD_CFLAGS += -fno-builtin -U_FORTIFY_SOURCE

$(W)/io_fortified: workloads/io_calls.c $(TEST_HEADERS)
	$(COMPILE) -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 -D_FILE_OFFSET_BITS=64

$(W)/io_static: workloads/io_calls.c $(TEST_HEADERS)
	$(COMPILE) -static

$(W)/timed_asan: workloads/timed.c $(TEST_HEADERS)
	$(COMPILE) -fsanitize=address

$(W)/%: workloads/%.cc $(TEST_HEADERS)
	mkdir -p $(@D) && $(CROSS_COMPILE)g++ $(filter-out -std=%,$(TEST_CFLAGS)) $(WORKLOAD_CFLAGS) \
		-o $@ $<

$(W)/io_fortran: workloads/io_fortran.f90
	$(call FORTRAN,gfortran)

$(W)/instrumented: $(BUILD)/lib/libpmuprof-user.a
$(W)/instrumented: WORKLOAD_LIBS = $(call flags_of,pmuprof-user)

$(W)/ga_traffic: workloads/ga_traffic.c $(BUILD)/lib/libpmuprof-ga.a $(TEST_HEADERS)
	$(COMPILE) $(shell mpicc --showme:compile) $(call flags_of,pmuprof-ga) \
		$(shell mpicc --showme:link)

$(W)/ga_unlinked: workloads/ga_traffic.c $(TEST_HEADERS)
	$(COMPILE) $(shell mpicc --showme:compile; ga-config --libs --flibs; mpicc --showme:link)

$(W)/ga_fortran: workloads/ga_fortran.F90 $(BUILD)/lib/libpmuprof-ga.a
	$(call FORTRAN,mpif90) -I/usr/include -fdefault-integer-8 $(call flags_of,pmuprof-ga)

$(W)/libga_imitation.so: workloads/ga_imitation.c
	$(COMPILE) -shared -fPIC

$(W)/ga_shared: workloads/ga_shared.c $(W)/libga_imitation.so
	$(COMPILE) $(BESIDE) -lga_imitation

$(W)/libsde_demo.so: workloads/sde_demo.c $(TEST_HEADERS)
	$(COMPILE) -shared -fPIC -lsde

$(W)/sde_program: workloads/sde_program.c $(W)/libsde_demo.so
	$(COMPILE) $(BESIDE) -lsde_demo

$(W)/sde_plugin: workloads/sde_plugin.c $(W)/libsde_demo.so
	$(COMPILE) $(BESIDE)

$(W)/sde_papi: workloads/sde_papi.c $(W)/libsde_demo.so
	$(COMPILE) $(BESIDE) -lsde_demo -lpapi -Wl,--no-as-needed -lsde

$(W)/sde_tool: workloads/sde_tool.c $(W)/libsde_demo.so $(BUILD)/lib/libprof.so.1
	$(COMPILE) $(SANITIZER_FLAGS) $(call flags_of,pmuprof-sde) -Wl,-rpath,$(BUILD)/lib $(BESIDE) \
		-lsde_demo
