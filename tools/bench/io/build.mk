# SPDX-License-Identifier: MIT
$(O)/bench/io-slowdown: $(O)/obj/tools/bench/io/slowdown.o
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $< -ldl

# The first lines, with no recorder, show the noise.
bench-io: $(O)/bench/io-slowdown all
	@$< none $(O)
	@for event in io io@1; do \
		$(O)/bin/profctl record -q -e $$event -o /dev/null -- $< $$event $(O) || exit; \
	done

.PHONY: bench-io
