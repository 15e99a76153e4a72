# The Check suites, and the whole programs that they run.

TEST_FILES := tests/*/*_test.c tests/whole/*/*_test.c
TEST_SOURCES := $(wildcard tests/support/*.c $(TEST_FILES))
TEST_RUNNER := $(BUILD)/tests/suites
MPIS := $(foreach mpi,openmpi mpich,$(shell pkg-config --exists $(mpi:openmpi=ompi) 2>/dev/null && \
                                            command -v mpirun.$(mpi) >/dev/null && echo $(mpi)))
# The prefix of an MPI with the standard ABI of MPI 5. .ci/run installs one in this default place.
MPI_ABI_HOME ?= $(CURDIR)/build-mpich5
MPIS += $(if $(wildcard $(MPI_ABI_HOME)/lib/libmpi_abi.so),abi)
TOOLKIT_PROGRAMS := as_gpu.so statuses textures rules replays modules renamed runtime runtime-shared driver \
                    driver_with_runtime endings accesses accesses-debug accesses-shared features features-debug \
                    seeded_accesses layers units units-mixed many_kernels many_kernels.fatbin \
                    births births-debug covered covered-debug $(MPIS:%=halo-%) unknown-mpi
TEST_PROGRAMS := $(addprefix $(BUILD)/tests/,process stress signals_and_threads starver.so \
                                             $(if $(ENTRANCES),$(TOOLKIT_PROGRAMS)))
# Some toolkits are installed without their libraries.
HAS_MATH_LIBRARIES = $(if $(ENTRANCES),$(word 5,$(MATH_LIBRARIES)))
TEST_PROGRAMS += $(if $(HAS_MATH_LIBRARIES),$(BUILD)/tests/libraries $(BUILD)/tests/routines)
RUNTIME_SCENARIOS := $(basename $(notdir $(wildcard tests/programs/runtime/runtime_*.cu)))

$(DEPS)/tests.stamp: $(DEPS)/library.stamp
	$(call require,check jemalloc)

$(call objects,$(TEST_SOURCES)): | $(DEPS)/tests.stamp
$(call objects,$(TEST_SOURCES)): private INCLUDES += -Itests
$(call objects,$(TEST_SOURCES)): private WARNINGS += -Wno-conversion -Wno-pedantic \
    -Wno-format-overflow

# The suites, and every program that they run, use a build of the library with its assertions.
ASSERTING_OBJECTS := $(call objects,$(addprefix asserting/,$(filter %.c,$(LIB_SOURCES))) \
                                    $(filter %.cu,$(LIB_SOURCES)))
ASSERTING_LIBRARY := $(BUILD)/tests/lib/libcuwarden.so.0
$(BUILD)/obj/asserting/%.o: %.c $(BUILD)/settings | $(DEPS)/library.stamp
	$(call compile_c,-DCUW_ASSERTIONS)
$(ASSERTING_LIBRARY): $(ASSERTING_OBJECTS) lib/libcuwarden.map
	$(link_library)

# Debian's static Check needs this; conda-forge's has no such library.
SUBUNIT = $(filter /%,$(shell $(CC) -B$(abspath $(DEPS_LIB)) -print-file-name=libsubunit.a))
$(TEST_RUNNER): $(call objects,$(TEST_SOURCES)) $(ASSERTING_OBJECTS)
	@mkdir -p $(@D)
	@echo "LD $@"
	@$(LINK) $^ $(LIB_LIBS) -lcheck $(SUBUNIT) -ljansson -lm -o $@

$(BUILD)/tests/%: tests/programs/api/%.c $(wildcard tests/programs/*.h tests/programs/*/*.h) $(HEADERS) $(LIBRARY)
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(COMPILE) -O0 $< $(USE_LIBRARY) -o $@

$(BUILD)/tests/%.so: tests/programs/%.c $(LIBRARY)
	@mkdir -p $(@D)
	@$(COMPILE) -fPIC -shared $< $(USE_LIBRARY) -o $@

