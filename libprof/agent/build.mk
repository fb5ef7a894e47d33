# SPDX-License-Identifier: MIT
# The agent, and the static libraries by which a program's own code reaches it.
AGENT := $(O)/lib/pmuprof/libpmuprof-agent.so
AGENT_DIR := $(O)/obj/libprof/agent
AGENT_SOURCES := $(wildcard libprof/agent/*.c)
AGENT_PKGCONFIG := libprof/agent/linked/pmuprof-user.pc.in libprof/agent/linked/pmuprof-sde.pc.in

# Global Arrays is optional. GA_CONFIG=/path/to/ga-config picks one, and GA_CONFIG= none.
GA_CONFIG ?= $(if $(CROSS_COMPILE),,$(shell command -v ga-config))
ifeq ($(GA_CONFIG),)
AGENT_SOURCES := $(filter-out %/ga_calls.c,$(AGENT_SOURCES))
else
AGENT_PKGCONFIG += $(O)/gen/pmuprof-ga.pc.in
ALL += $(O)/lib/libpmuprof-ga.a
endif

# Whatever CFLAGS say: some functions must end in a tail call, the wrappers must keep their names,
# and the headers must not rename the functions that we define. Debug data would put what is
# inlined in a wrapper at the end of the user's paths.
$(AGENT_DIR)/%.o: override CFLAGS += -O2 -g0 -foptimize-sibling-calls -fasynchronous-unwind-tables \
	-fno-reorder-blocks-and-partition -fno-partial-inlining -fno-ipa-icf -fno-lto \
	-U_FORTIFY_SOURCE -U_FILE_OFFSET_BITS -U_TIME_BITS -Wno-unused-parameter \
	-Wno-nonnull-compare -fno-delete-null-pointer-checks

# Bound at once, as the first call of a function may be in a signal handler.
$(AGENT): $(AGENT_SOURCES:%.c=$(O)/obj/%.o)
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) -shared -Wl,-soname,$(@F) -Wl,-z,now,-z,nodelete,-z,defs,--as-needed \
		-Wl,-z,start-stop-visibility=hidden -o $@ $^ -ldl -pthread

$(AGENT_DIR)/ga_calls.o $(AGENT_DIR)/linked/ga.o: PROF_CPPFLAGS += $(shell $(GA_CONFIG) --cppflags)

$(O)/lib/libpmuprof-%.a: $(AGENT_DIR)/linked/%.o $(AGENT_DIR)/linked/find.o
	@mkdir -p $(@D)
	rm -f $@
	$(AR) qcs $@ $^

# With -u the order of GA and of the wrappers on the command line does not matter.
$(O)/gen/pmuprof-ga.pc.in: libprof/agent/linked/pmuprof-ga.pc.in $(AGENT_DIR)/linked/ga.o
	@mkdir -p $(@D)
	wraps=$$(nm $(lastword $^) | sed -n 's/.* T __wrap_\(.*\)/,--wrap=\1,-u,\1/p' | tr -d '\n'); \
	libs=$$({ $(GA_CONFIG) --ldflags; $(GA_CONFIG) --libs; $(GA_CONFIG) --flibs; } | tr '\n' ' '); \
	sed -e "s|@ga_wraps@|$$wraps,-u,__wrap_pnga_sync|" -e "s|@ga_libs@|$$libs|" $< >$@

define agent_pkgconfig
ALL += $(O)/lib/pkgconfig/$(basename $(notdir $1))
$(O)/lib/pkgconfig/$(basename $(notdir $1)): $1
	@mkdir -p $$(@D)
	sed -e 's|@libdir@|$$$${pcfiledir}/..|; s|@version@|$$(VERSION)|' \
		-e 's|@includedir@|$$$${pcfiledir}/$(shell realpath -m --relative-to=$(O)/lib/pkgconfig include)|' \
		$$< >$$@
endef
$(foreach file,$(AGENT_PKGCONFIG),$(eval $(call agent_pkgconfig,$(file))))

PKGCONFIG_IN += $(AGENT_PKGCONFIG)
ALL += $(AGENT) $(O)/lib/libpmuprof-user.a
.SECONDARY: $(AGENT_DIR)/linked/user.o $(AGENT_DIR)/linked/find.o
