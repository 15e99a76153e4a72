# The Check suites, and the whole programs that they run.

TEST_SOURCES := $(wildcard tests/support/*.c tests/*/*_test.c)
# nvcc's programs are not instrumented, so they cannot load a library that is.
CUDA_PROGRAMS := $(if $(SANITIZE),,$(NVCC))
TEST_RUNNER := $(BUILD)/tests/suites
TEST_PROGRAMS := $(addprefix $(BUILD)/tests/,process $(if $(CUDA_PROGRAMS),renamed))

$(DEPS)/tests.stamp: tools/deps | $(DEPS)/library.stamp
	@CC='$(CC)' tools/deps $(DEPS) check.h:check,libsubunit-dev jansson.h:libjansson-dev
	@touch $@

$(call objects,$(TEST_SOURCES)): | $(DEPS)/tests.stamp
$(call objects,$(TEST_SOURCES)): private INCLUDES += -Itests
$(call objects,$(TEST_SOURCES)): private WARNINGS += -Wno-conversion -Wno-pedantic \
    -Wno-missing-field-initializers -Wno-format-overflow

$(TEST_RUNNER): $(call objects,$(TEST_SOURCES)) $(LIB_OBJECTS)
	@mkdir -p $(@D)
	@echo "LD $@"
	@$(LINK) $^ $(LIB_LIBS) -lcheck -lsubunit -ljansson -lm -o $@

$(BUILD)/tests/%: tests/programs/%.c $(wildcard tests/programs/*.h) $(HEADERS) $(LIBRARY)
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(COMPILE) -O0 $< $(USE_LIBRARY) -o $@

$(BUILD)/tests/renamed: tests/programs/renamed.cu tests/programs/scenario.h $(HEADERS) $(LIBRARY)
	@mkdir -p $(@D)
	@echo "NVCC $<"
	@$(NVCC) -g -Iinclude -default-stream per-thread $< -L$(BUILD)/lib -lcuwarden \
	    -Xlinker -rpath,'$$ORIGIN/../lib' -o $@

RUN_TESTS = BUILD='$(abspath $(BUILD))' CC='$(CC)' NVCC='$(NVCC)' CUDA_INCLUDE='$(CUDA_INCLUDE)' \
            CUDA_LIB='$(CUDA_LIB)' SANITIZE='$(SANITIZE)' $(TEST_RUNNER)

.PHONY: test test-gpu test-programs
test-programs: all $(TEST_RUNNER) $(TEST_PROGRAMS) $(HEAT)
test: test-programs
	@$(RUN_TESTS) host $(ONLY)
test-gpu: test-programs
	@$(RUN_TESTS) cuda $(ONLY)