# As users build theirs: once with the defaults, once with the shared runtime and per-thread streams.
PROGRAM_HEADERS := $(wildcard tests/programs/*.h tests/programs/*/*.h)
# A program that is not instrumented must still link the sanitizer that the hooks need.
SANITIZER_RUNTIME = -Xlinker --no-as-needed,-l$(if $(findstring thread,$(SANITIZE)),tsan,asan)
NVCC_PROGRAM = @mkdir -p $(@D) && echo "NVCC $@" && $(NVCC) -g -lineinfo -Wno-deprecated-gpu-targets \
               $(if $(SANITIZE),$(SANITIZER_RUNTIME)) -diag-suppress 177 -L$(CUDA_LIB) $(filter %.cu %.o,$^) -o $@

$(BUILD)/obj/tests/static/%.o: tests/programs/runtime/%.cu $(PROGRAM_HEADERS)
	$(NVCC_PROGRAM) -c
$(BUILD)/obj/tests/shared/%.o: tests/programs/runtime/%.cu $(PROGRAM_HEADERS)
	$(NVCC_PROGRAM) -c -default-stream per-thread
$(BUILD)/tests/runtime: $(RUNTIME_SCENARIOS:%=$(BUILD)/obj/tests/static/%.o)
	$(NVCC_PROGRAM)
$(BUILD)/tests/runtime-shared: $(RUNTIME_SCENARIOS:%=$(BUILD)/obj/tests/shared/%.o)
	$(NVCC_PROGRAM) $(SHARED_RUNTIME)
# Asynchronous copies need compute capability 8.0.
ACCESS_SCENARIOS := tests/programs/kernels/accesses.cu tests/programs/kernels/correct_idioms.cu tests/programs/kernels/overlaps.cu \
                    $(PROGRAM_HEADERS)
ACCESS_FLAGS := --extended-lambda -arch=compute_80 -code=compute_80
SHARED_RUNTIME = -cudart shared -Xlinker -rpath,$(CUDA_LIB)
ACCESS_OBJECTS := $(patsubst %,$(BUILD)/obj/tests/accesses/%.o,accesses correct_idioms overlaps)
$(BUILD)/obj/tests/accesses/%.o: tests/programs/kernels/%.cu $(PROGRAM_HEADERS)
	$(NVCC_PROGRAM) -c $(ACCESS_FLAGS)
$(BUILD)/tests/accesses: $(ACCESS_OBJECTS)
	$(NVCC_PROGRAM)
$(BUILD)/tests/accesses-shared: $(ACCESS_OBJECTS)
	$(NVCC_PROGRAM) $(SHARED_RUNTIME)
FEATURE_SCENARIOS := $(wildcard tests/programs/cpu/features_*.cu) $(PROGRAM_HEADERS)
FEATURE_FLAGS = --extended-lambda -arch=compute_90 -code=compute_90 $(SHARED_RUNTIME)
$(BUILD)/tests/features: $(FEATURE_SCENARIOS)
	$(NVCC_PROGRAM) $(FEATURE_FLAGS)
$(BUILD)/tests/features-debug: $(FEATURE_SCENARIOS)
	$(subst -lineinfo,-G,$(NVCC_PROGRAM)) $(FEATURE_FLAGS)
$(BUILD)/tests/accesses-debug: $(ACCESS_SCENARIOS)
	$(subst -lineinfo,-G,$(NVCC_PROGRAM)) $(ACCESS_FLAGS) $(SHARED_RUNTIME)
NVCC_LIBRARY = -Iinclude -L$(BUILD)/lib -lcuwarden -Xlinker -rpath,'$$ORIGIN/../lib'
$(BUILD)/tests/layers: $(wildcard tests/programs/layers/layers_*.cu) $(PROGRAM_HEADERS) $(HEADERS) | $(LIBRARY)
	$(NVCC_PROGRAM) $(ACCESS_FLAGS) $(SHARED_RUNTIME) $(NVCC_LIBRARY) -ldl
$(BUILD)/tests/seeded_accesses: tests/programs/kernels/seeded_accesses.cu $(PROGRAM_HEADERS) $(HEADERS) | $(LIBRARY)
	$(NVCC_PROGRAM) -std=c++17 $(ACCESS_FLAGS) $(SHARED_RUNTIME) $(NVCC_LIBRARY)
$(BUILD)/tests/births: tests/programs/cpu/births.cu $(PROGRAM_HEADERS) $(HEADERS) | $(LIBRARY)
	$(NVCC_PROGRAM) $(ACCESS_FLAGS) $(SHARED_RUNTIME) $(NVCC_LIBRARY)
