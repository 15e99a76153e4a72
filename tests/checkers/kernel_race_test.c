/* The race checker against a search over all pairs of accesses, on random small kernels. */
#include "base/locks.h"
#include "checkers/race/cells/cells.h"
#include "checkers/race/cells/rows.h"
#include "checkers/race/kernel/tracer.h"
#include "core/late.h"
#include "ptx/flat.h"
#include "ptx/sample.h"
#include "stack/depot.h"
#include "stack/symbols.h"

enum { MOST_STEPS = 12, BLOCKS = 2, THREADS = 40, ALL = BLOCKS * THREADS, BYTES = 1024 };

typedef enum {
    LOAD,
    STORE,
    ATOMIC,
    BARRIER,
    WARP_BARRIER,
    HALF_BARRIER,
    FENCE,
    SEND,
    RECEIVE
} action;

/* The threads from `first` to `last` of each block take it, each at (start + stride * its number in
 * the grid) % cells, in cells of that many bytes. */
typedef struct {
    action does;
    unsigned first, last, bytes, start, stride, cells;
    bool is_shared, is_constant; /* the second: all store one value */
} step;

static step steps[MOST_STEPS];
static unsigned step_count;

static unsigned pick(unsigned count) {
    return (unsigned)random() % count;
}

static unsigned offset_of(const step *own, unsigned thread) {
    return (own->start + own->stride * thread) % own->cells * own->bytes;
}

static bool takes(const step *own, unsigned thread) {
    return thread % THREADS >= own->first && thread % THREADS <= own->last;
}

/* Step i is at line i + 1. Each thread stores a value of its own, or all that of the step. */
static void write_access(cuw_text *text, const step *own, unsigned index) {
    const char *space = own->is_shared ? "shared" : "global";
    cuw_text_add(text,
                 "mad.lo.u32 %%r3, %%r2, %u, %u; rem.u32 %%r3, %%r3, %u; mad.wide.u32 %%rd3, %%r3, "
                 "%u, %%rd%d;"
                 "mad.lo.u32 %%r3, %%r2, %d, %u; cvt.u64.u32 %%rd4, %%r3; mul.lo.u64 %%rd4, %%rd4, "
                 "0x0101010101010101; cvt.u32.u64 %%r3, %%rd4;",
                 own->stride, own->start, own->cells, own->bytes, own->is_shared ? 2 : 1,
                 !own->is_constant, own->is_constant ? 200 + index : 1);
    const char *value = own->bytes == 8 ? "%rd4" : "%r3";
    if (own->does == LOAD)
        cuw_text_add(text, "@%%p1 ld.%s.u%u %s, [%%rd3];\n", space, 8 * own->bytes, value);
    else
        cuw_text_add(text, "@%%p1 %s.%s%s.u%u [%%rd3], %s;\n", own->does == STORE ? "st" : "red",
                     space, own->does == STORE ? "" : ".add", 8 * own->bytes, value);
}

static const char *write_kernel(void) {
    static const char *const others[] = {
        [BARRIER] = "bar.sync 0;",
        [WARP_BARRIER] = "bar.warp.sync -1;",
        [HALF_BARRIER] = "setp.lt.u32 %p1, %r1, 3; @%p1 bar.warp.sync 7;",

        [FENCE] = "membar.gl;",
        [SEND] = "membar.gl; setp.eq.u32 %p1, %r2, 0; @%p1 st.volatile.global.u32 [%rd1+1024], 1;",
        [RECEIVE] = ("setp.eq.u32 %p1, %r2, 40; @%p1 ld.volatile.global.u32 %r0, [%rd1+1024];"
                     "setp.gt.u32 %p1, %r0, 1; @%p1 trap;")};
    static char buffer[16384];
    cuw_text text = cuw_text_over(buffer, sizeof buffer);
    cuw_text_add(&text, "%s",
                 PTX_HEADER
                 ".file 1 \"k.cu\"\n.shared .align 8 .b8 tile[1024];\n.entry k(.param .u64 a) {"
                 ".reg .pred %p1; .reg .b32 %r<4>; .reg .b64 %rd<5>;"
                 "ld.param.u64 %rd1, [a]; mov.u64 %rd2, tile; mov.u32 %r1, %tid.x;"
                 "mov.u32 %r2, %ctaid.x; mad.lo.u32 %r2, %r2, 40, %r1;\n");
    for (unsigned i = 0; i < step_count; i++) {
        cuw_text_add(&text, ".loc 1 %u 0\nsub.u32 %%r3, %%r1, %u; setp.le.u32 %%p1, %%r3, %u;",
                     i + 1, steps[i].first, steps[i].last - steps[i].first);
        if (steps[i].does <= ATOMIC)
            write_access(&text, &steps[i], i);
        else
            cuw_text_add(&text, "%s\n", others[steps[i].does]);
    }
    cuw_text_add(&text, "}");
    return buffer;
}

