/* The lane functions that depend on a mask, as plain loops for any processor. vectors_avx512.h has
 * the same functions. Only lanes.c includes either. `bytes` is always the constant 4 or 8. */
#ifndef CUW_PTX_EXECUTE_LANES_VECTORS_PLAIN_H
#define CUW_PTX_EXECUTE_LANES_VECTORS_PLAIN_H

#include "ptx/execute/lanes/lanes.h"
#include <string.h>

#define FOUR(n) 1U << (n), 2U << (n), 4U << (n), 8U << (n)
#define LANE_BITS FOUR(0), FOUR(4), FOUR(8), FOUR(12), FOUR(16), FOUR(20), FOUR(24), FOUR(28)
static const uint32_t narrow_bit[CUW_LANES] = {LANE_BITS};
static const uint64_t wide_bit[CUW_LANES] = {LANE_BITS};

/* Returns the lanes in which the bits under `mask` are `wanted`. */
CUW_INLINE uint32_t find_matches(const void *values, uint64_t mask, uint64_t wanted, size_t bytes) {
    const uint32_t *narrow = values;
    const uint64_t *wide = values;
    uint32_t narrow_lanes = 0;
    uint64_t wide_lanes = 0;
    for (int i = 0; bytes == 4 && i < CUW_LANES; i++)
        narrow_lanes |=
            -(uint32_t)((narrow[i] & (uint32_t)mask) == (uint32_t)wanted) & narrow_bit[i];
    for (int i = 0; bytes == 8 && i < CUW_LANES; i++)
        wide_lanes |= -(uint64_t)((wide[i] & mask) == wanted) & wide_bit[i];
    return narrow_lanes | (uint32_t)wide_lanes;
}

/* Adding one to an exponent of all ones carries into the top bit. */
CUW_INLINE bool any_not_finite(const void *values, uint32_t lanes, size_t bytes) {
    const uint64_t exponent = bytes == 4 ? 0x7f800000 : 0x7ff0000000000000;
    uint32_t narrow = 0;
    uint64_t wide = 0;
    for (int i = 0; bytes == 4 && i < CUW_LANES; i++)
        narrow |= (((const uint32_t *)values)[i] & (uint32_t)exponent) + 0x800000;
    for (int i = 0; bytes == 8 && i < CUW_LANES; i++)
        wide |= (((const uint64_t *)values)[i] & exponent) + 0x10000000000000;
    return (narrow >> 31 | wide >> 63) && find_matches(values, exponent, exponent, bytes) & lanes;
}

static uint32_t mask_of(const uint32_t *values) {
    uint32_t mask = 0;
    for (int i = 0; i < CUW_LANES; i++)
        mask |= values[i] & narrow_bit[i];
    return mask;
}

CUW_INLINE void blend(void *into, const void *from, uint32_t lanes, size_t bytes) {
    uint32_t *narrow = into;
    uint64_t *wide = into;
#pragma omp simd
    for (int i = 0; i < CUW_LANES; i++)
        if (bytes == 4) {
            uint32_t old = narrow[i], fresh = ((const uint32_t *)from)[i];
            narrow[i] = lanes & narrow_bit[i] ? fresh : old;
        } else {
            uint64_t old = wide[i], fresh = ((const uint64_t *)from)[i];
            wide[i] = lanes & wide_bit[i] ? fresh : old;
        }
}

/* The result's top bit is set unless the value lies from `first` to `first + last`. */
CUW_INLINE uint64_t outside(uint64_t value, uint64_t first, uint64_t last) {
    return (value - first) | (first + last - value);
}

CUW_INLINE bool all_within(const uint64_t *values, uint32_t lanes, uint64_t first, uint64_t last) {
    uint64_t wrong = 0;
    for (int i = 0; i < CUW_LANES; i++)
        wrong |= outside(values[i], first, last) & -(uint64_t)((lanes & wide_bit[i]) != 0);
    return !(wrong >> 63);
}

