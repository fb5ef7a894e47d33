# SPDX-License-Identifier: MIT
$(O)/bench/merge-ranks: $(O)/obj/tools/bench/merge/ranks.o $(LIBPROF_INTERNAL)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -Wl,--as-needed $(PROF_LIBS)

bench-merge: $(O)/bench/merge-ranks $(O)/bin/profctl
	tools/bench/merge/run $^

.PHONY: bench-merge
