# SPDX-License-Identifier: MIT
$(O)/bench/unwind-replay: $(addprefix $(O)/obj/tools/bench/unwind/,replay.o tracee.o) \
			  $(LIBPROF_INTERNAL)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ -Wl,--as-needed $(PROF_LIBS)

# The tests link the tracer too.
selftests: $(O)/obj/tools/bench/unwind/tracee.o

bench-unwind: $(O)/bench/unwind-replay
	tools/bench/unwind/run speed --only cc1plus,python3,xz

bench-corpus: all
	tools/bench/unwind/run corpus

.PHONY: bench-unwind bench-corpus
