# The libraries that `cuwarden run` preloads. They need the toolkit's headers.

ENTRANCES := $(NVCC)
PRIVATE := $(BUILD)/lib/cuwarden
PRELOAD_OBJECTS := $(call objects,$(call sources,lib/entry/preload))
DRIVER_OBJECTS := $(call objects,$(call sources,lib/driver))
CUDART_OBJECTS := $(call objects,$(wildcard lib/entry/cudart/*.c))
# The names that the simulated driver and its runtime take from the toolkit.
TOOLKIT_LISTS := $(patsubst %,$(BUILD)/generated/%.def,runtime_functions driver_functions \
                                                       driver_forms driver_statuses library_functions)

# $(call link_entrance,soname,path from its folder to the library's)
link_entrance = $(LINK) -shared -Wl,-soname,$(1),-z,defs,-z,now,-Bsymbolic-functions $(filter %.o,$^) \
                -L$(BUILD)/lib -lcuwarden -ldl -Wl,-rpath,'$$ORIGIN/$(2)'

$(PRELOAD_OBJECTS) $(DRIVER_OBJECTS) $(CUDART_OBJECTS): private INCLUDES += -DCUW_ASSERTIONS=cuw_has_assertions
$(call objects,lib/entry/preload/dlsym.c): private override CFLAGS = -O2 -g
# AddressSanitizer follows frame pointers to find malloc's caller, and exceptions pass through new.
$(call objects,lib/entry/preload/heap.c): private override CFLAGS += -fno-omit-frame-pointer -fexceptions -fno-builtin
# A sanitizer calls the C library's functions while it starts, before instrumented code can run.
$(call objects,$(wildcard lib/entry/preload/*.c)): private INSTRUMENT :=

$(PRIVATE)/libcuwarden-preload.so: $(PRELOAD_OBJECTS) $(LIBRARY)
	@mkdir -p $(@D)
	@echo "LD $@"
	@$(call link_entrance,$(@F),..) -o $@

exports_of = nm -D --defined-only $(1) | sed -n 's/.* T \([A-Za-z0-9_]*\).*/\1/p'
as_rows = sort -u | sed -E 's/^(.*)_pt(ds|sz)$$/EXPORT(&, \1, true)/; t; s/.*/EXPORT(&, &, false)/'
# The driver has these since CUDA 13.2. With them here, their hooks are tested with any toolkit.
NEWER_FUNCTIONS := cuMemcpyWithAttributesAsync cuMemcpy3DWithAttributesAsync cuLaunchHostFunc_v2
LIST_runtime_functions = $(call exports_of,$(CUDA_LIB)libcudart.so) | $(as_rows)
LIST_driver_functions = { $(call exports_of,$(CUDA_LIB)stubs/libcuda.so); \
                          printf '%s\n' $(NEWER_FUNCTIONS) cuKernelGetLibrary; } | $(as_rows)
LIST_driver_forms = sed -n 's/.*\*PFN_\(cu[A-Za-z0-9_]*\)_v\([0-9]*\)).*/FORM(\1, \2)/p' \
                    $(lastword $(CUDA_INCLUDE))/cudaTypedefs.h | sort -u
LIST_driver_statuses = sed -n 's/^ *\(CUDA_SUCCESS\|CUDA_ERROR_[A-Z0-9_]*\) *=.*/STATUS(\1)/p' \
                       $(lastword $(CUDA_INCLUDE))/cuda.h
# cuBLAS's old interface is left out, since some of its functions return floats. Each of those also
# has a form with the suffix _v2.
MATH_LIBRARIES = $(wildcard $(patsubst %,$(CUDA_LIB)libcu%.so,blas fft rand solver sparse))
LIST_library_functions = $(if $(MATH_LIBRARIES),$(call exports_of,$(MATH_LIBRARIES)),true) | \
                         awk '/^cu(blas|fft|rand|solver|sparse)[A-Z]/ { all[$$0] } \
                              END { for (name in all) if (!(name "_v2" in all)) print "EXPORT(" name ")" }' | sort
$(TOOLKIT_LISTS): $(BUILD)/generated/%.def: $(BUILD)/settings lib/entry/build.mk
	@mkdir -p $(@D)
	@$(LIST_$*) >$@
$(call objects,lib/driver/exports.c lib/driver/startup.c lib/entry/cudart/exports.c \
               lib/entry/preload/libraries/exports.c): $(TOOLKIT_LISTS)

# Some clients look for the driver under the name without a version first.
$(PRIVATE)/dry/libcuda.so.1: $(DRIVER_OBJECTS) $(LIBRARY)
	@mkdir -p $(@D)
	@echo "LD $@"
	@$(call link_entrance,$(@F),../..) -o $@
	@ln -sf $(@F) $(@D)/libcuda.so

# It has the real runtime's name and symbol version, so the loader never looks for the real one.
CUDART_NAME = $(shell readelf -d $(CUDA_LIB)libcudart.so | sed -n 's/.*soname: \[\(.*\)\]/\1/p')
$(PRIVATE)/dry/libcudart.so: $(CUDART_OBJECTS) $(PRIVATE)/dry/libcuda.so.1
	@echo "LD $@"
	@$(call link_entrance,$(CUDART_NAME),../..) $(PRIVATE)/dry/libcuda.so.1 -Wl,--default-symver -o $@

ifneq ($(ENTRANCES),)
all: $(addprefix $(PRIVATE)/,libcuwarden-preload.so dry/libcudart.so dry/libcuda.so.1)
endif
