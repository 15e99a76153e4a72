# make fuzz: runs each tests/fuzz/NAME.c under libFuzzer, on the host backend's sources. It starts
# from the inputs in tests/fuzz/seeds/NAME/, and leaves an input that fails in $(FUZZ).

FUZZ := $(BUILD)/fuzz
FUZZ_RUNS ?= 50000
FUZZ_SEED ?= 1
FUZZERS := $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_CC := clang -O1 -g -pthread -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all
FUZZED := $(sort $(filter-out lib/device/cuda/%,$(LIB_SOURCES)) lib/device/no_cuda.c) \
          $(call sources,tools/cuwarden/merge)
fuzz_objects = $(call objects,$(addprefix fuzz/,$(1)))

$(BUILD)/obj/fuzz/%.o: %.c | $(DEPS)/tests.stamp
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(FUZZ_CC) -std=c11 -DCUW_ASSERTIONS $(INCLUDES) -MMD -MP -c $< -o $@

# An archive, so that a fuzzer gets only what it calls.
$(FUZZ)/fuzzed.a: $(call fuzz_objects,$(FUZZED))
	@mkdir -p $(@D)
	@rm -f $@ && $(AR) qcs $@ $^

$(FUZZERS:%=$(FUZZ)/%): $(FUZZ)/%: $(call fuzz_objects,tests/fuzz/%.c) $(FUZZ)/fuzzed.a
	@echo "LD $@"
	@$(FUZZ_CC) $^ $(STATIC_LIBS) -L$(DEPS_LIB) -ljansson -ldl -o $@

# The seeds of the DWARF reader are compiled.
$(FUZZ)/dwarf.seeds: lib/base/region.c
	@mkdir -p $@
	@for form in dwarf-4 dwarf-5 z; do \
	    clang -O2 -g -g$$form -shared -fPIC -nostdlib $(INCLUDES) $< -o $@/$$form && \
	    objcopy --only-keep-debug $@/$$form || exit; done
fuzz-dwarf: $(FUZZ)/dwarf.seeds

.PHONY: fuzz $(FUZZERS:%=fuzz-%)
fuzz: $(FUZZERS:%=fuzz-%)
$(FUZZERS:%=fuzz-%): fuzz-%: $(FUZZ)/%
	@rm -rf $<.corpus && mkdir $<.corpus
	@$< -seed=$(FUZZ_SEED) -runs=$(FUZZ_RUNS) -max_len=20000 -timeout=10 -artifact_prefix=$<- \
	    $<.corpus $(wildcard tests/fuzz/seeds/$*) $(filter %.seeds,$^) >$<.log 2>&1 || \
	    { tail -n 60 $<.log; exit 1; }
	@echo "fuzz $*: $$(grep '^Done' $<.log)"
