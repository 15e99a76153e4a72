/* Finds the births of NaNs and infinities, and propagates their marks. See not_finite.h. */
#include "ptx/execute/memory/not_finite.h"
#include "ptx/execute/lanes/scalars.h"

/* How a report writes each operation that can make a NaN or an infinity. A # stands for the next
 * operand. */
static const char *const formulas[CUW_OP_COUNT] = {
    [CUW_OP_FLOAT_ADD] = "# + #",
    [CUW_OP_FLOAT_SUBTRACT] = "# - #",
    [CUW_OP_FLOAT_MULTIPLY] = "# * #",
    [CUW_OP_FLOAT_DIVIDE] = "# / #",
    [CUW_OP_FUSED] = "# * # + #",
    [CUW_OP_FLUSHED_ADD] = "# + #",
    [CUW_OP_FLUSHED_SUBTRACT] = "# - #",
    [CUW_OP_FLUSHED_MULTIPLY] = "# * #",
    [CUW_OP_FLUSHED_FUSED] = "# * # + #",
    [CUW_OP_FUSED_TO_ODD] = "# * # + #",
    [CUW_OP_RECIPROCAL] = "1 / #",
    [CUW_OP_SQUARE_ROOT] = "sqrt(#)",
    [CUW_OP_QUICK_DIVIDE] = "# / #",
    [CUW_OP_RECIPROCAL_ROOT] = "rsqrt(#)",
    [CUW_OP_SINE] = "sin(#)",
    [CUW_OP_COSINE] = "cos(#)",
    [CUW_OP_POWER_OF_TWO] = "exp2(#)",
    [CUW_OP_LOGARITHM] = "log2(#)",
    [CUW_OP_DOUBLE_TO_FLOAT] = "the conversion of # to a float",
    [CUW_OP_DOUBLE_TO_HALF] = "the conversion of # to 16 bits"};

static bool gives_float(uint32_t operation) {
    return (operation >= CUW_OP_FLOAT_ADD && operation <= CUW_OP_CEILING) ||
           (operation >= CUW_OP_FLOAT_TO_DOUBLE && operation <= CUW_OP_DOUBLE_TO_HALF);
}

/* The op must give a float. */
static uint64_t exponent_of_result(const cuw_running *run, const cuw_op *op) {
    if (op->number == CUW_OP_DOUBLE_TO_HALF)
        return *cuw_input(run, op, 1)->narrow ? CUW_BFLOAT_EXPONENT : CUW_HALF_EXPONENT;
    return op->is_wide ? CUW_DOUBLE_EXPONENT : CUW_FLOAT_EXPONENT;
}

/* A value may hold several halves, so each group of 16 bits keeps or loses its marks separately. */
cuw_undefined cuw_not_finite_keep(cuw_undefined marks, uint64_t value) {
    for (uint64_t part = marks.bits & ~value ? UINT16_MAX : 0; part; part <<= 16)
        if (marks.bits & part & ~value)
            marks.bits &= ~part;
    return marks;
}

/* ---- Propagation ---- */

/* Adds one input's marks to `all` in these lanes. The origin from the earlier launch is kept. The
 * lanes usually have the same two origins, so the watcher is asked only when they change. */
static void merge_marks(const cuw_running *run, const cuw_undefined *own, uint32_t lanes,
                        cuw_undefined *all) {
    cuw_birth_watcher *watcher = run->grid->launch->birth_watcher;
    uint32_t first = 0, second = 0, older = 0;
    CUW_EACH_LANE (lane, lanes) {
        if (all[lane].origin != first || own[lane].origin != second) {
            first = all[lane].origin;
            second = own[lane].origin;
            bool is_older =
                first != second && watcher &&
                watcher->is_older(second & ~CUW_IS_NOT_FINITE, first & ~CUW_IS_NOT_FINITE);
            older = is_older ? second : first;
        }
        all[lane] = (cuw_undefined){all[lane].bits | own[lane].bits, older};
    }
}

