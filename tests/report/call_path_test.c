#include "report/call_path.h"
#include "stack/modules.h"
#include "support/test.h"

static const struct {
    const char *function, *module, *path;
} frames[] = {
    {"void ns::Mesh<std::pair<int, float> >::build<2>(int, char const*) const", "",
     "ns::Mesh::build"},
    {"(anonymous namespace)::setup(int) [clone .constprop.0]", "", "setup"},
    {"main::{lambda(int)#2}::operator()(int) const", "", "main::{lambda}::operator"},
    {"inner.0", "", "inner"},
    {"a\nb\xff\xfe", "", "a?b?"},
    {"", "/opt/lib/libsolver.so.3.1", "libsolver"},
    {"start_thread", "/lib/libc.so.6", ""},
};

TEST_CASES(a_frame_loses_what_edits_and_rebuilds_change, 0, CUW_COUNT(frames)) {
    char buffer[CUW_CALL_PATH_BYTES];
    cuw_text path = cuw_text_over(buffer, sizeof buffer);
    for (int recursion = 0; recursion < 2; recursion++)
        cuw_call_path_add(&path, frames[_i].function, frames[_i].module);
    ck_assert_str_eq(buffer, frames[_i].path);
}

TEST(a_long_path_keeps_whole_inner_frames) {
    char buffer[CUW_CALL_PATH_BYTES];
    cuw_text path = cuw_text_over(buffer, sizeof buffer);
    for (int i = 0; i < 1000; i++)
        cuw_call_path_add(&path, i % 2 ? "outer_x" : "inner_x", "");
    ck_assert_mem_eq(buffer, "inner_x <- outer_x <- ", 22);
    ck_assert_int_eq(buffer[path.length - 1], 'x');
}

TEST(the_pools_of_vendors_mpi_libraries_are_theirs_to_keep) {
    static const char *const names[] = {"/opt/cray/libmpi_gtl_cuda.so.0", "libmpi_gnu_123.so.12",
                                        "libmpi_cray.so.12", "libmpi_ibm.so.3",
                                        "libpami_cudahook.so"};
    for (size_t i = 0; i < CUW_COUNT(names); i++)
        ck_assert_int_eq(cuw_modules_classify(names[i]), CUW_MODULE_FRAMEWORK);
    ck_assert_int_eq(cuw_modules_classify("libmpi_utils.so"), CUW_MODULE_PROGRAM);
}
