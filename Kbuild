# SPDX-License-Identifier: GPL-2.0
obj-m := pmuprof.o
pmuprof-y := $(addprefix kmod/,main.o session.o account.o ticket.o follow.o thread.o counter.o \
	slice.o overflow.o capture.o stack.o budget.o ring.o runner.o sysio.o)

ccflags-y := -I$(src)/include -include $(src)/kmod/compat.h
