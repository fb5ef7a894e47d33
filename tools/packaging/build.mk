# SPDX-License-Identifier: MIT
# make install, uninstall and deb.
prefix ?= $(or $(PREFIX),/usr/local)
bindir ?= $(prefix)/bin
libdir ?= $(prefix)/lib
includedir ?= $(prefix)/include
datadir ?= $(prefix)/share
mandir ?= $(datadir)/man

VERSION := $(shell sed -n 's/.*return "\([0-9.]*\)";/\1/p' libprof/base/version.c)
PKGCONFIG_IN += tools/packaging/libprof.pc.in

# What the static libdw and libunwind need in their turn.
STATIC_ONLY_LIBS := -llzma -lbz2

INSTALL_SCRIPT = DESTDIR='$(DESTDIR)' prefix='$(prefix)' bindir='$(bindir)' libdir='$(libdir)' \
		 includedir='$(includedir)' datadir='$(datadir)' mandir='$(mandir)' \
		 version=$(VERSION) libs='$(PROF_LIBS) $(STATIC_ONLY_LIBS)' tools/packaging/install

install: programs $(O)/man/profctl.1
	@$(INSTALL_SCRIPT) install $(O) $(PKGCONFIG_IN)

uninstall: programs $(O)/man/profctl.1
	@$(INSTALL_SCRIPT) uninstall $(O) $(PKGCONFIG_IN)

# Made from --help, so that the two cannot differ.
$(O)/man/profctl.1: $(O)/bin/profctl tools/packaging/make-man $(wildcard Documentation/man/*)
	tools/packaging/make-man $< $(@D)

deb:
	@$(SCRIPT) tools/packaging/make-deb $(VERSION)

.PHONY: install uninstall deb
