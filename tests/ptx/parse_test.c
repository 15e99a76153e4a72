/* The PTX parser, and what is learnt of instructions and of where addresses come from. */
#include "ptx/origins.h"
#include "ptx/sample.h"

static const cuw_ptx_statement *statement_with(const cuw_ptx_function *function, const char *text) {
    for (size_t i = 0; i < function->statement_count; i++)
        if (memmem(function->statements[i].text.at, function->statements[i].text.length, text,
                   strlen(text)))
            return &function->statements[i];
    ck_abort_msg("no statement has %s", text);
    return NULL;
}

static const cuw_ptx_function *kernel_with(const char *body) {
    static cuw_ptx_module module;
    ck_assert_str_eq(try_parse(module_with(body), &module), "");
    return module.items[module.item_count - 1].function;
}

TEST(a_kernel_is_parsed_with_its_parameters_and_lines) {
    cuw_ptx_module module = {0};
    const char *text =
        "\xef\xbb\xbf// a comment\r\n.version 8.5\r\n.target sm_90a, debug\r\n"
        ".address_size 64\r\n.entry k(.param .u8 a, .param .align 16 .b8 b[32]) .maxntid 64, 1, 1 "
        "{\r\n"
        ".reg .b32 %r<3>; /* ; */\r\n.loc 1 20 3\r\n"
        ".loc 2 7 1, function_name $s, inlined_at 1 20 3\r\n\tmov .u32 %r2, -0x10;\r\n}\r\n"
        ".file 1 \"a \\\"b\\\".cu\"\r\n";
    ck_assert_str_eq(try_parse(text, &module), "");
    ck_assert(module.version == 85 && module.architecture == 90 &&
              module.items[module.item_count - 1].function->is_debug);
    const cuw_ptx_function *kernel = module.items->function;
    ck_assert(kernel->is_kernel && kernel->parameter_count == 2 && kernel->parameter_bytes == 48);
    const cuw_ptx_statement *move = statement_with(kernel, "mov");
    ck_assert(move->operands[0].reg == 2 && move->operands[1].value == -16);
    const cuw_ptx_location *at = &module.locations[move->location];
    ck_assert(at->line == 7 && module.locations[at->inlined_at].line == 20);
    ck_assert_str_eq(module.strings->text, "a \"b\".cu");
}

TEST(an_inner_name_hides_an_outer_one) {
    const cuw_ptx_function *kernel =
        kernel_with("{ .reg .b64 %r1; mov.b64 %r1, 1; bra L; L: }\nmov.b32 %r1, 2; L: ret;");
    ck_assert_uint_eq(statement_with(kernel, "%r1, 1")->operands->symbol->bytes, 8);
    ck_assert_uint_eq(statement_with(kernel, "%r1, 2")->operands->symbol->bytes, 4);
    ck_assert_uint_eq(
        kernel->statements[statement_with(kernel, "bra")->operands->symbol->index].depth, 1);
}

static const char *const refusals[][2] = {
    {"", "line 1: expected .version, but the PTX ends"},
    {".version 8.0\n.target sm_80\n.address_size 32", "line 3: expected 64, but found \"32\""},
    {PTX_HEADER "mov.u32 a, b;", "expected a directive, but found \"mov.u32\""},
    {PTX_HEADER ".entry k() { mov.u32 a, b", "but the PTX ends"},
    {PTX_HEADER ".entry k() { .reg .b32 %r<3000000>; }", "more than 2097152 registers"},
    {PTX_HEADER ".entry k() {{{{{{{{{{{{{{{{{{{{{{{{{{{{{{{{{{{{{{{{{{{{{{{{{{{{{{{{{{{{{{{{{{{{{{",
     "nest more than 64 deep"},
};

TEST_CASES(bad_ptx_is_refused_with_its_cause, 0, CUW_COUNT(refusals)) {
    cuw_ptx_module module;
    const char *error = try_parse(refusals[_i][0], &module);
    ASSERT_HAS(error, refusals[_i][1]);
}

static const struct {
    const char *text;
    int count;
    cuw_ptx_space space;
    cuw_ptx_effect effect;
    unsigned bytes;
} accesses[] = {
    {"ld.global.nc.L2::128B.v4.f32 {%r1, %r2, %r3, %r4}, [%rd1+16];", 1, CUW_PTX_GLOBAL,
     CUW_PTX_READS, 16},
    {"st.volatile.shared::cta.u8 [%r1], 0;", 1, CUW_PTX_SHARED, CUW_PTX_WRITES, 1},
    {"atom.add.noftz.f16x2 %r1, [%rd1], %r2;", 1, CUW_PTX_GENERIC, CUW_PTX_UPDATES, 4},
    {"cp.async.ca.shared.global [%r1], [%rd1], 8;", 2, CUW_PTX_SHARED, CUW_PTX_WRITES, 8},
    {"cp.async.ca.shared.global [%r1], [%rd1], 16, 0;", 1, CUW_PTX_SHARED, CUW_PTX_WRITES, 16},
    {"ld.param.u64 %rd1, [a];", 0},
    {"cp.async.wait_all;", 0},
};

TEST_CASES(an_instruction_tells_its_accesses, 0, CUW_COUNT(accesses)) {
    cuw_ptx_access found[2] = {{0}};
    ck_assert_int_eq(
        cuw_ptx_accesses(statement_with(kernel_with(accesses[_i].text), accesses[_i].text), found),
        accesses[_i].count);
    ck_assert(!accesses[_i].count ||
              (found->space == accesses[_i].space && found->effect == accesses[_i].effect &&
               found->bytes == accesses[_i].bytes));
}

#define BOTH "ld.param.u64 %rd1, [a]; ld.param.u64 %rd2, [b+8]; cvta.to.global.u64 %rd3, %rd1; "

/* Each computes %rd9. A root is told by its symbol, and a loaded one as "?". */
static const char *const origins[][2] = {
    {BOTH "mul.wide.s32 %rd4, %r1, 4; add.s64 %rd9, %rd4, %rd3;", "a"},
    {BOTH "add.s64 %rd9, %rd3, %rd2;", "a"},
    {BOTH "selp.b64 %rd9, %rd1, %rd2, %p1;", "ab"},
    {BOTH "mov.u64 %rd9, %rd2; L: add.s64 %rd9, %rd9, 4; @%p1 bra L;", "b"},
    {BOTH "add.s64 %rd4, %rd3, 15; and.b64 %rd9, %rd4, -16;", "a"},
    {BOTH "ld.global.u64 %rd4, [%rd3]; add.s64 %rd9, %rd4, 8;", "?"},
    {BOTH "sub.s64 %rd4, %rd2, %rd1; add.s64 %rd9, %rd3, %rd4;", ""},
    {"mov.u64 %rd1, table; cvta.global.u64 %rd9, %rd1;", "table"},
};

TEST_CASES(an_address_is_traced_to_its_pointers, 0, CUW_COUNT(origins)) {
    char body[512], roots[64] = "";
    snprintf(body, sizeof body, "%s st.u8 [%%rd9], 0;", origins[_i][0]);
    const cuw_ptx_function *kernel = kernel_with(body);
    cuw_origins found;
    cuw_origins_find(&test_arena, kernel, &found);
    const cuw_provenance *from =
        &found.registers[statement_with(kernel, "st.u8")->operands->reg].provenance;
    for (int i = 0; i < from->count; i++) {
        const cuw_ptx_symbol *symbol = found.roots[from->roots[i]].symbol;
        strncat(roots, symbol ? symbol->name.at : "?", symbol ? symbol->name.length : 1);
    }
    ck_assert_str_eq(roots, origins[_i][1]);
}
