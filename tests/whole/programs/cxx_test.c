/* The C++ API, as each compiler builds it. */
#include "support/shell.h"

#define STRICT " -std=c++17 -Iinclude -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Werror "
#define NVCC                                                                             \
    "$NVCC -x cu -std=c++17 -Iinclude -Wno-deprecated-gpu-targets -Werror all-warnings " \
    "-diag-suppress 177 -Xcompiler -Wall,-Wextra,-Werror -L$CUDA_LIB "
#define LINKED " -L$BUILD/lib -lcuwarden -Xlinker -rpath -Xlinker $BUILD/lib "
#define SCENARIOS " tests/programs/api/wrappers.cpp "
#define CORRECT                                                                         \
    "move_assignment_frees_the_old_block explicit_release_frees_once copies_and_fills " \
    "counts_beyond_the_size_throw comparisons containers_are_pinned"
#define OPTIONS "export CUWARDEN_OPTIONS=backend=$BACKEND:log_dir=$WORK/logs; "

static outcome run(const char *name, const char *scenario) {
    return shell(OPTIONS "$BUILD/tests/wrappers-%s %s", name, scenario);
}

static void check_the_leak_names_its_line(const char *name, const char *scenario) {
    outcome ran = run(name, scenario);
    ASSERT_STATUS(ran, 23);
    json_t *frame = top_frame(finding_of(&ran, "leak"), "allocation");
    char line[32];
    snprintf(line, sizeof line, "line %lld\n", number_of(frame, "line"));
    ASSERT_HAS(ran.output, line);
    ASSERT_HAS(text_of(frame, "file"), "wrappers.cpp");
    ASSERT_HAS(text_of(frame, "function"), scenario);
}

static void check_compiler(const char *name, const char *compiler) {
    outcome ran = shell("%s" SCENARIOS LINKED "-o $BUILD/tests/wrappers-%s", compiler, name);
    ASSERT_STATUS(ran, 0);
    ran = shell(OPTIONS "for each in " CORRECT "; do $BUILD/tests/wrappers-%s $each || exit; done",
                name);
    ASSERT_STATUS(ran, 0);
    ck_assert_msg(!record_of(&ran, "finding", 0), "%.3000s", ran.output);
    ran = run(name, "exceptions_keep_their_finding");
    ASSERT_HAS(ran.output, "all caught");
    ran = run(name, "a_destructor_reports_and_does_not_throw");
    ASSERT_HAS(ran.output, "survived");
    ck_assert_ptr_nonnull(finding_of(&ran, "double-free"));
    ran = shell(
        OPTIONS
        "CUWARDEN_OPTIONS=$CUWARDEN_OPTIONS:golden=record:golden_dir=$WORK "
        "$BUILD/tests/wrappers-%s "
        "mirrors_and_golden_files_have_types; grep -a -o '<f8.*}' $WORK/rank0/field.000000.npy",
        name);
    ASSERT_HAS(ran.output, "index 2: 0.25 against 0");
    ASSERT_HAS(ran.output, "<f8', 'fortran_order': False, 'shape': (4,)");
    check_the_leak_names_its_line(name, "leaked_buffer");
    check_the_leak_names_its_line(name, "leaked_vector");
}

TEST_NEEDING(gcc_builds_the_wrappers_with_debug_information, NO_SANITIZER) {
    check_compiler("gcc", "$CXX -g -O1" STRICT);
}

TEST_NEEDING(clang_builds_the_wrappers, NO_SANITIZER | CLANG) {
    check_compiler("clang", "clang++" STRICT);
}

TEST_NEEDING(nvcc_builds_the_wrappers, NO_SANITIZER | TOOLKIT) {
    check_compiler("nvcc", NVCC);
}

TEST_NEEDING(disabled_wrappers_link_only_the_runtime, NO_SANITIZER | TOOLKIT) {
    outcome ran = shell("$CXX" STRICT "-DCUW_DISABLE $CUDA_INCLUDE" SCENARIOS
                        "-L$CUDA_LIB -lcudart -Wl,-rpath,$CUDA_LIB -o $WORK/program && "
                        "for each in %s; do $WORK/program $each || exit; done",
                        test_on_gpu() ? CORRECT : "");
    ASSERT_STATUS(ran, 0);
}

TEST_NEEDING(thrust_allocates_through_the_library, NO_SANITIZER | TOOLKIT) {
    outcome ran =
        shell(OPTIONS NVCC "tests/programs/libraries/thrust.cu" LINKED "-o $WORK/program && "
                           "$WORK/program %s",
              test_on_gpu() ? "with_kernels" : "without_kernels");
    ASSERT_STATUS(ran, 0);
}

TEST_NEEDING(the_cxx_example_runs, NO_SANITIZER) {
    outcome ran = shell(OPTIONS "$CXX" STRICT "docs/examples/port.cpp" LINKED
                                "-o $WORK/program && $WORK/program");
    ASSERT_STATUS(ran, 0);
    ASSERT_HAS(ran.output, "2 differ, first at 500");
}

TEST_NEEDING(misused_wrappers_do_not_compile, NO_SANITIZER) {
    outcome ran =
        shell("echo '#include <cuwarden/cuwarden.hpp>\n"
              "void f(cuw::span<int> i, cuw::span<float> f, cuw::span<void *> p) {\n"
              "cuw::device_buffer<int> zeros(5, 0);\n"
              "cuw::fill(i, 5, 7);\n"
              "cuw::copy(i, f);\n"
              "cuw::compare(p, p);\n"
              "cuw::find_nonfinite(i); }' | LC_ALL=C g++" STRICT "-fsyntax-only -x c++ -");
    ASSERT_STATUS(ran, 1);
    ASSERT_HAS(ran.output, "deleted function 'cuw::detail::label::label");
    ASSERT_HAS(ran.output, "<stdin>:4:");
    ASSERT_HAS(ran.output, "element types must match");
    ASSERT_HAS(ran.output, "only numbers can be compared");
    ASSERT_HAS(ran.output, "integers are always finite");
}
