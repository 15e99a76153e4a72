/* Compares and replaces whole rows of stamps, in branch-free loops that the compiler vectorises. */
#include "checkers/race/cells/rows.h"

#if defined __x86_64__ && !defined __SANITIZE_THREAD__
#define VECTORISED __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define VECTORISED
#endif

VECTORISED static bool all_precede(cuw_warp_order order, const cuw_stamp *stamps, cuw_stamp own,
                                   size_t count) {
    uint64_t any = 0;
    for (size_t i = 0; i < count; i++, own += 1 << CUW_STAMP_THREAD)
        any |= !cuw_order_is_behind_barrier(&order, stamps[i], own);
    return !any;
}

VECTORISED static bool remember_in_first(cuw_warp_order order, cuw_stamp *first, cuw_stamp own,
                                         size_t count) {
    uint64_t any = 0;
    for (size_t i = 0; i < count; i++, own += 1 << CUW_STAMP_THREAD) {
        cuw_stamp old = first[i];
        bool precedes = cuw_order_is_behind_barrier(&order, old, own);
        first[i] = cuw_replaces_first(old, own, precedes) ? own : old;
        any |= !precedes;
    }
    return !any;
}

VECTORISED static void remember_in_both(cuw_warp_order order, cuw_stamp *restrict first,
                                        cuw_stamp *restrict second, cuw_stamp own, size_t count) {
    for (size_t i = 0; i < count; i++, own += 1 << CUW_STAMP_THREAD) {
        cuw_stamp a = first[i], b = second[i];
        bool precedes = cuw_order_is_behind_barrier(&order, a, own);
        first[i] = cuw_replaces_first(a, own, precedes) ? own : a;
        bool replaces =
            cuw_replaces_second(&order, a, b, own, cuw_order_is_behind_barrier(&order, b, own));
        second[i] = (!precedes & replaces) ? own : b;
    }
}

VECTORISED static bool all_are_free(cuw_warp_order order, const cuw_stamp *stamps, cuw_stamp own,
                                    size_t count) {
    uint64_t any = 0;
    for (size_t i = 0; i < count; i++, own += 1 << CUW_STAMP_THREAD)
        any |= (order.first ? stamps[i] : 0) | cuw_may_become_outdated(&order, stamps[i], own);
    return !any;
}

VECTORISED static uint64_t find_at_stride(const uint64_t *addresses, uint64_t stride) {
    uint64_t lanes = 0;
    for (uint64_t i = 1; i < CUW_LANES; i++)
        lanes |= (uint64_t)(addresses[i] - addresses[i - 1] == stride) << i;
    return lanes;
}

uint32_t cuw_lanes_at_stride(const uint64_t addresses[CUW_LANES], uint64_t stride) {
    return (uint32_t)find_at_stride(addresses, stride);
}

bool cuw_row_is_free(const cuw_warp_order *order, const cuw_stamp *stamps, cuw_stamp own,
                     unsigned count) {
    return all_are_free(*order, stamps, own, count);
}

bool cuw_row_precedes(const cuw_warp_order *order, const cuw_stamp *stamps, cuw_stamp own,
                      unsigned count) {
    return all_precede(*order, stamps, own, count);
}

bool cuw_row_remember(const cuw_warp_order *order, cuw_stamp *first, cuw_stamp *second,
                      cuw_stamp own, unsigned count) {
    if (!second)
        return remember_in_first(*order, first, own, count);
    remember_in_both(*order, first, second, own, count);
    return true;
}
