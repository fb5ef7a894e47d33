# SPDX-License-Identifier: MIT
# Each NAME.proto here becomes "formats/NAME.pb-c.h" and a member of libprof.
PROTO_STEMS := $(patsubst libprof/%.proto,$(O)/gen/%.pb-c,$(wildcard libprof/formats/*.proto))

$(O)/gen/%.pb-c.c $(O)/gen/%.pb-c.h: libprof/%.proto
	@mkdir -p $(@D)
	protoc-c --proto_path=libprof --c_out=$(O)/gen $<

GENERATED += $(PROTO_STEMS:=.h) $(PROTO_STEMS:=.c)
LIBPROF_EXTRA_OBJS += $(PROTO_STEMS:%=$(O)/obj/%.o)

-include libprof/formats/page.mk
