/* The functions of vectors_plain.h for AVX-512, whose mask registers a compiler does not use well.
 * A slot is two vectors of narrow values, or four of wide ones. */
#ifndef CUW_PTX_EXECUTE_LANES_VECTORS_AVX512_H
#define CUW_PTX_EXECUTE_LANES_VECTORS_AVX512_H
#ifdef __AVX512F__

#include "ptx/execute/lanes/lanes.h"
#include <immintrin.h>

enum { VECTOR_BYTES = 64, MOST_ROWS = 4 };

#define EACH_VECTOR(k, bytes) \
    _Pragma("GCC unroll 4") for (size_t k = 0; (k) < CUW_LANES * (bytes) / VECTOR_BYTES; (k)++)
#define WIDE(value) _mm512_set1_epi64((long long)(value))
#define NARROW(value) _mm512_set1_epi32((int)(value))

CUW_INLINE __m512i vector_of(const void *slot, size_t k) {
    return _mm512_loadu_si512((const char *)slot + k * VECTOR_BYTES);
}

CUW_INLINE void set_vector(void *slot, size_t k, __m512i values) {
    _mm512_storeu_si512((char *)slot + k * VECTOR_BYTES, values);
}

/* Takes the k-th vector's lanes from `fresh` where the warp's mask has their bits. */
CUW_INLINE __m512i merge(__m512i old, __m512i fresh, uint32_t lanes, size_t k, size_t bytes) {
    return bytes == 4 ? _mm512_mask_mov_epi32(old, (__mmask16)(lanes >> 16 * k), fresh)
                      : _mm512_mask_mov_epi64(old, (__mmask8)(lanes >> 8 * k), fresh);
}

CUW_INLINE uint32_t join_masks(const __mmask8 parts[4]) {
    return _mm512_kunpackw(_mm512_kunpackb(parts[3], parts[2]),
                           _mm512_kunpackb(parts[1], parts[0]));
}

CUW_INLINE uint32_t find_matches(const void *values, uint64_t mask, uint64_t wanted, size_t bytes) {
    __mmask8 parts[4];
    if (bytes == 4)
        return _mm512_kunpackw(
            _mm512_cmpeq_epi32_mask(vector_of(values, 1) & NARROW(mask), NARROW(wanted)),
            _mm512_cmpeq_epi32_mask(vector_of(values, 0) & NARROW(mask), NARROW(wanted)));
    EACH_VECTOR (k, 8)
        parts[k] = _mm512_cmpeq_epi64_mask(vector_of(values, k) & WIDE(mask), WIDE(wanted));
    return join_masks(parts);
}

CUW_INLINE bool any_not_finite(const void *values, uint32_t lanes, size_t bytes) {
    enum { NAN_OR_INFINITY = 0x99 };
    __mmask8 parts[4];
    if (bytes == 4) {
        __mmask16 low = _mm512_fpclass_ps_mask(_mm512_castsi512_ps(vector_of(values, 0)),
                                               NAN_OR_INFINITY),
                  high = _mm512_fpclass_ps_mask(_mm512_castsi512_ps(vector_of(values, 1)),
                                                NAN_OR_INFINITY);
        return !_kortestz_mask16_u8(low, high) && _mm512_kunpackw(high, low) & lanes;
    }
    EACH_VECTOR (k, 8)
        parts[k] =
            _mm512_fpclass_pd_mask(_mm512_castsi512_pd(vector_of(values, k)), NAN_OR_INFINITY);
    return !_kortestz_mask8_u8(_kor_mask8(parts[0], parts[1]), _kor_mask8(parts[2], parts[3])) &&
           join_masks(parts) & lanes;
}

static uint32_t mask_of(const uint32_t *values) {
    __m512i bits = _mm512_sllv_epi32(
        NARROW(1), _mm512_set_epi32(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0));
    return _mm512_kunpackw(
        _mm512_test_epi32_mask(vector_of(values, 1), _mm512_slli_epi32(bits, 16)),
        _mm512_test_epi32_mask(vector_of(values, 0), bits));
}

