/* The table of the simulator's handles. A handle is a number that is never used again, so one that
 * has been destroyed is always recognised:
 *
 *   | serial number | tag: 8 bits, the creator's | type: 8 bits |
 */
#ifndef CUW_DEVICE_SIM_HANDLES_H
#define CUW_DEVICE_SIM_HANDLES_H

#include "base/heap.h"
#include "report/finding.h"
#include "stack/depot.h"

typedef enum {
    CUW_SIM_STREAM = 8, /* Lower numbers are the handles of the default streams. */
    CUW_SIM_EVENT,
    CUW_SIM_CONTEXT,
    CUW_SIM_LIBRARY,
    CUW_SIM_MODULE,
    CUW_SIM_KERNEL,
    CUW_SIM_FUNCTION,
    CUW_SIM_LINKER,
    CUW_SIM_ARRAY,
    CUW_SIM_TEXTURE,
    CUW_SIM_SURFACE,
    CUW_SIM_POOL,
    CUW_SIM_MEMORY,
    CUW_SIM_GRAPH,
    CUW_SIM_NODE,
    CUW_SIM_EXECUTABLE,
    CUW_SIM_TYPES_END
} cuw_sim_type;

/* Each object that has a handle begins with this. */
typedef struct {
    uintptr_t handle;                /* 0 while it is not in the table */
    struct cuw_sim_context *context; /* The object ends with this context, unless it is null. */
    uint32_t context_number;
    const cuw_stack *made_at;
    UT_hash_handle hh;
} cuw_sim_object;

/* Gives the object a handle. False if memory has run out. */
CUW_SHARED bool cuw_sim_handles_add(cuw_sim_object *object, cuw_sim_type type, unsigned tag,
                                    struct cuw_sim_context *context);
/* Does nothing for an object without a handle. */
CUW_SHARED void cuw_sim_handles_remove(cuw_sim_object *object);

/* Null unless the handle is a live one of that type. The second needs CUW_LOCK_SIMULATOR. */
CUW_SHARED void *cuw_sim_handles_find(cuw_sim_type type, uintptr_t handle);
void *cuw_sim_handles_find_locked(cuw_sim_type type, uintptr_t handle);

static inline unsigned cuw_sim_handle_tag(uintptr_t handle) {
    return handle >> 8 & UINT8_MAX;
}

/* Whether the handle was one of that type, and no longer is. */
CUW_SHARED bool cuw_sim_handles_ended(cuw_sim_type type, uintptr_t handle,
                                      cuw_handle_facts *ending);

#endif
