# make fuzz [FUZZERS='log json'] [FUZZ_SECONDS=600]: see docs/development/architecture.md.

FUZZ := $(BUILD)/fuzz
FUZZERS ?= $(patsubst tests/fuzz/%_fuzz.c,%,$(wildcard tests/fuzz/*_fuzz.c))
FUZZ_LIBRARY_SOURCES := $(filter-out %/main.c,$(USER_SOURCES)) tests/fuzz/harness.c \
	tests/fuzz/events.c
FUZZ_OBJECTS := $(patsubst %.c,$(FUZZ)/obj/%.o,$(FUZZ_LIBRARY_SOURCES))

.PHONY: fuzz fuzz-programs

fuzz:
	@tools/deps build test
	@$(MAKE) $(PARALLEL) fuzz-programs
	@LAB_BUILD=$(BUILD) tests/fuzz/run $(if $(FUZZ_SECONDS),-t $(FUZZ_SECONDS)) $(FUZZERS)

fuzz-programs: all $(FUZZERS:%=$(FUZZ)/%_fuzz)

# The program comes first, since it makes the generated headers.
$(FUZZ)/obj/%.o: %.c tests/fuzz/fuzz.mk | $(BUILD)/rdmatrace
	$(call say,CC)
	$(Q)$(CLANG) -O1 -g $(SANITIZERS) -fsanitize=fuzzer-no-link $(WARNINGS) $(USER_FLAGS) \
		-MMD -MP -c $< -o $@

$(FUZZ)/librdmatrace.a: $(FUZZ_OBJECTS)
	$(call say,AR)
	$(Q)rm -f $@ && $(AR) rcs $@ $^

$(FUZZ)/%_fuzz: $(FUZZ)/obj/tests/fuzz/%_fuzz.o $(FUZZ)/librdmatrace.a
	$(call say,LINK)
	$(Q)$(CLANG) $(SANITIZERS) -fsanitize=fuzzer $^ $(USER_LIBS) -o $@

-include $(FUZZ_OBJECTS:.o=.d) $(FUZZERS:%=$(FUZZ)/obj/tests/fuzz/%_fuzz.d)