/* Returns the marked lanes of an input. A selection uses an input only where it selects it. */
static uint32_t used_marked_lanes(const cuw_running *run, const cuw_op *op, int index) {
    uint32_t lanes = cuw_marked_lanes(run, op, index);
    CUW_EACH_LANE (lane, op->number == CUW_OP_SELECT ? lanes : 0)
        if (index != !cuw_input(run, op, 2)->narrow[lane])
            lanes &= ~(1U << lane);
    return lanes;
}

/* Joins the marks of the inputs, and returns the lanes that have any. */
static uint32_t join_inputs(const cuw_running *run, const cuw_op *op,
                            cuw_undefined all[CUW_LANES]) {
    uint32_t joined = 0;
    for (int i = 0; i < 3; i++) {
        uint32_t lanes = used_marked_lanes(run, op, i);
        if (!lanes)
            continue;
        const cuw_undefined *own = cuw_shadow_of_input(run, op, i)->values;
        cuw_undefined_copy_lanes(all, own, lanes & ~joined, joined);
        merge_marks(run, own, lanes & joined, all);
        joined |= lanes;
    }
    return joined;
}

/* A minimum or a maximum is one of its inputs. If it equals an unmarked input, such as the infinity
 * that a search starts from, the marked input counts as discarded. Returns those lanes. */
static uint32_t equal_unmarked_input(const cuw_running *run, const cuw_op *op, uint32_t lanes,
                                     const cuw_slot *result) {
    uint32_t equal = 0;
    for (int i = 0; i < 2; i++)
        CUW_EACH_LANE (lane, lanes & ~cuw_marked_lanes(run, op, i))
            if (cuw_input_lane(run, op, i, lane) == cuw_slot_lane(result, op->is_wide, lane))
                equal |= 1U << lane;
    return equal;
}

/* A shift that is not by whole bytes extracts the exponent as an integer. Returns those lanes. */
static uint32_t shift_out_of_bytes(const cuw_running *run, const cuw_op *op, uint32_t lanes) {
    uint32_t uneven = 0;
    if (cuw_shifts(op->number))
        CUW_EACH_LANE (lane, lanes)
            uneven |= (uint32_t)(cuw_input(run, op, 1)->narrow[lane] % 8 != 0) << lane;
    return uneven;
}

/* The ways in which an operation passes the marks of its inputs on. */
typedef enum {
    DROPS,      /* The result is not a float, nor a part of one. */
    JOINS,      /* The marked bits stay in their places. */
    PICKS,      /* The result is a minimum or a maximum. */
    MOVES,      /* The marks move with the bits of the value. */
    GIVES_FLOAT /* The result is marked if it is not finite. */
} marking_rule;

static marking_rule rule_for(uint32_t operation) {
    switch (operation) {
    case CUW_OP_COPY:
    case CUW_OP_SELECT:
    case CUW_OP_AND:
    case CUW_OP_OR:
    case CUW_OP_XOR:
        return JOINS;
    case CUW_OP_LEAST:
    case CUW_OP_SIGNED_LEAST:
    case CUW_OP_GREATEST:
    case CUW_OP_SIGNED_GREATEST:
    case CUW_OP_FLOAT_LEAST:
    case CUW_OP_FLOAT_GREATEST:
        return PICKS;
    default:
        return gives_float(operation)                ? GIVES_FLOAT
               : cuw_undefined_moves_bits(operation) ? MOVES
                                                     : DROPS;
    }
}

uint32_t cuw_not_finite_follow(const cuw_running *run, const cuw_op *op,
                               cuw_undefined marks[CUW_LANES]) {
    marking_rule rule = rule_for(op->number);
    uint32_t lanes = rule == DROPS ? 0 : join_inputs(run, op, marks), kept = 0;
    if (!lanes)
        return 0;
    cuw_slot result, moved;
    cuw_compute_unscreened(run, op, &result);
    if (rule == GIVES_FLOAT) {
        uint64_t exponent = exponent_of_result(run, op);
#pragma GCC unroll 32
        for (int lane = 0; lane < CUW_LANES; lane++)
            marks[lane].bits = exponent;
        return lanes & run->grid->lanes->have_bits[op->is_wide](&result, exponent);
    }
    if (rule == PICKS)
        lanes &= ~equal_unmarked_input(run, op, lanes, &result);
    if (rule == MOVES) {
        lanes &= ~shift_out_of_bytes(run, op, lanes);
        cuw_undefined_move_bits(run, op, lanes, true, &moved);
    }
    CUW_EACH_LANE (lane, lanes) {
        if (rule == MOVES)
            marks[lane].bits = cuw_slot_lane(&moved, op->is_wide, lane);
        marks[lane] = cuw_not_finite_keep(marks[lane], cuw_slot_lane(&result, op->is_wide, lane));
        kept |= (uint32_t)(marks[lane].bits != 0) << lane;
    }
    return kept;
}

