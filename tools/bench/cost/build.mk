# SPDX-License-Identifier: MIT
$(O)/bench/cost-%: $(O)/obj/tools/bench/cost/%.o $(LIBPROF_INTERNAL)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) $(LIBPROF_INTERNAL) \
		-Wl,--as-needed $(PROF_LIBS)

$(O)/bench/cost-replay selftests: $(O)/obj/tools/bench/cost/tape.o

$(O)/bench/frames: tools/bench/workloads/frames.c
	@mkdir -p $(@D)
	$(CC) -O2 -fomit-frame-pointer -fno-optimize-sibling-calls -o $@ $<

bench:
	@tools/setup build test bench
	@$(MAKE) -s all $(addprefix $(O)/bench/,cost-measure cost-replay frames)
	PYTHONPATH=tools/bench python3 -B tools/bench/cost/compare.py --build $(O) $(ARGS)

.PHONY: bench
