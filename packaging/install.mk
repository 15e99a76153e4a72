# make install and make dist. The installed files find each other by relative paths, so the layout
# below PREFIX is fixed and the tree can be moved.

PREFIX ?= /usr/local
VERSION := $(shell sed -n 's/^.define CUW_VERSION "\(.*\)"/\1/p' include/cuwarden/types.h)
PACKAGING := $(BUILD)/packaging
TARBALL := $(BUILD)/cuwarden-$(VERSION).tar.gz

$(PACKAGING)/%: packaging/%.in include/cuwarden/types.h
	@mkdir -p $(@D)
	@sed 's/@VERSION@/$(VERSION)/' $< >$@

$(PACKAGING)/cuwarden.1: $(PACKAGING)/cuwarden.man packaging/manual.awk $(COMMAND)
	@$(COMMAND) run --help >$(@D)/run.help
	@$(COMMAND) report --help >$(@D)/report.help
	@awk -f packaging/manual.awk $(@D)/run.help $(@D)/report.help $< >$@

# $(call put,mode,files,folder below the prefix)
put = install -D -m $(1) $(2) -t "$(DESTDIR)$(PREFIX)/$(3)"

.PHONY: install dist
install: all $(addprefix $(PACKAGING)/,cuwarden.1 cuwarden.pc cuwarden-config-version.cmake)
	@echo "INSTALL $(DESTDIR)$(PREFIX)"
	@$(call put,755,$(COMMAND),bin)
	@$(call put,755,$(LIBRARY).0,lib)
	@ln -sf $(notdir $(LIBRARY)).0 "$(DESTDIR)$(PREFIX)/lib/$(notdir $(LIBRARY))"
ifneq ($(ENTRANCES),)
	@$(call put,755,$(PRIVATE)/*.so,lib/cuwarden)
	@$(call put,755,$(PRIVATE)/dry/*,lib/cuwarden/dry)
endif
	@$(call put,644,include/cuwarden/*.*,include/cuwarden)
	@$(call put,644,include/cuwarden/detail/*,include/cuwarden/detail)
	@$(call put,644,$(PACKAGING)/cuwarden.pc,lib/pkgconfig)
	@$(call put,644,packaging/*.cmake $(PACKAGING)/*.cmake,lib/cmake/cuwarden)
	@$(call put,644,$(PACKAGING)/cuwarden.1,share/man/man1)
	@install -D -m 644 packaging/cuwarden.bash \
	    "$(DESTDIR)$(PREFIX)/share/bash-completion/completions/cuwarden"
	@$(call put,644,README.md CHANGELOG.md,share/doc/cuwarden)
	@$(call put,644,docs/*.md,share/doc/cuwarden/docs)

dist:
	@mkdir -p $(BUILD)
	@git diff --quiet HEAD || echo "cuwarden: the tarball leaves out uncommitted changes" >&2
	@git archive --prefix=cuwarden-$(VERSION)/ -o $(TARBALL) HEAD
	@echo $(TARBALL)
