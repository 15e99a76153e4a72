# The benchmarks. They need a GPU.

BENCHMARKS := $(patsubst tools/bench/%.c,$(BUILD)/bench/%,$(wildcard tools/bench/*.c))

$(BUILD)/bench/%: tools/bench/%.c tools/bench/timing.h $(HEADERS) $(LIBRARY)
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(COMPILE) $< $(USE_LIBRARY) $(STATIC_CUDART) -o $@

.PHONY: bench
bench: all $(BENCHMARKS)
	@for benchmark in $(BENCHMARKS); do CUWARDEN_OPTIONS=backend=cuda:summary=0 $$benchmark || exit; done
