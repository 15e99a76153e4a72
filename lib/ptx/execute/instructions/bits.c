/* Logic, shifts and bit fields. */
#include "ptx/execute/decode/decoder.h"

static void lower_logic(cuw_decoder *in) {
    cuw_scalar_type type = cuw_take_type(in);
    int which = cuw_span_index_in(in->statement->opcode, " and or xor not ") - 1;
    cuw_val a = cuw_source(in, 1, type);
    cuw_set_result(
        in, OP(AND + which, a, CUW_OP_AND + which == CUW_OP_NOT ? 0 : cuw_source(in, 2, type)),
        type);
}

static void lower_is_zero(cuw_decoder *in) {
    cuw_scalar_type type = cuw_take_integer_type(in);
    cuw_val a = cuw_source(in, 1, type);
    cuw_set_result(in, OP(AND, OP(EQUAL, a, LIKE(a, 0)), K32(1)), CUW_U32);
}

/* In lop3, each bit of the truth table gives the result for one combination of the inputs. */
static void lower_table(cuw_decoder *in) {
    cuw_scalar_type type = cuw_take_integer_type(in);
    cuw_val inputs[3][2], result = K32(0);
    const cuw_ptx_operand *table = cuw_operand(in, 4);
    cuw_require(in, table->kind == CUW_PTX_NUMBER);
    for (int i = 0; i < 3; i++) {
        inputs[i][1] = cuw_source(in, i + 1, type);
        inputs[i][0] = OP(NOT, inputs[i][1]);
    }
    for (int row = 0; row < 8; row++)
        if (table->value >> row & 1)
            result = OP(
                OR, result,
                OP(AND, OP(AND, inputs[0][row / 4], inputs[1][row / 2 % 2]), inputs[2][row % 2]));
    cuw_set_result(in, result, type);
}

static void lower_shift(cuw_decoder *in) {
    cuw_scalar_type type = cuw_take_integer_type(in);
    int rightward = cuw_ptx_is(in->statement, " shr ") ? 1 + (type.kind == CUW_SIGNED) : 0;
    cuw_set_result(
        in, OP(SHIFT_LEFT + rightward, cuw_source(in, 1, type), cuw_source(in, 2, CUW_U32)), type);
}

static cuw_val limited_count(cuw_decoder *in, int position, bool wraps) {
    cuw_val count = cuw_source(in, position, CUW_U32);
    return wraps ? OP(AND, count, K32(31)) : OP(LEAST, count, K32(32));
}

static bool take_wrap(cuw_decoder *in) {
    int mode = cuw_take(in, " clamp wrap ");
    cuw_require(in, mode && cuw_take_integer_type(in).bits == 32);
    return mode == 2;
}

static void lower_funnel(cuw_decoder *in) {
    bool is_left = cuw_take(in, " l r ") == 1;
    cuw_val count = limited_count(in, 3, take_wrap(in));
    cuw_val both = OP(JOIN, cuw_source(in, 1, CUW_U32), cuw_source(in, 2, CUW_U32));
    cuw_set_result(in,
                   is_left ? OP(HIGH_WORD, OP(SHIFT_LEFT, both, count))
                           : OP(LOW_WORD, OP(SHIFT_RIGHT, both, count)),
                   CUW_U32);
}

static cuw_val low_ones(cuw_decoder *in, cuw_val like, cuw_val count) {
    return OP(NOT, OP(SHIFT_LEFT, LIKE(like, -1), count));
}

static void lower_mask(cuw_decoder *in) {
    bool wraps = take_wrap(in);
    cuw_val start = limited_count(in, 1, wraps);
    cuw_set_result(in, OP(SHIFT_LEFT, low_ones(in, start, limited_count(in, 2, wraps)), start),
                   CUW_U32);
}

