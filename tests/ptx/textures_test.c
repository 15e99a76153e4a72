/* What the executor checks and refuses when a kernel uses a texture or a surface. The results of
 * fetches are compared with a GPU's by tests/programs/cpu/textures.cu. */
#include "ptx/execute/watchers.h"
#include "ptx/flat.h"
#include "ptx/sample.h"

static uint32_t out[32];

/* The fill is zero here, so the last texel counts as never written. */
static _Alignas(16) float texels[2][4] = {{1, 2, 3, 4}, {5, 6, 7, 0}};

static void describe_texels(bool is_filtered) {
    flat_texture = (cuw_texture){
        (uintptr_t)texels,         4, 2, .pitch = sizeof *texels, 1, 4, CUW_TEXEL_FLOAT,
        .is_filtered = is_filtered};
}

/* The body has a texture, a surface, and its thread's index in i. Its result is in a. */
static cuw_stop run_body(const char *body, unsigned threads) {
    char text[2048];
    snprintf(text, sizeof text,
             PTX_HEADER ".entry k(.param .u64 p) { .reg .b64 out, texture, surface;"
                        ".reg .b32 i, x, a, b, c, d; ld.param.u64 out, [p]; mov.u32 i, %%tid.x;"
                        "mov.u64 texture, 1; mov.u64 surface, 2; mul.lo.u32 x, i, 4; %s;"
                        "mad.wide.u32 out, i, 4, out; st.global.u32 [out], a; }",
             body);
    cuw_program *program = flat_load(text);
    cuw_stop stop = flat_run(program, "k", 1, threads, out, NULL);
    cuw_program_destroy(program);
    return stop;
}

static const struct {
    const char *body;
    cuw_stop stop;
    const char *words;
} faults[] = {
    {"suld.b.2d.b32.trap {a}, [surface, {x, 1}]", CUW_STOP_ACCESS,
     "reads 4 bytes at (16,1,0), outside a surface of 16 bytes by 2 by 1"},
    {"sust.b.2d.b8.trap [surface, {0, -1}], {i}", CUW_STOP_ACCESS, "writes 1 byte at (0,-1,0)"},
    {"suld.b.2d.b32.zero {a}, [texture, {0, 0}]", CUW_STOP_TRAP,
     "uses a surface object that does not exist"},
    {"txq.width.b32 a, [surface]", CUW_STOP_TRAP, "a texture object that does not exist"},
    {"suld.b.1d.b32.zero {a}, [surface, {0}]", CUW_STOP_UNSUPPORTED, "a 2D surface as a 1D one"},
    {"tex.3d.v4.f32.f32 {a, b, c, d}, [texture, {x, x, x, x}]", CUW_STOP_UNSUPPORTED,
     "a 2D texture as a 3D one"},
    {"tex.1d.v4.f32.s32 {a, b, c, d}, [texture, {i}]", CUW_STOP_UNSUPPORTED,
     "a 2D texture as a linear-memory (tex1Dfetch) one"}};

TEST_CASES(a_wrong_use_of_a_texture_or_surface_ends_the_kernel, 0, CUW_COUNT(faults)) {
    describe_texels(false);
    ck_assert_int_eq(run_body(faults[_i].body, 5), faults[_i].stop);
    ASSERT_HAS(flat_words, faults[_i].words);
}

TEST(integers_are_not_filtered) {
    describe_texels(true);
    flat_texture.kind = CUW_TEXEL_SIGNED;
    ck_assert_int_eq(run_body("tex.2d.v4.s32.f32 {a, b, c, d}, [texture, {1.0, 1.0}]", 1),
                     CUW_STOP_UNSUPPORTED);
    ASSERT_HAS(flat_words, "filters a texture that gives integers");
}

TEST(lanes_outside_a_surface_read_zero_and_meet_the_others_again) {
    describe_texels(false);
    ck_assert(!run_body("mov.u32 a, 9; sub.u32 x, x, 4; suld.b.2d.b32.zero {a}, [surface, {x, 0}];"
                        "activemask.b32 b; add.u32 a, a, b",
                        6));
    ck_assert(!memcmp(out, ((uint32_t[]){63, 0x3f80003f, 0x4000003f, 0x4040003f, 0x4080003f, 63}),
                      6 * sizeof *out));
}

static int uses[CUW_IS_PRINTED + 1];

static uint32_t name_origin(cuw_value_watcher *self, const cuw_thread_access *read) {
    (void)self, (void)read;
    return 1;
}

static void note_use(cuw_value_watcher *self, const cuw_thread_place *place, cuw_value_use use,
                     uint32_t origin) {
    (void)self, (void)place, (void)origin;
    uses[use]++;
}

static int count_uses(const char *body, cuw_value_use use) {
    flat_watches = CUW_FOLLOWS_UNDEFINED;
    flat_value_watcher = &(cuw_value_watcher){name_origin, note_use};
    memset(uses, 0, sizeof uses);
    ck_assert(!run_body(body, 1));
    flat_watches = 0;
    flat_value_watcher = NULL;
    return uses[use];
}

#define FETCH(x, y) "tex.2d.v4.f32.f32 {a, b, c, d}, [texture, {" x ", " y "}]"
#define LOAD_UNDEFINED "suld.b.2d.b32.trap {x}, [surface, {12, 1}];"

TEST(a_texel_is_used_only_if_it_has_a_weight) {
    describe_texels(true);
    ck_assert_int_eq(count_uses(FETCH("2.5", "1.25"), CUW_GOES_TO_HOST), 0);
    ck_assert_int_eq(count_uses(FETCH("2.75", "1.25"), CUW_GOES_TO_HOST), 1);
}

TEST(undefined_coordinates_are_followed) {
    describe_texels(false);
    ck_assert_int_eq(count_uses(LOAD_UNDEFINED FETCH("x", "0.5"), CUW_GOES_TO_HOST), 1);
    ck_assert_int_eq(
        count_uses(LOAD_UNDEFINED "suld.b.2d.b32.trap {a}, [surface, {0, x}]", CUW_MAKES_ADDRESS),
        1);
}

static char told[16];

static cuw_block_trace *create_trace(cuw_tracer *self, size_t shared_bytes) {
    (void)shared_bytes;
    return (cuw_block_trace *)self;
}

static void start_trace(cuw_block_trace *block, uint64_t number) {
    (void)block, (void)number;
}

static void destroy_trace(cuw_block_trace *block) {
    (void)block;
}

/* Notes a letter: n for the read-only cache, r for another read, and w for a write. */
static void note_access(cuw_block_trace *block, const cuw_warp_access *access) {
    (void)block;
    if (access->addresses[0] - (uintptr_t)texels >= sizeof texels)
        return;
    bool reads = access->site->effect == CUW_PTX_READS;
    told[strlen(told)] = (char)(access->site->is_non_coherent ? 'n' : reads ? 'r' : 'w');
    ck_assert(!cuw_warp_access_targets(access, &(cuw_store_targets){0}));
}

TEST(the_tracer_is_told_of_each_texel) {
    describe_texels(true);
    flat_watches = CUW_TRACES;
    flat_tracer = &(cuw_tracer){create_trace, start_trace, destroy_trace, note_access};
    ck_assert(!run_body(FETCH("1.0", "0.5") "; suld.b.2d.b32.clamp {b}, [surface, {0, 0}];"
                                            "sust.b.2d.b32.zero [surface, {0, 0}], {b};"
                                            "sust.b.2d.b32.zero [surface, {0, 2}], {b}",
                        1));
    flat_watches = 0;
    flat_tracer = NULL;
    ck_assert_str_eq(told, "nnrw");
}