CUW_INLINE bool map_lanes(uint64_t *restrict hosts, const uint64_t *restrict addresses,
                          uint32_t lanes, cuw_mapping to) {
    uint64_t wrong = 0, bits = 0;
    for (int i = 0; i < CUW_LANES; i++, to.to_host += to.lane_stride) {
        uint64_t is_idle = lanes == UINT32_MAX ? 0 : -(uint64_t) !(lanes & wide_bit[i]);
        wrong |= outside(addresses[i], to.start, to.last) & ~is_idle;
        bits |= addresses[i] & ~is_idle;
        hosts[i] = ((addresses[i] + to.to_host) & ~is_idle) | (to.elsewhere & is_idle);
    }
    return !(wrong >> 63) && !(bits & (to.step - 1));
}

/* The commonest case, in which the whole warp accesses one contiguous row or one address, has a
 * fast path. */
CUW_INLINE bool locate(uint64_t *restrict hosts, uint64_t *restrict addresses, const void *bases,
                       const cuw_mapping *mapping, cuw_lane_shape *shape, size_t bytes) {
    const cuw_mapping to = *mapping;
    uint64_t first = cuw_address_of(bases, 0, &to, bytes), off_row = 0, off_first = 0, masks = 0;
    for (int i = 0; i < CUW_LANES; i++) {
        addresses[i] = cuw_address_of(bases, i, &to, bytes);
        off_first |= addresses[i] ^ first;
    }
    for (uint64_t i = 0, expected = first; i < CUW_LANES; i++, expected += to.step)
        off_row |= addresses[i] ^ expected;
    if (shape->lanes == UINT32_MAX && !to.lane_stride && (!off_row || !off_first)) {
        for (int i = 0; i < CUW_LANES; i++)
            hosts[i] = addresses[i] + to.to_host;
        shape->follows = off_row ? 0 : UINT32_MAX << 1;
        shape->repeats = off_row ? UINT32_MAX << 1 : 0;
        return first - to.start <= to.last && addresses[CUW_LANES - 1] - to.start <= to.last &&
               !(first & (to.step - 1));
    }
    for (int i = 1; i < CUW_LANES; i++) {
        uint64_t difference = addresses[i] - addresses[i - 1];
        masks |= (wide_bit[i] & -(uint64_t)(difference == 0)) |
                 (wide_bit[i] << CUW_LANES & -(uint64_t)(difference == to.step));
    }
    cuw_shape_set(shape, &to, (uint32_t)masks, (uint32_t)(masks >> CUW_LANES));
    return map_lanes(hosts, addresses, shape->lanes, to);
}

/* The next three return false if they would be no faster than moving each lane by itself. */
CUW_INLINE bool load_rows(void *result, const uint64_t *hosts, const cuw_lane_shape *shape,
                          size_t bytes) {
    if (shape->follows == UINT32_MAX << 1)
        memcpy(result, (const void *)*hosts, CUW_LANES * bytes);
    return shape->follows == UINT32_MAX << 1;
}

CUW_INLINE bool load_repeats(void *result, const uint64_t *hosts, size_t offset,
                             const cuw_lane_shape *shape, size_t bytes) {
    uint64_t value = 0;
    if (shape->repeats != UINT32_MAX << 1)
        return false;
    memcpy(&value, (const char *)*hosts + offset, bytes);
    for (int i = 0; i < CUW_LANES; i++)
        if (bytes == 4)
            ((uint32_t *)result)[i] = (uint32_t)value;
        else
            ((uint64_t *)result)[i] = value;
    return true;
}

CUW_INLINE bool store_rows(const uint64_t *hosts, const void *values, const cuw_lane_shape *shape,
                           size_t bytes) {
    if (shape->follows == UINT32_MAX << 1)
        memcpy((void *)*hosts, values, CUW_LANES * bytes);
    return shape->follows == UINT32_MAX << 1;
}

#endif
