# SPDX-License-Identifier: MIT
#
# make                 profctl, the libraries and, where kernel headers exist, the module
# make demo            profile a real program and print the report
# make check           the tests, on this machine and in guests; see Documentation/testing.md
# make check-deep      the slow tests: debug kernel, stress, sanitizers, fuzzing
# make lint            formatting and static analysis
# make install         with prefix= and DESTDIR=; also uninstall. See Documentation/installing.md
# make deb             Debian packages, in build/deb
#
# KDIR=DIR builds the module against other headers, and KDIR= leaves it out.
# GUEST=NAME builds for a guest of tools/vm/run instead of this machine.
export CACHE ?= $(or $(PMUPROF_CACHE),$(or $(XDG_CACHE_HOME),$(HOME)/.cache)/pmuprof)

ifdef GUEST
GUEST_DIR := $(shell bash -c '. tools/common.sh && guest_dir $(GUEST)' tools/common.sh)
KDIR := $(GUEST_DIR)/build
endif
ifeq ($(GUEST),arm64)
O := build/arm64
export CROSS_COMPILE := $(GUEST_DIR)/bin/aarch64-linux-gnu-
endif
O ?= build

CC := $(CROSS_COMPILE)gcc
AR := $(CROSS_COMPILE)ar
PKG_CONFIG := $(CROSS_COMPILE)pkg-config
export CCACHE ?= $(shell command -v ccache)
# Its direct mode cannot see that __has_include() has a new answer.
export CCACHE_NODIRECT := 1
CFLAGS ?= -O2 -g
PROF_CPPFLAGS := -D_GNU_SOURCE -Iinclude -Ilibprof -I$(O)/gen
PROF_CFLAGS := -std=gnu11 -Wall -Wextra -Werror -Wmissing-prototypes -Wshadow -fPIC \
	       -fno-strict-aliasing -fvisibility=hidden -pthread -fdebug-prefix-map="$(CURDIR)"=.
PROF_LIBS := -lpfm -ldw -lelf -lunwind-generic -lunwind -liberty -lprotobuf-c -lzstd -lz \
	     -ldeflate -ljansson -lm -pthread

# SANITIZE=address,undefined or thread. The agent is loaded into programs that have no sanitizer's
# runtime, so it gets only the checks that can trap without one.
ifdef SANITIZE
export SANITIZER_FLAGS := -fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer
PROF_LIBS += -fsanitize=$(SANITIZE)
$(O)/obj/libprof/agent/%.o: SANITIZER_FLAGS := -fsanitize=undefined -fsanitize-undefined-trap-on-error
endif

# A build.mk adds its products to ALL, headers that it generates to GENERATED, and generated
# members of libprof to LIBPROF_EXTRA_OBJS, and flags that clang-tidy needs to LINT_FLAGS.
ALL :=
GENERATED :=
LIBPROF_EXTRA_OBJS :=
LINT_FLAGS = $(PROF_CPPFLAGS) -std=gnu11 -Wall -Wextra -Wno-unknown-attributes -Iselftests \
	     -isystem $(CACHE)/kselftest/tools/testing/selftests \
	     $(patsubst -I%,-isystem %,$(shell pkg-config --cflags-only-I mpi-c 2>/dev/null))
LIBPROF_INTERNAL := $(O)/obj/libprof-internal.a

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:

include $(wildcard libprof/*/build.mk) libprof/build.mk
include $(wildcard tools/*/build.mk tools/bench/*/build.mk)

KDIR ?= $(wildcard /lib/modules/$(shell uname -r)/build)
# Kbuild cannot work in such a directory, nor can make with the selftests' absolute paths.
refuse_spaces = $(if $(word 2,$(CURDIR)),$(error $1 cannot be built in '$(CURDIR)', as that path \
		has a space. Move the checkout, or build the programs alone with 'make KDIR='))
MODULE_DIR := build/kmod/$(or $(GUEST),host)

all: programs $(if $(KDIR),$(if $(wildcard Kbuild),module))

programs: $(ALL)

generated: $(GENERATED)

module: $(MODULE_DIR)/pmuprof.ko

# Kbuild writes beside the sources, so it gets a tree of links to them.
$(MODULE_DIR)/pmuprof.ko: Kbuild $(wildcard kmod/* $(KDIR)/Module.symvers) \
			  $(shell find include/uapi -type f 2>/dev/null)
	$(if $(KDIR),,$(error no kernel headers found: install them or set KDIR))
	$(call refuse_spaces,the module)
	@mkdir -p $(@D)/include
	cp -rsf $(CURDIR)/Kbuild $(CURDIR)/kmod $(@D)
	ln -sfn $(CURDIR)/include/uapi $(@D)/include/uapi
	$(MAKE) -C $(KDIR) M=$(abspath $(@D)) CONFIG_DEBUG_INFO_BTF_MODULES= \
		$(if $(GUEST),KCFLAGS=-Werror) \
		$(if $(filter arm64,$(GUEST)),ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu-) modules
	@touch $@

$(O)/obj/%.o: %.c | $(GENERATED)
	@mkdir -p $(@D)
	$(CCACHE) $(CC) $(PROF_CPPFLAGS) $(CPPFLAGS) $(PROF_CFLAGS) $(CFLAGS) $(SANITIZER_FLAGS) \
		-MMD -MP -c -o $@ $<

TEST_LIB_OBJS := $(patsubst %.c,$(O)/obj/%.o,$(wildcard selftests/lib/*.c))
$(TEST_LIB_OBJS): PROF_CPPFLAGS += -Iselftests

selftests: all $(TEST_LIB_OBJS)
	$(call refuse_spaces,the selftests)
	@tools/setup kselftest
	$(MAKE) -C selftests BUILD=$(abspath $(O)) PROF_LIBS='$(PROF_LIBS)' \
		TEST_LIB='$(abspath $(TEST_LIB_OBJS))'

# These set up the machine before anything is compiled, and then call make themselves.
SCRIPT := MAKEFLAGS= MAKELEVEL=

check check-deep:
	$(call refuse_spaces,the selftests)
	@$(SCRIPT) selftests/check $(if $(filter check-deep,$@),--deep) --on '$(ON)' $(TESTS)

lint:
	@$(SCRIPT) tools/lint $(FILES)

demo:
	@$(SCRIPT) tools/demo

print-%:
	@echo '$($*)'

clean:
	rm -rf $(O)

# O=build on the command line would reach Kbuild, to which it means something else.
MAKEOVERRIDES := $(filter-out O=% CFLAGS=% LDFLAGS=%,$(MAKEOVERRIDES))
unexport O

.PHONY: all programs generated module selftests check check-deep lint demo clean
-include $(shell find $(O)/obj -name '*.d' 2>/dev/null)
