# The manual's runnable examples.

HEAT := $(BUILD)/examples/heat

$(HEAT): docs/examples/heat.c docs/examples/heat.h $(HEADERS) $(LIBRARY) \
         $(if $(NVCC),$(call objects,docs/examples/heat_kernel.cu))
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(COMPILE) $(if $(NVCC),-DWITH_KERNEL) $< $(filter %.o,$^) $(USE_LIBRARY) \
	    $(if $(NVCC),$(STATIC_CUDART)) -o $@

SMOOTH := $(if $(ENTRANCES),$(BUILD)/examples/smooth)
$(BUILD)/examples/smooth: docs/examples/smooth.cu
	$(NVCC_PROGRAM) $(SHARED_RUNTIME)

.PHONY: demo
demo: all $(HEAT) $(SMOOTH)
	@docs/examples/demo $(HEAT) $(if $(SMOOTH),$(COMMAND) $(SMOOTH))

EXAMPLES := $(HEAT) $(SMOOTH) $(BUILD)/examples/arena

$(BUILD)/examples/%: docs/examples/%.c $(HEADERS) $(LIBRARY)
	@mkdir -p $(@D)
	@$(COMPILE) $< $(USE_LIBRARY) -o $@
