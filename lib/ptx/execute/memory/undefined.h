/* Propagates undefined bits through a warp's registers.
 *
 * Each slot of a frame has a shadow, which holds each lane's undefined bits and their origin.
 * Before an op runs, the shadow of its result is computed from those of its inputs. Copying an
 * undefined value is no error. It is reported when it decides a branch, is used as an address or is
 * printed, or when a value computed from it is stored where the host can read it. A warp starts to
 * propagate only when it first gets an undefined value, so until then only its loads and stores
 * cost more. */
#ifndef CUW_PTX_EXECUTE_MEMORY_UNDEFINED_H
#define CUW_PTX_EXECUTE_MEMORY_UNDEFINED_H

#include "base/heap.h"
#include "ptx/execute/schedule/machine.h"

enum { CUW_SHADOW_UNIT = sizeof(cuw_slot) / 2 };

/* The shadow of a slot. A frame has one for each CUW_SHADOW_UNIT bytes of its slots, and allocates
 * them all when the first is needed. */
typedef struct cuw_slot_shadow {
    /* lanes[0] has the lanes with undefined bits, and lanes[1] those with the marks of a NaN or an
     * infinity. The values of all other lanes mean nothing. */
    uint32_t lanes[2];
    cuw_undefined values[CUW_LANES];
} cuw_slot_shadow;

/* Returns null for a constant, or if the frame has no shadows. */
static inline const cuw_slot_shadow *cuw_shadow_of_input(const cuw_running *run, const cuw_op *op,
                                                         int index) {
    return run->frame->shadows && !(op->inputs[index] & 1)
               ? &run->frame->shadows[op->inputs[index] / CUW_SHADOW_UNIT]
               : NULL;
}

/* Returns the running lanes in which the input has undefined bits, or with `marked` those in which
 * it has the marks of a NaN or an infinity. */
static inline uint32_t cuw_shadowed_lanes(const cuw_running *run, const cuw_op *op, int index,
                                          bool marked) {
    const cuw_slot_shadow *shadow = cuw_shadow_of_input(run, op, index);
    return shadow ? shadow->lanes[marked] & run->lanes : 0;
}

static inline uint32_t cuw_marked_lanes(const cuw_running *run, const cuw_op *op, int index) {
    return cuw_shadowed_lanes(run, op, index, true);
}

/* Copies the values of `lanes`. Any other lane may be overwritten too, unless it is in `kept`. */
static inline void cuw_undefined_copy_lanes(cuw_undefined *to, const cuw_undefined *from,
                                            uint32_t lanes, uint32_t kept) {
    if (!kept)
        memcpy(to, from, CUW_LANES * sizeof *to);
    else
        CUW_EACH_LANE (lane, lanes)
            to[lane] = from[lane];
}

/* Returns the entry of the worker's cache that holds this key's origin, if any entry does. */
static inline cuw_known_origin *cuw_known_origin_for(cuw_worker *worker, uint64_t key) {
    return &worker->known_origins[cuw_hash(&key, sizeof key) % CUW_KNOWN_ORIGINS];
}

/* Makes the warp follow undefined values from here on. */
void cuw_undefined_start(cuw_warp *warp);

/* Propagates the shadow through the op. It is called before each op, in a warp that follows
 * undefined values. */
void cuw_undefined_follow(cuw_running *run, const cuw_op *op);

/* Tells a watcher that the lane uses a value from that origin. */
void cuw_undefined_report_use(cuw_running *run, const cuw_op *op, uint32_t lane, cuw_value_use use,
                              uint32_t origin);

/* Returns the shadow for a result that the op itself leaves undefined in that lane. `words` is a
 * static string that gives the reason. */
cuw_undefined cuw_undefined_name_result(cuw_running *run, const cuw_op *op, uint32_t lane,
                                        const char *words);
/* Makes the op's result undefined in the lanes whose second input is zero. */
void cuw_undefined_find_zero_divisors(cuw_running *run, const cuw_op *op);

/* Tells whether the operation only moves bits, as a shift or a permutation does. */
bool cuw_undefined_moves_bits(uint32_t operation);
/* Applies such an op to the inputs' undefined bits in those lanes, or with `moves_marks` to their
 * marks. */
void cuw_undefined_move_bits(const cuw_running *run, const cuw_op *op, uint32_t lanes,
                             bool moves_marks, cuw_slot *moved);
/* The lanes in which the op's result has undefined bits or marks. */
uint32_t cuw_undefined_marked_results(const cuw_running *run, const cuw_op *op);

/* The next two are for steps with CUW_FLOW_OWN, which propagate the shadow themselves. The values
 * may also be the marks of not_finite.h. */
cuw_undefined cuw_undefined_input(const cuw_running *run, const cuw_op *op, int index,
                                  uint32_t lane);
void cuw_undefined_set_result(cuw_running *run, const cuw_op *op, uint32_t lane,
                              cuw_undefined value);
/* Returns the shadow of a result that depends on every bit of the value: wholly undefined if the
 * value has any undefined bit, and otherwise defined. */
static inline cuw_undefined cuw_undefined_spread(cuw_undefined value) {
    return (cuw_undefined){value.bits && !cuw_is_not_finite(value) ? UINT64_MAX : 0,
                           value.origin | CUW_IS_COMPUTED};
}

/* These two read and write the shadow for one lane of the warp's latest located access. */
cuw_undefined cuw_undefined_load(cuw_running *run, uint32_t lane, uintptr_t host, unsigned bytes);
void cuw_undefined_store(cuw_running *run, const cuw_op *op, uint32_t lane, uintptr_t host,
                         unsigned bytes, cuw_undefined value);
/* Must be called before any lane makes the located access. For a store it marks the bytes as
 * defined. For a load that would read undefined bits, it makes the warp follow undefined values. */
void cuw_undefined_access(cuw_running *run, const uint64_t *hosts, unsigned bytes);

#endif
