# The libraries that `cuwarden run` preloads. They need the toolkit's headers. They replace malloc,
# as a sanitizer does, so an instrumented build leaves them out.

ENTRANCES := $(if $(SANITIZE),,$(NVCC))
PRIVATE := $(BUILD)/lib/cuwarden
PRELOAD_OBJECTS := $(call objects,$(wildcard lib/entry/preload/*.c lib/entry/preload/*/*.c))
# The objects of a stand-in's folder: *_calls.c twice, and missing.c last.
stand_in_objects = $(call objects,$(filter-out %/missing.c,$(wildcard $(1)/*.c))) \
                   $(patsubst %.c,$(BUILD)/obj/%.per_thread.o,$(wildcard $(1)/*_calls.c)) \
                   $(call objects,$(1)/missing.c)
# The names that the stand-ins take from the toolkit.
RUNTIME_FUNCTIONS := $(patsubst %,$(BUILD)/generated/%.def,runtime_functions driver_functions driver_statuses)

# $(call link_entrance,soname,path from its folder to the library's)
link_entrance = $(LINK) -shared -Wl,-soname,$(1),-z,defs,-z,now,-Bsymbolic-functions $(filter %.o,$^) \
                -L$(BUILD)/lib -lcuwarden -ldl -Wl,-rpath,'$$ORIGIN/$(2)'

$(call objects,lib/entry/preload/dlsym.c): private override CFLAGS = -O2 -g
# AddressSanitizer follows frame pointers to find malloc's caller, and exceptions pass through new.
$(call objects,lib/entry/preload/heap.c): private override CFLAGS += -fno-omit-frame-pointer -fexceptions -fno-builtin

$(PRIVATE)/libcuwarden-preload.so: $(PRELOAD_OBJECTS) $(LIBRARY)
	@mkdir -p $(@D)
	@echo "LD $@"
	@$(call link_entrance,$(@F),..) -o $@

$(BUILD)/obj/%.per_thread.o: %.c $(BUILD)/settings | $(DEPS)/library.stamp
	@mkdir -p $(@D)
	@$(COMPILE) -DCUDA_API_PER_THREAD_DEFAULT_STREAM -fPIC -fvisibility=hidden -MMD -MP -c $< -o $@

list_functions = nm -D --defined-only $(1) | sed -n 's/.* T \([A-Za-z0-9_]*\).*/MISSING(\1)/p'
LIST_runtime_functions = $(call list_functions,$(CUDA_LIB)libcudart.so)
LIST_driver_functions = $(call list_functions,$(CUDA_LIB)stubs/libcuda.so)
LIST_driver_statuses = sed -n 's/^ *\(CUDA_SUCCESS\|CUDA_ERROR_[A-Z0-9_]*\) *=.*/STATUS(\1)/p' \
                       $(lastword $(CUDA_INCLUDE))/cuda.h
$(RUNTIME_FUNCTIONS): $(BUILD)/generated/%.def: $(BUILD)/settings
	@mkdir -p $(@D)
	@$(LIST_$*) >$@
$(call objects,$(addprefix lib/entry/sim/,missing.c driver/missing.c driver/devices.c)): $(RUNTIME_FUNCTIONS)

# It has the real runtime's name and symbol version, so the loader never looks for the real one.
CUDART_NAME = $(shell readelf -d $(CUDA_LIB)libcudart.so | sed -n 's/.*soname: \[\(.*\)\]/\1/p')
$(PRIVATE)/dry/libcudart.so: $(call stand_in_objects,lib/entry/sim) $(LIBRARY)
	@mkdir -p $(@D)
	@echo "LD $@"
	@$(call link_entrance,$(CUDART_NAME),../..) -Wl,--default-symver -o $@

$(PRIVATE)/dry/libcuda.so.1: $(call stand_in_objects,lib/entry/sim/driver) $(PRIVATE)/dry/libcudart.so
	@echo "LD $@"
	@$(call link_entrance,$(@F),../..) $(PRIVATE)/dry/libcudart.so -o $@

ifneq ($(ENTRANCES),)
all: $(addprefix $(PRIVATE)/,libcuwarden-preload.so dry/libcudart.so dry/libcuda.so.1)
endif
