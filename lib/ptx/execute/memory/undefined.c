/* The rules by which undefined bits pass through loads, stores and arithmetic. See undefined.h. */
#include "ptx/execute/memory/undefined.h"
#include "base/heap.h"
#include "ptx/execute/memory/memory.h"
#include "ptx/execute/memory/not_finite.h"

enum { UNIT = CUW_SHADOW_UNIT };

static uint32_t undefined_lanes(const cuw_running *run, const cuw_op *op, int index) {
    return cuw_shadowed_lanes(run, op, index, false);
}

cuw_undefined cuw_undefined_input(const cuw_running *run, const cuw_op *op, int index,
                                  uint32_t lane) {
    return (undefined_lanes(run, op, index) | cuw_marked_lanes(run, op, index)) >> lane & 1
               ? run->frame->shadows[op->inputs[index] / UNIT].values[lane]
               : (cuw_undefined){0};
}

uint32_t cuw_undefined_marked_results(const cuw_running *run, const cuw_op *op) {
    const cuw_slot_shadow *all = run->frame->shadows;
    return all ? all[op->result / UNIT].lanes[false] | all[op->result / UNIT].lanes[true] : 0;
}

static inline void define_result(const cuw_running *run, const cuw_op *op, uint32_t lanes) {
    if (!op->has_result || !run->frame->shadows)
        return;
    cuw_slot_shadow *shadow = &run->frame->shadows[op->result / UNIT];
    shadow->lanes[false] &= ~lanes;
    shadow->lanes[true] &= ~lanes;
}

void cuw_undefined_set_result(cuw_running *run, const cuw_op *op, uint32_t lane,
                              cuw_undefined value) {
    cuw_call_frame *frame = run->frame;
    CUW_ASSERT(op->has_result && op->result < frame->code->slot_bytes);
    value.bits = op->is_wide ? value.bits : (uint32_t)value.bits;
    if (value.bits && !frame->shadows)
        frame->shadows = cuw_heap_alloc(frame->code->slot_bytes / UNIT * sizeof *frame->shadows);
    define_result(run, op, 1U << lane);
    if (!value.bits || !frame->shadows)
        return;
    frame->shadows[op->result / UNIT].lanes[cuw_is_not_finite(value)] |= 1U << lane;
    frame->shadows[op->result / UNIT].values[lane] = value;
}

static void tell_of_escape(cuw_running *run, const cuw_op *op, uint32_t lane, uint32_t origin,
                           uint64_t address, unsigned bytes) {
    cuw_birth_watcher *watcher = run->grid->launch->birth_watcher;
    cuw_check_site site = {run->frame->code->routine->function, op->location};
    cuw_thread_place place = cuw_place_of(run, lane, &site);
    if (watcher && cuw_await_turn(run->worker))
        watcher->escapes(watcher, &place, origin & ~CUW_IS_NOT_FINITE, address, bytes);
}

void cuw_undefined_report_use(cuw_running *run, const cuw_op *op, uint32_t lane, cuw_value_use use,
                              uint32_t origin) {
    cuw_value_watcher *watcher = run->grid->launch->value_watcher;
    cuw_check_site site = {run->frame->code->routine->function, op->location};
    cuw_thread_place place = cuw_place_of(run, lane, &site);
    if (origin & CUW_IS_NOT_FINITE && use == CUW_IS_PRINTED)
        tell_of_escape(run, op, lane, origin, 0, 0);
    if (!(origin & CUW_IS_NOT_FINITE) && watcher && cuw_await_turn(run->worker))
        watcher->used(watcher, &place, use, origin & ~CUW_IS_COMPUTED);
}

void cuw_undefined_start(cuw_warp *warp) {
    if (warp->follows_undefined)
        return;
    memset(warp->undefined_offers, 0, sizeof warp->undefined_offers);
    memset(warp->undefined_receipts, 0, sizeof warp->undefined_receipts);
    warp->follows_undefined = true;
}

