/* The rules of comparison, shared by the host, the device and CUW_DISABLE. This file is not part of
 * the API.
 *
 * - Errors are computed in double, with no operation that rounds differently on a GPU.
 * - A NaN matches nothing, unless CUW_NAN_MATCHES lets it match a NaN. An infinity matches only
 *   itself. Whatever the tolerances, a mismatch of either has infinite errors.
 * - The zeroes match, unless CUW_SIGNED_ZERO is set.
 * - A complex number's error is that of its worse part, relative to the largest of the four parts.
 * - One ULP of an integer is 1. */
#ifndef CUWARDEN_MEASURE_H
#define CUWARDEN_MEASURE_H

#include "site.h"
#include <string.h>

/* An internal comparison flag: count each NaN and infinity as a mismatch. The caller passes the
 * same array twice. */
#define CUW_NONFINITE_ 0x80000000U

/* The running totals of a comparison, initially zero. The totals of disjoint parts can be merged in
 * any order. */
typedef struct cuw_statistics_ {
    uint64_t mismatches, first, worst, max_ulps;
    double worst_absolute, max_absolute, max_relative;
} cuw_statistics_;

typedef struct cuw_gap_ {
    double absolute, magnitude;
    uint64_t ulps;
    int hopeless; /* The values mismatch whatever the tolerances are. */
} cuw_gap_;

CUW_RULE_ uint64_t cuw_bits_(const unsigned char *at, size_t bytes) {
    uint64_t bits = 0;
    memcpy(&bits, at, bytes);
    return bits;
}

CUW_RULE_ double cuw_real_(uint64_t bits, size_t bytes) {
    float narrow;
    double wide;
    memcpy(&narrow, &bits, sizeof narrow);
    memcpy(&wide, &bits, sizeof wide);
    return bytes == sizeof narrow ? (double)narrow : wide;
}

CUW_RULE_ double cuw_larger_(double a, double b) {
    return a > b ? a : b;
}

CUW_RULE_ size_t cuw_part_bytes_(cuw_type type) {
    return cuw_type_bytes_(type) / (type >= CUW_COMPLEX_FLOAT ? 2 : 1);
}

CUW_RULE_ cuw_value cuw_value_(cuw_type type, const unsigned char *at) {
    const size_t bytes = cuw_part_bytes_(type);
    const uint64_t sign = (uint64_t)(type % 2) << (8 * bytes - 1);
    cuw_value value = {{0, 0}};
    if (type < CUW_FLOAT)
        value.natural = (cuw_bits_(at, bytes) ^ sign) - sign;
    else
        value.real[0] = cuw_real_(cuw_bits_(at, bytes), bytes);
    if (type >= CUW_COMPLEX_FLOAT)
        value.real[1] = cuw_real_(cuw_bits_(at + bytes, bytes), bytes);
    return value;
}

CUW_RULE_ void cuw_gap_of_integers_(cuw_gap_ *gap, int is_signed, cuw_value a, cuw_value b) {
    const int less = is_signed ? a.integer < b.integer : a.natural < b.natural;
    const uint64_t size_a = is_signed && a.integer < 0 ? 0 - a.natural : a.natural;
    const uint64_t size_b = is_signed && b.integer < 0 ? 0 - b.natural : b.natural;
    gap->ulps = less ? b.natural - a.natural : a.natural - b.natural;
    gap->absolute = (double)gap->ulps;
    gap->magnitude = (double)(size_a > size_b ? size_a : size_b);
}

/* Adds the error of one real or imaginary part to the gap. Special values are recognised by their
 * bits, so -ffast-math cannot change the result. */
