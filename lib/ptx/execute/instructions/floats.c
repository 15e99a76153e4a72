/* Floating-point arithmetic. A multiplication and an addition are never fused, though ptxas may do
 * so if they name no rounding mode. */
#include "ptx/execute/decode/decoder.h"

#define OPCODES " add sub mul div min max fma mad rcp sqrt rsqrt neg abs sin cos ex2 lg2 tanh "

static const struct {
    cuw_operation operation;
    int inputs;
} opcodes[] = {{CUW_OP_FLOAT_ADD, 2},       {CUW_OP_FLOAT_SUBTRACT, 2},
               {CUW_OP_FLOAT_MULTIPLY, 2},  {CUW_OP_FLOAT_DIVIDE, 2},
               {CUW_OP_FLOAT_LEAST, 2},     {CUW_OP_FLOAT_GREATEST, 2},
               {CUW_OP_FUSED, 3},           {CUW_OP_FUSED, 3},
               {CUW_OP_RECIPROCAL, 1},      {CUW_OP_SQUARE_ROOT, 1},
               {CUW_OP_RECIPROCAL_ROOT, 1}, {CUW_OP_NEGATE, 1},
               {CUW_OP_MAGNITUDE, 1},       {CUW_OP_SINE, 1},
               {CUW_OP_COSINE, 1},          {CUW_OP_POWER_OF_TWO, 1},
               {CUW_OP_LOGARITHM, 1},       {CUW_OP_TANH, 1}};

typedef struct {
    cuw_operation operation;
    int input_count, clamp;
    cuw_scalar_type type;
    cuw_rounding rounding;
    bool flushes, keeps_nan;
    bool is_coarse; /* Only the high word of a double is used. */
} arithmetic;

static arithmetic read_modifiers(cuw_decoder *in) {
    __auto_type row = &opcodes[cuw_span_index_in(in->statement->opcode, OPCODES) - 1];
    int rounding = cuw_take(in, " rn rz rm rp ");
    bool is_approximate = cuw_take(in, " approx full ") == 1;
    arithmetic how = {row->operation, row->inputs};
    how.type = cuw_take_type(in);
    how.clamp = cuw_take(in, CUW_CLAMPS);
    how.rounding = (cuw_rounding)(rounding ? rounding - 1 : 0);
    how.flushes = cuw_take(in, " ftz ");
    how.keeps_nan = row->inputs == 2 && cuw_take(in, " NaN ");
    how.is_coarse = is_approximate && how.flushes && how.type.bits == 64;
    if (is_approximate && how.operation == CUW_OP_FLOAT_DIVIDE)
        how.operation = CUW_OP_QUICK_DIVIDE;
    if (how.type.bits == 16 && how.operation == CUW_OP_FUSED)
        how.operation = CUW_OP_FUSED_TO_ODD;
    cuw_require(in, how.type.bits > 16 || !how.rounding);
    return how;
}

static cuw_val coarsen(cuw_decoder *in, const arithmetic *how, cuw_val value) {
    return how->is_coarse ? OP(AND, value, K64((uint64_t)UINT32_MAX << 32)) : value;
}

/* Does what flushed_early in scalars.h does, for halves and for the division of floats. */
static cuw_val flush_early(cuw_decoder *in, const arithmetic *how, const cuw_val inputs[3],
                           cuw_val result) {
    enum { TWO = 0x40000000, TWICE_THE_LEAST = 0x01000000 };
    const uint64_t LEAST_THAT_ROUNDS_TO_A_NORMAL_HALF = 0x3f0ffe0000000000;
    if (how->type.bits == 16 && how->type.kind == CUW_IEEE)
        return OP(FLUSH, result, K64(LEAST_THAT_ROUNDS_TO_A_NORMAL_HALF));
    if (how->type.bits != 32 || how->operation != CUW_OP_FLOAT_DIVIDE)
        return result;
    cuw_val doubled[3] = {OP(FLOAT_MULTIPLY, inputs[0], K32(TWO)), inputs[1]};
    cuw_val twice = OP(MAGNITUDE, cuw_compute_rounded(in, how->operation, doubled, how->rounding));
    return OP(SELECT, OP(AND, result, K32(INT32_MIN)), result,
              OP(FLOAT_LESS, twice, K32(TWICE_THE_LEAST)));
}