cuw_undefined cuw_undefined_name_result(cuw_running *run, const cuw_op *op, uint32_t lane,
                                        const char *words) {
    cuw_value_watcher *watcher = run->grid->launch->value_watcher;
    uint64_t key = run->frame->path + (uintptr_t)op + (uintptr_t)words;
    cuw_known_origin *known = cuw_known_origin_for(run->worker, key);
    if (watcher && known->key != key) {
        cuw_check_site site = {run->frame->code->routine->function, op->location};
        cuw_thread_place place = cuw_place_of(run, lane, &site);
        *known = (cuw_known_origin){key, watcher->name_result(watcher, &place, words)};
    }
    if (!watcher || known->origin == CUW_NO_ORIGIN)
        return (cuw_undefined){0};
    cuw_undefined_start(run->warp);
    return (cuw_undefined){UINT64_MAX, known->origin | CUW_IS_COMPUTED};
}

void cuw_undefined_find_zero_divisors(cuw_running *run, const cuw_op *op) {
    CUW_EACH_LANE (lane, run->lanes & ~cuw_undefined_marked_results(run, op))
        if (!cuw_input_lane(run, op, 1, lane))
            cuw_undefined_set_result(
                run, op, lane,
                cuw_undefined_name_result(run, op, lane, "an integer division by zero"));
}

static void check_input(cuw_running *run, const cuw_op *op, int index, cuw_value_use use) {
    uint32_t lanes = undefined_lanes(run, op, index),
             lane = lanes ? (uint32_t)__builtin_ctz(lanes) : 0;
    if (lanes)
        cuw_undefined_report_use(run, op, lane, use,
                                 cuw_undefined_input(run, op, index, lane).origin);
}

/* ---- Memory ---- */

/* The host's writes do not update the shadow. So in memory that the host can touch, a word counts
 * as undefined if it still equals the fill word. */
static uint64_t filled_bits(const cuw_running *run, uintptr_t host, unsigned bytes) {
    uint64_t bits = 0;
    for (unsigned at = 0; at < bytes && cuw_grid_watches(run->grid, CUW_FOLLOWS_UNDEFINED); at += 4)
        if (*(const uint32_t *)cuw_round_down(host + at, 4) == run->grid->launch->fill)
            bits |= (uint64_t)UINT32_MAX << at % 8 * 8;
    return bytes < 4 ? bits >> (32 - 8 * bytes) : bits;
}

static bool any_has_fill(const cuw_running *run, const uint64_t *hosts, unsigned bytes) {
    uint32_t lanes = cuw_grid_watches(run->grid, CUW_FOLLOWS_UNDEFINED) ? run->located.on_host : 0,
             fill = run->grid->launch->fill, any = 0;
    for (cuw_rows rows = {hosts, lanes, run->shape.follows | run->shape.repeats, bytes};
         rows.lanes;) {
        cuw_row row = cuw_rows_take(&rows);
        for (uintptr_t at = cuw_round_down(row.from, sizeof fill); at < row.to; at += sizeof fill)
            any |= *(const uint32_t *)at == fill;
    }
    return any;
}

void cuw_undefined_access(cuw_running *run, const uint64_t *hosts, unsigned bytes) {
    cuw_located *located = &run->located;
    cuw_rows rows = {hosts, located->shadowed & ~located->on_host,
                     run->shape.follows | run->shape.repeats, bytes};
    if (located->site->site.effect == CUW_PTX_WRITES ||
        (located->site->is_widened && located->site->site.effect == CUW_PTX_UPDATES))
        cuw_shadow_define(rows);
    else if ((rows.lanes && cuw_shadow_any(rows)) ||
             (located->on_host && any_has_fill(run, hosts, bytes)))
        cuw_undefined_start(run->warp);
    else
        located->shadowed = 0;
}

