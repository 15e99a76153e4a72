/* Follows undefined bits through a warp's values. A warp starts to do so when it first reads one,
 * so until then only its loads and stores cost more. */
#ifndef CUW_PTX_EXECUTE_MEMORY_UNDEFINED_H
#define CUW_PTX_EXECUTE_MEMORY_UNDEFINED_H

#include "ptx/execute/schedule/machine.h"

enum { CUW_SHADOW_UNIT = sizeof(cuw_slot) / 2 };

/* A frame has one for each unit of its slots, once any is needed. */
typedef struct cuw_slot_shadow {
    /* The lanes that have undefined bits, and those that have marks. The values of the others mean
     * nothing. */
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

void cuw_undefined_start(cuw_warp *warp);

/* Comes before each op of a warp that follows them. */
void cuw_undefined_follow(cuw_running *run, const cuw_op *op);

/* Tells a watcher that the lane uses a value from that origin. */
void cuw_undefined_tell(cuw_running *run, const cuw_op *op, uint32_t lane, cuw_value_use use,
                        uint32_t origin);

/* Returns the undefined value that the op gives that lane, for the reason in the lasting words. */
cuw_undefined cuw_undefined_name_result(cuw_running *run, const cuw_op *op, uint32_t lane,
                                        const char *words);
/* Makes the op's result undefined in the lanes whose second input is zero. */
void cuw_undefined_find_zero_divisors(cuw_running *run, const cuw_op *op);

/* If the op only moves bits, this applies it to the inputs' undefined bits in those lanes, or else
 * to their marks, and returns true. */
bool cuw_undefined_move_bits(const cuw_running *run, const cuw_op *op, uint32_t lanes,
                             bool moves_marks, cuw_slot *moved);
/* The lanes in which the op's result has undefined bits or marks. */
uint32_t cuw_undefined_marked_results(const cuw_running *run, const cuw_op *op);

/* For the steps whose flow is their own. The values may also be the marks of not_finite.h. */
cuw_undefined cuw_undefined_input(const cuw_running *run, const cuw_op *op, int index,
                                  uint32_t lane);
void cuw_undefined_set_result(cuw_running *run, const cuw_op *op, uint32_t lane,
                              cuw_undefined value);
/* All bits, computed from the value; or none, if it has no undefined ones. */
static inline cuw_undefined cuw_undefined_spread(cuw_undefined value) {
    return (cuw_undefined){value.bits && !cuw_is_not_finite(value) ? UINT64_MAX : 0,
                           value.origin | CUW_IS_COMPUTED};
}

/* A lane's part of the access that was located last. */
cuw_undefined cuw_undefined_load(cuw_running *run, uint32_t lane, uintptr_t host, unsigned bytes);
void cuw_undefined_store(cuw_running *run, const cuw_op *op, uint32_t lane, uintptr_t host,
                         unsigned bytes, cuw_undefined value);
/* Prepares for those, before any lane has made that access. */
void cuw_undefined_access(cuw_running *run, const uint64_t *hosts, unsigned bytes);

#endif