CUW_INLINE void blend(void *into, const void *from, uint32_t lanes, size_t bytes) {
    EACH_VECTOR (k, bytes)
        set_vector(into, k, merge(vector_of(into, k), vector_of(from, k), lanes, k, bytes));
}

CUW_INLINE bool all_within(const uint64_t *values, uint32_t lanes, uint64_t first, uint64_t last) {
    __mmask8 outside[4];
    EACH_VECTOR (k, 8)
        outside[k] = _mm512_cmpgt_epu64_mask(_mm512_sub_epi64(vector_of(values, k), WIDE(first)),
                                             WIDE(last));
    return !(join_masks(outside) & lanes);
}

CUW_INLINE __m512i addresses_of(const void *bases, size_t k, const cuw_mapping *to, size_t bytes) {
    if (bytes == 8)
        return _mm512_add_epi64(vector_of(bases, k), WIDE(to->offset));
    __m256i narrow = _mm256_add_epi32(_mm256_loadu_si256((const __m256i *)bases + k),
                                      _mm256_set1_epi32((int)to->offset));
    return _mm512_add_epi64(_mm512_cvtepu32_epi64(narrow), WIDE(to->window));
}

/* The fast path for the commonest case, in which the whole warp accesses one contiguous row or one
 * address. Returns false in any other case, and if the row does not lie in the mapping. */
CUW_INLINE bool locate_one_row(uint64_t *restrict hosts, uint64_t *restrict addresses,
                               const void *bases, const cuw_mapping *restrict to,
                               cuw_lane_shape *shape, size_t bytes) {
    uint64_t first = cuw_address_of(bases, 0, to, bytes),
             last = cuw_address_of(bases, CUW_LANES - 1, to, bytes),
             step = first == last ? 0 : to->step;
    if (shape->lanes != UINT32_MAX || last - first != (CUW_LANES - 1) * step || to->lane_stride ||
        first - to->start > to->last || last - to->start > to->last || first & (to->step - 1))
        return false;
    __m512i expected = _mm512_add_epi64(
                WIDE(first),
                _mm512_mul_epu32(_mm512_set_epi64(7, 6, 5, 4, 3, 2, 1, 0), WIDE(step))),
            wrong = _mm512_setzero_si512();
    EACH_VECTOR (k, 8) {
        wrong |= addresses_of(bases, k, to, bytes) ^ expected;
        set_vector(addresses, k, expected);
        set_vector(hosts, k, _mm512_add_epi64(expected, WIDE(to->to_host)));
        expected = _mm512_add_epi64(expected, WIDE(8 * step));
    }
    shape->follows = step ? UINT32_MAX << 1 : 0;
    shape->repeats = step ? 0 : UINT32_MAX << 1;
    return !_mm512_test_epi64_mask(wrong, wrong);
}

CUW_INLINE bool locate(uint64_t *restrict hosts, uint64_t *restrict addresses, const void *bases,
                       const cuw_mapping *restrict to, cuw_lane_shape *shape, size_t bytes) {
    if (locate_one_row(hosts, addresses, bases, to, shape, bytes))
        return true;
    const uint32_t lanes = shape->lanes;
    __mmask8 inside[4], repeats[4], follows[4];
    __m512i before = _mm512_setzero_si512();
    EACH_VECTOR (k, 8) {
        __m512i own = addresses_of(bases, k, to, bytes),
                difference = _mm512_sub_epi64(own, _mm512_alignr_epi64(own, before, 7));
        inside[k] =
            _mm512_mask_cmple_epu64_mask(_mm512_testn_epi64_mask(own, WIDE(to->step - 1)),
                                         _mm512_sub_epi64(own, WIDE(to->start)), WIDE(to->last));
        repeats[k] = _mm512_testn_epi64_mask(difference, difference);
        follows[k] = _mm512_cmpeq_epi64_mask(difference, WIDE(to->step));
        set_vector(addresses, k, before = own);
        set_vector(
            hosts, k,
            merge(WIDE(to->elsewhere), _mm512_add_epi64(own, WIDE(to->to_host)), lanes, k, 8));
    }
    if (to->lane_stride) {
        __m512i steps =
            _mm512_mul_epu32(_mm512_set_epi64(7, 6, 5, 4, 3, 2, 1, 0), WIDE(to->lane_stride));
        EACH_VECTOR (k, 8) {
            set_vector(hosts, k,
                       merge(vector_of(hosts, k), _mm512_add_epi64(vector_of(hosts, k), steps),
                             lanes, k, 8));
            steps = _mm512_add_epi64(steps, WIDE(8 * to->lane_stride));
        }
    }
    cuw_shape_set(shape, to, join_masks(repeats), join_masks(follows));
    return !(lanes & ~join_masks(inside));
}

