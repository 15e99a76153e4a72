/* The cvt instruction, which converts between integer and float types. */
#include "ptx/execute/decode/decoder.h"

typedef struct {
    cuw_scalar_type to, from;
    /* `whole` is 0, or 1 plus the cuw_rounding with which a float is rounded to an integer. */
    int whole, clamp;
    cuw_rounding rounding;
    bool flushes;
} conversion;

static bool is_integer(cuw_scalar_type type) {
    return type.kind <= CUW_SIGNED;
}

/* .ftz concerns only floats of 32 bits. */
static bool flushes(const conversion *how, cuw_scalar_type type) {
    return how->flushes && type.bits == 32;
}

static cuw_val saturate(cuw_decoder *in, cuw_val value, bool is_signed, cuw_scalar_type to) {
    uint64_t most = UINT64_MAX >> (64 - to.bits + (to.kind == CUW_SIGNED));
    value = cuw_is_wide(in, value) ? value : OP(WIDEN + is_signed, value);
    if (!is_signed)
        return OP(LEAST, value, K64(most));
    value = OP(SIGNED_GREATEST, value, K64(to.kind == CUW_SIGNED ? ~most : 0));
    return to.bits < 64 ? OP(SIGNED_LEAST, value, K64(most)) : value;
}

static cuw_val resize(cuw_decoder *in, cuw_val value, bool is_signed, cuw_scalar_type to) {
    if (cuw_is_wide(in, value) == (to.bits == 64))
        return cuw_extend(in, value, to);
    return to.bits == 64 ? OP(WIDEN + is_signed, value) : cuw_extend(in, OP(LOW_WORD, value), to);
}

static cuw_val integer_to_integer(cuw_decoder *in, const conversion *how, cuw_val value) {
    bool is_signed = how->from.kind == CUW_SIGNED;
    return resize(in, how->clamp ? saturate(in, value, is_signed, how->to) : value, is_signed,
                  how->to);
}

/* A half is made by way of a double. That rounds twice only for integers that overflow a half
 * anyway. */
static cuw_val integer_to_float(cuw_decoder *in, const conversion *how, cuw_val value) {
    cuw_operation operation =
        (how->to.bits == 32 ? CUW_OP_TO_FLOAT : CUW_OP_TO_DOUBLE) + (how->from.kind == CUW_SIGNED);
    cuw_require(in, how->to.kind != CUW_BFLOAT || how->from.bits < 64);
    value = cuw_compute_rounded(in, operation, (cuw_val[3]){value}, how->rounding);
    return cuw_float_pack(in, cuw_float_clamp(in, value, how->clamp), how->to, how->rounding,
                          false);
}

/* A NaN gives zero. But if either type has 64 bits, it gives the integer with only its top bit
 * set. */
static cuw_val float_to_integer(cuw_decoder *in, const conversion *how, cuw_val value) {
    bool is_signed = how->to.kind == CUW_SIGNED, is_wide = how->to.bits == 64;
    uint64_t top = (uint64_t)1 << (how->to.bits - 1), nan = !is_wide && how->from.bits < 64 ? 0
                                                            : is_signed                     ? -top
                                                                                            : top;
    value = cuw_float_unpack(in, value, how->from, 0, flushes(how, how->from));
    if (cuw_require(in, how->whole) && how->whole - 1 != CUW_TOWARD_ZERO)
        value = OP(NEAREST + how->whole - 1, value);
    value = cuw_is_wide(in, value) ? value : OP(FLOAT_TO_DOUBLE, value);
    value = OP(TO_U32 + 2 * is_wide + is_signed, value, cuw_constant(in, nan, is_wide));
    return how->to.bits < 32 ? OP(LOW_WORD, saturate(in, value, is_signed, how->to)) : value;
}

/* A NaN keeps its payload to and from a double, and from a bfloat16, unless a float is flushed. */
static cuw_val float_to_float(cuw_decoder *in, const conversion *how, cuw_val value) {
    if (how->from.kind == CUW_BFLOAT && how->to.bits == 32 && !how->flushes && !how->clamp)
        return OP(SHIFT_LEFT, value, K32(16));
    value = cuw_float_unpack(in, value, how->from, 0, flushes(how, how->from));
    if (flushes(how, how->from))
        value = OP(FLOAT_MULTIPLY, value, K32(0x3f800000));
    if (how->from.bits + how->to.bits < 64)
        value = OP(ONE_NAN, cuw_is_wide(in, value) ? value : OP(FLOAT_TO_DOUBLE, value));
    value = how->whole ? OP(NEAREST + how->whole - 1, value) : value;
    return cuw_float_pack(in, cuw_float_clamp(in, value, how->clamp), how->to, how->rounding,
                          flushes(how, how->to));
}

static void lower_convert(cuw_decoder *in) {
    int rounding = cuw_take(in, " rn rz rm rp ");
    conversion how = {cuw_take_type(in)};
    how.from = cuw_take_type(in);
    how.whole = cuw_take(in, " rni rzi rmi rpi ");
    how.clamp = cuw_take(in, CUW_CLAMPS);
    how.rounding = (cuw_rounding)(rounding ? rounding - 1 : 0);
    how.flushes = cuw_take(in, " ftz ");
    cuw_require(in, !how.from.is_pair);
    cuw_val value = cuw_source(in, 1, how.from);
    if (is_integer(how.from))
        value = (is_integer(how.to) ? integer_to_integer : integer_to_float)(in, &how, value);
    else
        value = (is_integer(how.to) ? float_to_integer : float_to_float)(in, &how, value);
    if (how.to.is_pair)
        value = cuw_join_halves(in, float_to_float(in, &how, cuw_source(in, 2, how.from)), value);
    cuw_set_result(in, value, how.to);
}

const cuw_lowering_row cuw_conversion_rows[] = {{" cvt ", lower_convert}, {0}};
