# SPDX-License-Identifier: GPL-2.0
# Called by the top Makefile. Builds $(BUILD)/selftests, from which run_kselftest.sh runs.
ALL_AREAS := $(patsubst %/Makefile,%,$(wildcard */Makefile))
AREAS ?= $(ALL_AREAS)
KSELFTEST := $(CACHE)/kselftest/tools/testing/selftests
TREE := $(BUILD)/selftests

all: $(AREAS)
	@cp -ru $(KSELFTEST)/run_kselftest.sh $(KSELFTEST)/kselftest $(TREE)
	@$(MAKE) -s -j1 emit_places 2>/dev/null | cut -d' ' -f1 >$(TREE)/kselftest-list.txt

$(ALL_AREAS):
	@mkdir -p $(TREE)/$@
	$(MAKE) -C $@ OUTPUT=$(TREE)/$@

# A line for each test: AREA:TEST PLACE...
emit_places:
	@set -e; for area in $(ALL_AREAS); do $(MAKE) -s -C $$area OUTPUT=$(TREE)/$$area $@; done

.PHONY: all emit_places $(ALL_AREAS)