static cuw_val compute_element(cuw_decoder *in, const arithmetic *how, const cuw_val *sources,
                               int element) {
    cuw_val inputs[3] = {0};
    for (int i = 0; i < how->input_count; i++)
        inputs[i] =
            coarsen(in, how, cuw_float_unpack(in, sources[i], how->type, element, how->flushes));
    cuw_val result =
        coarsen(in, how, cuw_compute_rounded(in, how->operation, inputs, how->rounding));
    if (how->keeps_nan)
        result = OP(SELECT, OP(FLOAT_ADD, inputs[0], inputs[1]), result,
                    OP(UNORDERED, inputs[0], inputs[1]));
    result = how->flushes ? flush_early(in, how, inputs, result) : result;
    result = how->type.bits == 16 ? OP(ONE_NAN, result) : result;
    return cuw_float_pack(in, cuw_float_clamp(in, result, how->clamp), how->type, CUW_TO_NEAREST,
                          how->flushes);
}

/* The commonest .ftz operations on floats have forms that include the flushing. */
static void prefer_flushed_form(arithmetic *how) {
    if (!how->flushes || how->type.bits != 32 || how->operation > CUW_OP_FUSED ||
        how->operation == CUW_OP_FLOAT_DIVIDE)
        return;
    how->operation = how->operation == CUW_OP_FUSED
                         ? CUW_OP_FLUSHED_FUSED
                         : how->operation - CUW_OP_FLOAT_ADD + CUW_OP_FLUSHED_ADD;
    how->flushes = false;
}

static void lower_arithmetic(cuw_decoder *in) {
    arithmetic how = read_modifiers(in);
    prefer_flushed_form(&how);
    cuw_val sources[3] = {0};
    for (int i = 0; i < how.input_count; i++)
        sources[i] = cuw_source(in, i + 1, how.type);
    cuw_val result = compute_element(in, &how, sources, 0);
    cuw_set_result(in,
                   how.type.is_pair
                       ? cuw_join_halves(in, result, compute_element(in, &how, sources, 1))
                       : result,
                   how.type);
}

static void lower_copy_sign(cuw_decoder *in) {
    cuw_scalar_type type = cuw_take_type(in);
    cuw_val sign = cuw_source(in, 1, type), rest = cuw_source(in, 2, type);
    uint64_t top = (uint64_t)1 << (type.bits - 1);
    cuw_set_result(in, OP(OR, OP(AND, sign, LIKE(sign, top)), OP(AND, rest, LIKE(rest, ~top))),
                   type);
}

/* Each class of testp is a range of magnitudes. PTX counts zero as normal. */
static void lower_test(cuw_decoder *in) {
    enum { FINITE = 1, INFINITE, NUMBER, NOT_A_NUMBER, NORMAL, SUBNORMAL };
    int class = cuw_take(in, " finite infinite number notanumber normal subnormal ");
    cuw_scalar_type type = cuw_take_type(in);
    uint64_t least = type.bits == 32 ? 1U << 23 : 1UL << 52, top = (uint64_t)1 << (type.bits - 1),
             infinity = top - least;
    const uint64_t ranges[][2] = {{0},
                                  {0, infinity},
                                  {infinity, infinity + 1},
                                  {0, infinity + 1},
                                  {infinity + 1, top},
                                  {least, infinity},
                                  {1, least}};
    cuw_val a = cuw_source(in, 1, type), size = OP(AND, a, LIKE(a, top - 1));
    cuw_val within = OP(LESS, OP(SUBTRACT, size, LIKE(a, ranges[class][0])),
                        LIKE(a, ranges[class][1] - ranges[class][0]));
    cuw_require(in, class && type.bits >= 32);
    cuw_set_result(in, class == NORMAL ? OP(OR, within, OP(EQUAL, size, LIKE(a, 0))) : within,
                   CUW_PRED);
}

const cuw_lowering_row cuw_float_rows[] = {
    {OPCODES, lower_arithmetic}, {" copysign ", lower_copy_sign}, {" testp ", lower_test}, {0}};
