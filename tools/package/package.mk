# The manual, and the ways onto a host: install, deb, static and image. docs/install.md describes them.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
MANDIR ?= $(PREFIX)/share/man
DOCDIR ?= $(PREFIX)/share/doc/rdmatrace
DATADIR ?= $(PREFIX)/share/rdmatrace
COMPLETIONDIR ?= $(PREFIX)/share/bash-completion/completions
UNITDIR ?= $(PREFIX)/lib/systemd/system
SYSCONFDIR ?= $(filter-out /usr /usr/local,$(PREFIX))/etc

PACKAGE := tools/package
MAN_PAGES := $(patsubst %.in,$(BUILD)/%,$(wildcard man/*.8.in))
DOCUMENTS := README.md CHANGELOG.md LICENSE LICENSE.GPL-2 $(wildcard docs/*.md docs/*.png docs/*/*.md)
CONFIG = $(DESTDIR)$(SYSCONFDIR)/rdmatrace/agent.conf
DEPLOY_FILES := $(patsubst deploy/%,%,$(shell find deploy -type f))
SLURM_SCRIPTS := $(addprefix slurm/,epilog health-check)

.PHONY: man install uninstall deb static image

man: $(MAN_PAGES)

# The pages take their options from --help, and so from a program that runs on this machine.
ifdef IS_CROSS
NATIVE_BUILD := $(BUILD)/native
.PHONY: $(NATIVE_BUILD)/rdmatrace
$(NATIVE_BUILD)/rdmatrace:
	@$(MAKE) --no-print-directory BUILD=$(NATIVE_BUILD) CROSS_COMPILE= CC=cc SYSROOT= \
		PKG_CONFIG=pkg-config CFLAGS=-O0 CPPFLAGS= LDFLAGS= $@
else
NATIVE_BUILD := $(BUILD)
# Or else `sudo make install` would leave files of root's among the user's.
all: man
endif

$(BUILD)/man/%.8: man/%.8.in $(PACKAGE)/man-page $(NATIVE_BUILD)/rdmatrace
	$(call say,MAN)
	$(Q)$(PACKAGE)/man-page $(NATIVE_BUILD)/rdmatrace $< >$@

# install -d would also change the mode of folders that exist.
install: $(BUILD)/rdmatrace man
	install -D -m 755 $< "$(DESTDIR)$(BINDIR)/rdmatrace"
	install -D -m 644 -t "$(DESTDIR)$(MANDIR)/man8" $(MAN_PAGES)
	for file in $(DOCUMENTS); do install -D -m 644 $$file "$(DESTDIR)$(DOCDIR)/$$file" || exit; done
	for file in $(DEPLOY_FILES); do \
		install -D -m 644 deploy/$$file "$(DESTDIR)$(DATADIR)/$$file" || exit; done
	cd "$(DESTDIR)$(DATADIR)" && chmod 755 $(SLURM_SCRIPTS) && \
		sed -i 's|^export PATH=|&$(BINDIR):|' $(SLURM_SCRIPTS)
	install -D -m 644 $(PACKAGE)/completion.bash "$(DESTDIR)$(COMPLETIONDIR)/rdmatrace"
	install -D -m 644 $(PACKAGE)/rdmatrace.service.in "$(DESTDIR)$(UNITDIR)/rdmatrace.service"
	sed -i 's|@BINDIR@|$(BINDIR)|; s|@SYSCONFDIR@|$(SYSCONFDIR)|' "$(DESTDIR)$(UNITDIR)/rdmatrace.service"
	[ -e "$(CONFIG)" ] || install -D -m 644 $(PACKAGE)/agent.conf "$(CONFIG)"

uninstall:
	! cmp -s $(PACKAGE)/agent.conf "$(CONFIG)" || rm "$(CONFIG)"
	rm -f "$(DESTDIR)$(BINDIR)/rdmatrace" "$(DESTDIR)$(COMPLETIONDIR)/rdmatrace" \
		"$(DESTDIR)$(UNITDIR)/rdmatrace.service" \
		$(foreach file,$(DEPLOY_FILES),"$(DESTDIR)$(DATADIR)/$(file)") \
		$(foreach page,$(notdir $(MAN_PAGES)),"$(DESTDIR)$(MANDIR)/man8/$(page)") \
		$(foreach file,$(DOCUMENTS),"$(DESTDIR)$(DOCDIR)/$(file)")
	for folder in $(foreach folder,$(shell find deploy -depth -type d), \
			"$(DESTDIR)$(DATADIR)$(folder:deploy%=%)") \
		$(foreach folder,$(shell find docs -depth -type d),"$(DESTDIR)$(DOCDIR)/$(folder)") \
		"$(DESTDIR)$(DOCDIR)" "$(DESTDIR)$(SYSCONFDIR)/rdmatrace"; do \
		[ ! -d "$$folder" ] || rmdir --ignore-fail-on-non-empty "$$folder"; done

ifdef IS_CROSS
deb:
	$(error A .deb's dependencies can be worked out only on its own architecture: use make static)
else
deb: all
	@rm -rf $(BUILD)/deb
	@$(MAKE) -s install DESTDIR=$(BUILD)/deb/debian/tmp PREFIX=/usr UNITDIR=/lib/systemd/system
	@$(PACKAGE)/deb $(VERSION) $(BUILD)/deb $(BUILD)
endif

# Where glibc would load the host's libraries, static/ stands in. Any such function that it lacks
# draws a warning from the linker, and so an error.
STATIC_SOURCES := $(wildcard $(PACKAGE)/static/*.c)
STATIC_OBJECTS := $(filter-out %/host_libraries.o,$(USER_OBJECTS)) \
	$(STATIC_SOURCES:%.c=$(BUILD)/obj/%.o)
# libarchive's own list has libraries for formats that we do not read.
STATIC_LIBS = -larchive -lbz2 -llzma -lnettle -lm $(shell $(PKG_CONFIG) --static --libs $(filter-out libarchive,$(LIBRARIES)))

static: $(BUILD)/static/rdmatrace

$(BUILD)/static/rdmatrace: $(STATIC_OBJECTS) $(PACKAGE)/package.mk
	$(call say,LINK)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -static-pie -s -Wl,--fatal-warnings,--wrap=dlopen,-u,verbs_provider_all \
		$(STATIC_OBJECTS) -Wl,--start-group $(STATIC_LIBS) -Wl,--end-group -o $@

IMAGE := $(BUILD)/rdmatrace_$(VERSION)_oci.tar

ifdef IS_CROSS
image:
	$(error The image takes this machine's getent and sh: build it on its own architecture)
else
image: $(IMAGE)
endif

$(IMAGE): $(BUILD)/static/rdmatrace $(PACKAGE)/image LICENSE docs/install.md
	$(call say,IMAGE)
	$(Q)$(PACKAGE)/image $(VERSION) $(MACHINE) $< $@

test-programs: static deb

-include $(STATIC_SOURCES:%.c=$(BUILD)/obj/%.d)
