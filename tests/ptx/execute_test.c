/* What the executor does with PTX that compilers seldom write. */
#include "ptx/flat.h"
#include "ptx/sample.h"

static uint64_t out[64];

/* The body finds `out` in %rd1, and its thread's index in %r1. */
static cuw_stop run_body(const char *before, const char *body, unsigned blocks, unsigned threads) {
    static char text[8192];
    snprintf(
        text, sizeof text,
        PTX_HEADER
        "%s\n.entry k(.param .u64 a) { .reg .pred %%p<4>; .reg .b32 %%r<9>; .reg .b64 %%rd<9>;\n"
        "ld.param.u64 %%rd1, [a]; mov.u32 %%r1, %%tid.x; %s }",
        before, body);
    memset(out, 0, sizeof out);
    cuw_program *program = flat_load(text);
    cuw_stop stop = flat_run(program, "k", blocks, threads, out, NULL);
    cuw_program_destroy(program);
    return stop;
}

#define STORE_R2 "mad.wide.u32 %rd2, %r1, 8, %rd1; st.global.u32 [%rd2], %r2;"

TEST(a_table_of_branches_parts_the_lanes_and_they_meet_again) {
    ck_assert(!run_body(
        "",
        "list: .branchtargets first, b, c; rem.u32 %r3, %r1, 3; brx.idx %r3, list;"
        "first: mov.u32 %r2, 10; bra end; b: mov.u32 %r2, 20; bra end; c: mov.u32 %r2, 30;"
        "end: activemask.b32 %r4; add.u32 %r2, %r2, %r4;" STORE_R2,
        1, 4));
    ck_assert(out[0] == 25 && out[1] == 35 && out[2] == 45 && out[3] == 25);
}

TEST(lanes_that_leave_a_loop_early_keep_their_registers) {
    ck_assert(!run_body(
        "",
        "mov.u32 %r2, 0; mov.u32 %r3, %r1; again: add.u32 %r2, %r2, %r3; sub.u32 %r3, %r3, 1;"
        "setp.gt.s32 %p1, %r3, 0; @%p1 bra again;" STORE_R2,
        1, 64));
    for (uint64_t i = 0; i < 64; i++)
        ck_assert_uint_eq(out[i], i * (i + 1) / 2);
}

TEST(a_register_that_a_thread_never_writes_is_zero_in_every_warp) {
    ck_assert(!run_body(
        "", "setp.lt.u32 %p1, %r1, 32; @%p1 add.u32 %r2, %r1, 1; @%p1 mov.u32 %r2, 9;" STORE_R2, 1,
        64));
    ck_assert(out[31] == 9 && out[32] == 0 && out[63] == 0);
}

/* If blocks were parked while they held the lock, all later ones would spin. */
TEST(the_work_of_passing_a_lock_grows_with_the_threads) {
    const char *body =
        "take: atom.global.cas.b32 %r2, [%rd1], 0, 1; setp.ne.u32 %p1, %r2, 0; @%p1 bra take;"
        "nanosleep.u32 1; nanosleep.u32 1; atom.global.exch.b32 %r3, [%rd1], 0;";
    ck_assert(!run_body("", body, 8, 32));
    uint64_t few = flat_instructions;
    ck_assert(!run_body("", body, 80, 32));
    ck_assert_uint_le(flat_instructions, 11 * few);
}

/* Block 0 waits for block 1. The loops have a barrier, a store, many reads, or one read that visits
 * five flags. */
#define READ_FLAG "ld.volatile.global.u32 %r2, [%rd1];"
#define FOUR_TIMES(text) text text text text
static const char *const spin_loops[] = {
    READ_FLAG "bar.sync 0;", READ_FLAG "st.volatile.global.u32 [%rd1+8], 5;",
    FOUR_TIMES(FOUR_TIMES("ld.volatile.global.u32 %r3, [%rd1+8];"
                          "ld.volatile.global.u32 %r3, [%rd1+16];"
                          "ld.volatile.global.u32 %r3, [%rd1+24];")) READ_FLAG,
    "add.u32 %r3, %r3, 1; rem.u32 %r3, %r3, 5; mad.wide.u32 %rd3, %r3, 8, %rd1; "
    "ld.volatile.global.u32 %r2, [%rd3];"};

TEST_CASES(a_block_that_spins_soon_lets_the_next_one_run, 0, CUW_COUNT(spin_loops)) {
    char body[4096];
    snprintf(body, sizeof body,
             "mov.u32 %%r3, %%ctaid.x; setp.eq.u32 %%p1, %%r3, 1; @%%p1 st.volatile.global.u32 "
             "[%%rd1], 1;"
             "spin: %s setp.eq.u32 %%p2, %%r2, 0; @%%p2 bra spin;",
             spin_loops[_i]);
    ck_assert(!run_body("", body, 2, 1));
    ck_assert_uint_le(flat_instructions, 10000);
}

