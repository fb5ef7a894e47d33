# SPDX-License-Identifier: MIT
PROFCTL_OBJS := $(patsubst %.c,$(O)/obj/%.o,$(wildcard tools/profctl/*.c))

$(O)/bin/profctl: $(PROFCTL_OBJS) $(LIBPROF_INTERNAL)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -Wl,--as-needed -o $@ $^ $(PROF_LIBS)

ALL += $(O)/bin/profctl
