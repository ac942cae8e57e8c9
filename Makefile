VERSION := 0.1.0

include tools/package/target.mk
BUILD ?= build

CLANG ?= clang
BPFTOOL ?= $(firstword $(shell command -v bpftool) /usr/sbin/bpftool)
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

LIBRARIES := libbpf libelf zlib libzstd json-c libnl-3.0 libpcre2-8 libarchive libibverbs libmlx5 \
	librdmacm ncursesw libnl-route-3.0 libnl-genl-3.0 libevent_extra libevent_openssl libevent_core openssl
# Tables leave out the trailing members that a row does not need.
WARNINGS := -Wall -Wextra -Werror -Wno-missing-field-initializers
USER_FLAGS = -std=gnu11 -D_GNU_SOURCE -DRDMATRACE_VERSION='"$(VERSION)"' -Iuser -I. \
	-isystem $(BUILD)/generated $(shell $(PKG_CONFIG) --cflags $(LIBRARIES)) $(CPPFLAGS)
USER_LIBS = $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) -lm
BPF_ARCH := $(patsubst x86_64,x86,$(patsubst aarch64,arm64,$(MACHINE)))
BPF_FLAGS = -target bpf -mcpu=v3 -D__TARGET_ARCH_$(BPF_ARCH) -I. \
	-idirafter $(SYSROOT)/usr/include/$(MULTIARCH)
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all

