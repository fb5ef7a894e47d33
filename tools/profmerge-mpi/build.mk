# SPDX-License-Identifier: MIT
# Built where an MPI compiler exists. MPICC=PATH chooses another, and MPICC= leaves it out.
MPICC ?= $(if $(CROSS_COMPILE),,$(shell command -v mpicc))

ifneq ($(MPICC),)
PROFMERGE_OBJS := $(addprefix $(O)/obj/tools/,profmerge-mpi/main.o profctl/merge.o profctl/cli.o)

$(O)/obj/tools/profmerge-mpi/main.o: private CC := $(MPICC)

$(O)/bin/profmerge-mpi: $(PROFMERGE_OBJS) $(LIBPROF_INTERNAL)
	@mkdir -p $(@D)
	$(MPICC) $(CFLAGS) $(LDFLAGS) -Wl,--as-needed -o $@ $^ $(PROF_LIBS)

ALL += $(O)/bin/profmerge-mpi
endif
