# SPDX-License-Identifier: MIT
$(O)/bench/contexts: $(O)/obj/tools/bench/contexts/contexts.o $(LIBPROF_INTERNAL)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -Wl,--as-needed $(PROF_LIBS)

bench-contexts: $(O)/bench/contexts $(O)/bin/profctl
	$^ $(O)/bench/contexts.prof

.PHONY: bench-contexts
