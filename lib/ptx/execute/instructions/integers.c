/* Integer arithmetic. */
#include "ptx/execute/decode/decoder.h"

static cuw_val widen(cuw_decoder *in, cuw_val value, cuw_scalar_type type) {
    return OP(WIDEN + (type.kind == CUW_SIGNED), value);
}

static cuw_val saturated(cuw_decoder *in, cuw_operation operation, cuw_val a, cuw_val b,
                         cuw_scalar_type type) {
    cuw_require(in, type.kind == CUW_SIGNED && type.bits == 32);
    cuw_val exact =
        cuw_compute(in, operation, (cuw_val[3]){widen(in, a, type), widen(in, b, type)});
    return OP(LOW_WORD,
              OP(SIGNED_LEAST, OP(SIGNED_GREATEST, exact, K64(INT32_MIN)), K64(INT32_MAX)));
}

/* As in the hardware, a subtraction adds the complement, and so sets the carry if it does not
 * borrow. */
static cuw_val add_with_carry(cuw_decoder *in, cuw_val a, cuw_val b, cuw_val carry,
                              bool sets_carry) {
    cuw_val part = OP(ADD, a, b),
            sum = OP(ADD, part, cuw_is_wide(in, a) ? OP(WIDEN, carry) : carry);
    if (sets_carry)
        cuw_assign(in, in->carry, OP(AND, OP(OR, OP(LESS, part, a), OP(LESS, sum, part)), K32(1)));
    return sum;
}

static cuw_val sum_of(cuw_decoder *in, cuw_val a, cuw_val b, cuw_scalar_type type, bool subtracts) {
    bool has_carry = cuw_ptx_is(in->statement, " addc subc madc "),
         sets_carry = cuw_take(in, " cc ");
    if (has_carry || sets_carry)
        return add_with_carry(in, a, subtracts ? OP(NOT, b) : b,
                              has_carry ? in->carry : K32(subtracts), sets_carry);
    return cuw_take(in, " sat ") ? saturated(in, CUW_OP_ADD + subtracts, a, b, type)
                                 : OP(ADD + subtracts, a, b);
}

static void lower_sum(cuw_decoder *in) {
    cuw_scalar_type type = cuw_take_integer_type(in);
    cuw_val a = cuw_source(in, 1, type), b = cuw_source(in, 2, type);
    cuw_set_result(in, sum_of(in, a, b, type, cuw_ptx_is(in->statement, " sub subc ")), type);
}

enum { LOW = 1, HIGH, WIDE };

static cuw_val product_of(cuw_decoder *in, cuw_val a, cuw_val b, cuw_scalar_type type, int part) {
    bool is_signed = type.kind == CUW_SIGNED;
    if (cuw_ptx_is(in->statement, " mul24 mad24 ")) {
        cuw_val whole = OP(WIDE_PRODUCT + is_signed, OP(EXTEND + is_signed, a, K32(8)),
                           OP(EXTEND + is_signed, b, K32(8)));
        return OP(LOW_WORD, OP(SHIFT_RIGHT, whole, K32(part == HIGH ? 16 : 0)));
    }
    if (part == LOW || type.bits == 16)
        return part == HIGH ? OP(SHIFT_RIGHT, OP(MULTIPLY, a, b), K32(16)) : OP(MULTIPLY, a, b);
    return part == HIGH ? OP(HIGH_PRODUCT + is_signed, a, b) : OP(WIDE_PRODUCT + is_signed, a, b);
}

static void lower_product(cuw_decoder *in) {
    int part = cuw_take(in, " lo hi wide ");
    cuw_scalar_type type = cuw_take_integer_type(in),
                    whole = {type.kind, type.bits << (part == WIDE)};
    cuw_val a = cuw_source(in, 1, type), b = cuw_source(in, 2, type);
    cuw_require(in, part);
    if (cuw_ptx_is(in->statement, " mul mul24 "))
        cuw_set_result(in, product_of(in, a, b, type, part), whole);
    else if (cuw_ptx_is(in->statement, " mad ") && part == LOW && !in->modifier_count)
        cuw_set_result(in, OP(MULTIPLY_ADD, a, b, cuw_source(in, 3, type)), type);
    else
        cuw_set_result(
            in,
            sum_of(in, product_of(in, a, b, type, part), cuw_source(in, 3, whole), whole, false),
            whole);
}

static void lower_binary(cuw_decoder *in) {
    static const cuw_operation operations[] = {CUW_OP_DIVIDE, CUW_OP_REMAINDER, CUW_OP_LEAST,
                                               CUW_OP_GREATEST};
    cuw_scalar_type type = cuw_take_integer_type(in);
    cuw_operation operation =
        operations[cuw_span_index_in(in->statement->opcode, " div rem min max ") - 1];
    cuw_val result = cuw_compute(in, operation + (type.kind == CUW_SIGNED),
                                 (cuw_val[3]){cuw_source(in, 1, type), cuw_source(in, 2, type)});
    cuw_set_result(in, cuw_take(in, " relu ") ? OP(SIGNED_GREATEST, result, K32(0)) : result, type);
}

static void lower_sign(cuw_decoder *in) {
    cuw_scalar_type type = cuw_take_integer_type(in);
    cuw_val a = cuw_source(in, 1, type), negated = OP(SUBTRACT, LIKE(a, 0), a);
    cuw_set_result(
        in, cuw_ptx_is(in->statement, " abs ") ? OP(SIGNED_GREATEST, a, negated) : negated, type);
}

static void lower_distance(cuw_decoder *in) {
    cuw_scalar_type type = cuw_take_integer_type(in);
    cuw_val a = cuw_source(in, 1, type), b = cuw_source(in, 2, type);
    bool is_signed = type.kind == CUW_SIGNED;
    cuw_val distance = OP(SUBTRACT, OP(GREATEST + is_signed, a, b), OP(LEAST + is_signed, a, b));
    cuw_set_result(in, OP(ADD, distance, cuw_source(in, 3, type)), type);
}

const cuw_lowering_row cuw_integer_rows[] = {
    {" add sub addc subc ", lower_sum},  {" mul mad madc mul24 mad24 ", lower_product},
    {" div rem min max ", lower_binary}, {" abs neg ", lower_sign},
    {" sad ", lower_distance},           {0}};
