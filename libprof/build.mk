# SPDX-License-Identifier: MIT
LAYERS := base events sources space unwind model symbols views formats record
LIBPROF_OBJS := $(patsubst %.c,$(O)/obj/%.o,$(wildcard $(LAYERS:%=libprof/%/*.c))) \
		$(LIBPROF_EXTRA_OBJS)

# For profctl, the tests and the benchmarks, which also call what is not exported.
$(LIBPROF_INTERNAL): $(LIBPROF_OBJS)
	rm -f $@
	$(AR) qcs $@ $^

$(O)/lib/libprof.so.1: $(LIBPROF_OBJS) libprof/libprof.map
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(@F) -Wl,--version-script=libprof/libprof.map \
		-Wl,--as-needed -o $@ $(LIBPROF_OBJS) $(PROF_LIBS)
	ln -sf $(@F) $(@D)/libprof.so

# One object with its internal names made local, so that they cannot clash with a program's.
$(O)/lib/libprof.a: $(LIBPROF_OBJS)
	@mkdir -p $(@D)
	$(CC) -r -nostdlib -o $(O)/obj/libprof.o $^
	$(CROSS_COMPILE)objcopy --localize-hidden $(O)/obj/libprof.o
	rm -f $@
	$(AR) qcs $@ $(O)/obj/libprof.o

ALL += $(LIBPROF_INTERNAL) $(O)/lib/libprof.so.1 $(O)/lib/libprof.a
