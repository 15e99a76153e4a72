/* Turns the stored channels of texels into a fetch's result. The roundings were measured on a GPU,
 * whose filter works in fixed point even for floats. */
#include "ptx/execute/lanes/scalars.h"
#include "ptx/execute/textures/sampler.h"
#include <float.h>

/* The linear value of each sRGB byte on a GPU, as the upper half of a float. */
static const uint16_t srgb_values[256] = {
    0x0000, 0x39a0, 0x3a20, 0x3a70, 0x3aa0, 0x3ac8, 0x3af0, 0x3b0c, 0x3b20, 0x3b34, 0x3b48, 0x3b5c,
    0x3b70, 0x3b84, 0x3b90, 0x3b9c, 0x3baa, 0x3bb8, 0x3bc6, 0x3bd6, 0x3be6, 0x3bf6, 0x3c03, 0x3c0c,
    0x3c16, 0x3c1f, 0x3c29, 0x3c34, 0x3c3e, 0x3c49, 0x3c55, 0x3c60, 0x3c6c, 0x3c7a, 0x3c83, 0x3c8a,
    0x3c91, 0x3c98, 0x3c9f, 0x3ca6, 0x3cae, 0x3cb6, 0x3cbe, 0x3cc6, 0x3cce, 0x3cd7, 0x3ce0, 0x3ce9,
    0x3cf2, 0x3cfc, 0x3d03, 0x3d08, 0x3d0d, 0x3d12, 0x3d17, 0x3d1c, 0x3d22, 0x3d28, 0x3d2d, 0x3d33,
    0x3d39, 0x3d3f, 0x3d45, 0x3d4c, 0x3d52, 0x3d58, 0x3d60, 0x3d66, 0x3d6c, 0x3d74, 0x3d7a, 0x3d81,
    0x3d85, 0x3d88, 0x3d8c, 0x3d90, 0x3d94, 0x3d98, 0x3d9c, 0x3da0, 0x3da4, 0x3da9, 0x3dad, 0x3db1,
    0x3db6, 0x3dba, 0x3dbf, 0x3dc3, 0x3dc8, 0x3dcd, 0x3dd1, 0x3dd6, 0x3ddb, 0x3de0, 0x3de5, 0x3dea,
    0x3df0, 0x3df4, 0x3dfa, 0x3e00, 0x3e02, 0x3e05, 0x3e08, 0x3e0b, 0x3e0e, 0x3e11, 0x3e14, 0x3e17,
    0x3e1a, 0x3e1d, 0x3e20, 0x3e23, 0x3e26, 0x3e29, 0x3e2c, 0x3e30, 0x3e33, 0x3e36, 0x3e3a, 0x3e3d,
    0x3e40, 0x3e44, 0x3e47, 0x3e4b, 0x3e4e, 0x3e52, 0x3e56, 0x3e59, 0x3e5d, 0x3e61, 0x3e65, 0x3e68,
    0x3e6c, 0x3e70, 0x3e74, 0x3e78, 0x3e7c, 0x3e80, 0x3e82, 0x3e84, 0x3e86, 0x3e88, 0x3e8a, 0x3e8d,
    0x3e8f, 0x3e91, 0x3e93, 0x3e95, 0x3e98, 0x3e9a, 0x3e9c, 0x3e9e, 0x3ea1, 0x3ea3, 0x3ea5, 0x3ea8,
    0x3eaa, 0x3ead, 0x3eaf, 0x3eb2, 0x3eb4, 0x3eb6, 0x3eb9, 0x3ebc, 0x3ebe, 0x3ec1, 0x3ec3, 0x3ec6,
    0x3ec8, 0x3ecb, 0x3ece, 0x3ed1, 0x3ed3, 0x3ed6, 0x3ed9, 0x3edb, 0x3ede, 0x3ee1, 0x3ee4, 0x3ee7,
    0x3eea, 0x3eed, 0x3ef0, 0x3ef2, 0x3ef6, 0x3ef8, 0x3efc, 0x3efe, 0x3f01, 0x3f02, 0x3f04, 0x3f05,
    0x3f07, 0x3f09, 0x3f0a, 0x3f0c, 0x3f0d, 0x3f0f, 0x3f11, 0x3f12, 0x3f14, 0x3f16, 0x3f17, 0x3f19,
    0x3f1b, 0x3f1c, 0x3f1e, 0x3f20, 0x3f21, 0x3f23, 0x3f25, 0x3f27, 0x3f29, 0x3f2a, 0x3f2c, 0x3f2e,
    0x3f30, 0x3f32, 0x3f33, 0x3f35, 0x3f37, 0x3f39, 0x3f3b, 0x3f3d, 0x3f3f, 0x3f41, 0x3f43, 0x3f45,
    0x3f47, 0x3f49, 0x3f4b, 0x3f4d, 0x3f4f, 0x3f51, 0x3f53, 0x3f55, 0x3f57, 0x3f59, 0x3f5b, 0x3f5d,
    0x3f5f, 0x3f61, 0x3f63, 0x3f65, 0x3f68, 0x3f6a, 0x3f6c, 0x3f6e, 0x3f70, 0x3f72, 0x3f74, 0x3f76,
    0x3f7a, 0x3f7c, 0x3f7e, 0x3f80};

