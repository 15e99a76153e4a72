/* Converts between the widths of floats, and sets the rounding mode. Arithmetic on 16-bit floats is
 * done in doubles, which are precise enough that one rounding at the end gives the right result. */
#include "ptx/execute/decode/decoder.h"
#include <fenv.h>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

static cuw_val flush(cuw_decoder *in, cuw_val value, cuw_scalar_type type) {
    if (type.bits > 16)
        return OP(FLUSH, value, LIKE(value, type.bits == 32 ? 1 << 23 : 1L << 52));
    cuw_val exponent = OP(AND, value, K32(type.kind == CUW_BFLOAT ? 0x7f80 : 0x7c00));
    return OP(SELECT, OP(AND, value, K32(0x8000)), value, OP(EQUAL, exponent, K32(0)));
}

cuw_val cuw_float_unpack(cuw_decoder *in, cuw_val value, cuw_scalar_type type, int element,
                         bool flushes) {
    cuw_require(in, type.kind == CUW_IEEE || type.kind == CUW_BFLOAT);
    value = element ? OP(SHIFT_RIGHT, value, K32(16)) : value;
    value = flushes ? flush(in, value, type) : value;
    return type.bits == 16 ? OP(HALF_TO_DOUBLE, value, K32(type.kind == CUW_BFLOAT)) : value;
}

cuw_val cuw_float_pack(cuw_decoder *in, cuw_val value, cuw_scalar_type type, cuw_rounding rounding,
                       bool flushes) {
    if (type.bits != 32 && !cuw_is_wide(in, value))
        value = OP(FLOAT_TO_DOUBLE, value);
    if (type.bits == 32 && cuw_is_wide(in, value))
        value = cuw_compute_rounded(in, CUW_OP_DOUBLE_TO_FLOAT, (cuw_val[3]){value}, rounding);
    if (type.bits == 16)
        value = OP(DOUBLE_TO_HALF, value, K32(type.kind == CUW_BFLOAT), K32(rounding));
    return flushes ? flush(in, value, type) : value;
}

cuw_val cuw_join_halves(cuw_decoder *in, cuw_val low, cuw_val high) {
    return OP(OR, OP(AND, low, K32(0xffff)), OP(SHIFT_LEFT, high, K32(16)));
}

cuw_val cuw_float_clamp(cuw_decoder *in, cuw_val value, int how) {
    enum { SATURATES = 1 };
    if (how == SATURATES)
        return OP(SATURATE, value);
    return how ? OP(SELECT, LIKE(value, 0), value, OP(FLOAT_AT_MOST, value, LIKE(value, 0)))
               : value;
}

static const cuw_op *set_rounding(cuw_running *run, const cuw_op *op, cuw_slot *result) {
    (void)run, (void)result;
#ifdef __x86_64__
    /* fesetround would also set the x87 unit, which is slow and is not used here. */
    static const unsigned modes[] = {_MM_ROUND_NEAREST, _MM_ROUND_TOWARD_ZERO, _MM_ROUND_DOWN,
                                     _MM_ROUND_UP};
    _mm_setcsr(_MM_MASK_MASK | _MM_EXCEPT_MASK | modes[op->number]);
#else
    static const int modes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
    fesetround(modes[op->number]);
#endif
    return op + 1;
}

cuw_val cuw_compute_rounded(cuw_decoder *in, cuw_operation operation, const cuw_val inputs[3],
                            cuw_rounding rounding) {
    if (rounding)
        cuw_add_op(in, (cuw_op){.step = set_rounding, .number = rounding});
    cuw_val result = cuw_compute(in, operation, inputs);
    if (rounding)
        cuw_add_op(in, (cuw_op){.step = set_rounding, .number = CUW_TO_NEAREST});
    return result;
}
