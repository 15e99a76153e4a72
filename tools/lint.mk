# Formatting, static analysis and strict warnings.

CODE := $(shell find include lib tools tests docs -name '*.[ch]' -o -name '*.cu' -o -name '*.cuh' -o -name '*.[ch]pp')
SCRIPTS := .ci/run packaging/cuwarden.bash \
           $(shell grep -rlE --exclude='*.md' '^.!/(usr/)?bin/(env )?(ba)?sh' tools tests docs)
# Without the toolkit, files that include its headers cannot be analysed.
NEED_CUDA := lib/device/cuda/% tools/bench/% lib/entry/preload/% lib/entry/cudart/% lib/driver/% \
             tests/programs/driver% tests/programs/modules%
ANALYSED := $(filter-out $(if $(NVCC),,$(NEED_CUDA)),$(filter %.c,$(CODE)))
LINT_STAMPS := $(patsubst %,$(BUILD)/lint/%.stamp,$(ANALYSED))

$(BUILD)/lint/%.stamp: % $(filter %.h,$(CODE)) .clang-tidy | $(DEPS)/tests.stamp \
                       $(if $(NVCC),$(TOOLKIT_LISTS))
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- -std=c11 $(INCLUDES) -Itests 2>/dev/null
	@$(if $(filter tests/%,$<),true,$(COMPILE) -fopenmp-simd -Werror -c $< -o /dev/null)
	@touch $@

# The C++ headers are analysed through the programs that include them. Left out:
#   non-private-member-variables   plain structs have constructors here
#   exception-escape               a test that throws is meant to end
$(BUILD)/lint/%.cpp.stamp: %.cpp $(filter %.h %.hpp,$(CODE)) .clang-tidy
	@mkdir -p $(@D)
	@clang-tidy --quiet --header-filter='\.hpp$$' $< \
	    --checks=-misc-non-private-member-variables-in-classes,-bugprone-exception-escape \
	    -- -std=c++17 -Iinclude 2>/dev/null
	@touch $@

# The module comes first, because the programs use it.
FORTRAN := include/cuwarden/cuwarden.f90 $(shell find tests docs -name '*.f90')
$(BUILD)/lint/fortran.stamp: $(FORTRAN)
	@mkdir -p $(@D)
	@gfortran -std=f2018 -Wall -Wextra -Wpedantic -Wimplicit-interface -Werror \
	    -ffree-line-length-100 -fsyntax-only -J$(@D) $^
	@touch $@

.PHONY: lint format
lint: all $(LINT_STAMPS) $(patsubst %,$(BUILD)/lint/%.stamp,$(filter %.cpp,$(CODE)) fortran)
	@clang-format --dry-run --Werror $(CODE)
	@tools/layers $(BUILD)/obj
	@tools/structure
	@shellcheck $(SCRIPTS)
	@echo "lint: clean"

format:
	@clang-format -i $(CODE)