static uint32_t origin_of(cuw_running *run, uint32_t lane) {
    cuw_value_watcher *watcher = run->grid->launch->value_watcher;
    const cuw_located *located = &run->located;
    cuw_site_windows *windows = &run->windows[located->site->window];
    cuw_cached_window *cached = windows->latest ? windows->latest : &windows->first;
    bool is_inside = located->is_in_frame ||
                     located->addresses.wide[lane] - cached->window.start < cached->window.bytes;
    if (!watcher || (is_inside && cached->origin && cached->origin_path == run->frame->path))
        return cached->origin;
    cuw_thread_access read = cuw_located_access(run, lane);
    uint32_t origin = watcher->name_origin(watcher, &read);
    cached->origin = is_inside ? origin : 0;
    cached->origin_path = run->frame->path;
    return origin;
}

cuw_undefined cuw_undefined_load(cuw_running *run, uint32_t lane, uintptr_t host, unsigned bytes) {
    const cuw_located *located = &run->located;
    if (!(located->lanes >> lane & 1) || located->site->is_widened)
        return (cuw_undefined){0};
    cuw_undefined value = located->on_host >> lane & 1
                              ? (cuw_undefined){filled_bits(run, host, bytes)}
                              : cuw_shadow_load(host, bytes);
    if (value.bits && !value.origin)
        value.origin = origin_of(run, lane);
    return value.origin == CUW_NO_ORIGIN ? (cuw_undefined){0} : value;
}

void cuw_undefined_store(cuw_running *run, const cuw_op *op, uint32_t lane, uintptr_t host,
                         unsigned bytes, cuw_undefined value) {
    value.bits &= UINT64_MAX >> (64 - 8 * bytes);
    const cuw_located *located = &run->located;
    /* A sample's stores are discarded, so there a value counts as leaving the device at any store
     * to global memory. */
    uint32_t leaving = run->grid->launch->sample ? located->global : located->on_host;
    if (located->shared >> lane & 1 && value.bits)
        run->warp->block->defined_arrays = 0;
    size_t offset = host - (uintptr_t)cuw_local_of(run->warp, lane);
    if (offset < run->warp->local_stride && value.bits)
        cuw_local_forget_defined(run->warp, offset, bytes);
    if ((located->lanes & ~located->on_host) >> lane & 1)
        cuw_shadow_store(host, bytes, value);
    else if (located->on_host >> lane & 1 && value.bits && value.origin & CUW_IS_COMPUTED)
        cuw_undefined_report_use(run, op, lane, CUW_GOES_TO_HOST, value.origin);
    if (leaving >> lane & 1 && cuw_is_not_finite(value))
        tell_of_escape(run, op, lane, value.origin, located->addresses.wide[lane], bytes);
}

static void follow_load(cuw_running *run, const cuw_op *op) {
    static const unsigned sizes[] = {1, 1, 2, 2, 4, 8};
    unsigned bytes = sizes[op->number - CUW_OP_LOAD_U8];
    bool is_signed = op->number == CUW_OP_LOAD_S8 || op->number == CUW_OP_LOAD_S16;
    define_result(run, op, run->lanes);
    CUW_EACH_LANE (lane, run->located.shadowed) {
        cuw_undefined value = cuw_undefined_load(
            run, lane, cuw_input(run, op, 0)->wide[lane] + *cuw_input(run, op, 1)->narrow, bytes);
        if (is_signed && value.bits >> (bytes == 1 ? 7 : 15))
            value.bits |= UINT64_MAX << (bytes == 1 ? 7 : 15);
        cuw_undefined_set_result(run, op, lane, value);
    }
}

/* ---- Arithmetic ---- */

/* For each operation that only moves bits, a mask of the inputs that the bits come from. Its other
 * inputs, such as a shift count, steer the move. */