/* The plain search. known[i][a][b] is how many steps of thread b lie behind step i of thread a. */
static uint8_t known[MOST_STEPS + 1][ALL][ALL];

static bool passes_to(action does, unsigned from, unsigned to) {
    unsigned a = from % THREADS, b = to % THREADS;
    return from / THREADS == to / THREADS &&
           (does == BARRIER || (does == WARP_BARRIER && a / 32 == b / 32) ||
            (does == HALF_BARRIER && a < 3 && b < 3));
}

static void learn(uint8_t *into, const uint8_t *from) {
    for (int i = 0; i < ALL; i++)
        into[i] = (uint8_t)cuw_max(into[i], from[i]);
}

static void find_order(void) {
    uint8_t flag[ALL] = {0};
    memset(known, 0, sizeof known);
    for (unsigned i = 0; i < step_count; i++) {
        for (unsigned a = 0; a < ALL; a++)
            known[i][a][a] = (uint8_t)(i + 1);
        for (unsigned a = 0; a < ALL; a++)
            for (unsigned b = 0; b < ALL; b++)
                if (a == b || passes_to(steps[i].does, b, a))
                    learn(known[i + 1][a], known[i][b]);
        if (steps[i].does == SEND)
            learn(flag, known[i][0]);
        if (steps[i].does == RECEIVE)
            learn(known[i + 1][THREADS], flag);
    }
}

static bool overlap_unordered(unsigned i, unsigned a, unsigned k, unsigned b) {
    const step *x = &steps[i], *y = &steps[k];
    return x->does <= ATOMIC && y->does <= ATOMIC && (x->does != y->does || x->does == STORE) &&
           x->is_shared == y->is_shared && (!x->is_shared || a / THREADS == b / THREADS) &&
           a != b && takes(x, a) && takes(y, b) && offset_of(x, a) < offset_of(y, b) + y->bytes &&
           offset_of(y, b) < offset_of(x, a) + x->bytes && known[i][a][b] <= k &&
           known[k][b][a] <= i;
}

static bool has_race(void) {
    for (unsigned i = 0; i < step_count; i++)
        for (unsigned k = i; k < step_count; k++)
            for (unsigned pair = 0; pair < ALL * ALL; pair++)
                if (!(i == k && steps[i].is_constant) &&
                    overlap_unordered(i, pair / ALL, k, pair % ALL))
                    return true;
    return false;
}

/* Most kernels are made right by dropping the steps that would race; some keep one such step.
 * In a kernel that stays within a warp, the lanes of every step lie 8 bytes apart. */
static void make_kernel(action last, bool is_within_warp) {
    bool may_race = pick(2), has_received = false;
    step_count = 0;
    for (int tries = 0; tries < 30 && step_count < MOST_STEPS; tries++) {
        static const unsigned strides[] = {0, 1, 1, 1, 2, 3};
        step *own = &steps[step_count++];
        unsigned first = pick(3) ? pick(THREADS) * pick(2) : 0, bytes = 1U << pick(4);
        *own = (step){pick(3) ? pick(ATOMIC + 1) : BARRIER + pick(last - ATOMIC),
                      first,
                      pick(2) ? first + pick(3) : THREADS,
                      bytes,
                      pick(3),
                      strides[pick(CUW_COUNT(strides))],
                      pick(4) ? BYTES / bytes : 4,
                      pick(2),
                      !pick(4)};
        if (is_within_warp)
            *own = (step){own->does, 0, 31, 4 << pick(2), pick(4), 2, BYTES, true};
        own->bytes = own->does == ATOMIC ? 4 : own->bytes;
        own->stride = is_within_warp && own->bytes == 8 ? 1 : own->stride;
        own->cells = cuw_min(own->cells, BYTES / own->bytes);
        own->does = own->does == SEND && has_received ? FENCE : own->does;

        has_received |= own->does == RECEIVE;
        find_order();
        if (has_race() && may_race && step_count > 3)
            return;
        step_count -= has_race();
    }
}

static bool is_touched(unsigned offset, action does) {
    for (const step *own = steps; own < steps + step_count; own++)
        for (unsigned thread = 0; own->does == does && !own->is_shared && thread < ALL; thread++)
            if (takes(own, thread) && offset - offset_of(own, thread) < own->bytes)
                return true;
    return false;
}

static void check_footprint(const cuw_footprint *footprint, const char *memory) {
    static const unsigned classes[] = {
        [LOAD] = 0, CUW_CLASS_WRITES, CUW_CLASS_WRITES | CUW_CLASS_STRONG};
    unsigned wrong = 0;
    for (action does = LOAD; does <= ATOMIC; does++)
        for (unsigned offset = 0; offset < BYTES; offset++) {
            cuw_region byte = cuw_region_linear((uintptr_t)memory + offset, 1);
            wrong += cuw_extents_find(&footprint->classes[classes[does]], &byte,
                                      &(cuw_overlap){0}) != is_touched(offset, does);
        }
    ck_assert_msg(!wrong, "a wrong footprint of %.3800s", write_kernel());
}

