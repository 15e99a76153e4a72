/* Comparisons and selections. */
#include "ptx/execute/decode/decoder.h"

enum { EQ = 1, NE, LT, GE, LE, GT, LO, HS, LS, HI, EQU, NEU, LTU, GEU, LEU, GTU, NUM, NAN_ };

typedef struct {
    int relation, combination;
    bool flushes;
    cuw_scalar_type type;
} comparison;

static cuw_val compare_integers(cuw_decoder *in, const comparison *how, cuw_val a, cuw_val b) {
    bool is_signed = how->type.kind == CUW_SIGNED && how->relation < LO;
    int relation = how->relation >= LO ? how->relation - LO + LT : how->relation;
    cuw_require(in, how->relation <= HI && !how->flushes);
    return relation <= NE   ? OP(EQUAL + (relation == NE), a, b)
           : relation == LT ? OP(LESS + is_signed, a, b)
           : relation == GT ? OP(LESS + is_signed, b, a)
           : relation == LE ? OP(AT_MOST + is_signed, a, b)
                            : OP(AT_MOST + is_signed, b, a);
}

static cuw_val compare_ordered(cuw_decoder *in, int relation, cuw_val a, cuw_val b) {
    cuw_require(in, relation <= GT);
    return relation <= NE   ? OP(FLOAT_EQUAL + (relation == NE), a, b)
           : relation == LT ? OP(FLOAT_LESS, a, b)
           : relation == GT ? OP(FLOAT_LESS, b, a)
           : relation == LE ? OP(FLOAT_AT_MOST, a, b)
                            : OP(FLOAT_AT_MOST, b, a);
}

/* An unordered relation is the negation of the opposite ordered relation. Opposites are adjacent in
 * the enumeration. */
static cuw_val compare_floats(cuw_decoder *in, int relation, cuw_val a, cuw_val b) {
    if (relation >= NUM)
        return relation == NUM ? OP(NOT, OP(UNORDERED, a, b)) : OP(UNORDERED, a, b);
    return relation >= EQU ? OP(NOT, compare_ordered(in, ((relation - EQU) ^ 1) + EQ, a, b))
                           : compare_ordered(in, relation, a, b);
}

static cuw_val compare(cuw_decoder *in, const comparison *how, int element) {
    cuw_val a = cuw_source(in, 1, how->type), b = cuw_source(in, 2, how->type);
    if (how->type.kind <= CUW_SIGNED)
        return compare_integers(in, how, a, b);
    return compare_floats(in, how->relation,
                          cuw_float_unpack(in, a, how->type, element, how->flushes),
                          cuw_float_unpack(in, b, how->type, element, how->flushes));
}

static cuw_val combine(cuw_decoder *in, const comparison *how, cuw_val truth) {
    return how->combination ? OP(AND + how->combination - 1, truth, cuw_source(in, 3, CUW_PRED))
                            : truth;
}

static comparison take_comparison(cuw_decoder *in) {
    comparison how = {
        cuw_take(in, " eq ne lt ge le gt lo hs ls hi equ neu ltu geu leu gtu num nan ")};
    how.combination = cuw_take(in, " and or xor ");
    how.flushes = cuw_take(in, " ftz ");
    how.type = cuw_take_type(in);
    cuw_require(in, how.relation);
    return how;
}

static void lower_set_predicate(cuw_decoder *in) {
    comparison how = take_comparison(in);
    cuw_val truth = compare(in, &how, 0);
    if (cuw_operands_at(in, 0) != 2) {
        cuw_set_result(in, combine(in, &how, truth), CUW_PRED);
        return;
    }
    cuw_val second = combine(in, &how, how.type.is_pair ? compare(in, &how, 1) : OP(NOT, truth));
    cuw_write(in, cuw_operand(in, 0), combine(in, &how, truth), CUW_PRED);
    cuw_write(in, cuw_operand(in, 0) + 1, second, CUW_PRED);
}

static void lower_set(cuw_decoder *in) {
    cuw_scalar_type to = cuw_take_type(in);
    comparison how = take_comparison(in);
    cuw_val one = K32(to.kind == CUW_BFLOAT ? 0x3f80
                      : to.kind != CUW_IEEE ? -1
                      : to.bits == 16       ? 0x3c00
                                            : 0x3f800000);
    cuw_val result = OP(AND, combine(in, &how, compare(in, &how, 0)), one);
    if (how.type.is_pair)
        result = cuw_join_halves(in, result, OP(AND, combine(in, &how, compare(in, &how, 1)), one));
    cuw_set_result(in, result, to);
}

static void lower_select(cuw_decoder *in) {
    cuw_scalar_type type = cuw_take_type(in);
    cuw_val condition;
    if (cuw_ptx_is(in->statement, " selp ")) {
        condition = cuw_source(in, 3, CUW_PRED);
    } else {
        cuw_scalar_type sign = cuw_take_type(in);
        cuw_val c = cuw_source(in, 3, sign);
        condition = sign.kind == CUW_SIGNED
                        ? OP(SIGNED_AT_MOST, K32(0), c)
                        : OP(FLOAT_AT_MOST, K32(0),
                             cuw_float_unpack(in, c, sign, 0, cuw_take(in, " ftz ")));
    }
    cuw_set_result(in, OP(SELECT, cuw_source(in, 1, type), cuw_source(in, 2, type), condition),
                   type);
}

const cuw_lowering_row cuw_comparison_rows[] = {
    {" setp ", lower_set_predicate}, {" selp slct ", lower_select}, {" set ", lower_set}, {0}};
