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

static inline cuw_undefined marks_of_input(const cuw_running *run, const cuw_op *op, int index,
                                           uint32_t lane) {
    const cuw_slot_shadow *shadow = cuw_shadow_of_input(run, op, index);
    return shadow && shadow->lanes[true] >> lane & 1 ? shadow->values[lane] : (cuw_undefined){0};
}

/* If several inputs are marked, the result gets the origin that is from the earliest launch. */
static cuw_undefined join_inputs(const cuw_running *run, const cuw_op *op, uint32_t lane) {
    cuw_birth_watcher *watcher = run->grid->launch->birth_watcher;
    cuw_undefined all = {0};
    for (int i = 0; i < 3; i++) {
        cuw_undefined own = marks_of_input(run, op, i, lane);
        if (own.bits && own.origin != all.origin &&
            (!all.bits || (watcher && watcher->is_older(own.origin & ~CUW_IS_NOT_FINITE,
                                                        all.origin & ~CUW_IS_NOT_FINITE))))
            all.origin = own.origin;
        all.bits |= own.bits;
    }
    return all;
}

/* A minimum or a maximum is one of its inputs. If it equals an unmarked input, such as the infinity
 * that a search starts from, the marked input counts as discarded. */
static bool equals_unmarked_input(const cuw_running *run, const cuw_op *op, uint32_t lane,
                                  uint64_t result) {
    for (int i = 0; i < 2; i++)
        if (cuw_input_lane(run, op, i, lane) == result && !marks_of_input(run, op, i, lane).bits)
            return true;
    return false;
}

static cuw_undefined marks_of_result(const cuw_running *run, const cuw_op *op, uint32_t lane,
                                     uint64_t result, uint64_t moved) {
    cuw_undefined joined = join_inputs(run, op, lane);
    switch (op->number) {
    case CUW_OP_SELECT:
        return marks_of_input(run, op, !cuw_input_lane(run, op, 2, lane), lane);
    case CUW_OP_AND:
    case CUW_OP_OR:
    case CUW_OP_XOR:
        return joined;
    case CUW_OP_SHIFT_LEFT:
    case CUW_OP_SHIFT_RIGHT:
    /* A shift that is not by whole bytes extracts the exponent as an integer. */
    case CUW_OP_SIGNED_SHIFT_RIGHT:
        return (cuw_undefined){cuw_input_lane(run, op, 1, lane) % 8 ? 0 : moved, joined.origin};
    case CUW_OP_LEAST:
    case CUW_OP_SIGNED_LEAST:
    case CUW_OP_GREATEST:
    case CUW_OP_SIGNED_GREATEST:
    case CUW_OP_FLOAT_LEAST:
    case CUW_OP_FLOAT_GREATEST:
        return equals_unmarked_input(run, op, lane, result) ? (cuw_undefined){0} : joined;
    default:
        return (cuw_undefined){gives_float(op->number) ? exponent_of_result(run, op) : moved,
                               joined.origin};
    }
}

void cuw_not_finite_follow(const cuw_running *run, const cuw_op *op, uint32_t lanes,
                           cuw_undefined marks[CUW_LANES]) {
    cuw_slot result, moved;
    cuw_compute_unscreened(run, op, &result);
    bool moves = cuw_undefined_move_bits(run, op, lanes, true, &moved);
    CUW_EACH_LANE (lane, lanes) {
        uint64_t value = cuw_slot_lane(&result, op->is_wide, lane),
                 bits = moves ? cuw_slot_lane(&moved, op->is_wide, lane) : 0;
        marks[lane] = cuw_not_finite_keep(marks_of_result(run, op, lane, value, bits), value);
    }
}

/* ---- Births ---- */

cuw_undefined cuw_not_finite_name(cuw_running *run, const cuw_op *op, uint32_t lane,
                                  cuw_birth birth, uint64_t exponent) {
    cuw_birth_watcher *watcher = run->grid->launch->birth_watcher;
    cuw_check_site site = {run->frame->code->routine->function, op->location};
    birth.place = cuw_place_of(run, lane, &site);
    birth.key = run->frame->path + (uintptr_t)op;
    uint32_t number = watcher ? watcher->name(watcher, &birth) : 0;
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
