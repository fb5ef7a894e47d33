# SPDX-License-Identifier: MIT
O ?= build
export CACHE ?= $(or $(PMUPROF_CACHE),$(or $(XDG_CACHE_HOME),$(HOME)/.cache)/pmuprof)

CC := $(CROSS_COMPILE)gcc
AR := $(CROSS_COMPILE)ar
CFLAGS ?= -O2 -g
PROF_CPPFLAGS := -D_GNU_SOURCE -Iinclude -Ilibprof -I$(O)/gen
PROF_CFLAGS := -std=gnu11 -Wall -Wextra -Werror -Wmissing-prototypes -Wshadow -fPIC \
	       -fvisibility=hidden -pthread
PROF_LIBS := -lpfm -ldw -lelf -lunwind-generic -lunwind -liberty -lprotobuf-c -lzstd -lz \
	     -ljansson -lm -pthread

# A build.mk adds its products to ALL, headers that it generates to GENERATED, and generated
# members of libprof to LIBPROF_EXTRA_OBJS.
ALL :=
GENERATED :=
LIBPROF_EXTRA_OBJS :=
LIBPROF_INTERNAL := $(O)/obj/libprof-internal.a

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:

include $(wildcard libprof/*/build.mk) libprof/build.mk
include $(wildcard tools/*/build.mk tools/bench/*/build.mk)

all: $(ALL)

$(O)/obj/%.o: %.c | $(GENERATED)
	@mkdir -p $(@D)
	$(CC) $(PROF_CPPFLAGS) $(CPPFLAGS) $(PROF_CFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

selftests: all
	$(MAKE) -C selftests BUILD=$(abspath $(O)) PROF_LIBS='$(PROF_LIBS)'

clean:
	rm -rf $(O)

.PHONY: all selftests clean
-include $(shell find $(O)/obj -name '*.d' 2>/dev/null)