/* Returns the low `count` bits of a value, zero-extended or sign-extended. */
static cuw_val low_field(cuw_decoder *in, cuw_val value, cuw_val count, bool is_signed) {
    cuw_val bits = K32(cuw_is_wide(in, value) ? 64 : 32),
            rest = OP(SUBTRACT, bits, OP(LEAST, count, bits));
    return OP(SHIFT_RIGHT + is_signed, OP(SHIFT_LEFT, value, rest), rest);
}

static void lower_extension(cuw_decoder *in) {
    bool is_signed = cuw_ptx_has(in->statement, " s32 ");
    cuw_val count = limited_count(in, 2, take_wrap(in));
    cuw_set_result(in, low_field(in, cuw_source(in, 1, CUW_U32), count, is_signed), CUW_U32);
}

static cuw_val low_byte(cuw_decoder *in, int position) {
    return OP(AND, cuw_source(in, position, CUW_U32), K32(0xff));
}

static void lower_extract(cuw_decoder *in) {
    cuw_scalar_type type = cuw_take_integer_type(in);
    bool is_signed = type.kind == CUW_SIGNED;
    cuw_val shifted = OP(SHIFT_RIGHT + is_signed, cuw_source(in, 1, type), low_byte(in, 2));
    cuw_set_result(in, low_field(in, shifted, low_byte(in, 3), is_signed), type);
}

static void lower_insert(cuw_decoder *in) {
    cuw_scalar_type type = cuw_take_integer_type(in);
    cuw_val field = cuw_source(in, 1, type), rest = cuw_source(in, 2, type),
            start = low_byte(in, 3);
    cuw_val mask = OP(SHIFT_LEFT, low_ones(in, field, low_byte(in, 4)), start);
    cuw_set_result(
        in, OP(OR, OP(AND, OP(SHIFT_LEFT, field, start), mask), OP(AND, rest, OP(NOT, mask))),
        type);
}

static void lower_search(cuw_decoder *in) {
    cuw_scalar_type type = cuw_take_integer_type(in);
    cuw_val a = cuw_source(in, 1, type), top = K32(type.bits - 1);
    cuw_val place =
        OP(HIGHEST_ONE, type.kind == CUW_SIGNED ? OP(XOR, a, OP(SIGNED_SHIFT_RIGHT, a, top)) : a);
    if (cuw_ptx_is(in->statement, " clz "))
        place = OP(SUBTRACT, top, place);
    else if (cuw_take(in, " shiftamt "))
        place = OP(SELECT, place, OP(SUBTRACT, top, place), OP(EQUAL, place, K32(-1)));
    cuw_set_result(in, place, CUW_U32);
}

static void lower_unary(cuw_decoder *in) {
    cuw_scalar_type type = cuw_take_integer_type(in);
    cuw_val a = cuw_source(in, 1, type);
    cuw_set_result(in, cuw_ptx_is(in->statement, " popc ") ? OP(COUNT_ONES, a) : OP(REVERSE, a),
                   type);
}

static void lower_ternary(cuw_decoder *in) {
    cuw_scalar_type type = cuw_take_integer_type(in);
    cuw_val a = cuw_source(in, 1, type), b = cuw_source(in, 2, type), c = cuw_source(in, 3, type);
    cuw_set_result(
        in, cuw_ptx_is(in->statement, " prmt ") ? OP(PERMUTE, a, b, c) : OP(NTH_ONE, a, b, c),
        type);
}

const cuw_lowering_row cuw_bit_rows[] = {{" and or xor not ", lower_logic},
                                         {" shl shr ", lower_shift},
                                         {" cnot ", lower_is_zero},
                                         {" lop3 ", lower_table},
                                         {" shf ", lower_funnel},
                                         {" bmsk ", lower_mask},
                                         {" szext ", lower_extension},
                                         {" bfe ", lower_extract},
                                         {" bfi ", lower_insert},
                                         {" clz bfind ", lower_search},
                                         {" popc brev ", lower_unary},
                                         {" prmt fns ", lower_ternary},
                                         {0}};