static bool gives_fractions(const cuw_texture *texture) {
    return texture->reads_fractions && texture->kind != CUW_TEXEL_FLOAT &&
           texture->channel_bytes < 4;
}

static bool is_srgb(const cuw_texture *texture, unsigned channel) {
    bool is_alpha = channel && channel == texture->channels - 1;
    return texture->is_srgb && texture->reads_fractions && texture->kind == CUW_TEXEL_UNSIGNED &&
           texture->channel_bytes == 1 && !is_alpha;
}

/* Keeps the channel's own bits, and extends their sign if they have one. */
static int32_t integer_of(const cuw_texture *texture, uint32_t bits) {
    unsigned spare = 32 - 8 * texture->channel_bytes;
    return texture->kind == CUW_TEXEL_SIGNED ? (int32_t)(bits << spare) >> spare
                                             : (int32_t)(bits << spare >> spare);
}

/* Returns the integer that stands for 1.0 in a normalised channel of that many bytes. */
static int32_t one_in(const cuw_texture *texture, unsigned bytes) {
    return (1 << (8 * bytes - (texture->kind == CUW_TEXEL_SIGNED))) - 1;
}

static uint32_t fraction_bits(int32_t value, int32_t one) {
    return (cuw_float_bits){.value = value < -one ? -1 : (float)value / (float)one}.bits;
}

static float float_of(const cuw_texture *texture, uint32_t bits) {
    return texture->kind != CUW_TEXEL_FLOAT
               ? (cuw_float_bits){(uint32_t)srgb_values[(uint8_t)bits] << 16}.value
           : texture->channel_bytes == 2 ? (float)half_value(bits, false)
                                         : (cuw_float_bits){bits}.value;
}

/* The border colour is rounded to the texture's format. A texture that gives integers takes the
 * low bits of the float as they are. */
static uint32_t stored_border(const cuw_texture *texture, unsigned channel) {
    cuw_float_bits given = {.value = texture->border[channel]};
    if (texture->kind == CUW_TEXEL_FLOAT && texture->channel_bytes == 2)
        return half_bits(given.value, false, CUW_TOWARD_ZERO);
    if (!gives_fractions(texture))
        return given.bits;
    double lowest = texture->kind == CUW_TEXEL_SIGNED ? -1 : 0,
           value = isnan(given.value) ? 0 : fmin(fmax(given.value, lowest), 1),
           one = one_in(texture, texture->channel_bytes), steps = 16 * (one + 1);
    if (is_srgb(texture, channel))
        return (uint32_t)round(
            one * (value <= 0.0031308 ? 12.92 * value : 1.055 * pow(value, 1 / 2.4) - 0.055));
    return (uint32_t)(int32_t)round(trunc(value * steps) / steps * one);
}

static uint32_t convert(const cuw_texture *texture, unsigned channel, uint32_t bits) {
    if (texture->channel_bytes == 4)
        return bits;
    if (texture->kind == CUW_TEXEL_FLOAT || is_srgb(texture, channel))
        return (cuw_float_bits){.value = float_of(texture, bits)}.bits;
    return gives_fractions(texture)
               ? fraction_bits(integer_of(texture, bits), one_in(texture, texture->channel_bytes))
               : (uint32_t)integer_of(texture, bits);
}

/* Filters normalised integers. The result has 16 bits of precision, even for 8-bit channels. */
static uint32_t blend_fractions(const cuw_texture *texture, const cuw_footprint *footprint,
                                const uint32_t bits[CUW_MOST_TEXELS]) {
    int32_t sum = 0;
    for (int i = 0; i < footprint->count; i++)
        sum += (int32_t)footprint->texels[i].weight * integer_of(texture, bits[i]);
    if (texture->channel_bytes == 2)
        sum = (sum + 128) >> 8;
    else if (texture->kind == CUW_TEXEL_UNSIGNED)
        sum += (sum + 128) >> 8;
    else
        sum += ((sum >> 4) * 257 + 1024) >> 11;
    return fraction_bits(sum, one_in(texture, 2));
}

