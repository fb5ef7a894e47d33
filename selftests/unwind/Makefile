# SPDX-License-Identifier: GPL-2.0
RUN_ON_paths_test := host deep-arm64
# An emulated x86 CPU on a busy host spends these short runs in its timer interrupts.
RUN_ON_paths_kmod_test := arm64-pauth
RUN_ON_names_kmod_test := deep-x86-6.12
RUN_ON_symbols_test := host arm64-pauth
RUN_ON_walk_test := host arm64-pauth
RUN_ON_signed_test := arm64-pauth
RUN_ON_stepping_test := host deep-arm64

# workloads/NAME-BUILD is workloads/NAME.c with the flags of BUILD.
NO_TABLES := -fno-asynchronous-unwind-tables -fno-unwind-tables
FLAGS_O0 := -O0
FLAGS_static := -static
FLAGS_lld = -B$(OUTPUT)/lld
FLAGS_static-pie := -static-pie
FLAGS_fixed := -no-pie
FLAGS_now := -Wl,-z,now
FLAGS_lld-fixed = $(FLAGS_lld) -no-pie
FLAGS_lld-static = $(FLAGS_lld) -static
FLAGS_debug-frame := $(NO_TABLES)
FLAGS_fp := $(NO_TABLES) -g0 -fno-omit-frame-pointer
FLAGS_fp-stripped := $(FLAGS_fp) -s
FLAGS_bare := $(NO_TABLES) -g0
ifneq ($(filter aarch64%,$(shell $(CROSS_COMPILE)gcc -dumpmachine)),)
WORKLOAD_CFLAGS += -mbranch-protection=pac-ret
FLAGS_hardened := -mbranch-protection=pac-ret+leaf+bti
else
FLAGS_hardened := -fcf-protection -Wl,-z,ibtplt
endif
FLAGS_hardened += -fstack-protector-all -fstack-clash-protection

STEPPED_BUILDS := O0 static lld debug-frame fp fp-stripped bare hardened
SHAPES_BUILDS := fixed static static-pie now lld lld-fixed lld-static debug-frame fp
BUILDS := $(sort $(STEPPED_BUILDS) $(SHAPES_BUILDS))
CUSTOM_WORKLOADS := plugin
TEST_GEN_FILES += $(addprefix workloads/,$(STEPPED_BUILDS:%=stepped-%) $(SHAPES_BUILDS:%=shapes-%) \
		    first.so second.so languages languages-dwarf4)

include ../common.mk

define build_rule
$$(OUTPUT)/workloads/%-$1: workloads/%.c $$(TEST_HEADERS) | $$(OUTPUT)/lld/ld
	@mkdir -p $$(@D)
	$$(CC) $$(TEST_CFLAGS) $$(WORKLOAD_CFLAGS) $$(FLAGS_$1) -o $$@ $$< $$(WORKLOAD_LIBS)
endef
$(foreach build,$(BUILDS),$(eval $(call build_rule,$(build))))

$(OUTPUT)/workloads/openmp: WORKLOAD_CFLAGS += -fopenmp
$(OUTPUT)/workloads/second.so: WORKLOAD_CFLAGS += -DWORK=second_work -DFRAME_SIZE=3000
$(OUTPUT)/workloads/languages-dwarf4: WORKLOAD_CFLAGS += -gdwarf-4

$(OUTPUT)/workloads/%.so: workloads/plugin.c $(TEST_HEADERS)
	@mkdir -p $(@D)
	$(CC) $(TEST_CFLAGS) $(WORKLOAD_CFLAGS) -fPIC -shared -o $@ $<

$(addprefix $(OUTPUT)/workloads/,languages languages-dwarf4): workloads/languages.cc $(TEST_HEADERS)
	@mkdir -p $(@D)
	$(CROSS_COMPILE)g++ $(filter-out -std=%,$(TEST_CFLAGS)) $(WORKLOAD_CFLAGS) -o $@ $<

# The test of line numbers reads these.
all: $(addprefix $(OUTPUT)/workloads/,shapes.c languages.cc)
$(addprefix $(OUTPUT)/workloads/,shapes.c languages.cc): $(OUTPUT)/%: %
	install -D -m 644 $< $@

# A cross compiler does not find ld.lld by -fuse-ld.
$(OUTPUT)/lld/ld:
	mkdir -p $(@D) && ln -sf $$(command -v ld.lld) $@

$(addprefix $(OUTPUT)/,agreement_test stepping_test signed_test walk_test): \
	 $(BUILD)/obj/tools/bench/unwind/tracee.o
$(OUTPUT)/obj/walk_test.o: TEST_CFLAGS += -fno-optimize-sibling-calls -fomit-frame-pointer
