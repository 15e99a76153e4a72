/* Follows undefined bits through a warp's values. A warp starts to do so when it first reads one,
 * so until then only its loads and stores cost more. */
#ifndef CUW_PTX_EXECUTE_UNDEFINED_H
#define CUW_PTX_EXECUTE_UNDEFINED_H

#include "ptx/execute/machine.h"

/* Comes before each op of a warp that follows them. */
void cuw_undefined_follow(cuw_running *run, const cuw_op *op);

/* Tells the value watcher that the lane uses a value from that origin. */
void cuw_undefined_tell(cuw_running *run, const cuw_op *op, uint32_t lane, cuw_value_use use,
                        uint32_t origin);

/* For the steps whose flow is their own. */
cuw_undefined cuw_undefined_input(const cuw_running *run, const cuw_op *op, int index,
                                  uint32_t lane);
void cuw_undefined_set_result(cuw_running *run, const cuw_op *op, uint32_t lane,
                              cuw_undefined value);
/* All bits, computed from the value; or none, if it has none. */
static inline cuw_undefined cuw_undefined_spread(cuw_undefined value) {
    return (cuw_undefined){value.bits ? UINT64_MAX : 0, value.origin | CUW_IS_COMPUTED};
}

/* A lane's part of the access that was located last. */
cuw_undefined cuw_undefined_load(cuw_running *run, uint32_t lane, uintptr_t host, unsigned bytes);
void cuw_undefined_store(cuw_running *run, const cuw_op *op, uint32_t lane, uintptr_t host,
                         unsigned bytes, cuw_undefined value);
/* Prepares for those, before any lane has made that access. */
void cuw_undefined_access(cuw_running *run, const uint64_t *hosts, unsigned bytes);

#endif