$(BUILD)/tests/births-debug: tests/programs/cpu/births.cu $(PROGRAM_HEADERS) $(HEADERS) | $(LIBRARY)
	$(subst -lineinfo,-G,$(NVCC_PROGRAM)) $(ACCESS_FLAGS) $(SHARED_RUNTIME) $(NVCC_LIBRARY)
$(BUILD)/tests/covered: $(wildcard tests/programs/cpu/covered*.cu) $(PROGRAM_HEADERS)
	$(NVCC_PROGRAM) $(ACCESS_FLAGS) $(SHARED_RUNTIME)
$(BUILD)/tests/covered-debug: $(wildcard tests/programs/cpu/covered*.cu) $(PROGRAM_HEADERS)
	$(subst -lineinfo,-G,$(NVCC_PROGRAM)) $(ACCESS_FLAGS) $(SHARED_RUNTIME)
mpi_flags = $$(pkg-config --cflags-only-I --libs-only-L --libs-only-l $(1))
MPI_FLAGS_openmpi = -DOMPI_SKIP_MPICXX $(call mpi_flags,ompi)
MPI_FLAGS_mpich = -DMPICH_SKIP_MPICXX $(call mpi_flags,mpich)
MPI_FLAGS_abi = -DMPI_ABI -I$(MPI_ABI_HOME)/include \
                -Xlinker $(MPI_ABI_HOME)/lib/libmpi_abi.so,-rpath,$(MPI_ABI_HOME)/lib
$(BUILD)/tests/halo-%: $(wildcard tests/programs/mpi/halo*.cu) $(PROGRAM_HEADERS) $(HEADERS) | $(LIBRARY)
	$(NVCC_PROGRAM) $(ACCESS_FLAGS) $(SHARED_RUNTIME) $(NVCC_LIBRARY) $(MPI_FLAGS_$*) -ldl
$(BUILD)/tests/libmpi_double.so: tests/programs/mpi/mpi_double.c tests/programs/mpi/mpi_double.h
	@mkdir -p $(@D)
	@$(COMPILE) -fPIC -shared $< -o $@
$(BUILD)/tests/unknown-mpi: tests/programs/mpi/unknown_mpi.cu $(BUILD)/tests/libmpi_double.so $(PROGRAM_HEADERS)
	$(NVCC_PROGRAM) $(SHARED_RUNTIME) -L$(@D) -lmpi_double -Xlinker -rpath,'$$ORIGIN' -ldl
$(BUILD)/tests/endings: tests/programs/kernels/endings.cu $(PROGRAM_HEADERS)
	$(NVCC_PROGRAM) $(ACCESS_FLAGS) $(SHARED_RUNTIME)
$(BUILD)/tests/driver_with_runtime: tests/programs/driver_with_runtime.cu $(PROGRAM_HEADERS)
	$(NVCC_PROGRAM) $(SHARED_RUNTIME) $(DRIVER_LIBRARY) -ldl
$(DEPS)/host_libraries.stamp: $(DEPS)/tests.stamp
	$(call require,openblas fftw)
USE_MATH_LIBRARIES = $(SHARED_RUNTIME) -lcublas -lcufft -lcurand -lcusolver -lcusparse
$(BUILD)/tests/libraries: tests/programs/libraries/libraries.cu $(PROGRAM_HEADERS) $(HEADERS) | $(LIBRARY)
	$(NVCC_PROGRAM) $(ACCESS_FLAGS) $(USE_MATH_LIBRARIES) $(NVCC_LIBRARY)
$(BUILD)/obj/tests/libraries/%.o: tests/programs/libraries/%.cu $(PROGRAM_HEADERS)
	$(NVCC_PROGRAM) -c
$(BUILD)/tests/routines: $(patsubst %,$(BUILD)/obj/tests/libraries/%.o,routines routines_blas routines_solver)
	$(NVCC_PROGRAM) $(USE_MATH_LIBRARIES)
$(BUILD)/tests/renamed: tests/programs/api/renamed.cu $(PROGRAM_HEADERS) $(HEADERS) | $(LIBRARY)
	$(NVCC_PROGRAM) -Iinclude -default-stream per-thread -L$(BUILD)/lib -lcuwarden \
	    -Xlinker -rpath,'$$ORIGIN/../lib'

