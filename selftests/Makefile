# SPDX-License-Identifier: GPL-2.0
AREAS ?= $(patsubst %/Makefile,%,$(wildcard */Makefile))

all run_tests:
	@set -e; for area in $(AREAS); do \
		mkdir -p $(BUILD)/selftests/$$area; \
		$(MAKE) -C $$area OUTPUT=$(BUILD)/selftests/$$area $@; \
	done

.PHONY: all run_tests
