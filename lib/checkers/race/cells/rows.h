/* The rule by which stamps are compared and replaced, for one cell and for a row of them. */
#ifndef CUW_CHECKERS_RACE_CELLS_ROWS_H
#define CUW_CHECKERS_RACE_CELLS_ROWS_H

#include "checkers/race/kernel/order.h"

/* A stamp gives way to a new one that it precedes, unless only its site would change. */
static inline bool cuw_replaces_first(cuw_stamp first, cuw_stamp own, bool precedes) {
    return precedes & ((first ^ own) >> CUW_STAMP_THREAD != 0);
}

/* If the first does not precede it, the second may also give way to one that is further from that.
 */
static inline bool cuw_replaces_second(const cuw_warp_order *order, cuw_stamp first,
                                       cuw_stamp second, cuw_stamp own, bool precedes) {
    cuw_stamp kept = (first ^ second) & order->agent_bits,
              fresh = (first ^ own) & order->agent_bits;
    bool is_further = (!(kept >> CUW_STAMP_TIME) & (fresh >> CUW_STAMP_TIME != 0)) |
                      (!(kept >> CUW_STAMP_WARP) & (fresh >> CUW_STAMP_WARP != 0));
    return cuw_replaces_first(second, own, precedes) | (!precedes & is_further);
}

/* Whether it would matter that a store changes the value of this earlier one, which precedes it. In
 * global memory it always does. */
static inline bool cuw_may_become_outdated(const cuw_warp_order *order, cuw_stamp earlier,
                                           cuw_stamp own) {
    return (earlier != 0) & !(earlier & CUW_STAMP_OUTDATED) &
           ((order->first != 0) | !((earlier ^ own) >> CUW_STAMP_THREAD));
}

/* The rest is for a warp that has no clocks. Its lanes, from the one whose stamp is `own`, touch
 * one cell each. */
bool cuw_row_precedes(const cuw_warp_order *order, const cuw_stamp *stamps, cuw_stamp own,
                      unsigned count);
/* Whether a store can simply replace them. */
bool cuw_row_is_free(const cuw_warp_order *order, const cuw_stamp *stamps, cuw_stamp own,
                     unsigned count);
/* If `second` is null and would be needed, this returns false and can be called again. */
bool cuw_row_remember(const cuw_warp_order *order, cuw_stamp *first, cuw_stamp *second,
                      cuw_stamp own, unsigned count);

/* Returns the lanes whose address is `stride` more than that of the lane before. */
uint32_t cuw_lanes_at_stride(const uint64_t addresses[CUW_LANES], uint64_t stride);

#endif
