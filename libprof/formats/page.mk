# SPDX-License-Identifier: MIT
# The HTML export embeds these. Without Debian's packages, install them with
# `npm install d3-selection@1 d3-format@1 d3-color@1` and set D3_DIR to that node_modules.
D3_DIR ?= /usr/share/nodejs
PAGE_LIBRARIES := $(foreach name,selection format color,$(D3_DIR)/d3-$(name)/dist/d3-$(name).min.js)
PAGE_SCRIPTS := $(patsubst %,libprof/formats/page/%.js,text tree measure flame table quality main)

$(O)/gen/formats/page.html: libprof/formats/page/page.css libprof/formats/page/body.html \
			    $(PAGE_LIBRARIES) $(PAGE_SCRIPTS)
	@mkdir -p $(@D)
	{ echo '<style>' && cat $< && echo '</style>' && cat $(word 2,$^) && \
	  for script in $(filter %.js,$^); do \
		echo '<script>' && grep -v '^//# sourceMappingURL' $$script && echo '</script>' || exit; \
	  done; } >$@

# An initialiser rather than .incbin, which a compiler cache cannot see through.
$(O)/gen/formats/page.inc: $(O)/gen/formats/page.html
	od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g' >$@

GENERATED += $(O)/gen/formats/page.inc