/* Returns whether it found any, each of which must name two unordered accesses. */
static bool run_checker(void) {
    static _Alignas(8) char memory[BYTES + 8];
    static const unsigned grid[] = {BLOCKS, 1, 1}, block[] = {THREADS, 1, 1};
    cuw_footprint *footprint;
    flat_watches = CUW_TRACES;
    flat_tracer = cuw_tracer_create(&cuw_unknown_kernel, NULL, grid, block, &footprint);
    memset(memory, 0, sizeof memory);
    cuw_program *program = flat_load(write_kernel());
    ck_assert_msg(!flat_run(program, "k", BLOCKS, THREADS, memory, NULL), "%s", flat_words);
    flat_tracer->ended(flat_tracer);
    cuw_late_report *found = cuw_late_take();
    bool any = found;
    for (cuw_late_report *next; found; found = next) {
        const cuw_access_facts *a = found->threads, *b = a + 1;
        ck_assert_msg(
            overlap_unordered(a->frames->given->at->line - 1, *a->block * THREADS + *a->thread,
                              b->frames->given->at->line - 1, *b->block * THREADS + *b->thread),
            "a false alarm in %.3800s", write_kernel());
        next = found->next;
        free(found);
    }
    check_footprint(footprint, memory);
    cuw_lock(CUW_LOCK_ACCESS);
    footprint->release(footprint);
    cuw_unlock(CUW_LOCK_ACCESS);
    cuw_program_destroy(program);
    return any;
}

/* With whole barriers it is exact. With the rest, a byte's two stamps may miss a third thread. */
TEST_CASES(finds_what_a_search_over_all_pairs_does, 0, 5) {
    enum { KERNELS = 150 };
    bool is_exact = _i < 2 || _i == 4;
    int racy = 0, missed = 0;
    for (unsigned seed = _i * KERNELS; seed < (_i + 1U) * KERNELS; seed++) {
        srandom(seed);
        make_kernel(is_exact ? WARP_BARRIER : RECEIVE, _i == 4);
        find_order();
        bool expected = has_race(), found = run_checker();
        ck_assert_msg(found == expected || (expected && !is_exact), "seed %u: %.3800s", seed,
                      write_kernel());
        racy += expected;
        missed += expected && !found;
    }
    ck_assert_msg(racy > KERNELS / 4 && racy < KERNELS * 3 / 4 && missed <= racy / 20,
                  "%d of %d missed", missed, racy);
}

/* That matters only if the first warp goes on after the others have run, as when blocks share
 * cores. */
TEST(a_cell_keeps_the_readers_that_lie_furthest_apart) {
    static cuw_block_order block;
    cuw_order_start(&block, cuw_order_block_shift(2), 0);
    cuw_warp_order warp = cuw_order_of_warp(&block, 1, false);
    cuw_stamp first = block.block + 1, second = first + (1 << CUW_STAMP_THREAD),
              other_warp = first + (1 << CUW_STAMP_WARP), other_block = first + block.block;
    cuw_row_remember(&warp, &first, &second, other_warp, 1);
    ck_assert_uint_eq(second, other_warp);
    second = other_block;
    cuw_row_remember(&warp, &first, &second, other_warp, 1);
    ck_assert(first == block.block + 1 && second == other_block);
}

TEST(a_footprint_has_exactly_the_bytes_that_were_only_read) {
    enum { START = 1 << 30, SPAN = 200000 };
    static bool is_read[SPAN];
    uint64_t seed = 9, wrong = 0;
    for (int launch = 0; launch < 20; launch++) {
        cuw_cells *cells = cuw_cells_create(0, cuw_order_block_shift(1));
        cuw_extents classes[CUW_CLASSES] = {{0}};
        memset(is_read, 0, sizeof is_read);
        for (unsigned site = 1; site < 40; site++) {
            uint64_t from = test_random(&seed, SPAN - 4096), bytes = 1 + test_random(&seed, 4096),
                     addresses[CUW_LANES];
            memset(is_read + from, true, bytes);
            for (int lane = 0; lane < CUW_LANES; lane++) {
                addresses[lane] = START + test_random(&seed, SPAN / 4) * 4;
                memset(is_read + (addresses[lane] - START), true, 4);
            }
            ck_assert(
                cuw_cells_add_range(cells, (cuw_reader){site}, START + from,
                                    START + from + bytes) &&
                cuw_cells_add_lanes(cells, (cuw_reader){site, true}, addresses, UINT32_MAX, 4));
        }
        ck_assert(cuw_cells_extents(cells, classes));
        for (size_t offset = 0; offset < SPAN; offset++) {
            cuw_region byte = cuw_region_linear(START + offset, 1);
            wrong += cuw_extents_find(classes, &byte, &(cuw_overlap){0}) != is_read[offset];
        }
        free(classes->at);
        cuw_cells_destroy(cells);
    }
    ck_assert_uint_eq(wrong, 0);
}