/* Returns the lanes of the row that begins at that lane. */
CUW_INLINE uint32_t row_from(uint32_t first, uint32_t joined) {
    return cuw_consecutive_lanes(first, cuw_row_length(joined, first));
}

CUW_INLINE bool has_few_rows(uint32_t lanes, uint32_t joined) {
    return __builtin_popcount(lanes & ~joined) <= MOST_ROWS;
}

/* A masked load or store does not touch the memory of the other lanes. */
CUW_INLINE bool load_rows(void *result, const uint64_t *hosts, const cuw_lane_shape *shape,
                          size_t bytes) {
    __m512i all[4] = {0};
    if (!has_few_rows(shape->lanes, shape->follows))
        return false;
    CUW_EACH_LANE (first, shape->lanes & ~shape->follows) {
        uint32_t row = row_from(first, shape->follows);
        uintptr_t start = hosts[first] - first * bytes;
        EACH_VECTOR (k, bytes)
            __builtin_prefetch((const void *)(start + CUW_LANES * bytes + (k + 1) * VECTOR_BYTES));
        EACH_VECTOR (k, bytes)
            all[k] = bytes == 4 ? _mm512_mask_loadu_epi32(all[k], (__mmask16)(row >> 16 * k),
                                                          (const void *)(start + k * VECTOR_BYTES))
                                : _mm512_mask_loadu_epi64(all[k], (__mmask8)(row >> 8 * k),
                                                          (const void *)(start + k * VECTOR_BYTES));
    }
    EACH_VECTOR (k, bytes)
        set_vector(result, k, all[k]);
    return true;
}

CUW_INLINE bool load_repeats(void *result, const uint64_t *hosts, size_t offset,
                             const cuw_lane_shape *shape, size_t bytes) {
    __m512i all[4] = {0};
    if (!has_few_rows(shape->lanes, shape->repeats))
        return false;
    CUW_EACH_LANE (first, shape->lanes & ~shape->repeats) {
        uintptr_t host = hosts[first] + offset;
        __m512i value =
            bytes == 4 ? NARROW(*(const uint32_t *)host) : WIDE(*(const uint64_t *)host);
        EACH_VECTOR (k, bytes)
            all[k] = merge(all[k], value, row_from(first, shape->repeats), k, bytes);
    }
    EACH_VECTOR (k, bytes)
        set_vector(result, k, all[k]);
    return true;
}

CUW_INLINE bool store_rows(const uint64_t *hosts, const void *values, const cuw_lane_shape *shape,
                           size_t bytes) {
    if (!has_few_rows(shape->lanes, shape->follows))
        return false;
    CUW_EACH_LANE (first, shape->lanes & ~shape->follows) {
        uint32_t row = row_from(first, shape->follows);
        uintptr_t start = hosts[first] - first * bytes;
        EACH_VECTOR (k, bytes)
            if (bytes == 4)
                _mm512_mask_storeu_epi32((void *)(start + k * VECTOR_BYTES),
                                         (__mmask16)(row >> 16 * k), vector_of(values, k));
            else
                _mm512_mask_storeu_epi64((void *)(start + k * VECTOR_BYTES),
                                         (__mmask8)(row >> 8 * k), vector_of(values, k));
    }
    return true;
}

#endif
#endif
