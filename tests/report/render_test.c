#include "report/render.h"
#include "support/test.h"

#define POLICY "Kokkos::RangePolicy<Kokkos::Cuda, Kokkos::IndexType<long> >"
#define VIEW "Kokkos::View<double**, Kokkos::LayoutLeft, Kokkos::CudaSpace>"

static char shown[CUW_RENDER_BYTES], logged[CUW_RENDER_BYTES];

static void render(void *report) {
    cuw_prose prose;
    cuw_text text = cuw_text_over(shown, sizeof shown), log = cuw_text_over(logged, sizeof logged);
    cuw_prose_write(&prose, report);
    cuw_render_text(&text, &prose);
    cuw_render_json(&log, &prose, 1);
}

/* As on a GPU, of a block that "setup" allocated when the function called it. */
static void render_leak_below(const char *function) {
    cuw_frame frames[] = {{"setup", "a.cu", "app", 1}, {function, "a.cu", "app", 2}};
    cuw_stack stack = {.file = "", .entry = "", .given = &(cuw_frames){2, frames}};
    cuw_report report = {CUW_CAUSE_LEAK, .block = &(cuw_block){.label = "", .allocated_at = &stack},
                         .size = 1, .count = 1, .leak.late_frees_are_unseen = true};
    cuw_report_complete(&report);
    cuw_render_exclusively(render, &report);
}

TEST(only_a_globals_leak_is_told_about_destructors) {
    render_leak_below("_GLOBAL__sub_I_table");
    ASSERT_HAS(shown, "hint: a global's constructor allocated this");
    render_leak_below("main");
    ASSERT_LACKS(shown, "hint:");
}

static const char *const names[][2] = {
    {"f(" VIEW ")", "#1 f(" VIEW ") a.cu:2"},
    {"void run<" POLICY ", " VIEW " >(int)",
     "#1 void run<Kokkos::RangePolicy<...>, Kokkos::View<...> >(int) a.cu:2"},
    {"(anonymous namespace)::A<" VIEW ", " VIEW ", " VIEW ">::operator<<(" VIEW ", " VIEW ") const",
     "#1 (anonymous namespace)::A<...>::operator<<(...) const a.cu:2"},
    {"thrust::THRUST_300001_SM_750_NS::fill<cub::CUB_300001_SM_750::Tile<long>, " VIEW " >()",
     "#1 thrust::fill<cub::Tile<long>, " VIEW " >() a.cu:2"},
    {"cut<" VIEW ", " VIEW ", Kokkos::View<dou",
     "#1 cut<Kokkos::View<...>, Kokkos::View<...>, Kokkos::View<... a.cu:2"},
};

TEST_CASES(long_names_are_shortened_in_the_text_and_whole_in_the_log, 0, CUW_COUNT(names)) {
    render_leak_below(names[_i][0]);
    ASSERT_HAS(shown, names[_i][1]);
    ASSERT_HAS(logged, names[_i][0]);
}