DRIVER_LIBRARY = -L$(CUDA_LIB)stubs -lcuda
$(BUILD)/tests/driver $(BUILD)/tests/modules: $(BUILD)/tests/%: tests/programs/%.c $(PROGRAM_HEADERS) \
                                              | $(LIBRARY)
	@mkdir -p $(@D)
	@$(COMPILE) -O0 $< $(DRIVER_LIBRARY) -ldl -o $@
$(BUILD)/tests/statuses: $(wildcard tests/programs/runtime/statuses*.cu) $(PROGRAM_HEADERS)
	$(NVCC_PROGRAM) -arch=sm_90 $(SHARED_RUNTIME) $(DRIVER_LIBRARY)
$(BUILD)/tests/rules: $(wildcard tests/programs/runtime/rules_*.cu) $(PROGRAM_HEADERS)
	$(NVCC_PROGRAM) -arch=sm_90 $(SHARED_RUNTIME) $(DRIVER_LIBRARY)
$(BUILD)/tests/replays: tests/programs/kernels/replays.cu $(PROGRAM_HEADERS)
	$(NVCC_PROGRAM) $(ACCESS_FLAGS) $(SHARED_RUNTIME)
$(BUILD)/obj/tests/units/%.o: tests/programs/kernels/%.cu tests/programs/kernels/units.cuh $(PROGRAM_HEADERS)
	$(NVCC_PROGRAM) -arch=sm_90 -dc
$(BUILD)/obj/tests/units/%-debug.o: tests/programs/kernels/%.cu tests/programs/kernels/units.cuh $(PROGRAM_HEADERS)
	$(subst -lineinfo,-G,$(NVCC_PROGRAM)) -arch=sm_90 -dc
$(BUILD)/tests/units: $(addprefix $(BUILD)/obj/tests/units/,units.o units_library.o)
	$(NVCC_PROGRAM) -arch=sm_90 $(SHARED_RUNTIME)
$(BUILD)/tests/units-mixed: $(addprefix $(BUILD)/obj/tests/units/,units.o units_library-debug.o)
	$(NVCC_PROGRAM) -arch=sm_90 $(SHARED_RUNTIME)
$(BUILD)/tests/many_kernels: tests/programs/kernels/many_kernels.cu $(PROGRAM_HEADERS)
	$(NVCC_PROGRAM) -arch=sm_90 $(SHARED_RUNTIME) $(DRIVER_LIBRARY)
$(BUILD)/tests/many_kernels.fatbin: tests/programs/kernels/many_kernels.cu $(PROGRAM_HEADERS)
	$(NVCC_PROGRAM) -arch=sm_90 -fatbin
$(BUILD)/tests/textures: tests/programs/cpu/textures.cu $(PROGRAM_HEADERS)
	$(NVCC_PROGRAM) -arch=compute_90 -code=compute_90 $(SHARED_RUNTIME)

RUN_TESTS = BUILD='$(abspath $(BUILD))' CC='$(CC)' CXX='$(CXX)' NVCC='$(NVCC)' \
            CUDA_INCLUDE='$(CUDA_INCLUDE)' CUDA_LIB='$(CUDA_LIB)' MPIS='$(MPIS)' \
            MPI_ABI_HOME='$(MPI_ABI_HOME)' MATH_LIBRARIES='$(HAS_MATH_LIBRARIES)' \
            NVTX_MEMORY='$(wildcard $(lastword $(CUDA_INCLUDE))/nvtx3/nvToolsExtMem.h)' \
            CUDA_13='$(if $(NVCC),$(shell $(NVCC) --version | grep -o 'release 1[3-9]'))' \
            SANITIZE='$(SANITIZE)' DEPS_LIB='$(abspath $(DEPS_LIB))' \
            LD_LIBRARY_PATH='$(abspath $(dir $(ASSERTING_LIBRARY))):$(abspath $(DEPS_LIB))'$${LD_LIBRARY_PATH:+:$$LD_LIBRARY_PATH} \
            $(TEST_RUNNER)

.PHONY: test test-gpu test-programs
test-programs: all $(TEST_RUNNER) $(ASSERTING_LIBRARY) $(TEST_PROGRAMS) $(EXAMPLES)
test: test-programs $(if $(HAS_MATH_LIBRARIES),$(DEPS)/host_libraries.stamp)
	@$(RUN_TESTS) host $(ONLY)
test-gpu: test-programs
	@$(RUN_TESTS) cuda $(ONLY)