USER_SOURCES := $(sort $(shell find user -name '*.c'))
BPF_SOURCES := $(wildcard bpf/*.bpf.c bpf/usage/*.bpf.c)
UNIT_SOURCES := $(wildcard tests/unit/*_test.c)
USER_OBJECTS := $(USER_SOURCES:%.c=$(BUILD)/obj/%.o)
BPF_OBJECTS := $(BPF_SOURCES:%.c=$(BUILD)/obj/%.o)
SANITIZED_OBJECTS := $(USER_SOURCES:%.c=$(BUILD)/sanitized/%.o)
UNIT_TESTS := $(UNIT_SOURCES:%.c=$(BUILD)/sanitized/%)
# The programs of `usage` are an object of their own, so that a trace does not create their maps.
USAGE_OBJECTS := $(filter $(BUILD)/obj/bpf/usage/%,$(BPF_OBJECTS))
SKELETONS := $(BUILD)/generated/probes.skel.h $(if $(USAGE_OBJECTS),$(BUILD)/generated/usage.skel.h)

ifeq ($(V),1)
say = @mkdir -p $(@D)
else
say = @printf '  %-8s %s\n' $(1) $@; mkdir -p $(@D)
Q = @
endif

.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all build-tools demo fleet-demo test test-full test-programs lint lint-code format docs clean

all: $(BUILD)/rdmatrace

build-tools:
	@$(PKG_CONFIG) --exists $(LIBRARIES) && command -v $(CLANG) $(BPFTOOL) >/dev/null || \
		{ echo "Compilers or libraries are missing: $(HOW_TO_GET_TOOLS)" >&2; exit 1; }

$(USER_OBJECTS) $(BPF_OBJECTS) $(SANITIZED_OBJECTS): | build-tools

$(BUILD)/rdmatrace: $(USER_OBJECTS)
	$(call say,LINK)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) $^ $(USER_LIBS) -o $@

$(BUILD)/obj/%.bpf.o: %.bpf.c Makefile
	$(call say,BPF)
	$(Q)$(CLANG) -O2 -g $(WARNINGS) -Wno-unused-parameter $(BPF_FLAGS) -MMD -MP -c $< -o $@

$(BUILD)/obj/probes.o: $(filter-out $(USAGE_OBJECTS),$(BPF_OBJECTS))
$(BUILD)/obj/usage.o: $(USAGE_OBJECTS)
$(BUILD)/obj/probes.o $(BUILD)/obj/usage.o:
	$(call say,BPF-LINK)
	$(Q)$(BPFTOOL) gen object $@ $^

$(BUILD)/generated/%.skel.h: $(BUILD)/obj/%.o
	$(call say,SKELETON)
	$(Q)$(BPFTOOL) gen skeleton $< name $*_bpf >$@

$(BUILD)/obj/%.o: %.c Makefile
	$(call say,CC)
	$(Q)$(CC) $(CFLAGS) $(WARNINGS) $(USER_FLAGS) -MMD -MP -c $< -o $@

$(BUILD)/sanitized/%.o: %.c Makefile
	$(call say,CC)
	$(Q)$(CC) -O1 -g $(SANITIZERS) $(WARNINGS) $(USER_FLAGS) -MMD -MP -c $< -o $@

$(addsuffix /user/trace/probe/loader.o,$(BUILD)/obj $(BUILD)/sanitized) \
$(addsuffix /user/trace/usage/tracker.o,$(BUILD)/obj $(BUILD)/sanitized): $(SKELETONS)

$(BUILD)/sanitized/rdmatrace: $(SANITIZED_OBJECTS)
	$(call say,LINK)
	$(Q)$(CC) $(SANITIZERS) $^ $(USER_LIBS) -o $@

$(BUILD)/sanitized/librdmatrace.a: $(filter-out %/main.o,$(SANITIZED_OBJECTS))
	$(call say,AR)
	$(Q)rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/sanitized/%_test: $(BUILD)/sanitized/%_test.o $(BUILD)/sanitized/librdmatrace.a
	$(call say,LINK)
	$(Q)$(CC) $(SANITIZERS) $^ $(USER_LIBS) -lcmocka -o $@

include tools/lab/lab.mk
include user/view/report/report.mk
include tools/bench/bench.mk
include tools/fleet/fleet.mk
include tests/fuzz/fuzz.mk
include tools/package/package.mk
-include $(patsubst %.o,%.d,$(USER_OBJECTS) $(BPF_OBJECTS) $(SANITIZED_OBJECTS)) $(UNIT_TESTS:=.d)

# These install what they lack, and only then start the make that looks for it.
PARALLEL = --no-print-directory $(if $(findstring -j,$(MAKEFLAGS)),,-j$(shell nproc))

demo:
	@tools/deps build lab
	@$(MAKE) $(PARALLEL) all lab-programs
	@LAB_BUILD=$(BUILD) tools/demo

fleet-demo:
	@tools/deps build lab fleet-demo
	@$(MAKE) $(PARALLEL) all lab-programs
	@LAB_BUILD=$(BUILD) tools/fleet/demo

test test-full:
	@tools/deps build lab package test $(if $(filter test-full,$@),cross test-full)
	@$(MAKE) $(PARALLEL) test-programs
	@LAB_BUILD=$(BUILD) tests/run $(if $(filter test-full,$@),--full) $(TESTS)

lint:
	@tools/deps build lab test lint
	@$(MAKE) $(PARALLEL) -k lint-code

test-programs: all $(BUILD)/sanitized/rdmatrace $(UNIT_TESTS) lab-programs

C_FILES = $(shell find bpf user vmlinux tests tools -name '*.[ch]')
SHELL_FILES = .ci/run $(shell find tests tools -name '*.bats' -o -name '*.bash' -o -name bashrc) \
	$(shell grep -rlE '^#!/bin/(ba)?sh' deploy tests tools)
# The lab's kernel module compiles only within a kernel's build.
TIDIED = $(patsubst %.c,$(BUILD)/tidy/%.ok,$(filter-out tools/lab/sriov/%,$(filter %.c,$(C_FILES))))

TIDY_FLAGS = $(USER_FLAGS)
$(BPF_SOURCES:%.c=$(BUILD)/tidy/%.ok): TIDY_FLAGS = $(BPF_FLAGS) -Wno-unused-parameter
$(LAB_SOURCES:%.c=$(BUILD)/tidy/%.ok): TIDY_FLAGS = -std=c11 $(LAB_CPPFLAGS)

# clang's own warnings count too: the build shows only gcc's.
$(BUILD)/tidy/%.ok: %.c .clang-tidy | $(SKELETONS) $(LAB_HEADERS)
	$(call say,TIDY)
	$(Q)$(CLANG) -fsyntax-only $(WARNINGS) $(TIDY_FLAGS) -MMD -MP -MT $@ -MF $(@:.ok=.d) $<
	$(Q)clang-tidy --quiet $< -- $(TIDY_FLAGS) >$@.log 2>&1 || { cat $@.log; exit 1; }
	$(Q)mv $@.log $@

lint-code: $(TIDIED)
	@clang-format --dry-run --Werror $(C_FILES)
		@tools/check-includes
	@shellcheck -x -P SCRIPTDIR $(sort $(SHELL_FILES))
	@echo "The linters found nothing"

format:
	@clang-format -i $(C_FILES)

docs: all
	$(BUILD)/rdmatrace schema --format markdown >docs/reference/events.md

clean:
	rm -rf $(BUILD)

-include $(wildcard $(TIDIED:.ok=.d))
