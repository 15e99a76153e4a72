/* The rules by which stamps are compared and replaced, for one cell and for a row of cells. */
#ifndef CUW_CHECKERS_RACE_CELLS_ROWS_H
#define CUW_CHECKERS_RACE_CELLS_ROWS_H

#include "checkers/race/kernel/order.h"

/* A new stamp replaces one that precedes it, unless they have the same thread and time. */
static inline bool cuw_replaces_first(cuw_stamp first, cuw_stamp own, bool precedes) {
    return precedes & ((first ^ own) >> CUW_STAMP_THREAD != 0);
}

/* Decides about a cell's second stamp, when the first does not precede the new one. `precedes` says
 * whether the second does. If not, the new stamp still replaces the second if its thread is further
 * from the first stamp's thread: in another block, or else in another warp. */
static inline bool cuw_replaces_second(const cuw_warp_order *order, cuw_stamp first,
                                       cuw_stamp second, cuw_stamp own, bool precedes) {
    cuw_stamp kept = (first ^ second) & order->agent_bits,
              fresh = (first ^ own) & order->agent_bits;
    bool is_further = (!(kept >> CUW_STAMP_TIME) & (fresh >> CUW_STAMP_TIME != 0)) |
                      (!(kept >> CUW_STAMP_WARP) & (fresh >> CUW_STAMP_WARP != 0));
    return cuw_replaces_first(second, own, precedes) | (!precedes & is_further);
}

/* Tells whether a store must mark an earlier store that precedes it as outdated, should the value
 * change. In global memory it always must, and in shared memory only if both stores have the same
 * thread and time. */
static inline bool cuw_may_become_outdated(const cuw_warp_order *order, cuw_stamp earlier,
                                           cuw_stamp own) {
    return (earlier != 0) & !(earlier & CUW_STAMP_OUTDATED) &
           ((order->first != 0) | !((earlier ^ own) >> CUW_STAMP_THREAD));
}

/* The cuw_row functions are for a warp without vector clocks. `count` consecutive lanes touch one
 * cell each, and `own` is the first lane's stamp.
 *
 * Tells whether each stamp precedes its lane's access. */
bool cuw_row_precedes(const cuw_warp_order *order, const cuw_stamp *stamps, cuw_stamp own,
                      unsigned count);
/* Tells whether a store can replace the stamps without marking any as outdated. */
bool cuw_row_is_free(const cuw_warp_order *order, const cuw_stamp *stamps, cuw_stamp own,
                     unsigned count);
/* Stores the lanes' stamps. Returns false if `second` is null but is needed; the caller can then
 * allocate it and call again. */
bool cuw_row_remember(const cuw_warp_order *order, cuw_stamp *first, cuw_stamp *second,
                      cuw_stamp own, unsigned count);

/* Returns the lanes whose address is `stride` more than that of the previous lane. */
uint32_t cuw_lanes_at_stride(const uint64_t addresses[CUW_LANES], uint64_t stride);

#endif
