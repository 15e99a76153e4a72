# Formatting, static analysis and strict warnings.

CODE := $(shell find include lib tools tests docs -name '*.[ch]' -o -name '*.cu' -o -name '*.[ch]pp')
SCRIPTS := .ci/run $(shell grep -rlE '^.!/(usr/)?bin/(env )?(ba)?sh' tools tests docs)
# Without the toolkit, files that include its headers cannot be analysed.
NEED_CUDA := lib/device/cuda/% lib/preload/% lib/dry/% tests/programs/driver%
ANALYSED := $(filter-out $(if $(NVCC),,$(NEED_CUDA)),$(filter %.c,$(CODE)))
LINT_STAMPS := $(patsubst %,$(BUILD)/lint/%.stamp,$(ANALYSED))

$(BUILD)/lint/%.stamp: % $(filter %.h,$(CODE)) .clang-tidy | $(DEPS)/tests.stamp \
                       $(if $(NVCC),$(RUNTIME_FUNCTIONS))
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- -std=c11 $(INCLUDES) -Itests 2>/dev/null
	@$(if $(filter tests/%,$<),true,$(COMPILE) -Werror -c $< -o /dev/null)
	@touch $@

.PHONY: lint format
lint: $(LINT_STAMPS)
	@clang-format --dry-run --Werror $(CODE)
	@shellcheck $(SCRIPTS)
	@echo "lint: clean"

format:
	@clang-format -i $(CODE)