TEST(a_spin_on_plain_loads_lets_the_other_warps_run) {
    ck_assert(!run_body(
        ".shared .u32 flag;",
        "setp.ge.u32 %p1, %r1, 32; @%p1 st.shared.u32 [flag], 7;"
        "spin: ld.shared.u32 %r2, [flag]; setp.eq.u32 %p2, %r2, 0; @%p2 bra spin;" STORE_R2,
        1, 64));
    ck_assert_uint_eq(out[0], 7);
}

TEST(atomics_return_their_values_in_the_order_of_the_blocks) {
    ck_assert(!run_body("",
                        "mov.u32 %r2, %ctaid.x; and.b32 %r3, %r2, 1; mul.lo.u32 %r3, %r3, 20000;"
                        "delay: sub.u32 %r3, %r3, 1; setp.gt.s32 %p1, %r3, 0; @%p1 bra delay;"
                        "atom.global.add.u32 %r1, [%rd1+504], 1;" STORE_R2,
                        60, 1));
    for (uint64_t i = 0; i < 60; i++)
        ck_assert_uint_eq(out[i], i);
}

static const char *const unsupported[] = {
    "add.sat.u32 %r2, %r1, %r1",
    "add.new.s32 %r2, %r1, %r1",
    "add.s32 %r2, %r1, %r1, %r1",
    "add.s32 %r2, %r1",
    "mov.u32 %r2, %pm0",
    "prmt.b32.f4e %r2, %r1, %r1, %r1",
    "mov.u32 %r2, 2*3",
    "ld.global.b128 %r2, [%rd1]",
    "sust.p.1d.b32.trap [%rd1, {%r1}], {%r2}",
    "tex.1d.v4.u32.s32 {%r2, %r3, %r4, %r5}, [%rd1, {%r1}], {%r1}",
    "tex.1d.v4.u32.s32 {%r2, %r3, %r4, %r5}|%p2, [%rd1, {%r1}]",
    "txq.channel_order.b32 %r2, [%rd1]",
    "add.s32 %r2, -%r1, %r1",
    "vadd.u32.u32.u32.sat %r2, %r1, %r1",
    "vadd.s32.s32.s32.min %r2, %r1, %r1, %r1",
    "vadd.s32.s32.s32 %r2.h1, %r1, %r1, %r1",
    "vshl.u32.u32.u32.sat.wrap %r2, %r1, %r1",
    "vmad.u32.u32.u32.sat %r2, %r1, %r1, %r1"};

TEST_CASES(an_instruction_that_is_not_understood_is_named_if_it_is_reached, 0,
           CUW_COUNT(unsupported)) {
    char body[256];
    snprintf(body, sizeof body, "setp.eq.u32 %%p1, %%r1, 40; @%%p1 %s;", unsupported[_i]);
    ck_assert_int_eq(run_body("", body, 1, 40), CUW_RAN_TO_END);
    ck_assert_int_eq(run_body("", body, 1, 41), CUW_STOP_UNSUPPORTED);
    ASSERT_HAS(flat_words, unsupported[_i]);
}

TEST(endless_recursion_overflows_the_stack) {
    ck_assert_int_eq(run_body(".func f() { .local .b8 big[1000]; call f; ret; }", "call f;", 1, 1),
                     CUW_STOP_STACK);
    ASSERT_HAS(flat_words, "512 KiB of stack");
}

/* It makes as many further calls as its argument says. */
#define DESCEND                                                                         \
    ".func descend(.param .u32 n) { .local .b8 path[120]; .reg .u32 %n; .reg .pred %p;" \
    "ld.param.u32 %n, [n]; setp.eq.u32 %p, %n, 0; @%p ret; sub.u32 %n, %n, 1;"          \
    "{ .param .u32 m; st.param.u32 [m], %n; call descend, (m); } ret; }"
#define CALL_DESCEND "{ .param .u32 m; st.param.u32 [m], %r1; call descend, (m); }"

TEST(recursion_is_held_to_the_stack_limit) {
    flat_stack_limit = 1024;
    ck_assert_int_eq(run_body(DESCEND, CALL_DESCEND, 1, 8), CUW_RAN_TO_END);
    ck_assert_int_eq(run_body(DESCEND, CALL_DESCEND, 1, 9), CUW_STOP_STACK);
    ASSERT_HAS(flat_words, "recurses 9 calls deep, and so outgrows the stack limit of 1024 bytes");
    ASSERT_HAS(flat_words, "cudaDeviceSetLimit(cudaLimitStackSize, ...)");
    ck_assert_int_eq(run_body(".func g() { .local .b8 big[5000]; ret; }"
                              ".func f() { .local .b8 big[5000]; call g; call g; ret; }",
                              "call f;", 1, 1),
                     CUW_RAN_TO_END);
    flat_stack_limit = 0;
}