static const uint8_t moved_inputs[CUW_OP_COUNT] = {
    [CUW_OP_COPY] = 1,        [CUW_OP_SELECT] = 3,       [CUW_OP_SHIFT_LEFT] = 1,
    [CUW_OP_SHIFT_RIGHT] = 1, [CUW_OP_REVERSE] = 1,      [CUW_OP_SIGNED_SHIFT_RIGHT] = 1,
    [CUW_OP_PERMUTE] = 3,     [CUW_OP_EXTEND] = 1,       [CUW_OP_SIGNED_EXTEND] = 1,
    [CUW_OP_WIDEN] = 1,       [CUW_OP_SIGNED_WIDEN] = 1, [CUW_OP_JOIN] = 3,
    [CUW_OP_LOW_WORD] = 1,    [CUW_OP_HIGH_WORD] = 1};

bool cuw_undefined_moves_bits(uint32_t operation) {
    return moved_inputs[operation];
}

void cuw_undefined_move_bits(const cuw_running *run, const cuw_op *op, uint32_t lanes,
                             bool moves_marks, cuw_slot *moved) {
    cuw_slot bits[3];
    const cuw_slot *inputs[3];
    CUW_ASSERT(cuw_undefined_moves_bits(op->number));
    for (int i = 0; i < 3; i++) {
        bool is_moved = moved_inputs[op->number] >> i & 1;
        inputs[i] = is_moved ? memset(&bits[i], 0, sizeof *bits) : cuw_input(run, op, i);
        const cuw_slot_shadow *shadow = is_moved ? cuw_shadow_of_input(run, op, i) : NULL;
        bool is_wide = op->wide_inputs >> i & 1;
        CUW_EACH_LANE (lane, shadow ? lanes & shadow->lanes[moves_marks] : 0)
            if (is_wide)
                bits[i].wide[lane] = shadow->values[lane].bits;
            else
                bits[i].narrow[lane] = (uint32_t)shadow->values[lane].bits;
    }
    op->compute(moved, inputs[0], inputs[1], inputs[2], &run->shape);
}

/* Returns the shadow of an operation's result, given the values `a` and `b` of its first two
 * inputs. AND and OR do not set CUW_IS_COMPUTED, since bit-fields and packed structs are copied
 * with masks. */
static cuw_undefined combine(uint32_t operation, const cuw_undefined in[3], uint64_t a,
                             uint64_t b) {
    uint64_t of_a = in[0].bits, of_b = in[1].bits, any = of_a | of_b | in[2].bits;
    cuw_undefined result = {any, in[of_a ? 0 : of_b ? 1 : 2].origin};
    switch (operation) {
    case CUW_OP_AND:
        return (cuw_undefined){(of_a & of_b) | (of_a & b) | (a & of_b), result.origin};
    case CUW_OP_OR:
        return (cuw_undefined){(of_a & of_b) | (of_a & ~b) | (~a & of_b), result.origin};
    case CUW_OP_XOR:
    case CUW_OP_NOT:
        break;
    case CUW_OP_MULTIPLY:
    case CUW_OP_MULTIPLY_ADD:
        any = (a | of_a) && (b | of_b) ? any : in[2].bits;
        __attribute__((fallthrough));
    case CUW_OP_ADD:
    case CUW_OP_SUBTRACT:
        result.bits = any | -any; /* Carries spread only to higher bits. */
        break;
    case CUW_OP_HALF_TO_DOUBLE: /* The upper bits may hold the other half of a pair. */
        result.bits = (uint16_t)any ? UINT64_MAX : 0;
        break;
    case CUW_OP_DOUBLE_TO_HALF:
        result.bits = UINT16_MAX;
        break;
    case CUW_OP_EQUAL:
    case CUW_OP_UNEQUAL:
        result.bits = (a ^ b) & ~any ? 0 : UINT64_MAX;
        break;
    default:
        return cuw_undefined_spread(result);
    }
    result.origin |= CUW_IS_COMPUTED;
    return result;
}

