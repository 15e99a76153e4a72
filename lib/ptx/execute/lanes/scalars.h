/* The scalar operations of a GPU that C has no operator for. */
#ifndef CUW_PTX_EXECUTE_LANES_SCALARS_H
#define CUW_PTX_EXECUTE_LANES_SCALARS_H

#include "ptx/execute/lanes/lanes.h"
#include <float.h>
#include <math.h>

typedef union {
    uint32_t bits;
    float value;
} cuw_float_bits;

typedef union {
    uint64_t bits;
    double value;
} cuw_double_bits;

/* A GPU's float arithmetic always gives the same canonical NaN. */
static inline float float_result(float value) {
    return isnan(value) ? (cuw_float_bits){0x7fffffff}.value : value;
}

static inline double double_result(double value) {
    return value;
}

/* A GPU's arithmetic on halves also gives one canonical NaN. */
static inline double one_nan(double value) {
    return isnan(value) ? (cuw_double_bits){INT64_MAX}.value : value;
}

/* A subnormal number becomes a zero of its sign. */
static inline float flushed(float value) {
    return fabsf(value) < FLT_MIN ? copysignf(0, value) : value;
}

/* A GPU flushes a result that is subnormal before it is rounded to the subnormal range, even if it
 * would round up to the least normal number. `twice`, the same result computed at double the scale,
 * reveals that case. */
static inline float flushed_early(float result, float twice) {
    return fabsf(twice) < 2 * FLT_MIN ? copysignf(0, result) : flushed(result);
}

/* Adding this to a small double leaves the nearest integer in its low bits. */
#define CUW_ROUNDER 0x1.8p52

/* Returns the sine of that many half turns, for sin.approx and cos.approx. The error is below
 * 2^-29, where a GPU's is about 2^-21. */
static inline float sine_of_half_turns(double half_turns) {
    cuw_double_bits whole = {.value = half_turns + CUW_ROUNDER};
    double rest = fabs(half_turns) < 0x1p50 ? half_turns - (whole.value - CUW_ROUNDER)
                                            : half_turns * 0,
           x = rest * M_PI, square = x * x, sum = 1;
#pragma GCC unroll 6
    for (int power = 13; power > 1; power -= 2)
        sum = 1 - sum * square * (1. / (power * (power - 1)));
    return (float)(cuw_double_bits){(cuw_double_bits){.value = x * sum}.bits ^ whole.bits << 63}
        .value;
}

/* The C library's exp2f cannot be vectorised. This takes the nearest integer out of the exponent,
 * and sums the Taylor series for the rest, which leaves an error below 0.6 units in the last place.
 */
static inline float power_of_two(float exponent) {
    const double BOUND = 200;
    double bounded = exponent > BOUND ? BOUND : exponent < -BOUND ? -BOUND : exponent;
    cuw_double_bits whole = {.value = bounded + CUW_ROUNDER};
    double x = (bounded - (whole.value - CUW_ROUNDER)) * M_LN2, square = x * x;
    double sum =
        (1 + x) +
        square * ((1. / 2 + x * (1. / 6)) +
                  square * ((1. / 24 + x * (1. / 120)) + square * (1. / 720 + x * (1. / 5040))));
    return (float)(sum *
                   (cuw_double_bits){(whole.bits + DBL_MAX_EXP - 1) << (DBL_MANT_DIG - 1)}.value);
}

static inline uint64_t reversed(uint64_t bits) {
    bits = (bits >> 1 & 0x5555555555555555) | (bits & 0x5555555555555555) << 1;
    bits = (bits >> 2 & 0x3333333333333333) | (bits & 0x3333333333333333) << 2;
    bits = (bits >> 4 & 0x0f0f0f0f0f0f0f0f) | (bits & 0x0f0f0f0f0f0f0f0f) << 4;
    return __builtin_bswap64(bits);
}

/* prmt: each nibble of the selector picks one of eight bytes, or that byte's replicated sign
 * bit. */
static inline uint32_t permuted(uint32_t low, uint32_t high, uint32_t selector) {
    uint32_t result = 0;
    for (int i = 0; i < 4; i++, selector >>= 4) {
        uint8_t byte = (uint8_t)((low | (uint64_t)high << 32) >> (selector & 7) * 8);
        result |= (selector & 8 ? (byte >> 7) * 0xffU : byte) << i * 8;
    }
    return result;
}

/* fns: the place of the nth bit that is set, counted up or down from `base`. */
static inline uint32_t nth_one(uint32_t mask, uint32_t base, int32_t n) {
    uint32_t left = n < 0 ? -(uint32_t)n : (uint32_t)n;
    if (!n)
        return base < 32 && mask >> base & 1 ? base : UINT32_MAX;
    for (; base<32; base += n> 0 ? 1 : UINT32_MAX)
        if (mask >> base & 1 && !--left)
            return base;
    return UINT32_MAX;
}

/* Adds with rounding to odd: an inexact sum gets an odd last bit, so that rounding it again to
 * fewer bits gives the correctly rounded result. */
static inline double sum_to_odd(double a, double b) {
    cuw_double_bits sum = {.value = a + b};
    double part = sum.value - a, error = (a - (sum.value - part)) + (b - part);
    return isfinite(sum.value) && error != 0 && sum.bits % 2 == 0
               ? nextafter(sum.value, error * INFINITY)
               : sum.value;
}

static inline double half_value(uint32_t bits, bool is_bfloat) {
    uint32_t exponent = bits >> 10 & 31, fraction = bits & 1023;
    if (is_bfloat)
        return (cuw_float_bits){bits << 16}.value;
    if (exponent == 31)
        return (cuw_float_bits){bits >> 15 << 31 | 0x7f800000 | fraction << 13}.value;
    double magnitude =
        exponent ? (fraction + 1024) * 0x1p-25 * (1U << exponent) : fraction * 0x1p-24;
    return bits & 0x8000 ? -magnitude : magnitude;
}

static inline uint32_t half_bits(double value, bool is_bfloat, cuw_rounding rounding) {
    int fraction_bits = is_bfloat ? 7 : 10, lowest = is_bfloat ? -126 : -14;
    uint32_t sign = signbit(value) ? 0x8000 : 0, infinity = is_bfloat ? 0x7f80 : 0x7c00;
    uint32_t payload =
        (uint32_t)((cuw_double_bits){.value = value}.bits << 12 >> (64 - fraction_bits));
    if (!isfinite(value))
        return sign | infinity | (isnan(value) ? payload | 1U << (fraction_bits - 1) : 0);
    int exponent = value != 0 && ilogb(value) > lowest ? ilogb(value) : lowest;
    double units = scalbn(fabs(value), fraction_bits - exponent);
    bool grows = rounding == (sign ? CUW_DOWNWARD : CUW_UPWARD);
    uint32_t bits = ((uint32_t)(exponent - lowest) << fraction_bits) +
                    (uint32_t)(rounding == CUW_TO_NEAREST ? nearbyint(units)
                               : grows                    ? ceil(units)
                                                          : floor(units));
    return sign | (bits < infinity                       ? bits
                   : rounding == CUW_TO_NEAREST || grows ? infinity
                                                         : infinity - 1);
}

#endif
