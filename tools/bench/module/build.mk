# SPDX-License-Identifier: MIT
$(O)/bench/module/timed: tools/bench/module/timed.c
	@mkdir -p $(@D)
	$(CC) $(PROF_CPPFLAGS) $(PROF_CFLAGS) -O2 -g -fomit-frame-pointer \
		-fno-optimize-sibling-calls -o $@ $<

bench-module:
	@MAKEFLAGS= tools/bench/module/run

.PHONY: bench-module
