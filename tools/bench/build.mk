# The benchmarks. All but bench-cpu need a GPU.

BENCHMARKS := $(patsubst tools/bench/%.c,$(BUILD)/bench/%,$(wildcard tools/bench/*.c))

$(BUILD)/bench/%: tools/bench/%.c tools/bench/timing.h $(HEADERS) $(LIBRARY)
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(COMPILE) $< $(USE_LIBRARY) $(STATIC_CUDART) -o $@

WORKLOADS := $(BUILD)/bench/workloads
$(WORKLOADS): tools/bench/workloads.cu tools/bench/timing.h
	$(NVCC_PROGRAM) -O2 $(CUDA_ARCH)

$(BUILD)/bench/kernels $(BUILD)/bench/patterns: $(BUILD)/bench/%: tools/bench/%.cu tools/bench/timing.h
	$(NVCC_PROGRAM) -O3 -arch=compute_90 -code=compute_90 $(SHARED_RUNTIME)
$(BUILD)/bench/large.ptx: tests/programs/cpu/features_libraries.cu
	$(subst -lineinfo,-G,$(NVCC_PROGRAM)) -arch=compute_90 -ptx
LIBRARY_CALLS := $(BUILD)/bench/libraries
$(LIBRARY_CALLS): tools/bench/libraries.cu tools/bench/timing.h | $(DEPS)/host_libraries.stamp
	$(NVCC_PROGRAM) -O2 $(USE_MATH_LIBRARIES) -ldl

# PROGRAM='./app arguments' times that instead, in both targets.
export PROGRAM
CPU_PROGRAMS = tools/bench/cpu_programs '$(abspath $(COMMAND))'
PATTERNS := 'float_atomics 20000' 'structs_in_place 262144' 'pointer_table 65536' 'small_launches 100000' \
            'many_arrays 2000' 'many_arrays 20000' 'grid_barriers 200' 'grid_barriers 2000' \
            'one_lock 512' 'one_lock 5120'
.PHONY: bench-cpu
ifdef PROGRAM
bench-cpu: all
	@$(CPU_PROGRAMS) "$$PROGRAM" "$$PROGRAM"
else
bench-cpu: all $(LIBRARY_CALLS) \
           $(addprefix $(BUILD)/,bench/kernels bench/patterns bench/large.ptx tests/features-debug)
	@tools/bench/cpu $(BUILD)
	@echo; for each in $(PATTERNS); do set -- "$$@" "$$each" "$(BUILD)/bench/patterns $$each"; done; \
	    $(CPU_PROGRAMS) "$$@"
	@LD_LIBRARY_PATH=$(DEPS_LIB):$$LD_LIBRARY_PATH $(COMMAND) run --cpu --summary=0 $(LIBRARY_CALLS) large_calls
endif

OVERHEAD = tools/bench/overhead '$(abspath $(COMMAND))'
.PHONY: bench
ifdef PROGRAM
bench: all
	@$(OVERHEAD) "$$PROGRAM" "$$PROGRAM"
else
bench: bench-cpu $(BENCHMARKS) $(WORKLOADS)
	@for benchmark in $(BENCHMARKS); do CUWARDEN_OPTIONS=backend=cuda:summary=0 $$benchmark || exit; done
	@CUWARDEN_OPTIONS=backend=host:summary=0 $(BUILD)/bench/calls
	@echo; for name in $$($(WORKLOADS)); do set -- "$$@" $$name "$(WORKLOADS) $$name"; done; \
	    $(OVERHEAD) "$$@" cublas "$(LIBRARY_CALLS) small_calls"
endif
