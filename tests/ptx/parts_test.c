/* Which kernels leave part 0, and what each part's text holds. */
#include "base/heap.h"
#include "ptx/instrument/instrument.h"
#include "ptx/sample.h"

static bool is_wanted(const char *symbol) {
    return !strstr(symbol, "unwanted");
}

/* Sixteen empty kernels fill part 0, so the kernel `k` after them moves to part 1 if it can. */
static cuw_instrumented divide(const char *declarations, const char *body) {
    char *text;
    size_t bytes;
    FILE *out = open_memstream(&text, &bytes);
    fprintf(out, PTX_HEADER "%s\n", declarations);
    for (int i = 0; i < 16; i++)
        fprintf(out, ".visible .entry %s%d() { ret; }\n", i ? "small" : "unwanted", i);
    fprintf(out, ".visible .entry k() {\n.reg .b32 %%r<4>; .reg .b64 %%rd<4>;\n%s\nret;\n}\n",
            body);
    fclose(out);
    cuw_instrumented made;
    ck_assert_msg(
        cuw_instrument(&test_arena, text, bytes, &(cuw_instrument_request){1, is_wanted}, &made),
        "%s", test_arena.error);
    free(text);
    return made;
}

static bool part_has(const cuw_instrumented *made, size_t index, const char *wanted) {
    char *text = cuw_ptx_part_text(&made->parts[index], made->text);
    bool has = strstr(text, wanted);
    cuw_heap_free(text);
    return has;
}

#define HELPER ".func helper() { ret; }\n"
#define PRINTING ".extern .func vprintf();\n.func helper() { call.uni vprintf; ret; }\n"

static const struct {
    const char *declarations, *body;
    bool moves;
} kernels[] = {
    {"", "mov.u32 %r1, WARP_SZ; mov.u32 %r2, %tid.x;", true},
    {".global .u32 unused;", "", true},
    {".extern .shared .b8 dynamic[];", "mov.u32 %r1, dynamic;", true},
    {PRINTING ".global .b8 $str[2] = {0x6a, 0};", "mov.u64 %rd1, $str; call.uni helper;", true},
    {".global .b8 $str[2] = {0x6a, 0};", "mov.u64 %rd1, $str;", false},
    {".global .u32 __T20[1] = {5};", "mov.u64 %rd1, __T20;", true},
    {".global .u32 __Total = 5;", "mov.u64 %rd1, __Total;", false},
    {".global .u32 %total[4];", "mov.u64 %rd1, %total + 2 * 4;", false},
    {HELPER, "call.uni helper;", true},
    {".weak .global .b8 _Z1fv$167[1];", "mov.u64 %rd1, _Z1fv$167;", true},
    {".global .b8 _ZN11_INTERNAL_16thrust3seqE[1];", "mov.u64 %rd1, _ZN11_INTERNAL_16thrust3seqE;",
     true},
    {".global .b8 _ZN11_INTERNAL_13app4flagE[1];", "mov.u64 %rd1, _ZN11_INTERNAL_13app4flagE;",
     false},
    {".global .b8 _ZL4flag$unit1[1];", "mov.u64 %rd1, _ZL4flag$unit1;", false},
    {".global .b8 _ZN4cuda4flagE[1];", "mov.u64 %rd1, _ZN4cuda4flagE;", false},
    {".global .b8 _ZN6thrust5stateE[8];", "mov.u64 %rd1, _ZN6thrust5stateE;", false},
    {".global .u32 total;", "ld.global.u32 %r1, [total];", false},
    {".const .u32 weight = 1;", "ld.const.u32 %r1, [weight];", false},
    {"", ".global .u32 own; ld.global.u32 %r1, [own];", false},
    {".global .u32 total[4];", "mov.u64 %rd1, total + 2 * 4;", false},
    {".global .u32 total; .global .u64 __const_$p = generic(total);", "mov.u64 %rd1, __const_$p;",
     false},
    {".global .b8 __T20[1] = {0}, total[4];", "mov.u64 %rd1, __T20;", false},
    {".global .u32 total; .func deep() { .reg .b32 %a; ld.global.u32 %a, [total]; ret; }\n"
     ".func outer() { call.uni deep; ret; }",
     "call.uni outer;", false},
    {HELPER, "mov.u64 %rd1, helper;", false},
    {HELPER ".func other();\n.alias other, helper;", "call.uni other;", false},
    {"", "shape: .callprototype _ (); call %rd1, (), shape;", false}};

TEST_CASES(only_a_kernel_without_state_moves, 0, CUW_COUNT(kernels)) {
    cuw_instrumented made = divide(kernels[_i].declarations, kernels[_i].body);
    ck_assert_uint_eq(made.part_count, 1 + kernels[_i].moves);
    ck_assert_uint_eq(made.parts->kernel_count, 17 - kernels[_i].moves);
    ck_assert(part_has(&made, 0, ".entry k(") != kernels[_i].moves);
    ck_assert(part_has(&made, made.part_count - 1, ".entry k("));
    free(made.text);
}

TEST(a_part_has_what_its_kernels_need) {
    cuw_instrumented made = divide(".global .u32 total;\n.global .b8 $str[1] = {0};\n" PRINTING
                                   ".extern .shared .align 1024 .b8 unused[];\n"
                                   ".func uncalled() { ret; }\n.pragma \"nounroll\";",
                                   "mov.u64 %rd1, $str; call.uni helper;");
    ck_assert_str_eq(*made.parts[1].kernels, "k");
    ck_assert(part_has(&made, 1, ".func helper") && !part_has(&made, 0, ".func helper"));
    ck_assert(part_has(&made, 0, ".func uncalled") && !part_has(&made, 1, ".func uncalled"));
    ck_assert(part_has(&made, 0, ".u32 total") && !part_has(&made, 1, ".u32 total"));
    ck_assert(part_has(&made, 1, ".b8 $str") && !part_has(&made, 1, "small"));
    for (size_t i = 0; i < 2; i++)
        ck_assert(part_has(&made, i, "\"nounroll\"") && part_has(&made, i, ".align 1024") &&
                  part_has(&made, i, "__cuw_module_"));
    free(made.text);
}

TEST(a_small_kernel_does_not_wait_for_a_large_one) {
    static char large[1 << 17];
    char *end = stpcpy(large, ".visible .entry large() {\n.reg .b32 %r;\n");
    for (int i = 0; i < 5000; i++)
        end = stpcpy(end, "add.u32 %r, %r, 1;\n");
    stpcpy(end, "ret;\n}");
    cuw_instrumented made = divide(large, "");
    ck_assert_uint_eq(made.part_count, 3);
    ck_assert_uint_eq(made.parts[1].kernel_count, 1);
    ck_assert_str_eq(*made.parts[1].kernels, "large");
    free(made.text);
}
