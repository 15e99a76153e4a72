# The benchmarks. All but bench-cpu need a GPU.

BENCHMARKS := $(patsubst tools/bench/%.c,$(BUILD)/bench/%,$(wildcard tools/bench/*.c))

$(BUILD)/bench/%: tools/bench/%.c tools/bench/timing.h $(HEADERS) $(LIBRARY)
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(COMPILE) $< $(USE_LIBRARY) $(STATIC_CUDART) -o $@

WORKLOADS := $(BUILD)/bench/workloads
$(WORKLOADS): tools/bench/workloads.cu tools/bench/timing.h
	$(NVCC_PROGRAM) -O2 $(CUDA_ARCH)

$(BUILD)/bench/kernels: tools/bench/kernels.cu tools/bench/timing.h
	$(NVCC_PROGRAM) -O3 -arch=compute_90 -code=compute_90 $(SHARED_RUNTIME)
$(BUILD)/bench/large.ptx: tests/programs/features_libraries.cu
	$(subst -lineinfo,-G,$(NVCC_PROGRAM)) -arch=compute_90 -ptx
LIBRARY_CALLS := $(BUILD)/bench/libraries
$(LIBRARY_CALLS): tools/bench/libraries.cu tools/bench/timing.h | $(DEPS)/host_libraries.stamp
	$(NVCC_PROGRAM) -O2 $(USE_MATH_LIBRARIES) -ldl
.PHONY: bench-cpu
bench-cpu: all $(LIBRARY_CALLS) $(addprefix $(BUILD)/,bench/kernels bench/large.ptx tests/features-debug)
	@tools/bench/cpu $(BUILD)
	@LD_LIBRARY_PATH=$(DEPS_LIB):$$LD_LIBRARY_PATH $(COMMAND) run --cpu --summary=0 $(LIBRARY_CALLS) large_calls

# PROGRAM='./app arguments' times that instead.
OVERHEAD = tools/bench/overhead '$(abspath $(COMMAND))'
.PHONY: bench
ifdef PROGRAM
export PROGRAM
bench: all
	@$(OVERHEAD) "$$PROGRAM" "$$PROGRAM"
else
bench: bench-cpu $(BENCHMARKS) $(WORKLOADS)
	@for benchmark in $(BENCHMARKS); do CUWARDEN_OPTIONS=backend=cuda:summary=0 $$benchmark || exit; done
	@CUWARDEN_OPTIONS=backend=host:summary=0 $(BUILD)/bench/calls
	@echo; for name in $$($(WORKLOADS)); do set -- "$$@" $$name "$(WORKLOADS) $$name"; done; \
	    $(OVERHEAD) "$$@" cublas "$(LIBRARY_CALLS) small_calls"
endif
