/* The simulated driver refuses what a GPU refuses, and gives a GPU's results. */
#include "whole/twins.h"

static const twins rules[] = {
    {"uses_a_destroyed_stream", "use-after-free", "cudaMemsetAsync is given a destroyed stream",
     23},
    {"waits_for_a_null_event", "cuda-error", "because its event is null", 0},
    {"instantiates_a_destroyed_graph", "use-after-free", "is given a destroyed graph", 23},
    {"needs_too_many_registers", "cuda-error", "registers each there is room for", 0},
    {"lacks_the_shared_memory_opt_in", "cuda-error", "and its limit is 49152", 0},
    {"has_half_a_cluster", "cuda-error", "is no multiple of its cluster (2,1,1)", 0},
    {"outgrows_the_stack", "kernel-fault", "outgrows the stack limit of 1024 bytes", 23},
    {"calls_cuda_in_a_host_function", "cuda-error", "must not call CUDA", 0},
    {"graph_lacks_an_edge", "stream-race", "add a dependency between them", 23},
    {"node_keeps_its_shared_memory_limit", NULL, "warnings 0"},
    {"nodes_copy_pageable_memory_in_their_turn", NULL, "warnings 0"},
    {"graph_copies_too_much", "out-of-bounds", "reads 1 byte past the end", 23},
};

TEST_CASES(the_rules_of_a_device_hold, NEEDS_HOOKS | HOST_BACKEND, CUW_COUNT(rules)) {
    twins pair = rules[_i];
    if (!strcmp(pair.scenario, "calls_cuda_in_a_host_function")) {
        /* The call is made in another thread, whose stack lacks the scenario. */
        outcome ran = shell(RUN "--cpu $BUILD/tests/rules %s", pair.scenario);
        finding_of(&ran, pair.kind);
        ASSERT_HAS(ran.output, pair.text);
        pair = (twins){pair.scenario, NULL, "warnings 0"};
    }
    check_twins(RUN "--cpu $BUILD/tests/rules", &pair);
}

/* Its program never asks for the launch's status. */
TEST_NEEDING(a_refused_launch_is_reported_on_a_gpu, NEEDS_HOOKS_AS_GPU) {
    check_twins(test_on_gpu() ? RUN "$BUILD/tests/rules" : as_gpu_command("", "", "rules"),
                &(twins){"needs_too_many_registers", "cuda-error", "is not launched", 0});
}

/* On a GPU this shows that the record is still true, and that the hooks change no status. */
TEST_CASES(calls_return_the_statuses_of_a_gpu, NEEDS_HOOKS, 2) {
    static const char *const commands[2][2] = {
        {RUN "--exitcode=0 --cpu", RUN "--exitcode=0 --cpu --devices=1"}, {"", RUN "--exitcode=0"}};
    outcome ran =
        shell("%s $BUILD/tests/statuses 2>/dev/null | diff tests/whole/statuses.recorded -",
              commands[test_on_gpu()][_i]);
    ASSERT_STATUS(ran, 0);
}

TEST_NEEDING(textures_and_surfaces_give_the_bits_of_a_gpu, NEEDS_HOOKS) {
    outcome ran = shell(RUN "%s $BUILD/tests/textures tests/ptx/textures.recorded",
                        test_on_gpu() ? "" : "--cpu");
    ASSERT_STATUS(ran, 0);
    ASSERT_HAS(ran.output, "0 of 476 cases differ");
}

static const char *const architectures[] = {"100", "120"};

TEST_CASES(the_device_takes_the_architecture_of_the_program, NEEDS_RUN | HOST_BACKEND | CUDA_13,
           CUW_COUNT(architectures)) {
    outcome ran = shell("$NVCC -arch=sm_%s -cudart shared -L$CUDA_LIB -Xlinker -rpath,$CUDA_LIB "
                        "tests/programs/newest.cu -o $WORK/app && " RUN "--cpu $WORK/app",
                        architectures[_i]);
    ASSERT_STATUS(ran, 0);
    char expected[64];
    snprintf(expected, sizeof expected, "device %s, kernel %s, 64 threads", architectures[_i],
             architectures[_i]);
    ASSERT_HAS(ran.output, expected);
}

/* A framework such as CuPy is a library that brings its own runtime. */
TEST_NEEDING(a_library_with_a_static_runtime_is_named, NEEDS_RUN | HOST_BACKEND) {
    outcome ran =
        shell("cd $WORK && echo 'extern \"C\" int work() { return cudaFree(0); }' >lib.cu && "
              "$NVCC -shared -Xcompiler -fPIC -L$CUDA_LIB lib.cu -o libframework.so && "
              "echo 'int work(void); int main(void) { return work(); }' >main.c && "
              "$CC main.c ./libframework.so -o app && " RUN "--cpu ./app");
    finding_of(&ran, "unsupported-call");
    ASSERT_HAS(ran.output, "libframework.so has the CUDA runtime linked statically");
}