typedef struct {
    double sum;
    int exponent; /* The exponent of the largest texel in the sum. */
} partial_sum;

/* The bits of a significand that the filter keeps, for floats and for halves. */
enum { FLOAT_BITS = 24, HALF_BITS = 11, GUARD_BITS = 4, SRGB_BITS = 8 };

/* The four texels are truncated to a common unit before they are added. The largest texel decides
 * the unit. With sRGB, each stored byte counts as the largest of its group of eight values (byte |
 * 7). */
static partial_sum sum_of_four(const cuw_texture *texture, const struct cuw_texel texels[4],
                               const uint32_t bits[4], int precision) {
    bool has_bytes = texture->channel_bytes == 1;
    float values[4], largest = FLT_MIN;
    for (int i = 0; i < 4; i++) {
        float value = texels[i].weight ? float_of(texture, bits[i]) : -0.0F;
        values[i] = fpclassify(value) == FP_SUBNORMAL ? copysignf(0, value) : value;
        if (texels[i].weight && isfinite(value))
            largest = fmaxf(largest, has_bytes ? float_of(texture, bits[i] | 7) : fabsf(value));
    }
    partial_sum part = {-0.0, ilogbf(largest)};
    double unit = ldexp(2, part.exponent - (has_bytes ? SRGB_BITS : precision + GUARD_BITS));
    for (int i = 0; i < 4; i++)
        part.sum += texels[i].weight * trunc(values[i] / unit);
    part.sum *= unit / CUW_WHOLE_WEIGHT;
    return part;
}

/* The sums of a 3D texture's two slices are rounded down to a common unit, whose exponent moves in
 * steps of four. */
static double add_slices(partial_sum a, partial_sum b, int precision) {
    enum { FINER_BITS = 10 };
    int exponent = ((a.exponent > b.exponent ? a.exponent : b.exponent) + 3) & ~3;
    double unit = ldexp(1, exponent - precision - GUARD_BITS - FINER_BITS);
    return (floor(a.sum / unit) + floor(b.sum / unit)) * unit;
}

/* The result has the precision of a half unless the texels are floats. Ties round away from zero.
 */
static uint32_t blend_floats(const cuw_texture *texture, const cuw_footprint *footprint,
                             const uint32_t bits[CUW_MOST_TEXELS]) {
    enum { LEAST_HALF_EXPONENT = -14 };
    int precision = texture->channel_bytes == 4 ? FLOAT_BITS : HALF_BITS;
    partial_sum first = sum_of_four(texture, footprint->texels, bits, precision);
    double sum = first.sum;
    if (footprint->count > 4)
        sum = add_slices(first, sum_of_four(texture, footprint->texels + 4, bits + 4, precision),
                         precision);
    if (isnan(sum))
        return precision == HALF_BITS ? 0x7fffe000 : 0x7fffffff;
    if (isnormal(sum)) {
        int exponent = ilogb(sum);
        if (precision == HALF_BITS && exponent < LEAST_HALF_EXPONENT)
            exponent = LEAST_HALF_EXPONENT;
        double unit = ldexp(2, exponent - precision);
        sum = round(sum / unit) * unit;
    }
    return (cuw_float_bits){.value = (float)(fabs(sum) < FLT_MIN ? copysign(0, sum) : sum)}.bits;
}

uint32_t cuw_footprint_value(const cuw_texture *texture, const cuw_footprint *footprint,
                             unsigned channel, const uint32_t stored[CUW_MOST_TEXELS]) {
    uint32_t bits[CUW_MOST_TEXELS] = {0};
    if (channel >= texture->channels)
        return 0;
    for (int i = 0; i < footprint->count; i++)
        bits[i] = footprint->texels[i].place == CUW_ON_BORDER ? stored_border(texture, channel)
                                                              : stored[i];
    bool is_float = texture->kind == CUW_TEXEL_FLOAT || is_srgb(texture, channel);
    /* A gather rounds fractions as the filter does. */
    if (!is_float && footprint->is_filtered && gives_fractions(texture))
        return blend_fractions(texture, footprint, bits);
    return is_float && footprint->count > 1 ? blend_floats(texture, footprint, bits)
                                            : convert(texture, channel, *bits);
}