TEST_CASES(a_block_knows_its_place_in_its_cluster, 0, 2) {
    unsigned size = _i ? 3 : 1;
    flat_cluster = _i ? size : 0;
    ck_assert(!run_body("",
                        "mov.u32 %r1, %ctaid.x; mad.wide.u32 %rd2, %r1, 8, %rd1;"
                        "mov.u32 %r2, %cluster_ctaid.x; st.u8 [%rd2], %r2;"
                        "mov.u32 %r2, %cluster_nctaid.x; st.u8 [%rd2+1], %r2;"
                        "mov.u32 %r2, %clusterid.x; st.u8 [%rd2+2], %r2;"
                        "mov.u32 %r2, %nclusterid.x; st.u8 [%rd2+3], %r2;"
                        "mov.u32 %r2, %nclusterid.z; st.u8 [%rd2+4], %r2;"
                        "mov.u32 %r2, %cluster_ctarank; st.u8 [%rd2+5], %r2;"
                        "mov.u32 %r2, %cluster_nctarank; st.u8 [%rd2+6], %r2;"
                        "mov.pred %p1, %is_explicit_cluster; @%p1 st.u8 [%rd2+7], 1;",
                        12, 1));
    flat_cluster = 0;
    for (unsigned i = 0; i < 12; i++)
        ck_assert(!memcmp(
            &out[i], ((uint8_t[]){i % size, size, i / size, 12 / size, 1, i % size, size, _i}), 8));
}

TEST(a_function_that_no_module_has_is_named) {
    ck_assert_int_eq(run_body(".extern .func absent();", "call absent;", 1, 1),
                     CUW_STOP_UNSUPPORTED);
    ASSERT_HAS(flat_words, "calls absent,");
}

static const struct {
    const char *declaration;
    bool is_read;
    uint64_t bytes;
} initialisers[] = {
    {".global .s16 v[4] = {-1, 0x10, 3};", true, 0x00030010ffff},
    {".const .f32 v[2] = {0f3f800000, -2.0};", true, 0xc00000003f800000},
    {".global .f64 v = 0.5;", true, 0x3fe0000000000000},
    {".global .u64 v = generic(first)+4;", true, 0x1238},
    {".global .u8 v[8] = {1, 0xFF(first), 0xFF00(generic(first)+256)};", true, 0x133401},
    {".global .u32 v[2] = {1, 2, 3};", false},
    {".global .u32 v[2] = {1 << 4};", false},
};

TEST_CASES(initial_values_are_read_or_refused, 0, CUW_COUNT(initialisers)) {
    char text[256];
    uint64_t bytes = 0;
    snprintf(text, sizeof text, PTX_HEADER ".global .u32 first; %s", initialisers[_i].declaration);
    cuw_program *program = flat_load(text);
    ck_assert(cuw_program_initialise(program, 1, (uint64_t[]){0x1234, 0}, &bytes) ==
              initialisers[_i].is_read);
    ck_assert(!initialisers[_i].is_read || bytes == initialisers[_i].bytes);
    cuw_program_destroy(program);
}

TEST(a_program_lists_its_kernels_and_their_requirements) {
    cuw_program *program = flat_load(
        PTX_HEADER ".entry plain() .maxntid 8, 2 { ret; } .func helper() { ret; }"
                   ".entry shaped() .blocksareclusters .reqntid 4, 3 .reqnctapercluster 2, 1, 5"
                   " .maxnreg 40 { ret; }");
    ck_assert_int_eq(cuw_program_architecture(program), 80);
    ck_assert_str_eq(cuw_program_kernel_name(program, 0), "plain");
    ck_assert_str_eq(cuw_program_kernel_name(program, 1), "shaped");
    ck_assert_ptr_null(cuw_program_kernel_name(program, 2));
    const cuw_program_kernel *plain = cuw_program_find_kernel(program, "plain"),
                             *shaped = cuw_program_find_kernel(program, "shaped");
    ck_assert(plain->most_threads == 16 && !*plain->required_block && !plain->blocks_are_clusters);
    ck_assert(shaped->blocks_are_clusters && shaped->most_registers == 40);
    ck_assert(!memcmp(shaped->required_block, ((unsigned[]){4, 3, 1}), 3 * sizeof(unsigned)));
    ck_assert(!memcmp(shaped->required_cluster, ((unsigned[]){2, 1, 5}), 3 * sizeof(unsigned)));
    cuw_program_destroy(program);
}