static void follow_undefined_inputs(cuw_running *run, const cuw_op *op) {
    unsigned moves = moved_inputs[op->number];
    uint32_t lanes = 0, steered = 0;
    cuw_slot moved;
    for (int i = 0; i < 3; i++) {
        lanes |= undefined_lanes(run, op, i);
        steered |= moves >> i & 1 ? 0 : undefined_lanes(run, op, i);
    }
    if (lanes & ~steered)
        cuw_undefined_move_bits(run, op, lanes & ~steered, false, &moved);
    CUW_EACH_LANE (lane, lanes) {
        cuw_undefined in[3];
        for (int i = 0; i < 3; i++)
            in[i] = undefined_lanes(run, op, i) >> lane & 1 ? cuw_undefined_input(run, op, i, lane)
                                                            : (cuw_undefined){0};
        uint64_t a = cuw_input_lane(run, op, 0, lane), b = cuw_input_lane(run, op, 1, lane);
        bool takes_second = op->number == CUW_OP_SELECT ? !cuw_input(run, op, 2)->narrow[lane]
                                                        : in[1].origin > in[0].origin;
        /* A shift by whole bytes may be moving a struct's members. Any other shift is a
         * computation. */
        if (cuw_shifts(op->number) && b % 8)
            in[0].origin |= CUW_IS_COMPUTED;
        cuw_undefined_set_result(run, op, lane,
                                 steered >> lane & 1
                                     ? combine(op->number, in, a, b)
                                     : (cuw_undefined){cuw_slot_lane(&moved, op->is_wide, lane),
                                                       in[takes_second].origin});
    }
    define_result(run, op, run->lanes & ~lanes);
}

/* An undefined result gets no marks, so the NaNs that come from the fill word are reported as
 * undefined values. */
__attribute__((noinline)) static void follow_computation(cuw_running *run, const cuw_op *op) {
    cuw_undefined marks[CUW_LANES];
    uint32_t marked = cuw_not_finite_follow(run, op, marks);
    follow_undefined_inputs(run, op);
    uint32_t others = cuw_undefined_marked_results(run, op);
    if (!run->frame->shadows || !(marked &= ~others))
        return;
    cuw_slot_shadow *result = &run->frame->shadows[op->result / UNIT];
    cuw_undefined_copy_lanes(result->values, marks, marked, others);
    result->lanes[true] |= marked;
}

static inline bool has_shadowed_input(const cuw_running *run, const cuw_op *op) {
    uint32_t lanes = 0;
    for (int i = 0; i < 3; i++) {
        const cuw_slot_shadow *shadow = cuw_shadow_of_input(run, op, i);
        lanes |= shadow ? shadow->lanes[false] | shadow->lanes[true] : 0;
    }
    return lanes & run->lanes;
}

void cuw_undefined_follow(cuw_running *run, const cuw_op *op) {
    if (op->flow == CUW_FLOW_COMPUTES && op->number >= CUW_OP_LOAD_U8) {
        follow_load(run, op);
    } else if (op->flow != CUW_FLOW_OWN && !has_shadowed_input(run, op)) {
        define_result(run, op, run->lanes);
    } else if (op->flow == CUW_FLOW_COMPUTES) {
        follow_computation(run, op);
    } else if (op->flow == CUW_FLOW_STORES) {
        CUW_EACH_LANE (lane, undefined_lanes(run, op, 1) | cuw_marked_lanes(run, op, 1))
            cuw_undefined_store(run, op, lane,
                                cuw_input(run, op, 0)->wide[lane] + *cuw_input(run, op, 2)->narrow,
                                op->number, cuw_undefined_input(run, op, 1, lane));
    } else if (op->flow != CUW_FLOW_OWN) {
        if (op->flow == CUW_FLOW_ADDRESSES)
            check_input(run, op, 0, CUW_MAKES_ADDRESS);
        else if (op->flow != CUW_FLOW_NONE)
            check_input(run, op, op->flow == CUW_FLOW_VOTES ? 2 : 0, CUW_DECIDES_BRANCH);
        define_result(run, op, run->lanes);
    }
}
