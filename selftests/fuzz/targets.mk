# SPDX-License-Identifier: GPL-2.0
# From the top of the checkout: make -f selftests/fuzz/targets.mk fuzzers
override O := build/fuzz
override CC := clang
override CFLAGS := -O1 -gline-tables-only -fsanitize=fuzzer-no-link -Wno-error
override SANITIZE := address,undefined
include Makefile

FUZZERS := $(patsubst selftests/fuzz/%.c,$(O)/%,$(wildcard selftests/fuzz/*_fuzzer.c))

fuzzers: $(FUZZERS) $(O)/save_examples $(patsubst %,$(O)/specimen%.so,-zlib -zstd)

# With its comparisons traced, the search for a similar name would take nearly all the time.
$(O)/obj/libprof/events/catalog.o: override CFLAGS += -fno-sanitize=fuzzer-no-link

$(O)/%_fuzzer: $(O)/obj/selftests/fuzz/%_fuzzer.o $(O)/obj/selftests/fuzz/fuzz.o $(LIBPROF_INTERNAL)
	$(CC) -fsanitize=fuzzer -o $@ $^ $(PROF_LIBS)

$(O)/save_examples: $(patsubst %,$(O)/obj/selftests/exports/%.o,save_examples examples) \
		    $(LIBPROF_INTERNAL)
	$(CC) -o $@ $^ $(PROF_LIBS)

# Small, so that most changes hit a table, and in one segment that starts the file.
$(O)/specimen.so: selftests/fuzz/specimen.c
	@mkdir -p $(@D)
	gcc -O2 -g -fPIC -shared -nostdlib -fdebug-prefix-map=$(CURDIR)=. \
		-Wl,-z,noseparate-code,-z,norelro,-e,leaf -o $@ $<

$(O)/specimen-%.so: $(O)/specimen.so
	objcopy --compress-debug-sections=$* $< $@

.PHONY: fuzzers
.SECONDARY:
