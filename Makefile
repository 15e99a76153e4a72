# make             the library and the command, in build/
# make demo        a small simulation with planted bugs
# make test        all tests that need no GPU
# make test-gpu    the same suites, and more, on a real GPU
# make bench       timings on a GPU, each beside its baseline
# make bench-cpu   those of --cpu alone, which need no GPU
# make fuzz        the parsers, under libFuzzer
# make install     into PREFIX, below DESTDIR if that is set
# make dist        a tarball of the last commit
# make lint        formatting, static analysis and strict warnings
#
# CC picks the compiler. CUDA_HOME=path picks a toolkit, and CUDA_HOME= none.
# SANITIZE=address,undefined or SANITIZE=thread instruments everything; give each its own BUILD folder.

# Not taken from the environment, where conda's compilers put a name of their own.
BUILD := build
TARGET := $(shell $(CC) -dumpmachine)
CPU := $(firstword $(subst -, ,$(TARGET)))
DEPS ?= .deps/$(TARGET)
# CC's own C++ compiler: gcc-13 gives g++-13, clang gives clang++, and cc gives c++.
ifeq ($(origin CXX),default)
CXX := $(shell echo '$(CC)' | sed -E 's,gcc([^/]*)$$,g++\1,; s,clang([^/]*)$$,clang++\1,; s,\<cc$$,c++,')
endif
# nvcc takes no launcher and no options. It reads its flags from here also when a test runs it.
HOST_COMPILER := $(lastword $(filter-out -%,$(CXX)))
export NVCC_PREPEND_FLAGS += -ccbin=$(HOST_COMPILER)
CFLAGS ?= -O2 -g
CUDA_HOME ?= $(patsubst %/bin/nvcc,%,$(firstword $(shell command -v nvcc) \
                                                 $(wildcard /usr/local/cuda/bin/nvcc)))
# The environment's CUDA_HOME often outlives its toolkit.
NVCC := $(if $(CUDA_HOME),$(wildcard $(CUDA_HOME)/bin/nvcc))
# Machine code for each major architecture, and the oldest one's PTX for any that those do not fit.
OLDEST_ARCH = $(shell $(NVCC) --list-gpu-arch | sort -V | head -n 1)
CUDA_ARCH ?= -arch=all-major -gencode arch=$(OLDEST_ARCH),code=$(OLDEST_ARCH) \
             -Wno-deprecated-gpu-targets
MAKEFLAGS += -j$(shell nproc) --no-builtin-rules

WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla \
            -Wstrict-prototypes -Wmissing-prototypes -Wno-format-truncation \
            -Wno-missing-field-initializers -Wno-unknown-warning-option
# clang also warns of __auto_type, of loops that it cannot vectorise, and of an int as an enum or
# a double as a bool.
ifneq ($(findstring clang,$(shell $(CC) --version)),)
WARNINGS += -Wno-gnu-auto-type -Wno-pass-failed -Wno-sign-conversion -Wno-float-conversion
endif
INSTRUMENT := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all)
CUDA_INCLUDE := $(if $(NVCC),-isystem $(firstword $(wildcard \
                    $(CUDA_HOME)/targets/*/include/cuda.h) $(CUDA_HOME)/include/cuda.h))
CUDA_INCLUDE := $(CUDA_INCLUDE:/cuda.h=)
CUDA_LIB := $(dir $(firstword $(wildcard $(addsuffix /libcudart_static.a, \
                $(addprefix $(CUDA_HOME)/,lib64 lib targets/*/lib lib/*-linux-gnu)))))
INCLUDES := -D_GNU_SOURCE -Iinclude -Ilib -Itools/cuwarden -I$(BUILD)/generated -isystem $(DEPS)/usr/include $(CUDA_INCLUDE)
COMPILE = $(CC) -std=c11 $(INCLUDES) $(WARNINGS) $(INSTRUMENT) -pthread $(CPPFLAGS) $(CFLAGS)
DEPS_LIB := $(DEPS)/usr/lib/$(CPU)-linux-gnu
LINK = $(CC) $(INSTRUMENT) -pthread -L$(DEPS_LIB) $(LDFLAGS)

objects = $(patsubst %,$(BUILD)/obj/%.o,$(basename $(1)))

# $(call sources,folders) lists the C files in those folders and below them.
sources = $(sort $(shell find $(1) -name '*.c'))

LIB_SOURCES := $(call sources,$(addprefix lib/,base stack report registry ptx device/sim sync core \
                                               allocator checkers ops runtime entry/api)) \
               lib/device/device.c lib/device/core_dump.c lib/device/pattern.c lib/device/reserved.c \
               lib/device/debugger_output.c lib/device/scan.c \
               $(if $(NVCC),$(wildcard lib/device/cuda/*.c lib/device/cuda/*.cu),lib/device/no_cuda.c)
LIB_OBJECTS := $(call objects,$(LIB_SOURCES))
STATIC_CUDART := $(CUDA_LIB)libcudart_static.a -ldl -lrt
STATIC_LIBS := -l:libsupc++.a -l:liblz4.a -l:libzstd.a -l:libz.a -lm
LIB_LIBS := $(STATIC_LIBS) $(if $(NVCC),$(STATIC_CUDART),-ldl)
HEADERS := $(wildcard include/cuwarden/*.* include/cuwarden/detail/*)
LIBRARY := $(BUILD)/lib/libcuwarden.so
COMMAND := $(BUILD)/bin/cuwarden
USE_LIBRARY = -L$(BUILD)/lib -lcuwarden -Wl,-rpath,'$$ORIGIN/../lib'

.PHONY: all clean
.DELETE_ON_ERROR:
all: $(LIBRARY) $(COMMAND)

clean:
	rm -rf $(BUILD)

# $(call require,libraries in the table of tools/deps)
define require
@BUILD_PROGRAM='$(CC) $(INCLUDES) $(CPPFLAGS) -L$(DEPS_LIB) $(LDFLAGS)' \
    tools/deps $(DEPS) '$(subst x86_64,amd64,$(subst aarch64,arm64,$(CPU)))' $(1)
@mkdir -p $(@D) && touch $@
endef

$(DEPS)/library.stamp: tools/deps $(BUILD)/settings
	$(call require,libsupc++ uthash jansson lz4 zstd zlib)

# Changes when the compilers or the flags do, so that everything is then rebuilt.
SETTINGS = $(COMPILE) $(CXX) $(NVCC)
$(BUILD)/settings: FORCE
	@mkdir -p $(@D)
	@echo '$(SETTINGS)' | cmp -s - $@ || echo '$(SETTINGS)' >$@
FORCE:

define compile_c
@mkdir -p $(@D)
@echo "CC $<"
@$(COMPILE) -fPIC -fvisibility=hidden -MMD -MP $(1) -c $< -o $@
endef

$(BUILD)/obj/%.o: %.c $(BUILD)/settings | $(DEPS)/library.stamp
	$(compile_c)

$(call objects,$(addsuffix /ptx/instrument/instrument.c,lib asserting/lib fuzz/lib)): $(wildcard lib/ptx/instrument/*.ptx)

# The hooks of system calls ask for the mode while a sanitizer is still starting.
%/base/kernel_mode.o: private INSTRUMENT :=

# The executor's speed is that of these loops, and its results need each operation rounded on its own.
%/lanes.o %/lanes_avx2.o %/lanes_avx512.o: private override CFLAGS += \
    -O3 -fopenmp-simd -ffp-contract=off -fno-math-errno -fno-trapping-math -fno-strict-aliasing
%/checkers/race/cells/rows.o: private override CFLAGS += -O3
%/lanes_avx2.o: private override CFLAGS += $(if $(filter x86_64,$(CPU)),-mavx2 -mfma -mpopcnt)
%/lanes_avx512.o: private override CFLAGS += $(if $(filter x86_64,$(CPU)),-mavx512vl -mavx512bw \
    -mavx512dq -mfma -mpopcnt -mbmi -mbmi2 -mprefer-vector-width=512)

# Built so that they need no C++ library.
$(BUILD)/obj/%.o: %.cu $(BUILD)/settings | $(DEPS)/library.stamp
	@mkdir -p $(@D)
	@echo "NVCC $<"
	@$(NVCC) -O2 -g $(CUDA_ARCH) -Iinclude -Ilib -MMD -MP -c $< -o $@ \
	    -Xcompiler -fPIC,-fvisibility=hidden,-fno-exceptions,-fno-threadsafe-statics

# The library is never unloaded, because its report comes at exit.
define link_library
@mkdir -p $(@D)
@echo "LD $@"
@$(LINK) -shared -Wl,-soname,$(@F),--version-script=lib/libcuwarden.map,-z,defs,-z,now,-z,nodelete \
    $(filter %.o,$^) $(LIB_LIBS) -o $@
endef

$(LIBRARY).0: $(LIB_OBJECTS) lib/libcuwarden.map
	$(link_library)

$(LIBRARY): $(LIBRARY).0
	@ln -sf $(<F) $@

$(COMMAND): $(call objects,$(call sources,tools/cuwarden) lib/base/text/text.c) \
            $(LIBRARY)
	@mkdir -p $(@D)
	@echo "LD $@"
	@$(LINK) $(filter %.o,$^) $(USE_LIBRARY) -ljansson -o $@

include lib/entry/build.mk docs/examples/build.mk tests/build.mk tools/bench/build.mk tools/lint.mk
include tests/fuzz/build.mk packaging/install.mk
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