CUW_RULE_ void cuw_gap_of_reals_(cuw_gap_ *gap, unsigned flags, size_t bytes, uint64_t a,
                                 uint64_t b) {
    const uint64_t sign = (uint64_t)1 << (8 * bytes - 1);
    const uint64_t infinity = bytes == 4 ? 0x7f800000 : (uint64_t)0x7ff << 52;
    const uint64_t size_a = a & (sign - 1), size_b = b & (sign - 1);
    const uint64_t larger = size_a > size_b ? size_a : size_b;
    if (larger >= infinity) {
        const int both_nan = size_a > infinity && size_b > infinity;
        if (flags & CUW_NONFINITE_ || (both_nan ? !(flags & CUW_NAN_MATCHES) : a != b)) {
            gap->absolute = cuw_real_(infinity, bytes);
            gap->ulps = UINT64_MAX;
            gap->hopeless = 1;
        }
        return;
    }
    const uint64_t ulps = (a ^ b) & sign ? size_a + size_b : 2 * larger - size_a - size_b;
    const double difference = cuw_real_(a, bytes) - cuw_real_(b, bytes);
    gap->absolute = cuw_larger_(gap->absolute, difference < 0 ? -difference : difference);
    gap->magnitude = cuw_larger_(gap->magnitude, cuw_real_(larger, bytes));
    gap->ulps = ulps > gap->ulps ? ulps : gap->ulps;
    gap->hopeless |= (flags & CUW_SIGNED_ZERO) && !larger && a != b;
}

CUW_RULE_ void cuw_statistics_merge_(cuw_statistics_ *into, const cuw_statistics_ *part) {
    if (part->mismatches && (!into->mismatches || part->first < into->first))
        into->first = part->first;
    if (part->mismatches &&
        (!into->mismatches || part->worst_absolute > into->worst_absolute ||
         (part->worst_absolute >= into->worst_absolute && part->worst < into->worst))) {
        into->worst = part->worst;
        into->worst_absolute = part->worst_absolute;
    }
    into->mismatches += part->mismatches;
    into->max_ulps = part->max_ulps > into->max_ulps ? part->max_ulps : into->max_ulps;
    into->max_absolute = cuw_larger_(into->max_absolute, part->max_absolute);
    into->max_relative = cuw_larger_(into->max_relative, part->max_relative);
}

/* Adds one pair of elements. `type` equals options->type; it is a separate parameter so that hot
 * loops can pass a constant. */
CUW_RULE_ void cuw_statistics_add_(cuw_statistics_ *statistics, cuw_type type,
                                   const cuw_compare_options *options, const unsigned char *a,
                                   const unsigned char *b, uint64_t index) {
    const size_t bytes = cuw_part_bytes_(type);
    cuw_gap_ gap = {0, 0, 0, 0};
    if (type < CUW_FLOAT)
        cuw_gap_of_integers_(&gap, type % 2 != 0, cuw_value_(type, a), cuw_value_(type, b));
    for (size_t at = 0; type >= CUW_FLOAT && at < cuw_type_bytes_(type); at += bytes)
        cuw_gap_of_reals_(&gap, options->flags, bytes, cuw_bits_(a + at, bytes),
                          cuw_bits_(b + at, bytes));
    statistics->max_ulps = gap.ulps > statistics->max_ulps ? gap.ulps : statistics->max_ulps;
    statistics->max_absolute = cuw_larger_(statistics->max_absolute, gap.absolute);
    /* Dividing is slow, so it is done only where it can raise the maximum. */
    if (gap.ulps && gap.absolute >= 0.999 * statistics->max_relative * gap.magnitude)
        statistics->max_relative =
            cuw_larger_(statistics->max_relative, gap.absolute / gap.magnitude);
    if (gap.hopeless || (gap.ulps > options->ulps && gap.absolute > options->absolute &&
                         gap.absolute > options->relative * gap.magnitude)) {
        const cuw_statistics_ one = {1, index, index, 0, gap.absolute, 0, 0};
        cuw_statistics_merge_(statistics, &one);
    }
}

/* Fills in the result, except for the element values in `first` and `worst`. */
CUW_RULE_ void cuw_statistics_publish_(const cuw_statistics_ *statistics,
                                       cuw_compare_result *result) {
    const size_t size = result->size;
    memset(result, 0, sizeof *result);
    result->size = size;
    result->mismatches = statistics->mismatches;
    result->max_absolute = statistics->max_absolute;
    result->max_relative = statistics->max_relative;
    result->max_ulps = statistics->max_ulps;
    result->first.index = statistics->first;
    result->worst.index = statistics->worst;
}

/* Returns the byte offset of an element in array 0 or 1, where each row has `count` elements. */
CUW_RULE_ size_t cuw_offset_(const cuw_compare_options *options, int array, size_t count,
                             uint64_t index) {
    const size_t bytes = cuw_type_bytes_(options->type), pitch = options->pitch[array];
    return pitch ? index / count * pitch + index % count * bytes : index * bytes;
}

#endif
