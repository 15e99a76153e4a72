/* What users' compilers and linkers see. */
#include "support/shell.h"

#define STRICT "-Iinclude -Wall -Wextra -Wpedantic -Werror "
#define LINKED " -L$BUILD/lib -lcuwarden -Wl,-rpath,$BUILD/lib -o $WORK/program"

static const char *const compilers[] = {"$CC -std=c11 -x c", "$CXX -std=c++11 -x c++"};

static outcome compile(const char *compiler, const char *statement) {
    return shell("echo '#include <cuwarden/cuwarden.h>\nvoid f(float *d, const float *h, int *i) {"
                 "(void)d; (void)h; (void)i; %s; }' | %s " STRICT "-fsyntax-only -",
                 statement, compiler);
}

TEST_CASES(type_errors_do_not_compile, 0, CUW_COUNT(compilers)) {
    outcome ran = compile(compilers[_i], "cuw_copy(d, h, 1, CUW_INFER); cuw_malloc(&d, 1)");
    ASSERT_STATUS(ran, 0);
    ran = compile(compilers[_i], "cuw_copy(i, h, 1, CUW_INFER)");
    ASSERT_STATUS(ran, 1);
    ASSERT_HAS(ran.output, "element_type");
    ran = compile(compilers[_i], "void *v = d; cuw_zero(v, 1)");
    ASSERT_STATUS(ran, 1);
    ran = compile(compilers[_i], "cuw_malloc(d, 1)");
    ASSERT_STATUS(ran, 1);
}

TEST_CASES(the_header_serves_c_and_cxx, NO_SANITIZER, CUW_COUNT(compilers)) {
    outcome ran = shell("%s " STRICT "tests/programs/api/disabled.c" LINKED " && $WORK/program",
                        compilers[_i]);
    ASSERT_STATUS(ran, 0);
}

#define DISABLED                                                              \
    "%s " STRICT "-DCUW_DISABLE $CUDA_INCLUDE tests/programs/api/disabled.c " \
    "-L$CUDA_LIB -lcudart -Wl,-rpath,$CUDA_LIB -o $WORK/program"

TEST_CASES(a_disabled_build_links_only_the_runtime, TOOLKIT, CUW_COUNT(compilers)) {
    outcome ran = shell(DISABLED " && nm -u $WORK/program", compilers[_i]);
    ASSERT_STATUS(ran, 0);
    ASSERT_HAS(ran.output, "cudaMemcpy");
    ASSERT_LACKS(ran.output, "cuw");
}

TEST_NEEDING(a_disabled_build_computes_the_same, GPU) {
    outcome ran = shell(DISABLED " && $WORK/program", compilers[0]);
    ASSERT_STATUS(ran, 0);
}

TEST_NEEDING(without_debug_information_a_report_still_has_its_line, NO_SANITIZER) {
    outcome ran = shell("$CC -O2 -s -Iinclude tests/programs/api/process.c" LINKED
                        " && $WORK/program overrun");
    ASSERT_HAS(ran.output, "#0 tests/programs/api/process.c:21\n");
}

TEST_NEEDING(address_sanitizer_lends_its_bounds, NO_SANITIZER) {
    outcome ran = shell("export ASAN_OPTIONS=protect_shadow_gap=0:detect_leaks=0; "
                        "$CC -g -fsanitize=address -Iinclude tests/programs/api/process.c" LINKED
                        " && $WORK/program short_heap_block ok && $WORK/program short_heap_block");
    ASSERT_STATUS(ran, 23);
    ASSERT_HAS(ran.output, "writes 4 bytes past the end of a 3996-byte heap block");
}

TEST_NEEDING(the_library_exports_only_its_own_names_and_needs_only_libc, NO_SANITIZER) {
    outcome ran = shell("nm -D --defined-only $BUILD/lib/libcuwarden.so | grep -v ' A CUWARDEN'");
    ASSERT_HAS(ran.output, " cuw_alloc_at");
    for (const char *line = ran.output; *line; line = strchr(line, '\n') + 1)
        ck_assert_msg(!strncmp(line + 19, "cuw_", 4), "exported: %.80s", line);
    ran = shell("readelf -d $BUILD/lib/libcuwarden.so | grep NEEDED | "
                "grep -Ev 'lib(c|m|dl|rt|pthread|gcc_s)[.]so|ld-linux'");
    ck_assert_str_eq(ran.output, "");
}

TEST_NEEDING(the_public_symbols_are_those_of_the_header, NO_SANITIZER) {
    outcome ran =
        shell("nm -D $BUILD/lib/libcuwarden.so | sed -n 's/.* \\(.*\\)@@CUWARDEN_0$/\\1/p' | sort "
              ">$WORK/a; "
              "sed -n 's/^CUW_API [^(]*\\(cuw_[a-z0-9_]*\\)(.*/\\1/p' include/cuwarden/cuwarden.h "
              "| sort | diff $WORK/a - && grep cuw_query $WORK/a");
    ASSERT_STATUS(ran, 0);
}
