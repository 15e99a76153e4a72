#include "report/prose/call_path.h"
#include "support/test.h"

static const struct {
    const char *function, *module, *path;
} frames[] = {
    {"void ns::Mesh<std::pair<int, float> >::build<2>(int, char const*) const", "",
     "ns::Mesh::build"},
    {"(anonymous namespace)::setup(int) [clone .constprop.0]", "", "setup"},
    {"main::{lambda(int)#2}::operator()(int) const", "", "main::{lambda}::operator"},
    {"inner.0", "", "inner"},
    {"Mesh::operator new(unsigned long)", "", "Mesh::operator_new"},
    {"Mesh::operator<<(int)", "", "Mesh::operator<<"},
    {"void std::__invoke_impl<void>(int)", "", "?"},
    {"a\nb\xff\xfe", "", "a?b?"},
    {"", "/opt/lib/libsolver.so.3.1", "libsolver"},
    {"start_thread", "/lib/libc.so.6", "?"},
};

TEST_CASES(a_frame_loses_what_edits_and_rebuilds_change, 0, CUW_COUNT(frames)) {
    cuw_call_path path = {0};
    for (int recursion = 0; recursion < 2; recursion++)
        cuw_call_path_add(&path, frames[_i].function, "", frames[_i].module);
    ck_assert_str_eq(cuw_call_path_text(&path), frames[_i].path);
}

static const struct {
    const char *function;
    bool is_caller;
} allocating[] = {
    {"build_mesh", true},
    {"Mesh::Mesh(std::allocator<int> const&)", true},
    {"Solver<double>::setup(int)", true},
    {"xmalloc", false},
    {"float* deviceAlloc<float>(unsigned long)", false},
    {"Mesh::operator new[](unsigned long)", false},
    {"ns::Array<float>::Array(int)", false},
    {"Kokkos::Impl::SharedRecord::make(int)", false},
    {"std::unique_ptr<A> std::make_unique<A>()", false},
    {"DeviceBuffer::resize(unsigned long)", false},
    {"void rmm::device_uvector<float>::reserve(unsigned long)", false},
    {"resize_window(int)", true},
    {"", false},
};

TEST_CASES(wrappers_are_told_from_their_callers, 0, CUW_COUNT(allocating)) {
    ck_assert_int_eq(cuw_call_path_is_caller(&(cuw_frame){allocating[_i].function, "", "app"}),
                     allocating[_i].is_caller);
}

TEST(a_path_folds_recursion_and_ends_where_a_captured_stack_may) {
    cuw_call_path path = {0};
    for (int i = 1; i < CUW_CALL_PATH_FRAMES; i++)
        cuw_call_path_add(&path, i % 2 ? "odd" : "even", "", "");
    cuw_call_path_add(&path, "last", "", "");
    cuw_call_path_add(&path, "beyond", "", "");
    ck_assert_str_eq(path.text, "odd <- even <- last");
}

TEST(a_path_is_the_same_on_each_openmp_thread) {
    cuw_call_path path = {0};
    cuw_call_path_add(&path, "_M_invoke", "/usr/include/c++/12/bits/std_function.h", "app");
    cuw_call_path_add(&path, "solve._omp_fn.0", "", "app");
    cuw_call_path_add(&path, "GOMP_parallel", "", "/lib/libgomp.so.1");
    cuw_call_path_add(&path, "main", "", "app");
    ck_assert_str_eq(path.text, "solve");
}
