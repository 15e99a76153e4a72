/* The PTX of several units is linked as a linker would link it. */
#include "ptx/instrument/merge.h"
#include "ptx/sample.h"
#include "support/shell.h"

/* Returns the merged text, or else the cause of the failure. */
static const char *merge_linked(const cuw_cubin *linked, const char *first, const char *second) {
    cuw_span units[] = {{first, (int)strlen(first)}, {second, (int)strlen(second)}};
    return setjmp(test_arena.failure) ? test_arena.error
                                      : cuw_ptx_merge(&test_arena, units, 2, linked).at;
}

static const char *merge(const char *first, const char *second) {
    return merge_linked(NULL, first, second);
}

#define KERNEL(name, body) ".visible .entry " name "() { " body " }\n"

TEST(a_strong_definition_replaces_a_weak_one) {
    const char *text =
        merge(PTX_HEADER ".weak .global .u32 v = 1;", PTX_HEADER ".visible .global .u32 v = 2;");
    ASSERT_HAS(text, "v = 2;");
    ASSERT_LACKS(text, "v = 1;");
}

TEST(only_the_functions_that_are_reached_are_kept) {
    const char *text = merge(PTX_HEADER ".extern .func used();" KERNEL("k", "call used;"),
                             PTX_HEADER ".extern .func missing();"
                                        ".visible .func used() { ret; }"
                                        ".visible .func unused() { call missing; }");
    ASSERT_HAS(text, ".visible .func used() { ret; }");
    ASSERT_LACKS(text, "missing");
    ASSERT_LACKS(text, ".extern");
}

TEST(what_the_linker_has_dropped_is_left_out) {
    static cuw_cubin_kernel kernel = {"launched"};
    static cuw_cubin_variable variable = {"copied"};
    static const cuw_cubin kept = {
        .kernel_count = 1, .variable_count = 1, .kernels = &kernel, .variables = &variable};
    const char *text =
        merge_linked(&kept, PTX_HEADER ".visible .const .u32 copied; .visible .const .u32 dead;",
                     PTX_HEADER ".global .u8 $str;" KERNEL("launched", "mov.u64 %a, $str;")
                         KERNEL("unlaunched", "ret;"));
    ASSERT_HAS(text, ".u32 copied;");
    ASSERT_HAS(text, ".u8 $str;");
    ASSERT_LACKS(text, "dead");
    ASSERT_LACKS(text, "unlaunched");
}

TEST(a_private_name_of_two_units_names_two_things) {
    const char *text =
        merge(PTX_HEADER ".global .u32 add = 1;" KERNEL("a", "st.u32 [add], 0;"),
              PTX_HEADER ".global .u32 add = 2;" KERNEL("b", "add.u32 %r, 1, 1; st.u32 [add], 1;"));
    ASSERT_HAS(text, "add = 1;");
    ASSERT_HAS(text, "add$unit1 = 2;");
    ASSERT_HAS(text, "st.u32 [add], 0;");
    ASSERT_HAS(text, "add.u32 %r, 1, 1; st.u32 [add$unit1], 1;");
}

TEST(a_variable_comes_before_the_one_that_points_to_it) {
    ASSERT_HAS(merge(PTX_HEADER ".extern .global .u32 v; .global .u64 p = generic(v);",
                     PTX_HEADER ".visible .global .u32 v;"),
               ".visible .global .u32 v;\n.global .u64 p = generic(v);");
}

TEST(dynamic_shared_memory_has_the_greatest_alignment) {
    const char *text =
        merge(PTX_HEADER ".extern .shared .align 4 .b8 d[];" KERNEL("k", "st.shared.u8 [d], 0;"),
              PTX_HEADER ".extern .shared .align 16 .b8 d[];");
    ASSERT_HAS(text, ".align 16 .b8 d[];");
    ASSERT_LACKS(text, ".align 4");
}

static const char *const refused[][3] = {
    {PTX_HEADER ".extern .entry child();" KERNEL("parent", "mov.u64 %a, child;"),
     PTX_HEADER KERNEL("child", "ret;"), "has the address of the kernel child"},
    {PTX_HEADER ".entry k() { ret; }", PTX_HEADER ".entry k() { ret; }",
     "two units have a kernel named k"},
    {PTX_HEADER ".extern .global .u64 b; .visible .global .u64 a = b;",
     PTX_HEADER ".extern .global .u64 a; .visible .global .u64 b = a;", "depends on itself"},
    {PTX_HEADER ".global .u32 a, b;", PTX_HEADER, "declares a together with other variables"}};

TEST_CASES(units_that_cannot_be_merged_are_refused_with_the_cause, 0, CUW_COUNT(refused)) {
    ASSERT_HAS(merge(refused[_i][0], refused[_i][1]), refused[_i][2]);
}