/* ---- Births ---- */

/* Returns the watcher's number for the birth. The watcher takes a lock, so the worker caches the
 * number once the watcher says that it will not change in this launch. */
static uint32_t number_of_birth(cuw_running *run, const cuw_op *op, uint32_t lane,
                                cuw_birth *birth) {
    birth->key = run->frame->path + (uintptr_t)op;
    cuw_known_origin *known = cuw_known_origin_for(run->worker, birth->key);
    if (known->key == birth->key)
        return known->origin;
    cuw_birth_watcher *watcher = run->grid->launch->birth_watcher;
    cuw_check_site site = {run->frame->code->routine->function, op->location};
    birth->place = cuw_place_of(run, lane, &site);
    bool is_final = true;
    uint32_t number = watcher ? watcher->name(watcher, birth, &is_final) : 0;
    if (is_final)
        *known = (cuw_known_origin){birth->key, number};
    return number;
}

cuw_undefined cuw_not_finite_name(cuw_running *run, const cuw_op *op, uint32_t lane,
                                  cuw_birth birth, uint64_t exponent) {
    uint32_t number = number_of_birth(run, op, lane, &birth);
    if (!number)
        return (cuw_undefined){0};
    cuw_undefined_start(run->warp);
    return (cuw_undefined){exponent, number | CUW_IS_NOT_FINITE};
}

static double float_at(const cuw_slot *slot, bool is_wide, uint32_t lane) {
    return is_wide ? (cuw_double_bits){slot->wide[lane]}.value
                   : (cuw_float_bits){slot->narrow[lane]}.value;
}

/* Returns whether the result is a birth: a NaN from operands that are not NaNs, or an infinity from
 * finite operands. */
static bool describe_birth(const cuw_running *run, const cuw_op *op, uint32_t lane, double result,
                           cuw_birth *birth) {
    *birth = (cuw_birth){.formula = formulas[op->number], .is_nan = isnan(result)};
    int count = 0;
    for (const char *at = birth->formula; (at = strchr(at, '#')); at++, count++) {
        double operand = float_at(cuw_input(run, op, count), op->wide_inputs & 1, lane);
        if (birth->is_nan ? isnan(operand) : !isfinite(operand))
            return false;
        birth->operands[count] = operand;
    }
    /* CUDA's logarithms make their NaN in this way, from an argument that they have scaled. */
    if (count == 3 && birth->operands[1] == INFINITY && birth->operands[2] == INFINITY)
        birth->formula = "the logarithm of a negative number";
    return !isfinite(result);
}

void cuw_not_finite_find_births(cuw_running *run, const cuw_op *op, const cuw_slot *result) {
    uint64_t exponent = exponent_of_result(run, op);
    uint32_t lanes = run->lanes & ~cuw_undefined_marked_results(run, op) &
                     run->grid->lanes->have_bits[op->is_wide](result, exponent);
    CUW_EACH_LANE (lane, lanes) {
        double value = op->number == CUW_OP_DOUBLE_TO_HALF
                           ? half_value(result->narrow[lane], exponent == CUW_BFLOAT_EXPONENT)
                           : float_at(result, op->is_wide, lane);
        cuw_birth birth;
        if (describe_birth(run, op, lane, value, &birth))
            cuw_undefined_set_result(run, op, lane,
                                     cuw_not_finite_name(run, op, lane, birth, exponent));
    }
}
