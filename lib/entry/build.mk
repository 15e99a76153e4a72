# The libraries that `cuwarden run` preloads. They need the toolkit's headers. They replace malloc,
# as a sanitizer does, so an instrumented build leaves them out.

ENTRANCES := $(if $(SANITIZE),,$(NVCC))
PRIVATE := $(BUILD)/lib/cuwarden
PRELOAD_OBJECTS := $(call objects,$(wildcard lib/entry/preload/*.c))
DRY_SOURCES := $(filter-out %/missing.c %/no_driver.c,$(wildcard lib/entry/sim/*.c))
DRY_OBJECTS := $(call objects,$(DRY_SOURCES)) \
               $(patsubst %.c,$(BUILD)/obj/%.per_thread.o,$(filter %_calls.c,$(DRY_SOURCES))) \
               $(call objects,lib/entry/sim/missing.c)
RUNTIME_FUNCTIONS := $(BUILD)/generated/runtime_functions.def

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

$(RUNTIME_FUNCTIONS): $(BUILD)/settings
	@mkdir -p $(@D)
	@nm -D --defined-only $(CUDA_LIB)libcudart.so | sed -n 's/.* T \([A-Za-z0-9_]*\).*/MISSING(\1)/p' >$@
$(call objects,lib/entry/sim/missing.c): $(RUNTIME_FUNCTIONS)

# It has the real runtime's name and symbol version, so the loader never looks for the real one.
CUDART_NAME = $(shell readelf -d $(CUDA_LIB)libcudart.so | sed -n 's/.*soname: \[\(.*\)\]/\1/p')
$(PRIVATE)/dry/libcudart.so: $(DRY_OBJECTS) $(LIBRARY)
	@mkdir -p $(@D)
	@echo "LD $@"
	@$(call link_entrance,$(CUDART_NAME),../..) -Wl,--default-symver -o $@

$(PRIVATE)/dry/libcuda.so.1: $(call objects,lib/entry/sim/no_driver.c) $(LIBRARY)
	@mkdir -p $(@D)
	@$(call link_entrance,$(@F),../..) -o $@

ifneq ($(ENTRANCES),)
all: $(addprefix $(PRIVATE)/,libcuwarden-preload.so dry/libcudart.so dry/libcuda.so.1)
endif
